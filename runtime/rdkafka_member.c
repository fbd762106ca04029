/* Membership of the group.
 *
 * A thread of its own serves the consumer, so that a rebalance never waits for the node. It answers
 * each one with an empty list: librdkafka remembers what the group assigned, and claims it in the
 * next rebalance, whether or not it is fetched. So the member reads nothing and commits nothing. */
#include "runtime/rdkafka_platform.h"
#include <stdio.h>
#include <stdlib.h>

#define HEARTBEAT_MS 250
#define POLL_MS 60
#define LEAVE_TIMEOUT_MS 1000

struct leat__member {
    leat__kafka *kafka;
    leat__client *client;
    rd_kafka_queue_t *queue;
    leat__thread *thread;
    atomic_bool leads;
    atomic_bool stopping;
    atomic_bool left;
    _Atomic(leat_error *) failure; /* For the next member_poll() to take. */
};

static void on_rebalance(rd_kafka_t *handle, rd_kafka_resp_err_t change,
                         rd_kafka_topic_partition_list_t *partitions, void *opaque)
{
    const leat__client *client = opaque;
    leat__member *member = client->hooks.user;
    bool gained = change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    for (int i = 0; i < partitions->cnt; i++)
        if (partitions->elems[i].partition == 0) member->leads = gained;

    rd_kafka_topic_partition_list_t *none = rd_kafka_topic_partition_list_new(0);
    rd_kafka_error_destroy(gained ? rd_kafka_incremental_assign(handle, none)
                                  : rd_kafka_incremental_unassign(handle, none));
    rd_kafka_topic_partition_list_destroy(none);
}

static bool is_refusal(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__FATAL || code == RD_KAFKA_RESP_ERR_INVALID_GROUP_ID ||
           code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
           code == RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT ||
           code == RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL ||
           code == RD_KAFKA_RESP_ERR_GROUP_MAX_SIZE_REACHED;
}

static void on_error(void *user, rd_kafka_resp_err_t code, const char *reason)
{
    leat__member *member = user;
    leat__kafka *kafka = member->kafka;
    if (!is_refusal(code)) {
        leat__log_printf(&kafka->log, LEAT_LOG_DEBUG, "group '%s': %s", kafka->group, reason);
        return;
    }
    leat_error *error = leat_error_wrap(leat__kafka_error(kafka, code, reason),
                                        "joining the group '%s'", kafka->group);
    leat_error_free(atomic_exchange(&member->failure, error));
}

static void on_answer(void *user, int api, rd_kafka_resp_err_t code)
{
    (void)code;
    leat__member *member = user;
    if (api == LEAT__API_LEAVE_GROUP) member->left = true;
}

static void serve(leat__member *member, int timeout_ms)
{
    rd_kafka_message_t *message = rd_kafka_consumer_poll(member->client->handle, timeout_ms);
    if (!message) return;
    if (message->err) on_error(member, message->err, rd_kafka_message_errstr(message));
    rd_kafka_message_destroy(message);
}

static void run(void *user)
{
    leat__member *member = user;
    while (!member->stopping) {
        serve(member, POLL_MS);
        /* librdkafka has no timer for a heartbeat or a rejoin that is due. It notices when its
         * thread next wakes, which left alone is twice a second. Any question wakes it. */
        rd_kafka_assignment_lost(member->client->handle);
    }
}

static void member_identity(leat__member *member, leat__identity *identity)
{
    *identity = (leat__identity){.generation = -1};
    /* Both halves are read in one step, on the thread that changes them. */
    rd_kafka_consumer_group_metadata_t *metadata =
        rd_kafka_consumer_group_metadata(member->client->handle);
    if (!metadata) return;
    const char *id = rd_kafka_consumer_group_metadata_member_id(metadata);
    if (id && *id) {
        (void)snprintf(identity->member_id, sizeof identity->member_id, "%s", id);
        identity->generation = rd_kafka_consumer_group_metadata_generation_id(metadata);
    }
    rd_kafka_consumer_group_metadata_destroy(metadata);
}

