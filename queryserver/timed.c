/* One key's entries are a range of the stored keys, but longer keys that begin with it may lie
 * within: "a" | time and "ab" | time compare by the first byte of that time. It is 0 for every time
 * that a clock gives, so the range ends there, and a key's newest version, which is stored under
 * LEAT_FOREVER, is read apart. Whatever still strays in is sifted out. */
#include "queryserver/timed.h"

#include "topology/graph.h"
#include "topology/timed_stores.h"
#include "topology/times.h"

#define LAST_TIME_MS (((int64_t)1 << 56) - 1)

enum {
    /* A scan looks at so many entries at least, lest the pages of a sparse span be empty. */
    FEWEST_SIFTED = 2048
};

leat_row leat__timed_row(const leat__store_layout *store, const leat_entry *stored)
{
    leat_row row = {stored->key, stored->value, .position = "", .start_ms = -1, .end_ms = -1};
    size_t times = leat__time_bytes(store->kind);
    if (!times || row.key.size < times) return row;
    row.key.size -= times;
    int64_t first_ms = leat__time_at(stored->key, row.key.size);
    if (store->kind == LEAT_STORE_VERSIONS) {
        row.start_ms = stored->timestamp_ms;
        row.end_ms = first_ms == LEAT_FOREVER ? -1 : first_ms;
        row.value = leat__version_content(stored->value);
        return row;
    }
    int64_t length_ms = store->declared->options.length_ms;
    row.start_ms = leat__time_at(stored->key, stored->key.size - LEAT__TIME_BYTES);
    if (store->kind == LEAT_STORE_SESSIONS)
        row.end_ms = first_ms;
    else if (length_ms &&
             __builtin_add_overflow(first_ms, leat__duration_ms(length_ms), &row.end_ms))
        row.end_ms = LEAT_FOREVER;
    return row;
}

leat_bytes leat__newest_version_key(leat_arena *arena, leat_bytes key)
{
    return leat__timed_key(arena, key, &(int64_t){LEAT_FOREVER}, 1);
}

static int64_t time_of_step(const leat__progress *progress, const char *name)
{
    for (size_t i = 0; name && i < progress->time_count; i++)
        if (strcmp(progress->times[i].step, name) == 0) return progress->times[i].time_ms;
    return progress->stream_time_ms;
}

/* As leat_store_time_ms() has it, less the retention. */
static int64_t horizon_of(const leat__store_layout *store, const leat__progress *progress)
{
    const leat_store_options *options = &store->declared->options;
    if (!options->retention_ms) return INT64_MIN;
    const char *const *names = options->timed_by;
    int64_t time_ms = time_of_step(progress, names ? *names : store->declared->user->name);
    for (; names && *names; names++)
        if (time_of_step(progress, *names) < time_ms) time_ms = time_of_step(progress, *names);
    return time_ms - leat__duration_ms(options->retention_ms);
}

bool leat__timed_expired(const leat__store_layout *store, const leat__progress *progress,
                         const leat_entry *stored)
{
    return store->kind != LEAT_STORE_PLAIN &&
           leat__retained_from_ms(store->kind, stored) < horizon_of(store, progress);
}

static leat_error *check_range(const leat__store_layout *store, const leat_scan_options *range)
{
    if (store->kind == LEAT_STORE_PLAIN && (range->key.data || range->from_ms || range->to_ms))
        return leat_error_new(LEAT_ERR_ARGUMENT,
                              "store '%s' keeps no windows, sessions or versions", store->name);
    if (range->key.data && (range->from.data || range->to.data || range->prefix.data))
        return leat_error_new(LEAT_ERR_ARGUMENT, "give a key or a range of keys, not both");
    if (range->from_ms < LEAT_ZERO_MS || range->to_ms < LEAT_ZERO_MS ||
        (range->to_ms && leat__duration_ms(range->from_ms) > leat__duration_ms(range->to_ms)))
        return leat_error_new(LEAT_ERR_ARGUMENT, "from_ms must be from 0 up to to_ms");
    return NULL;
}

