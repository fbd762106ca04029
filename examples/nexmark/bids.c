/* The queries on bids, which are keyed by auction.
 *
 *   q1, q2  bids ─► results
 *   q5, q7  bids ─► each auction's score in a window ─► by window ─► `leaders` ─► results
 *
 * An auction's score leaves when its window closes. The best of them is the same in whatever order
 * they come, so `leaders` needs no window, and nothing can be late after the repartition. */
#include "queries.h"
#include <inttypes.h>

#define EUROS_PER_1000_DOLLARS 908
#define MAX_PRICE (INT64_MAX / 1000)

static const leat_window hopping = {
    .struct_size = sizeof(leat_window), .length_ms = WINDOW_MS, .advance_ms = WINDOW_MS / 5};
static const leat_window tumbling = {.struct_size = sizeof(leat_window), .length_ms = WINDOW_MS};

struct bid {
    int64_t auction, bidder, price;
    leat_json time_ms, extra;
};

/* Stored as it lies in memory. */
struct entrant {
    int64_t score, auction, bidder;
};

static bool read_bid(leat_context *context, const leat_record *record, struct bid *bid)
{
    const char *const *names = LEAT_LIST("auction", "bidder", "price", "time_ms", "extra");
    leat_json fields[5];
    if (leat_fail(context, leat_json_pick(record->value, names, fields))) return false;
    *bid = (struct bid){.time_ms = fields[3], .extra = fields[4]};
    if (leat_json_to_int64(fields[0], &bid->auction) &&
        leat_json_to_int64(fields[1], &bid->bidder) && leat_json_to_int64(fields[2], &bid->price) &&
        bid->price >= 0 && bid->price <= MAX_PRICE && bid->time_ms.type && bid->extra.type)
        return true;
    leat_reject(context,
                "a bid needs \"time_ms\", \"extra\", a whole \"auction\" and \"bidder\", and a "
                "whole \"price\" from 0 to %" PRId64,
                MAX_PRICE);
    return false;
}

static leat_bytes convert(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    struct bid bid;
    if (!read_bid(context, record, &bid)) return LEAT_NULL;
    leat_buf json = leat_arena_buf(leat_scratch(context));
    leat_json_begin_object(&json, NULL);
    leat_json_put_int64(&json, "auction", bid.auction);
    leat_json_put_int64(&json, "bidder", bid.bidder);
    leat_json_put_int64(&json, "price", bid.price * EUROS_PER_1000_DOLLARS / 1000);
    leat_json_put_raw(&json, "time_ms", bid.time_ms.text);
    leat_json_put_raw(&json, "extra", bid.extra.text);
    leat_json_end_object(&json);
    return leat_buf_bytes(&json);
}

/* q1: every bid, with its price in euro cents. */
leat_stream *nexmark_in_euros(leat_topology *topology)
{
    return leat_map_values(leat_source(topology, "bids", NULL), convert, NULL);
}

static void select_bid(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    struct bid bid;
    if (!read_bid(context, record, &bid) || bid.auction % 123 != 0) return;
    leat_record selected = *record;
    selected.value =
        leat_arena_printf(leat_scratch(context), "{\"auction\":%" PRId64 ",\"price\":%" PRId64 "}",
                          bid.auction, bid.price);
    leat_forward(context, &selected);
}

/* q2: the prices bid in one auction of every 123. */
leat_stream *nexmark_selection(leat_topology *topology)
{
    return leat_flat_map_values(leat_source(topology, "bids", NULL), select_bid, NULL);
}

static struct entrant read_entrant(leat_bytes bytes)
{
    struct entrant entrant = {0};
    if (bytes.data && bytes.size == sizeof entrant) memcpy(&entrant, bytes.data, sizeof entrant);
    return entrant;
}

static leat_bytes enter(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    struct bid bid;
    if (!read_bid(context, record, &bid)) return LEAT_NULL;
    struct entrant entrant = {bid.price, bid.auction, bid.bidder};
    return leat_arena_copy(leat_scratch(context), (leat_bytes){&entrant, sizeof entrant});
}

static leat_bytes count_bid(leat_context *context, leat_bytes row, const leat_record *bid,
                            void *user)
{
    (void)user;
    struct entrant entrant = {read_entrant(row).score + 1, read_entrant(bid->value).auction, 0};
    return leat_arena_copy(leat_scratch(context), (leat_bytes){&entrant, sizeof entrant});
}

/* Of equal scores the lowest auction wins, and within an auction the first. */
static leat_bytes keep_best(leat_context *context, leat_bytes row, const leat_record *record,
                            void *user)
{
    (void)context;
    (void)user;
    struct entrant best = read_entrant(row), next = read_entrant(record->value);
    bool wins = next.score != best.score ? next.score > best.score : next.auction < best.auction;
    return wins ? record->value : row;
}

/* Both kinds of window have the same keys. */
static leat_bytes window_start(leat_context *context, const leat_record *score, void *user)
{
    (void)user;
    leat_windowed auction = {0};
    leat_window_key_decode(&tumbling, score->key, &auction);
    return leat_arena_printf(leat_scratch(context), "%" PRId64, auction.start_ms);
}

static leat_stream *leaders_of(leat_table *scores)
{
    leat_stream *by_window = leat_rekey(leat_changes(scores), window_start, NULL);
    return leat_changes(leat_reduce(by_window, "leaders", keep_best, NULL, NULL));
}

static leat_bytes show_count(leat_context *context, const leat_record *leader, void *user)
{
    (void)user;
    struct entrant best = read_entrant(leader->value);
    return leat_arena_printf(leat_scratch(context),
                             "{\"auction\":%" PRId64 ",\"bids\":%" PRId64 "}", best.auction,
                             best.score);
}

/* q5: the auction with the most bids in ten seconds, every two seconds. */
leat_stream *nexmark_hot_items(leat_topology *topology)
{
    leat_stream *bids = leat_map_values(leat_source(topology, "bids", NULL), enter, NULL);
    leat_table *counts = leat_aggregate(bids, "bid-counts", count_bid, NULL,
                                        LEAT_TABLE(.window = &hopping, .emit = LEAT_EMIT_ON_CLOSE));
    return leat_map_values(leaders_of(counts), show_count, NULL);
}

static leat_bytes show_bid(leat_context *context, const leat_record *leader, void *user)
{
    (void)user;
    struct entrant best = read_entrant(leader->value);
    return leat_arena_printf(leat_scratch(context),
                             "{\"auction\":%" PRId64 ",\"bidder\":%" PRId64 ",\"price\":%" PRId64
                             "}",
                             best.auction, best.bidder, best.score);
}

/* q7: the highest bid of each ten seconds. */
leat_stream *nexmark_highest_bids(leat_topology *topology)
{
    leat_stream *bids = leat_map_values(leat_source(topology, "bids", NULL), enter, NULL);
    leat_table *highest = leat_reduce(bids, "highest-bids", keep_best, NULL,
                                      LEAT_TABLE(.window = &tumbling, .emit = LEAT_EMIT_ON_CLOSE));
    return leat_map_values(leaders_of(highest), show_bid, NULL);
}
