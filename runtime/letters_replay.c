/* A transaction's outputs are copies, and it is sent in one go. So a replay that is killed seldom
 * leaves one open, which would hold the topic's readers back until it timed out. */
#include "runtime/letters.h"

#include <inttypes.h>

enum {
    LETTERS_PER_TRANSACTION = 500,
    BYTES_PER_TRANSACTION = 8 << 20
};

typedef struct replay {
    leat__letters *letters;
    leat__writer *writer;
    leat__letter_visitor *report;
    void *user;
    uint64_t most, count;
    leat_arena arena; /* What the next transaction holds. */
    size_t output_count;
    leat__output outputs[2 * LETTERS_PER_TRANSACTION];
} replay;

static leat_error *failure_of(const replay *run, leat__outcome outcome)
{
    const char *reason = run->letters->platform->writer_failure(run->writer, NULL, NULL);
    if (outcome == LEAT__FENCED)
        return leat_error_new(LEAT_ERR_FENCED, "another replay has taken over, or this one's "
                                               "transaction has timed out");
    if (outcome == LEAT__DONE_AFTER_RETRY)
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "Kafka was slow to confirm a commit");
    return leat_error_new(outcome == LEAT__REFUSED ? LEAT_ERR_KAFKA : LEAT_ERR_UNAVAILABLE, "%s",
                          reason);
}

/* Whatever goes wrong ends the replay, since only the marks can tell what was committed. A commit
 * that was retried does so too: its first request could still end the next transaction halfway. */
static leat_error *commit(replay *run)
{
    leat__platform *platform = run->letters->platform;
    if (run->output_count == 0) return NULL;
    leat__outcome outcome = platform->writer_begin(run->writer);
    if (!outcome)
        outcome = platform->writer_send(run->writer, run->outputs, run->output_count, NULL);
    if (!outcome) outcome = platform->writer_commit(run->writer);
    if (outcome == LEAT__DONE || outcome == LEAT__DONE_AFTER_RETRY)
        run->count += run->output_count / 2;
    if (outcome) {
        leat_error *error = failure_of(run, outcome);
        if (outcome == LEAT__REFUSED) platform->writer_abort(run->writer);
        return error;
    }
    run->output_count = 0;
    leat_arena_reset(&run->arena);
    return NULL;
}

static leat_record keep_record(leat_arena *arena, leat_record record)
{
    leat_header *headers = leat__arena_array(arena, record.header_count + 1, sizeof *headers);
    for (size_t i = 0; headers && i < record.header_count; i++)
        headers[i] = (leat_header){leat_arena_copy(arena, record.headers[i].name),
                                   leat_arena_copy(arena, record.headers[i].value)};
    return (leat_record){leat_arena_copy(arena, record.key), leat_arena_copy(arena, record.value),
                         record.timestamp_ms, headers, record.header_count};
}

static leat_error *add(replay *run, leat__letter letter, int32_t destination)
{
    leat__letters *letters = run->letters;
    int64_t wall_ms = letters->platform->wall_ms(letters->platform);
    leat__output *output = &run->outputs[run->output_count];
    output[0] = (leat__output){.topic = destination, .partition = (int32_t)letter.partition};
    letter.record = keep_record(&run->arena, letter.record);
    letter.changelog = leat_arena_copy(&run->arena, letter.changelog);
    leat_bytes key =
        leat_arena_printf(&run->arena, "%s:%" PRId64 ":%" PRId64, letters->topic_id.text,
                          letter.id.partition, letter.id.offset);
    if (run->arena.failed || !leat__letter_replay(&letter, wall_ms, &run->arena, &output->record))
        return leat_error_no_memory();
    output[1] =
        (leat__output){.record = {.key = key, .value = LEAT_LITERAL("1"), .timestamp_ms = wall_ms}};
    run->output_count += 2;
    return NULL;
}

static leat_error *take(const leat__letter *letter, int32_t destination, bool *enough, void *user)
{
    replay *run = user;
    leat_error *error = run->report(letter, destination, enough, run->user);
    if (error || letter->replayed || letter->obstacle.data) return error;
    if ((error = add(run, *letter, destination))) return error;
    *enough = run->count + run->output_count / 2 >= run->most;
    bool full = run->output_count == 2 * (size_t)LETTERS_PER_TRANSACTION ||
                run->arena.reserved_bytes >= BYTES_PER_TRANSACTION;
    return full ? commit(run) : NULL;
}

static leat_error *take_the_id(replay *run)
{
    leat__letters *letters = run->letters;
    leat__platform *platform = letters->platform;
    const char *id =
        leat_arena_printf(&letters->arena, "%s" LEAT__REPLAYER_SUFFIX, letters->application).data;
    if (!id) return leat_error_no_memory();
    leat__topic_info marks = {0};
    leat_error *error = platform->describe_topic(platform, letters->marks_topic, &marks);
    if (!error && marks.partitions == 0)
        error = platform->create_topic(platform, letters->marks_topic, 1,
                                       LEAT_LIST("cleanup.policy=compact"));
    const char *policy = NULL;
    if (!error && marks.partitions)
        error = platform->topic_config(platform, letters->marks_topic, LEAT_LIST("cleanup.policy"),
                                       &letters->arena, &policy);
    if (policy && strcmp(policy, "compact") != 0)
        error =
            leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS, "it could forget what was replayed"),
                           "set its cleanup.policy to compact");
    if (error) return leat_error_wrap(error, "the topic '%s'", letters->marks_topic);
    leat__writer_options options = {.transactional_id = id,
                                    .topics = letters->names,
                                    .topic_count = 1 + LEAT__LETTER_TOPICS_MOST};
    return platform->writer_open(platform, &options, &run->writer);
}

leat_error *leat__letters_replay(leat__letters *letters, const leat__letter_filter *filter,
                                 uint64_t most, leat__letter_visitor *report, void *user,
                                 uint64_t *count)
{
    replay *run = leat__arena_array(&letters->arena, 1, sizeof *run);
    if (!run) return leat_error_no_memory();
    run->letters = letters;
    run->report = report;
    run->user = user;
    run->most = most;
    leat_error *error = take_the_id(run);
    letters->replaying = true;
    if (!error) error = leat__letters_scan(letters, filter, take, run);
    if (!error) error = commit(run);
    letters->replaying = false;
    letters->platform->writer_close(run->writer);
    leat__arena_release(&run->arena);
    *count = run->count;
    return error;
}
