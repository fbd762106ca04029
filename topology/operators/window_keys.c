/* Windows as options, and as the ends of keys. */
#include "topology/operators/table.h"

#include <inttypes.h>

enum {
    MOST_WINDOWS_PER_RECORD = 10000
};

static leat_error *check_unused(const char *field, int64_t duration_ms)
{
    if (!duration_ms) return NULL;
    return LEAT__MISUSE("leave it out, or set the window's `kind`",
                        "this kind of window takes no `%s`", field);
}

static leat_error *check_hopping(leat_window *window)
{
    if (!window->advance_ms) window->advance_ms = window->length_ms;
    if (window->advance_ms < 0 || window->advance_ms > window->length_ms)
        return LEAT__MISUSE("give one from 1 to `length_ms`, or leave it out",
                            "`advance_ms` cannot be %" PRId64, window->advance_ms);
    if (window->length_ms / window->advance_ms > MOST_WINDOWS_PER_RECORD)
        return LEAT__MISUSE("raise `advance_ms`, or use sliding windows",
                            "each record would be in more than %d windows",
                            MOST_WINDOWS_PER_RECORD);
    return NULL;
}

leat_error *leat__window_read(const leat_window *given, leat_window *window)
{
    leat_error *error = LEAT__OPTIONS_READ(leat_window, window, given);
    if (error) return error;
    window->struct_size = sizeof *window;
    if (window->kind < LEAT_WINDOW_HOPPING || window->kind > LEAT_WINDOW_SESSIONS)
        return LEAT__MISUSE("use a leat_window_kind", "a window's `kind` cannot be %" PRId64,
                            window->kind);
    if (window->flags & ~(uint64_t)LEAT_DEAD_LETTER_LATE)
        return LEAT__MISUSE("use those of leat_window_flag, or link a later release of leat",
                            "the window's flags 0x%" PRIx64 " are unknown", window->flags);
    bool sessions = window->kind == LEAT_WINDOW_SESSIONS;
    int64_t *span_ms = sessions ? &window->gap_ms : &window->length_ms;
    error = sessions ? check_unused("length_ms", window->length_ms)
                     : check_unused("gap_ms", window->gap_ms);
    if (!error && window->kind != LEAT_WINDOW_HOPPING && *span_ms == LEAT_ZERO_MS)
        *span_ms = 0;
    else if (!error)
        error = leat__need_duration(sessions ? "gap_ms" : "length_ms", *span_ms, 1);
    window->grace_ms = leat__duration_ms(window->grace_ms);
    if (!error) error = leat__need_duration("grace_ms", window->grace_ms, 0);
    if (!error) error = leat__need_duration("keep_ms", window->keep_ms, 0);
    if (error) return error;
    return window->kind == LEAT_WINDOW_HOPPING ? check_hopping(window)
                                               : check_unused("advance_ms", window->advance_ms);
}

static size_t time_count(const leat_window *window)
{
    return window->kind == LEAT_WINDOW_SESSIONS ? 2 : 1;
}

leat_bytes leat_window_key_encode(const leat_window *window, leat_arena *arena,
                                  const leat_windowed *windowed)
{
    int64_t times_ms[] = {windowed->end_ms, windowed->start_ms};
    size_t count = time_count(window);
    return leat__timed_key(arena, windowed->key, times_ms + 2 - count, count);
}

bool leat_window_key_decode(const leat_window *window, leat_bytes key, leat_windowed *windowed)
{
    size_t times = time_count(window) * LEAT__TIME_BYTES;
    if (!key.data || key.size < times) return false;
    windowed->key = (leat_bytes){key.data, key.size - times};
    windowed->start_ms = leat__time_at(key, key.size - LEAT__TIME_BYTES);
    if (window->kind == LEAT_WINDOW_SESSIONS)
        windowed->end_ms = leat__time_at(key, windowed->key.size);
    else if (__builtin_add_overflow(windowed->start_ms, leat__duration_ms(window->length_ms),
                                    &windowed->end_ms))
        windowed->end_ms = INT64_MAX;
    return true;
}

static int32_t partition_without(leat_bytes key, int32_t partitions, void *user)
{
    const leat_partitioner *murmur2 = leat_partitioner_murmur2();
    size_t times = *(const size_t *)user;
    key.size -= key.size < times ? key.size : times;
    return murmur2->partition(key, partitions, murmur2->user);
}

const leat_partitioner *leat_partitioner_windowed(const leat_window *window)
{
    static const size_t times[] = {LEAT__TIME_BYTES, 2 * LEAT__TIME_BYTES};
    static const leat_partitioner partitioners[] = {
        {sizeof(leat_partitioner), "murmur2-windows", partition_without, (void *)&times[0]},
        {sizeof(leat_partitioner), "murmur2-sessions", partition_without, (void *)&times[1]}};
    return &partitioners[time_count(window) - 1];
}