/* Closing alone sends no LeaveGroup for a member that holds no partition. */
static void leave(leat__member *member)
{
    leat__identity identity;
    member_identity(member, &identity);
    member->left = false;
    rd_kafka_unsubscribe(member->client->handle);
    leat__deadline deadline = leat__deadline_in(member->kafka, LEAVE_TIMEOUT_MS);
    while (identity.member_id[0] && !member->left && leat__deadline_left_ms(&deadline, 1))
        serve(member, 2);
}

static void member_close(leat__member *member)
{
    if (!member) return;
    leat__platform *platform = &member->kafka->platform;
    if (member->thread) {
        member->stopping = true;
        rd_kafka_queue_yield(member->queue);
        platform->thread_join(platform, member->thread);
        leave(member);
    }
    if (member->queue) rd_kafka_queue_destroy(member->queue);
    leat__client_close(member->client);
    leat_error_free(member->failure);
    free(member);
}

static leat_error *open_client(leat__member *member)
{
    leat__kafka *kafka = member->kafka;
    int64_t session_ms = leat_settings_get_int(kafka->settings, "session.timeout.ms");
    const leat__property tuning[] = {
        {"heartbeat.interval.ms", NULL,
         session_ms / 4 < HEARTBEAT_MS ? session_ms / 4 : HEARTBEAT_MS},
        /* Also how long a rebalance waits for a member. One that lives rejoins at once. */
        {"max.poll.interval.ms", NULL, session_ms + 2000},
        {"socket.timeout.ms", NULL, LEAT__REQUEST_TIMEOUT_MS},
        {"topic.metadata.refresh.interval.ms", NULL, 5000},
        {NULL, NULL, 0}};
    const leat__property fixed[] = {{"group.id", kafka->group, 0},
                                    {"group.protocol", "classic", 0},
                                    {"partition.assignment.strategy", "cooperative-sticky", 0},
                                    {"session.timeout.ms", NULL, session_ms},
                                    {"enable.auto.commit", "false", 0},
                                    {NULL, NULL, 0}};
    rd_kafka_conf_t *config = NULL;
    leat_error *error = leat__config_new(kafka, tuning, fixed, &config);
    if (error) return error;
    rd_kafka_conf_set_rebalance_cb(config, on_rebalance);
    leat__client_hooks hooks = {.answered = on_answer, .error = on_error, .user = member};
    return leat__client_open(kafka, RD_KAFKA_CONSUMER, config, hooks, &member->client);
}

static leat_error *subscribe(leat__member *member, const char *topic)
{
    rd_kafka_t *handle = member->client->handle;
    rd_kafka_poll_set_consumer(handle);
    member->queue = rd_kafka_queue_get_consumer(handle);
    rd_kafka_topic_partition_list_t *topics = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_list_add(topics, topic, RD_KAFKA_PARTITION_UA);
    rd_kafka_resp_err_t code = rd_kafka_subscribe(handle, topics);
    rd_kafka_topic_partition_list_destroy(topics);
    return code ? leat__kafka_error(member->kafka, code, NULL) : NULL;
}

static leat_error *member_open(leat__platform *platform, const char *topic, leat__member **out)
{
    leat__member *member = calloc(1, sizeof *member);
    if (!member) return leat_error_no_memory();
    member->kafka = leat__kafka_of(platform);

    leat_error *error = open_client(member);
    if (!error) error = subscribe(member, topic);
    if (!error)
        error = platform->thread_start(platform, "leat-member", run, member, &member->thread);
    if (error) {
        member_close(member);
        return leat_error_wrap(error, "joining the group '%s'", leat__kafka_of(platform)->group);
    }
    *out = member;
    return NULL;
}

static leat_error *member_poll(leat__member *member, bool *leads)
{
    *leads = member->leads;
    return atomic_exchange(&member->failure, NULL);
}

void leat__member_install(leat__platform *platform)
{
    platform->member_open = member_open;
    platform->member_poll = member_poll;
    platform->member_identity = member_identity;
    platform->member_close = member_close;
}
