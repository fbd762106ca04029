/* A store that declares a partitioner goes by that. Timers and the operators' own stores declare
 * none, since nobody looks their keys up, but each has the key of a record or a row within its own.
 * They are known here by the names of their formats, so a new format is of unknown home. */
#include "topology/home.h"

#include "base/text.h"
#include "state/varint.h"
#include "topology/layout_private.h"
#include "topology/operators/table.h"
#include "topology/pack.h"

enum {
    TIMER_HEAD_BYTES = 1 + LEAT__TIME_BYTES,                        /* As in alarms.c. */
    JOIN_TIMER_HEAD_BYTES = TIMER_HEAD_BYTES + 2 + LEAT__TIME_BYTES /* As in join_streams.c. */
};

static leat_bytes inner(leat_bytes key, size_t head, size_t tail)
{
    if (key.size < head + tail) return key;
    return (leat_bytes){(const char *)key.data + head, key.size - head - tail};
}

static leat_bytes whole_key(leat_bytes key, leat_bytes value)
{
    (void)value;
    return key;
}

static leat_bytes timer_key(leat_bytes key, leat_bytes value)
{
    (void)value;
    return inner(key, TIMER_HEAD_BYTES, 0);
}

static leat_bytes waiter_key(leat_bytes key, leat_bytes value)
{
    (void)value;
    return inner(key, JOIN_TIMER_HEAD_BYTES, LEAT__TIME_BYTES);
}

static leat_bytes delayed_key(leat_bytes key, leat_bytes value)
{
    (void)key;
    leat_record record;
    return leat__pack_read(value, 0, NULL, &record) ? record.key : LEAT_NULL;
}

static leat_bytes pointed_key(leat_bytes key, leat_bytes value)
{
    (void)value;
    const uint8_t *bytes = key.data;
    size_t size = key.size < 2 ? 0 : (size_t)bytes[0] << 8 | bytes[1];
    return size + 2 > key.size ? key : (leat_bytes){bytes + 2, size};
}

static leat_bytes seen_key(leat_bytes key, leat_bytes value)
{
    (void)value;
    leat__unpacker in = {key.data, key.size, false};
    uint64_t size = leat__varint_get(&in) - 1;
    return in.failed || size > in.left ? key : (leat_bytes){in.next, size};
}

static leat__home by_key(const leat_partitioner *partitioner,
                         leat_bytes (*key_of)(leat_bytes key, leat_bytes value))
{
    if (!partitioner || !partitioner->partition) return (leat__home){.kind = LEAT__HOME_UNKNOWN};
    return (leat__home){LEAT__HOME_BY_KEY, partitioner, key_of, false};
}

static const leat_partitioner *of_input(const leat__layout *layout, size_t subtopology)
{
    if (leat__layout_reads_sources(layout, subtopology)) return layout->own->input_partitioner;
    for (const leat__node *node = layout->topology->nodes; node; node = node->next)
        if (node->kind == LEAT__NODE_UNPACK && node->subtopology == subtopology)
            return layout->own->routes[node->index].partitioner;
    return NULL;
}

/* That of the step's first store which has one, and else of its input. */
static const leat_partitioner *of_step(const leat__layout *layout, const leat__node *step,
                                       bool with_times)
{
    for (size_t i = 0; i < step->store_count; i++) {
        const leat__store_layout *store = leat__layout_store(layout, step->processor.stores[i]);
        if (store->partitioner->partition)
            return with_times ? store->partitioner : store->plain_partitioner;
    }
    return of_input(layout, step->subtopology);
}

static const leat_partitioner *of_suppressed(const leat__layout *layout, const leat__node *step)
{
    for (const leat_table *table = step->user; table; table = table->parent) {
        const leat__store_layout *store = leat__layout_store(layout, table->name);
        if (store && store->partitioner->partition) return store->partitioner;
    }
    return NULL;
}

/* Whether the step is of this kind, and its first store has values of this format. */
static bool is_operator(const leat__layout *layout, const leat__node *step, const char *kind,
                        const char *format)
{
    if (!step->processor.kind || strcmp(step->processor.kind, kind) != 0) return false;
    return !format ||
           strcmp(leat__layout_store(layout, step->processor.stores[0])->value->name, format) == 0;
}

static leat__home of_timers(const leat__layout *layout, const leat__node *step)
{
    if (is_operator(layout, step, "suppress", "leat-suppress-1"))
        return by_key(of_suppressed(layout, step), timer_key);
    if (is_operator(layout, step, "join", "leat-join-1"))
        return by_key(of_step(layout, step, false), waiter_key);
    if (is_operator(layout, step, "grace", "leat-number-1")) {
        leat__home home = by_key(of_input(layout, step->subtopology), delayed_key);
        home.numbered = true;
        return home;
    }
    return by_key(of_step(layout, step, is_operator(layout, step, "windows", NULL)), timer_key);
}

static bool is_part(const char *name, const leat__sink *sink, const char *suffix)
{
    size_t size = strlen(sink->name);
    return name && strncmp(name, sink->name, size) == 0 && strcmp(name + size, suffix) == 0;
}

/* What a lake sink's checker has announced has reached every writer, whichever task it was. */
static bool holds_lake_schema(const leat__layout *layout, const leat__store_layout *store)
{
    for (const leat__sink *sink = layout->topology->sinks; sink; sink = sink->next)
        if (is_part(store->name, sink, ".schema") &&
            is_part(store->declared->user->name, sink, ".check"))
            return true;
    return false;
}

bool leat__is_of_sink(const leat__layout *layout, const leat__store_layout *store)
{
    if (layout->subtopologies[store->subtopology].writes || holds_lake_schema(layout, store))
        return true;
    for (const leat__sink *sink = layout->topology->sinks; sink; sink = sink->next)
        if (store->declared->user == sink->publisher ||
            (is_part(store->name, sink, ".keys") && leat__starts_with(sink->name, "lake.")))
            return true;
    return false;
}

leat__home leat__home_of(const leat__layout *layout, const leat__store_layout *store)
{
    const leat__node *step = store->declared->user;
    const char *keys = store->key->name, *values = store->value->name;
    if (store->partitioner->partition) return by_key(store->partitioner, whole_key);
    if (strcmp(keys, "leat-expiry-1") == 0) return (leat__home){.kind = LEAT__HOME_DERIVED};
    if (strcmp(keys, "leat-timer-1") == 0) return of_timers(layout, step);
    if (strcmp(values, "leat-number-1") == 0 || holds_lake_schema(layout, store))
        return (leat__home){.kind = LEAT__HOME_EVERYWHERE};
    if (strcmp(values, "leat-seen-1") == 0)
        return by_key(of_input(layout, store->subtopology), seen_key);
    if (strcmp(values, "leat-pointers-1") == 0)
        return by_key(of_step(layout, step, false), pointed_key);
    if (is_operator(layout, step, "suppress", "leat-suppress-1"))
        return by_key(of_suppressed(layout, step), whole_key);
    return (leat__home){.kind = LEAT__HOME_UNKNOWN};
}

bool leat__home_partition(const leat__home *home, leat_bytes key, leat_bytes value,
                          int32_t partitions, int32_t *partition)
{
    key = home->key_of(key, value);
    if (key.data)
        *partition = home->partitioner->partition(key, partitions, home->partitioner->user);
    return key.data != NULL;
}
