/* sales ─► a basket of one line ─► `baskets` ─► closed ─┬─► visits
 *                                                       └─► `last-visit`
 *
 * A visit is a session: a customer's sales with no more than half an hour between one and the next.
 * Adding two baskets serves both for a new line, and for a late line that joins two visits. */
#include "visits.h"
#include <leat/leat.h>

#define MINUTE_MS INT64_C(60000)

static const leat_window sessions = {
    .struct_size = sizeof(leat_window),
    .kind = LEAT_WINDOW_SESSIONS,
    .gap_ms = 30 * MINUTE_MS,
    .grace_ms = 10 * MINUTE_MS,
    .flags = LEAT_DEAD_LETTER_LATE,
};

struct basket {
    int64_t lines;
    int64_t spend_milli; /* In thousandths of a pound. Returns count against it. */
};

static void put_basket(leat_buf *json, struct basket basket)
{
    leat_json_put_int64(json, "lines", basket.lines);
    leat_json_put_int64(json, "spend_milli", basket.spend_milli);
}

static leat_bytes write_basket(leat_context *context, struct basket basket)
{
    leat_buf json = leat_arena_buf(leat_scratch(context));
    leat_json_begin_object(&json, NULL);
    put_basket(&json, basket);
    leat_json_end_object(&json);
    return leat_buf_bytes(&json);
}

static struct basket read_basket(leat_context *context, leat_bytes json)
{
    struct basket basket = {0};
    leat_json fields[2];
    if (!leat_fail(context, leat_json_pick(json, LEAT_LIST("lines", "spend_milli"), fields))) {
        leat_json_to_int64(fields[0], &basket.lines);
        leat_json_to_int64(fields[1], &basket.spend_milli);
    }
    return basket;
}

static leat_bytes to_basket(leat_context *context, const leat_record *sale, void *user)
{
    (void)user;
    leat_json fields[2];
    int64_t quantity, price_milli;
    struct basket basket = {.lines = 1};
    if (leat_fail(context,
                  leat_json_pick(sale->value, LEAT_LIST("quantity", "unit_price"), fields)))
        return LEAT_NULL;
    if (!leat_json_to_int64(fields[0], &quantity) ||
        !leat_json_to_decimal(fields[1], 3, &price_milli))
        leat_reject(context, "a sale needs a whole \"quantity\" and a \"unit_price\" with at most "
                             "three decimals");
    else if (__builtin_mul_overflow(quantity, price_milli, &basket.spend_milli))
        leat_reject(context, "\"quantity\" times \"unit_price\" overflows");
    return write_basket(context, basket);
}

static leat_bytes add_baskets(leat_context *context, leat_bytes row, const leat_record *more,
                              void *user)
{
    (void)user;
    struct basket sum = read_basket(context, row), added = read_basket(context, more->value);
    sum.lines += added.lines;
    if (__builtin_add_overflow(sum.spend_milli, added.spend_milli, &sum.spend_milli))
        leat_reject(context, "the visit's spend overflows");
    return write_basket(context, sum);
}

/* Moves the session's times from the key into the value, which leaves the customer as the key. */
static void to_visit(leat_context *context, leat_record *closed, void *user)
{
    (void)user;
    leat_windowed session = {0};
    leat_window_key_decode(&sessions, closed->key, &session);

    leat_buf json = leat_arena_buf(leat_scratch(context));
    leat_json_begin_object(&json, NULL);
    leat_json_put_int64(&json, "start_ms", session.start_ms);
    leat_json_put_int64(&json, "end_ms", session.end_ms);
    put_basket(&json, read_basket(context, closed->value));
    leat_json_end_object(&json);
    closed->key = session.key;
    closed->value = leat_buf_bytes(&json);
}

leat_topology *visits_topology(void)
{
    leat_topology *topology = leat_topology_new("visits");
    leat_stream *lines = leat_map_values(leat_source(topology, "sales", NULL), to_basket, NULL);
    leat_table *baskets = leat_reduce(
        lines, "baskets", add_baskets, NULL,
        LEAT_TABLE(.window = &sessions, .emit = LEAT_EMIT_ON_CLOSE, .value = leat_serde_json()));
    leat_stream *visits = leat_map(leat_changes(baskets), to_visit, NULL);
    /* Retention goes by the records' own timestamps, so Kafka would delete old visits at once. */
    leat_sink(visits, "visits", LEAT_SINK(.topic_config = LEAT_LIST("retention.ms=-1")));
    leat_to_table(visits, "last-visit", LEAT_TABLE(.value = leat_serde_json()));
    return topology;
}
