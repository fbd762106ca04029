/* Saying what was wrong with a record, and where it came from: in a dead letter, or in an error. */
#include "topology/task_private.h"

#include "base/text.h"
#include <inttypes.h>

enum {
    ADDED_HEADERS = 9,
    REASON_BYTES = 1000,
    ALWAYS_LOGGED = 5
};

leat_error *leat__bad_timestamp(const leat__task *task, int64_t timestamp_ms)
{
    if (timestamp_ms < 0)
        return leat_error_new(LEAT_ERR_BAD_RECORD,
                              "the timestamp is missing or negative (%" PRId64 ")", timestamp_ms);
    return leat_error_new(LEAT_ERR_BAD_RECORD,
                          "the timestamp %" PRId64 " is ahead of the wall clock (%" PRId64
                          ") by more than `timestamp.max.ahead.ms` (%" PRId64 ")",
                          timestamp_ms, task->wall_ms, task->ahead_ms);
}

leat_error *leat__blame(const leat__task *task, const char *step, leat_error *error)
{
    const leat__input *origin = task->origin;
    if (step) error = leat_error_wrap(error, "%s", step);
    if (!origin) return error;
    if (!origin->packed)
        return leat_error_wrap(error, "the record at %s:%d:%" PRId64, origin->topic->name,
                               task->partition, origin->next.offset);
    return leat_error_wrap(error, "record %d of the pack at %s:%d:%" PRId64, origin->next.index,
                           origin->topic->name, task->partition, origin->next.offset);
}

static leat_bytes shortened(const char *reason)
{
    leat_bytes text = leat_text(reason);
    if (text.size > REASON_BYTES) text.size = leat__utf8_prefix((leat_bytes){reason, REASON_BYTES});
    return text;
}

static leat_header number_header(leat_arena *arena, const char *name, int64_t number)
{
    return (leat_header){leat_text(name), leat_arena_printf(arena, "%" PRId64, number)};
}

/* Why the record would not do what it should have done, if it came again; or NULL. */
static const char *replay_obstacle(const leat__input *origin, bool aside)
{
    if (aside) return "a step set it aside, and all else that its input record did stands";
    if (!origin) return "it came from a flush, a timer or an expiry, and not from a topic";
    if (origin->packed && !origin->pack_count) return "it is a damaged pack";
    return origin->topic->two_phase ? "it was inside a two-phase sink" : NULL;
}

/* Ours follow the record's own, so that they win over those of an earlier dead letter. */
static bool add_headers(leat__task *task, const char *step, const char *reason, bool aside,
                        leat_record *letter)
{
    leat_arena *arena = &task->scratch;
    const leat__input *origin = task->origin;
    size_t count = letter->header_count;
    leat_header *headers = leat__arena_array(arena, count + ADDED_HEADERS, sizeof *headers);
    if (!headers) return false;
    if (count) memcpy(headers, letter->headers, count * sizeof *headers);

    headers[count++] = (leat_header){LEAT_LITERAL(LEAT_HEADER_REASON), shortened(reason)};
    if (step) headers[count++] = (leat_header){LEAT_LITERAL(LEAT_HEADER_STEP), leat_text(step)};
    if (origin)
        headers[count++] =
            (leat_header){LEAT_LITERAL(LEAT_HEADER_TOPIC), leat_text(origin->topic->name)};
    headers[count++] = number_header(arena, LEAT_HEADER_PARTITION, task->partition);
    if (origin) headers[count++] = number_header(arena, LEAT_HEADER_OFFSET, origin->next.offset);
    if (origin && origin->packed && origin->pack_count)
        headers[count++] = number_header(arena, LEAT_HEADER_INDEX, origin->next.index);
    const char *obstacle = replay_obstacle(origin, aside);
    if (obstacle) {
        headers[count++] = (leat_header){LEAT_LITERAL(LEAT_HEADER_NO_REPLAY), leat_text(obstacle)};
    } else if (origin) {
        leat_bytes changelog = leat__task_changelog(task);
        if (!changelog.data) return false;
        headers[count++] = (leat_header){LEAT_LITERAL(LEAT_HEADER_CHANGELOG), changelog};
        headers[count++] = number_header(arena, LEAT_HEADER_PARTITIONS, origin->topic->partitions);
    }
    headers[count++] = number_header(arena, LEAT_HEADER_TIMESTAMP, letter->timestamp_ms);
    letter->headers = headers;
    letter->header_count = count;
    return !arena->failed;
}

static leat_error *write_letter(leat__task *task, const leat_record *record, const char *step,
                                const char *reason, bool aside)
{
    int32_t index = task->layout->dead_letters;
    const leat__topic *topic = &task->layout->topics[index];
    leat_record letter = *record;
    if (!add_headers(task, step, reason, aside, &letter)) return leat_error_no_memory();
    letter.timestamp_ms = task->wall_ms;

    size_t size = leat__sent_bytes(&letter);
    if (size > topic->max_record_bytes)
        return leat_error_wrap(leat__too_large(topic, size),
                               "it is a bad record (%s) that cannot become a dead letter", reason);
    if (!leat__draft_copy(task->open, index, task->partition % topic->partitions, &letter))
        return leat_error_no_memory();
    return NULL;
}

bool leat__worth_logging(uint64_t count)
{
    if (count <= ALWAYS_LOGGED) return true;
    while (count % 10 == 0)
        count /= 10;
    return count == 1;
}

static leat_error *post(leat__task *task, const leat_record *record, const char *step,
                        leat_error *reason, bool aside)
{
    leat_error *error = write_letter(task, record, step, leat_error_message(reason), aside);
    if (!error) leat__count_letter(task);
    if (!error && leat__worth_logging(++task->counts.dead_letters)) {
        uint64_t count = task->counts.dead_letters;
        reason = leat__task_error(task, leat__blame(task, step, reason));
        leat__log_printf(&task->log, LEAT_LOG_WARNING,
                         "%s (bad record %" PRIu64 ", sent to '%s'%s)", leat_error_message(reason),
                         count, task->layout->topics[task->layout->dead_letters].name,
                         count >= ALWAYS_LOGGED ? "; the log shows the next at a power of ten"
                                                : "");
    }
    leat_error_free(reason);
    return error ? leat__blame(task, step, error) : NULL;
}

leat_error *leat__dead_letter(leat__task *task, const leat_record *record, const char *step,
                              leat_error *reason)
{
    return post(task, record, step, reason, false);
}

leat_error *leat__set_aside(leat__task *task, const leat_record *record, const char *step,
                            leat_error *reason)
{
    return post(task, record, step, reason, true);
}

/* It was asked for, so it is neither logged nor counted against the limit. */
leat_error *leat__skip_record(leat__task *task, const leat_record *record)
{
    leat_error *error = write_letter(task, record, NULL, "an operator skipped it", false);
    task->counts.dead_letters += !error;
    return error ? leat__blame(task, NULL, error) : NULL;
}
