/* Joining two streams within a span of time. Kafka Streams' rules need several clocks, and each is
 * a step:
 *
 *     NAME.left  ─┬─► NAME.clock ─► NAME
 *     NAME.right ─┘
 *
 * A side's time is the newest that it has stored, and tells what it forgets. The clock's is the
 * newest of all, and tells that a record is past waiting. The last step's lags that, and gives up
 * on those that wait, each of which is a timer:
 *
 *     turn: 1 byte | timestamp | 1 if it is a left record | key | waiting number  ->  value
 *
 * Where the two sides wait for different spans, those that are due take a second turn, all at one
 * time, so that they leave oldest first. An inner join has nothing waiting, and no clock. */
#include "topology/operators/join.h"

#include "topology/operators/join_buffer.h"
#include <stdlib.h>

enum {
    LEFT,
    RIGHT,
    TIMER_PREFIX_BYTES = 2 + LEAT__TIME_BYTES,
    TIMER_EXTRA_BYTES = TIMER_PREFIX_BYTES + LEAT__TIME_BYTES
};

typedef struct side {
    size_t index;
    const char *name; /* Of its step, and of its newest records' store. */
    const char *chunks;
    int64_t reach_ms; /* How much later than one of its records a match may be. */
    bool waits;
} side;

typedef struct stream_join {
    leat_join_options options;
    side sides[2];
} stream_join;

typedef struct part {
    const stream_join *join;
    leat__buffer buffers[2];
} part;

typedef struct sided {
    leat_record record;
    const side *side;
    int64_t now_ms;
} sided;

static void mark_side(leat_context *context, const leat_record *record, void *user)
{
    if (record->key.data && record->value.data) leat_advance_time(context, record->timestamp_ms);
    leat_forward(context, &(&(sided){*record, user, -1})->record);
}

static void mark_time(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    sided marked = *(const sided *)record;
    marked.now_ms = leat_stream_time_ms(context);
    leat_forward(context, &marked.record);
}

static int64_t span_ms(const leat_join_options *options)
{
    return options->before_ms + options->after_ms + options->grace_ms;
}

static void *open_part(leat_context *context, void *user)
{
    const stream_join *join = user;
    part *opened = malloc(sizeof *opened);
    if (!opened) {
        leat_fail(context, leat_error_no_memory());
        return NULL;
    }
    opened->join = join;
    for (size_t i = LEFT; i <= RIGHT; i++)
        opened->buffers[i] = (leat__buffer){leat_context_store(context, join->sides[i].name),
                                            leat_context_store(context, join->sides[i].chunks),
                                            span_ms(&join->options)};
    return opened;
}

/* `record` is of the side `own`. */
static void emit(leat_context *context, const stream_join *join, size_t own, leat_record record,
                 leat_bytes other)
{
    record.value =
        leat__join(context, &join->options, record.key, own == LEFT ? record.value : other,
                   own == LEFT ? other : record.value);
    leat_forward(context, &record);
}

static int64_t given_up_ms(const stream_join *join, const side *own, int64_t time_ms)
{
    return time_ms + own->reach_ms + join->options.grace_ms + 1;
}

static leat_bytes timer_key(leat_context *context, leat_bytes key, const side *own,
                            const leat__buffered *waiter)
{
    char *bytes = leat_arena_alloc(leat_scratch(context), key.size + TIMER_EXTRA_BYTES);
    if (!bytes) return LEAT_NULL;
    *bytes = 0;
    char *end = leat__time_put(bytes + 1, waiter->time_ms);
    *end++ = (char)(own->index == LEFT);
    leat__time_put(mempcpy(end, key.data, key.size), (int64_t)waiter->waiting);
    return (leat_bytes){bytes, key.size + TIMER_EXTRA_BYTES};
}

static void take_second_turn(leat_context *context, leat_record timer)
{
    leat_buf key = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&key, LEAT_LITERAL("\1"));
    leat_buf_append(&key, (leat_bytes){(const char *)timer.key.data + 1, timer.key.size - 1});
    timer.key = leat_buf_bytes(&key);
    timer.timestamp_ms = leat_stream_time_ms(context);
    leat_timer_set(context, LEAT_STREAM_TIME, &timer);
}

static void give_up(leat_context *context, const leat_record *timer, void *user)
{
    const stream_join *join = ((const part *)user)->join;
    const char *bytes = timer->key.data;
    if (timer->key.size < TIMER_EXTRA_BYTES) return;
    if (!*bytes && join->sides[RIGHT].waits && join->options.before_ms != join->options.after_ms) {
        take_second_turn(context, *timer);
        return;
    }
    leat_record record = {.key = {bytes + TIMER_PREFIX_BYTES, timer->key.size - TIMER_EXTRA_BYTES},
                          .value = timer->value,
                          .timestamp_ms = leat__time_at(timer->key, 1)};
    emit(context, join, bytes[TIMER_PREFIX_BYTES - 1] ? LEFT : RIGHT, record, LEAT_NULL);
}

