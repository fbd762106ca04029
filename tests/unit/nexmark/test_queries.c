/* The queries, through the test driver, against the model that also judges the benchmark. */
#include "bench/digest.h"
#include "bench/nexmark_model.h"
#include "tests/support/example.h"

#define MAX_WINDOWS 64
#define FIRST_WINDOW_MS (NEXMARK_START_MS - 10000)

/* 45 seconds, which end in the middle of a window. */
static const nexmark_plan plan = {.events = 9000, .per_second = 200};

static void add_row(const char *key, const char *value, void *digest)
{
    digest_add(digest, 0, key, strlen(key), value, strlen(value));
}

static void send_events(bool of_bids)
{
    leat_buf buf = {0};
    for (int64_t at = 0; at < plan.events + NEXMARK_CLOSING_EVENTS; at++) {
        nexmark_event event = nexmark_event_at(&plan, at);
        if (at % 4000 == 3999) succeed(leat_driver_restart(driver, NULL));
        if ((event.kind == NEXMARK_BID) != of_bids) continue;
        leat_record record = nexmark_record(&event, &buf);
        leat_error *error = leat_driver_send(driver, nexmark_topic(event.kind), &record);
        if (error) succeed(error);
    }
    leat_buf_free(&buf);
    succeed(leat_driver_commit(driver));
}

/* Of a table by window, only each key's last record counts. */
static stream_digest results_on(const char *topic, bool is_table)
{
    stream_digest digest = {0};
    char keys[MAX_WINDOWS][24] = {0}, values[MAX_WINDOWS][128] = {0};
    for (leat_record row; leat_driver_receive(driver, topic, &row);) {
        if (!is_table) {
            digest_add(&digest, 0, row.key.data, row.key.size, row.value.data, row.value.size);
            continue;
        }
        char key[sizeof *keys];
        (void)snprintf(key, sizeof key, "%.*s", LEAT_FORMAT(row.key));
        int64_t slot = (strtoll(key, NULL, 10) - FIRST_WINDOW_MS) / 2000;
        cr_assert(slot >= 0 && slot < MAX_WINDOWS, "no window starts at %s", key);
        memcpy(keys[slot], key, sizeof key);
        (void)snprintf(values[slot], sizeof *values, "%.*s", LEAT_FORMAT(row.value));
    }
    for (size_t slot = 0; slot < MAX_WINDOWS; slot++)
        if (*keys[slot]) add_row(keys[slot], values[slot], &digest);
    return digest;
}

static void check(const char *query, const char *topic, bool of_bids, bool is_table)
{
    stream_digest expected = {0};
    cr_assert(nexmark_model_run(&(nexmark_model){plan, add_row, &expected}, query));
    cr_assert_geq(expected.records, 5);

    topology = nexmark_topology(query);
    succeed(leat_driver_open(topology, LEAT_DRIVER(.partitions = 4, .flags = LEAT_DRIVER_BATCH),
                             &driver));
    send_events(of_bids);
    stream_digest found = results_on(topic, is_table);
    cr_expect_eq(found.records, expected.records, "%" PRIu64 " results, not %" PRIu64,
                 found.records, expected.records);
    cr_expect_eq(found.sum, expected.sum);
    close_example();
}

Test(queries, q1_converts_every_bid)
{
    check("q1", "nexmark-q1", true, false);
}

Test(queries, q2_selects_some_auctions)
{
    check("q2", "nexmark-q2", true, false);
}

Test(queries, q3_joins_local_sellers)
{
    check("q3", "nexmark-q3", false, false);
}

Test(queries, q5_finds_the_hot_items)
{
    check("q5", "nexmark-q5", true, true);
}

Test(queries, q7_finds_the_highest_bids)
{
    check("q7", "nexmark-q7", true, true);
}

Test(queries, q8_finds_the_new_sellers)
{
    check("q8", "nexmark-q8", false, false);
}

static void send_json(const char *topic, const char *key, int64_t since_ms, const char *value)
{
    leat_record record = {leat_text(key), json(value), NEXMARK_START_MS + since_ms, NULL, 0};
    succeed(leat_driver_send(driver, topic, &record));
}

Test(queries, auctions_wait_for_their_seller)
{
    open_example(nexmark_topology("q3"), 1, NULL, NULL);
    send_json("auctions", "7", 0, "{'id':1,'category':10}");
    send_json("auctions", "7", 1, "{'id':2,'category':10}");
    expect_nothing("nexmark-q3");
    send_json("persons", "7", 2, "{'name':'Ada','city':'Bend','state':'OR'}");
    expect_json(received("nexmark-q3").value,
                "{'name':'Ada','city':'Bend','state':'OR','auction':1}");
    expect_json(received("nexmark-q3").value,
                "{'name':'Ada','city':'Bend','state':'OR','auction':2}");
    expect_json(stored("waiting", "7"), NULL);
    close_example();
}

Test(queries, a_tie_goes_to_the_lowest_auction_and_its_first_bid)
{
    open_example(nexmark_topology("q7"), 1, NULL, NULL);
    send_json("bids", "10", 0, "{'auction':10,'bidder':1,'price':5,'time_ms':0,'extra':''}");
    send_json("bids", "9", 1, "{'auction':9,'bidder':3,'price':5,'time_ms':0,'extra':''}");
    send_json("bids", "9", 2, "{'auction':9,'bidder':2,'price':5,'time_ms':0,'extra':''}");
    send_json("bids", "9", 10000, "{'auction':9,'bidder':4,'price':6,'time_ms':0,'extra':''}");
    leat_bytes last = LEAT_NULL;
    for (leat_record row; leat_driver_receive(driver, "nexmark-q7", &row);)
        last = leat_arena_copy(leat_topology_arena(topology), row.value);
    expect_json(last, "{'auction':9,'bidder':3,'price':5}");
    close_example();
}

Test(queries, a_malformed_event_is_a_dead_letter)
{
    open_example(nexmark_topology("q1"), 1, NULL, NULL);
    send_json("bids", "9", 0, "{'auction':9,'bidder':1,'price':9e18,'time_ms':0,'extra':''}");
    expect_dead_letter("a bid needs");
    expect_nothing("nexmark-q1");
    close_example();

    open_example(nexmark_topology("q8"), 1, NULL, NULL);
    send_json("persons", "7", 0, "{'name':7}");
    expect_dead_letter("a person needs");
    send_json("auctions", "7", 0, "{}");
    expect_dead_letter("an auction needs");
    close_example();
    cr_expect_null(nexmark_topology("q4"));
}
