#include "lake/sink/watermark.h"

#include "base/buf.h"
#include "base/calendar.h"
#include <leat/json.h>

#define LAST_OF_9999_MS INT64_C(253402300799999)

static int64_t *read_times(const char *note, size_t writers, leat_arena *arena)
{
    int64_t *times_ms = leat__arena_array(arena, writers, sizeof *times_ms);
    leat_json list = {0}, item;
    leat_error_free(leat_json_parse(leat_text(note), &list));
    for (size_t i = 0, cursor = 0; times_ms && i < writers; i++)
        if (list.type != LEAT_JSON_ARRAY || !leat_json_next(list, &cursor, NULL, &item) ||
            !leat_json_to_int64(item, &times_ms[i]))
            times_ms[i] = -1;
    return times_ms;
}

/* Always with milliseconds, so that these texts compare as the times do. */
static const char *format_time(int64_t time_ms, leat_arena *arena)
{
    if (time_ms > LAST_OF_9999_MS) time_ms = LAST_OF_9999_MS;
    char room[LEAT__CALENDAR_BYTES];
    leat_bytes text = leat__calendar_format(room, (leat__moment){.seconds = time_ms / 1000},
                                            LEAT__CALENDAR_DATE | LEAT__CALENDAR_TIME);
    return leat_arena_printf(arena, "%.*s.%03dZ", LEAT_FORMAT(text), (int)(time_ms % 1000)).data;
}

static void write_notes(const int64_t *times_ms, size_t writers, leat_arena *arena,
                        leat__commit_notes *notes)
{
    int64_t least_ms = INT64_MAX;
    leat_buf list = leat_arena_buf(arena);
    leat_json_begin_array(&list, NULL);
    for (size_t i = 0; i < writers; i++) {
        leat_json_put_int64(&list, NULL, times_ms[i]);
        if (times_ms[i] < least_ms) least_ms = times_ms[i];
    }
    leat_json_end_array(&list);
    notes->watermarks = leat__buf_string(&list);
    const char *least = least_ms < 0 ? NULL : format_time(least_ms, arena);
    if (least && strcmp(least, notes->watermark) > 0) notes->watermark = least;
}

leat_error *leat__watermark_advance(Leat__Sink__Receipt *const *receipts, size_t count,
                                    leat_arena *arena, leat__commit_notes *notes)
{
    int64_t *times_ms = NULL;
    size_t writers = 0;
    for (size_t i = 0; i < count; i++) {
        const Leat__Sink__Watermark *given = receipts[i]->watermark;
        if (!given) continue;
        if (!times_ms) times_ms = read_times(notes->watermarks, writers = given->writers, arena);
        if (arena->failed) return leat_error_no_memory();
        if (!times_ms || given->writer >= writers)
            return leat__lake_format_error("a writer's receipt", 0);
        times_ms[given->writer] = given->time_ms;
    }
    if (times_ms) write_notes(times_ms, writers, arena, notes);
    return arena->failed ? leat_error_no_memory() : NULL;
}
