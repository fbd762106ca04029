/* `leat lake replicate --follow`. An event only says "look now", so one that is lost or repeated
 * does no harm, and no offset is kept. There are three threads, so that none holds up another:
 * the copier makes passes, the listener wakes it, and the first waits for a signal. */
#include "cli/command_lake_replicate.h"

#include "base/arena.h"
#include "lake/json.h"
#include "runtime/system.h"
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#define GROUP "leat-replicate" /* It is never joined. */
#define FIRST_RETRY_MS 250
#define LAST_RETRY_MS 8000
#define TOPIC_RETRY_MS 1000
#define TOPIC_CHECK_MS 60000
#define PREFETCH_BYTES ((size_t)1 << 20)

typedef struct follower {
    const leat__following *options;
    leat__log log;
    leat__platform *platform;
    leat__bell *news, *mail; /* The copier's and the listener's. */
    leat__thread *listener;
    pthread_t first;
    const char *topic, *table; /* Set before the listener starts. */
    leat_arena arena;
    atomic_bool stopping;
    leat_error *error;
} follower;

/* Takes `error`. A lasting trouble is logged once. */
static void complain(follower *self, leat_error *error, leat_error **last)
{
    if (error && !self->stopping &&
        strcmp(leat_error_message(error), leat_error_message(*last)) != 0)
        leat__log_printf(&self->log, LEAT_LOG_WARNING, "%s", leat_error_message(error));
    leat_error_free(*last);
    *last = error;
}

static bool is_about_table(const follower *self, leat_bytes event)
{
    leat_arena arena = {0};
    leat_json table = {0};
    leat_error_free(leat_json_pick(event, LEAT_LIST("table"), &table));
    bool is_ours = strcmp(leat__json_text(table, &arena), self->table) == 0;
    leat__arena_release(&arena);
    return is_ours;
}

static leat_error *hear(follower *self, const leat__batch *batch)
{
    for (const leat__fetch *at = batch->fetches; at < batch->fetches + batch->fetch_count; at++) {
        if (at->kind == LEAT__FETCH_GONE || at->kind == LEAT__FETCH_ERROR)
            return leat_error_new(LEAT_ERR_UNAVAILABLE, "%s",
                                  at->reason ? at->reason : "its records have gone");
        for (size_t i = 0; at->kind == LEAT__FETCH_MESSAGES && i < at->message_count; i++)
            if (is_about_table(self, at->messages[i].record.value))
                self->platform->bell_ring(self->platform, self->news);
    }
    return NULL;
}

/* From the ends, after which one look covers all that came before. */
static leat_error *assign(follower *self, leat__reader *reader, int32_t partitions)
{
    leat__platform *platform = self->platform;
    leat_error *error = NULL;
    for (int32_t i = 0; i < partitions && !error; i++) {
        leat__place place = {.topic = self->topic, .partition = i};
        error = platform->list_offsets(platform, LEAT__LAST_STABLE, &place, 1);
        if (!error) error = platform->reader_assign(reader, 0, &place);
    }
    if (error) return error;
    leat__log_printf(&self->log, LEAT_LOG_INFO, "following the events in '%s'", self->topic);
    platform->bell_ring(platform, self->news);
    return NULL;
}

/* Until the topic is another, or has more partitions. */
static leat_error *read_events(follower *self, leat__reader *reader, leat__topic_info topic)
{
    leat__platform *platform = self->platform;
    leat__topic_info now = topic;
    leat_error *error = NULL;
    int64_t check_ms = platform->now_ms(platform) + TOPIC_CHECK_MS;
    while (!error && !self->stopping && now.partitions == topic.partitions &&
           leat__topic_id_equal(now.id, topic.id)) {
        leat__batch *batch = NULL;
        if ((error = platform->reader_poll(reader, &batch))) break;
        if (batch) {
            error = hear(self, batch);
            platform->reader_release(reader, batch);
        } else if (platform->now_ms(platform) < check_ms) {
            platform->bell_wait(platform, self->mail, TOPIC_CHECK_MS);
        } else {
            error = platform->describe_topic(platform, self->topic, &now);
            check_ms = platform->now_ms(platform) + TOPIC_CHECK_MS;
        }
    }
    return error;
}