static void wait_for_match(leat_context *context, const stream_join *join, const sided *arrived,
                           uint64_t waiting)
{
    const leat_record *record = &arrived->record;
    leat__buffered waiter = {.time_ms = record->timestamp_ms, .waiting = waiting};
    leat_record timer = {.key = timer_key(context, record->key, arrived->side, &waiter),
                         .value = record->value,
                         .timestamp_ms = given_up_ms(join, arrived->side, record->timestamp_ms)};
    leat_timer_set(context, LEAT_STREAM_TIME, &timer);
}

static size_t emit_matches(leat_context *context, const part *own, const sided *arrived)
{
    const stream_join *join = own->join;
    const side *other = &join->sides[!arrived->side->index];
    leat_record record = arrived->record;
    int64_t time_ms = record.timestamp_ms;
    const leat__buffered *matches = NULL;
    size_t count =
        leat__buffer_find(context, &own->buffers[other->index], record.key,
                          time_ms - other->reach_ms, time_ms + arrived->side->reach_ms, &matches);
    for (size_t i = 0; i < count && !leat_failed(context); i++) {
        if (matches[i].waiting && join->options.type != LEAT_JOIN_INNER)
            leat_timer_cancel(context, LEAT_STREAM_TIME,
                              timer_key(context, record.key, other, &matches[i]),
                              given_up_ms(join, other, matches[i].time_ms));
        record.timestamp_ms = leat__later(time_ms, matches[i].time_ms);
        emit(context, join, arrived->side->index, record, matches[i].value);
    }
    return count;
}

static void join_record(leat_context *context, const leat_record *record, void *user)
{
    const part *own = user;
    const sided *arrived = (const sided *)record;
    const side *from = arrived->side;
    if (!record->value.data) return;
    if (!record->key.data) {
        if (from->waits) emit(context, own->join, from->index, *record, LEAT_NULL);
        return;
    }
    if (own->join->options.type != LEAT_JOIN_INNER && record->timestamp_ms >= arrived->now_ms) {
        leat_advance_time(context, record->timestamp_ms);
        leat_timers_run(context);
    }
    bool unmatched = !emit_matches(context, own, arrived) && from->waits;
    bool waits = unmatched && given_up_ms(own->join, from, record->timestamp_ms) > arrived->now_ms;
    uint64_t waiting = leat__buffer_add(context, &own->buffers[from->index], record, waits);
    if (waiting)
        wait_for_match(context, own->join, arrived, waiting);
    else if (unmatched)
        emit(context, own->join, from->index, *record, LEAT_NULL);
}

static leat_stream *add_side(leat_stream *stream, const char *name, stream_join *join, size_t index)
{
    leat_topology *topology = leat_stream_topology(stream);
    const leat_join_options *options = &join->options;
    side *own = &join->sides[index];
    *own = (side){
        .index = index,
        .name = leat__part_name(topology, name, index == LEFT ? "left" : "right"),
        .chunks = leat__part_name(topology, name, index == LEFT ? "left-chunks" : "right-chunks"),
        .reach_ms = index == LEFT ? options->after_ms : options->before_ms,
        .waits =
            options->type == LEAT_JOIN_OUTER || (options->type == LEAT_JOIN_LEFT && index == LEFT)};
    leat_store_options store = {.retention_ms = leat__retention_ms(span_ms(options)),
                                .timed_by = LEAT_LIST(own->name)};
    leat__declare_aid(topology, own->name, "leat-join-1", store);
    store.kind = LEAT_STORE_SESSIONS;
    leat__declare_aid(topology, own->chunks, "leat-join-1", store);
    return leat_process(leat__gather(stream, own->name, NULL), own->name,
                        LEAT_PROCESSOR(.process = mark_side,
                                       .flags = LEAT_KEEPS_KEYS | LEAT_OWNS_TIME, .kind = "side"),
                        own);
}

leat_stream *leat_join_streams(leat_stream *left, leat_stream *right, const char *name,
                               const leat_join_options *options)
{
    leat_topology *topology = leat_stream_topology(left);
    stream_join shape = {0};
    if (!leat__join_read(topology, leat_stream_topology(right), name, options,
                         LEAT__JOINS_OUTER | LEAT__JOINS_WITHIN | LEAT__JOINS_WITH_GRACE,
                         &shape.options) ||
        leat__refuse(topology, "join", name, leat__need_name(name)))
        return NULL;
    stream_join *join = leat__keep(topology, &shape, sizeof shape);
    if (!join) return NULL;

    leat_stream *both = add_side(left, name, join, LEFT);
    both = leat_merge(both, add_side(right, name, join, RIGHT));
    bool inner = join->options.type == LEAT_JOIN_INNER;
    if (!inner)
        both = leat_process(
            both, leat__part_name(topology, name, "clock"),
            LEAT_PROCESSOR(.process = mark_time, .flags = LEAT_KEEPS_KEYS, .kind = "clock"), NULL);
    const side *sides = join->sides;
    return leat_process(both, name,
                        LEAT_PROCESSOR(.process = join_record, .open = open_part, .close = free,
                                       .on_timer = inner ? NULL : give_up,
                                       .stores = LEAT_LIST(sides[LEFT].name, sides[RIGHT].name,
                                                           sides[LEFT].chunks, sides[RIGHT].chunks),
                                       .flags = LEAT_KEEPS_KEYS | LEAT_OWNS_TIME, .kind = "join"),
                        join);
}