leat_error *leat__span_open(leat__span *span, const leat__store_layout *store,
                            leat_scan_options *range, leat_arena *arena)
{
    leat_error *error = check_range(store, range);
    if (error) return error;
    *span = (leat__span){range->key, leat__duration_ms(range->from_ms),
                         range->to_ms ? leat__duration_ms(range->to_ms) : LEAT_FOREVER};
    bool versions = store->kind == LEAT_STORE_VERSIONS;
    if (versions && !range->key.data && !range->from_ms && !range->to_ms)
        span->from_ms = LEAT_FOREVER;
    if (!span->key.data) return NULL;

    int64_t last_ms =
        store->kind == LEAT_STORE_WINDOWS && range->to_ms ? span->to_ms : LAST_TIME_MS;
    if (versions) last_ms = LEAT_FOREVER;
    range->from = leat__timed_key(arena, span->key, &span->from_ms, 1);
    range->to = leat__timed_key(arena, span->key, &(int64_t){(int64_t)((uint64_t)last_ms + 1)}, 1);
    return arena->failed ? leat_error_no_memory() : NULL;
}

static bool is_in_span(const leat__span *span, leat_store_kind kind, const leat_row *row)
{
    if ((span->key.data && !leat_bytes_equal(row->key, span->key)) || row->start_ms > span->to_ms)
        return false;
    if (kind == LEAT_STORE_WINDOWS) return row->start_ms >= span->from_ms || !span->from_ms;
    if (kind == LEAT_STORE_SESSIONS) return row->end_ms >= span->from_ms || !span->from_ms;
    /* At one moment, a key that has been deleted is simply absent. */
    if (span->from_ms == span->to_ms && !row->value.data) return false;
    return row->end_ms < 0 || row->end_ms > span->from_ms;
}

static leat_error *append_entry(leat__scan *scan, leat_entry entry)
{
    leat_entry *entries = leat__arena_array(scan->arena, scan->count + 1, sizeof *entries);
    if (!entries) return leat_error_no_memory();
    if (scan->count) memcpy(entries, scan->entries, scan->count * sizeof *entries);
    entries[scan->count++] = entry;
    scan->entries = entries;
    return NULL;
}

/* The older versions end no later than the newest begins. Reading that first keeps a commit between
 * the two reads from leaving a hole in the history. */
static leat_error *scan_versions(leat_bytes key, const char *store, leat__state *state,
                                 leat__scan *scan)
{
    leat_bytes newest_key = leat__newest_version_key(scan->arena, key);
    leat__reading newest = {
        .value_version = scan->value_version, .bare = true, .value = leat_arena_buf(scan->arena)};
    leat_error *error = leat__state_read(state, store, newest_key, &newest);
    if (error) return error;
    bool wanted = newest.found && leat_bytes_compare(scan->from, newest_key) <= 0 &&
                  (!scan->to.data || leat_bytes_compare(newest_key, scan->to) < 0);
    int64_t beyond = newest.found ? (int64_t)((uint64_t)newest.timestamp_ms + 1) : 0;
    leat_bytes end = leat__timed_key(scan->arena, key, &beyond, 1);
    if (scan->arena->failed) return leat_error_no_memory();
    if (!scan->to.data || leat_bytes_compare(end, scan->to) < 0) scan->to = end;
    if ((error = leat__state_scan(state, store, scan)) || scan->next.data || !wanted) return error;
    return append_entry(
        scan, (leat_entry){newest_key, leat_buf_bytes(&newest.value), newest.timestamp_ms});
}

leat_error *leat__span_scan(const leat__span *span, const leat__store_layout *store,
                            leat__state *state, leat__scan *scan)
{
    scan->value_version = store->value_version;
    if (store->kind == LEAT_STORE_PLAIN) return leat__state_scan(state, store->name, scan);
    if (scan->most < FEWEST_SIFTED) scan->most = FEWEST_SIFTED;
    bool history = store->kind == LEAT_STORE_VERSIONS && span->key.data;
    leat__progress progress;
    leat_error *error = history ? scan_versions(span->key, store->name, state, scan)
                                : leat__state_scan(state, store->name, scan);
    if (error || (error = leat__progress_decode(scan->progress, scan->arena, &progress)))
        return error;
    int64_t horizon_ms = horizon_of(store, &progress);
    size_t kept = 0;
    for (size_t i = 0; i < scan->count; i++) {
        leat_entry entry = scan->entries[i];
        leat_row row = leat__timed_row(store, &entry);
        if (history && row.start_ms > span->to_ms && leat_bytes_equal(row.key, span->key))
            scan->next = LEAT_NULL;
        if (is_in_span(span, store->kind, &row) &&
            leat__retained_from_ms(store->kind, &entry) >= horizon_ms)
            scan->entries[kept++] = entry;
    }
    scan->count = kept;
    return NULL;
}