static void run_listener(void *user)
{
    follower *self = user;
    leat__platform *platform = self->platform;
    leat_error *last = NULL;
    while (!self->stopping) {
        leat__topic_info topic = {0};
        leat__reader *reader = NULL;
        leat_error *error = platform->describe_topic(platform, self->topic, &topic);
        if (!error && !topic.partitions)
            error = leat_error_new(LEAT_ERR_NOT_FOUND, "no such topic");
        if (!error) error = platform->reader_open(platform, PREFETCH_BYTES, self->mail, &reader);
        if (!error) error = assign(self, reader, topic.partitions);
        if (!error) error = read_events(self, reader, topic);
        platform->reader_close(reader);
        complain(self,
                 leat_error_wrap(error, "looking only at intervals, for want of events in '%s'",
                                 self->topic),
                 &last);
        for (int64_t until_ms = platform->now_ms(platform) + TOPIC_RETRY_MS;
             !self->stopping && platform->now_ms(platform) < until_ms;)
            platform->bell_wait(platform, self->mail, TOPIC_RETRY_MS);
    }
    leat_error_free(last);
}

/* Only the table can say which topic is its own. */
static leat_error *start_listener(follower *self)
{
    const leat__following *options = self->options;
    const char *application = NULL, *table = NULL;
    if (self->listener || !options->has_events ||
        !leat__replica_names(options->replica, &application, &table))
        return NULL;
    self->table = leat__arena_string(&self->arena, table);
    self->topic = options->topic
                      ? options->topic
                      : leat_arena_printf(&self->arena, "%s-lake-events", application).data;
    if (self->arena.failed) return leat_error_no_memory();
    return self->platform->thread_start(self->platform, "leat-events", run_listener, self,
                                        &self->listener);
}

/* A table may be yet to come, a share may be unmounted, and credentials that have worked may be
 * renewed. */
static bool may_pass(leat_error_code code, bool has_worked)
{
    return code == LEAT_ERR_UNAVAILABLE || code == LEAT_ERR_IO || code == LEAT_ERR_NOT_FOUND ||
           code == LEAT_ERR_SETTING || (code == LEAT_ERR_DENIED && has_worked);
}

static void run_copier(void *user)
{
    follower *self = user;
    const int64_t interval_ms = self->options->interval_ms;
    leat_error *last = NULL;
    bool has_worked = false;
    for (int64_t retry_ms = FIRST_RETRY_MS; !self->stopping;) {
        leat__replica_progress progress;
        leat_error *error = leat__replica_pass(self->options->replica, &progress);
        if (progress.commits || progress.files || (!error && (last || !has_worked)))
            leat__print_progress(&progress);
        if (error && !self->stopping && !may_pass(leat_error_get_code(error), has_worked)) {
            self->error = error;
            break;
        }
        has_worked |= !error;
        complain(self, leat_error_wrap(error, "trying again"), &last);
        if ((self->error = start_listener(self))) break;
        int64_t wait_ms = last && retry_ms < interval_ms ? retry_ms : interval_ms;
        retry_ms = !last ? FIRST_RETRY_MS : retry_ms < LAST_RETRY_MS ? 2 * retry_ms : retry_ms;
        if (!self->stopping) self->platform->bell_wait(self->platform, self->news, wait_ms);
    }
    leat_error_free(last);
    if (self->error) pthread_kill(self->first, SIGINT);
}

static void stop(follower *self, leat__thread *copier)
{
    leat__platform *platform = self->platform;
    self->stopping = true;
    leat_objects_interrupt(self->options->source);
    leat_objects_interrupt(self->options->target);
    if (self->options->has_events) platform->interrupt(platform);
    platform->bell_ring(platform, self->news);
    platform->bell_ring(platform, self->mail);
    platform->thread_join(platform, copier);
    if (self->listener) platform->thread_join(platform, self->listener);
}

/* The signals stay blocked, so that a second one cannot spoil the exit. */
leat_error *leat__follow_table(const leat__following *following)
{
    const char *level = leat_settings_get(following->settings, "log.level");
    follower self = {.options = following,
                     .log = {leat_log_to_stderr, NULL, leat__log_level(level)},
                     .first = pthread_self()};
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    leat__platform local = {0}, *platform = &local;
    leat__system_install(&local);
    leat_error *error = following->has_events
                            ? leat__platform_open(following->settings, GROUP, self.log, &platform)
                            : NULL;
    if (error) return error;
    self.platform = platform;
    leat__thread *copier = NULL;
    self.news = platform->bell_new(platform);
    self.mail = platform->bell_new(platform);
    error = self.news && self.mail
                ? platform->thread_start(platform, "leat-copier", run_copier, &self, &copier)
                : leat_error_no_memory();
    if (!error) {
        sigwait(&signals, &(int){0});
        stop(&self, copier);
    }
    platform->bell_close(platform, self.news);
    platform->bell_close(platform, self.mail);
    if (following->has_events) platform->close(platform);
    leat__arena_release(&self.arena);
    return error ? error : self.error;
}
