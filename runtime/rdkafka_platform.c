/* The real platform: opening and closing it, and `publish`.
 *
 * It starts with one client, a plain producer that also carries the requests about topics. Others
 * are made when they are first needed. */
#include "runtime/wire/profile.h"
#include <stdlib.h>
#include <time.h>

/* A `publish` that waits. The record carries the number rather than the address, since it may be
 * delivered after the caller has given up. */
struct leat__ticket {
    leat__ticket *next;
    uintptr_t number;
    bool done;
    rd_kafka_resp_err_t code;
};

static void on_published(void *user, const rd_kafka_message_t *message)
{
    leat__kafka *kafka = user;
    pthread_mutex_lock(&kafka->lock);
    for (leat__ticket *ticket = kafka->tickets; ticket; ticket = ticket->next) {
        if (ticket->number != (uintptr_t)message->_private) continue;
        ticket->done = true;
        ticket->code = message->err;
    }
    pthread_cond_broadcast(&kafka->ticket_done);
    pthread_mutex_unlock(&kafka->lock);
}

static void issue_ticket(leat__kafka *kafka, leat__ticket *ticket)
{
    pthread_mutex_lock(&kafka->lock);
    *ticket = (leat__ticket){kafka->tickets, ++kafka->last_ticket, false,
                             RD_KAFKA_RESP_ERR__MSG_TIMED_OUT};
    kafka->tickets = ticket;
    pthread_mutex_unlock(&kafka->lock);
}

static void redeem_ticket(leat__kafka *kafka, leat__ticket *ticket, int64_t timeout_ms)
{
    leat__deadline deadline = leat__deadline_in(kafka, timeout_ms);
    int wait_ms;
    pthread_mutex_lock(&kafka->lock);
    while (!ticket->done && (wait_ms = leat__deadline_left_ms(&deadline, LEAT__WAIT_SLICE_MS))) {
        int64_t until_ms = leat__system_now_ms() + wait_ms;
        struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
        pthread_cond_timedwait(&kafka->ticket_done, &kafka->lock, &until);
    }
    leat__ticket **link = &kafka->tickets;
    while (*link != ticket)
        link = &(*link)->next;
    *link = ticket->next;
    pthread_mutex_unlock(&kafka->lock);
}

static leat_error *publish(leat__platform *platform, const char *name, leat_bytes key,
                           leat_bytes value)
{
    leat__kafka *kafka = leat__kafka_of(platform);
    /* It is rare enough to afford fresh metadata each time, and so follows a recreated topic. */
    rd_kafka_topic_t *topic = leat__client_topic(kafka->admin, name);
    if (!topic) return leat_error_new(LEAT_ERR_KAFKA, "'%s' is no name for a topic", name);

    leat__ticket ticket;
    issue_ticket(kafka, &ticket);
    void *tag = (void *)ticket.number; /* NOLINT(performance-no-int-to-ptr): never followed. */
    rd_kafka_resp_err_t code =
        leat__client_produce(kafka->admin, topic, 0, &(leat_record){.key = key, .value = value},
                             RD_KAFKA_MSG_F_COPY, tag);
    redeem_ticket(kafka, &ticket, code ? 0 : LEAT__REQUEST_TIMEOUT_MS);
    rd_kafka_topic_destroy(topic);
    if (!code) code = ticket.code;
    if (!code) return NULL;
    return leat_error_wrap(leat__kafka_error(kafka, code, NULL), "writing to the topic '%s'", name);
}

static void interrupt(leat__platform *platform)
{
    leat__kafka_of(platform)->interrupted = true;
}

static void close_platform(leat__platform *platform)
{
    if (!platform) return;
    leat__kafka *kafka = leat__kafka_of(platform);
    kafka->interrupted = true;
    leat__client_close(kafka->group_client);
    leat__client_close(kafka->admin);
    leat__tokens_close(kafka->tokens);
    leat__profile_free(kafka->profile);
    pthread_cond_destroy(&kafka->ticket_done);
    pthread_mutex_destroy(&kafka->lock);
    pthread_mutex_destroy(&kafka->reach.lock);
    free(kafka->bootstrap);
    free(kafka->group);
    free(kafka);
}

static leat_error *open_admin(leat__kafka *kafka)
{
    static const leat__property tuning[] = {{"linger.ms", NULL, 0},
                                            {"compression.type", "lz4", 0},
                                            {"message.max.bytes", NULL, LEAT__MESSAGE_MAX_BYTES},
                                            {"message.timeout.ms", NULL, LEAT__REQUEST_TIMEOUT_MS},
                                            {NULL, NULL, 0}};
    rd_kafka_conf_t *config = NULL;
    leat_error *error = leat__config_new(kafka, tuning, NULL, &config);
    if (error) return error;
    leat__client_hooks hooks = {.delivered = on_published, .user = kafka};
    return leat__client_open(kafka, RD_KAFKA_PRODUCER, config, hooks, &kafka->admin);
}

static void initialise(leat__kafka *kafka)
{
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&kafka->ticket_done, &steady);
    pthread_condattr_destroy(&steady);
    pthread_mutex_init(&kafka->lock, NULL);
    pthread_mutex_init(&kafka->reach.lock, NULL);

    leat__platform *platform = &kafka->platform;
    leat__system_install(platform);
    leat__topics_install(platform);
    leat__group_install(platform);
    leat__member_install(platform);
    leat__reader_install(platform);
    leat__writer_install(platform);
    platform->publish = publish;
    platform->interrupt = interrupt;
    platform->close = close_platform;
}

leat_error *leat__platform_open(const leat_settings *settings, const char *group, leat__log log,
                                leat__platform **out)
{
    leat__kafka *kafka = calloc(1, sizeof *kafka);
    if (!kafka) return leat_error_no_memory();
    initialise(kafka);
    const char *bootstrap = leat_settings_get(settings, "bootstrap.servers");
    kafka->settings = settings;
    kafka->log = log;
    kafka->patience_ms = LEAT__REQUEST_TIMEOUT_MS;
    kafka->bootstrap = strdup(bootstrap ? bootstrap : "");
    kafka->group = strdup(group ? group : "");

    leat_error *error =
        kafka->bootstrap && kafka->group ? leat__tokens_open(kafka) : leat_error_no_memory();
    if (!error) error = open_admin(kafka);
    if (!error) error = leat__wire_install(kafka);
    if (error) {
        close_platform(&kafka->platform);
        return error;
    }
    *out = &kafka->platform;
    return NULL;
}
