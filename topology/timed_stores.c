/* Reading and writing stores whose keys end with times.
 *
 * A version is kept under its key and the time at which the next one replaced it, so the first
 * entry beyond a time is the one that held then, and the newest needs no search:
 *
 *     key | until  ->  1 | value,  or 0 for a deletion;  its timestamp is when it began
 */
#include "topology/timed_stores.h"

#include "topology/task_private.h"
#include "topology/times.h"

enum {
    DELETED = 0,
    PRESENT = 1
};

static bool is_present(leat_bytes stored)
{
    return stored.data && stored.size && *(const char *)stored.data == PRESENT;
}

leat_bytes leat__version_content(leat_bytes stored)
{
    return is_present(stored) ? (leat_bytes){(const char *)stored.data + 1, stored.size - 1}
                              : LEAT_NULL;
}

int64_t leat__retained_from_ms(leat_store_kind kind, const leat_entry *entry)
{
    size_t times = leat__time_bytes(kind);
    if (!entry->value.data || entry->key.size < times) return LEAT_FOREVER;
    if (kind == LEAT_STORE_PLAIN) return entry->timestamp_ms;
    int64_t time_ms = leat__time_at(entry->key, entry->key.size - times);
    bool ends_here = kind == LEAT_STORE_VERSIONS && !is_present(entry->value);
    return ends_here && time_ms == LEAT_FOREVER ? entry->timestamp_ms : time_ms;
}

int64_t leat_store_time_ms(const leat_store *store)
{
    if (!store) return -1;
    const leat__task_store *own = leat__store_owner(store);
    int64_t time_ms = *own->clocks[0];
    for (size_t i = 1; i < own->clock_count; i++)
        if (*own->clocks[i] < time_ms) time_ms = *own->clocks[i];
    return time_ms;
}

/* NULL, with the task failed, if the store is not of a kind that the call takes. */
static const leat__task_store *owner_if(leat_store *store, bool versions, const char *call)
{
    const leat__task_store *own = store ? leat__store_owner(store) : NULL;
    if (!own) return NULL;
    leat_store_kind kind = own->layout->kind;
    if (versions ? kind == LEAT_STORE_VERSIONS : kind != LEAT_STORE_PLAIN) return own;
    leat_fail(&own->task->context,
              LEAT__MISTAKE("declare it with the `kind` that this call needs",
                            "%s() cannot use the store '%s'", call, own->layout->name));
    return NULL;
}

leat_iterator *leat_store_windows(leat_store *store, leat_bytes key, int64_t from_ms, int64_t to_ms)
{
    const leat__task_store *own = owner_if(store, false, "leat_store_windows");
    if (!own || !key.data || to_ms < 0) return NULL;
    leat_arena *scratch = &own->task->scratch;
    int64_t first[] = {leat__later(from_ms, 0), 0};
    int64_t beyond = (int64_t)((uint64_t)to_ms + 1);
    size_t count = leat__time_bytes(own->layout->kind) / LEAT__TIME_BYTES;
    return leat__store_range_alike(store, leat__timed_key(scratch, key, first, count),
                                   leat__timed_key(scratch, key, &beyond, 1));
}

static leat_bytes version_key(const leat__task_store *own, leat_bytes key, int64_t until_ms)
{
    return leat__timed_key(&own->task->scratch, key, &until_ms, 1);
}

static bool is_beyond_retention(const leat__task_store *own, int64_t time_ms)
{
    return own->agenda && time_ms < leat_store_time_ms(own->handle) - own->retention_ms;
}

/* The first that was not replaced by `time_ms`. It may have begun later. The search stops short of
 * the newest, which lies beyond all the longer keys that begin with this one. */
static leat_entry version_around(const leat__task_store *own, leat_bytes key, int64_t time_ms,
                                 leat_entry newest)
{
    leat_entry found = newest;
    leat_iterator_next(leat_store_windows(own->handle, key, time_ms + 1, newest.timestamp_ms),
                       &found);
    return found;
}

leat_version_fate leat_store_put_version(leat_store *store, const leat_entry *version)
{
    const leat__task_store *own = owner_if(store, true, "leat_store_put_version");
    int64_t time_ms = version->timestamp_ms;
    if (!own || time_ms < 0 || is_beyond_retention(own, time_ms)) return LEAT_PUT_TOO_OLD;
    leat_buf value = leat_arena_buf(&own->task->scratch);
    leat_buf_append(&value, (leat_bytes){&(char){version->value.data ? PRESENT : DELETED}, 1});
    leat_buf_append(&value, version->value);

    leat_entry added = {version_key(own, version->key, LEAT_FOREVER), leat_buf_bytes(&value),
                        time_ms};
    leat_entry met = leat_store_get_entry(store, added.key);
    bool older = met.value.data && met.timestamp_ms > time_ms;
    if (older) {
        met = version_around(own, version->key, time_ms, met);
        added.key =
            met.timestamp_ms > time_ms ? version_key(own, version->key, met.timestamp_ms) : met.key;
    }
    if (met.value.data && met.timestamp_ms < time_ms) {
        met.key = version_key(own, version->key, time_ms);
        leat_store_put_entry(store, &met);
    }
    leat_store_put_entry(store, &added);
    return older ? LEAT_PUT_OLDER : LEAT_PUT_NEWEST;
}

leat_entry leat_store_get_version(leat_store *store, leat_bytes key, int64_t time_ms)
{
    const leat__task_store *own = owner_if(store, true, "leat_store_get_version");
    leat_entry found = {0};
    if (own) found = leat_store_get_entry(store, version_key(own, key, LEAT_FOREVER));
    if (own && found.value.data && found.timestamp_ms > time_ms &&
        !is_beyond_retention(own, time_ms))
        found = version_around(own, key, time_ms, found);
    if (!is_present(found.value) || found.timestamp_ms > time_ms) return (leat_entry){.key = key};
    return (leat_entry){key, leat__version_content(found.value), found.timestamp_ms};
}
