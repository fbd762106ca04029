/* TTL and compaction as a user sees them, through the driver. */
#include "support.h"

#include <leat/policy.h>

/* "-" deletes, "?" forwards what the store holds, "*" forwards a scan, and "TTL:VALUE" overrides.
 */
static void keep(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store *store = leat_context_store(context, "kept");
    const char *order = text_of(record->value), *colon = strchr(order, ':');
    leat_record answer = *record;
    if (*order == '?') {
        answer.value = leat_store_get(store, record->key);
        leat_forward(context, &answer);
    } else if (*order == '*') {
        leat_iterator *all = leat_store_range(store, LEAT_NULL, LEAT_NULL);
        for (leat_entry entry; leat_iterator_next(all, &entry);)
            leat_forward(context, &(leat_record){.key = entry.key, .value = entry.value});
    } else if (colon) {
        int64_t ttl_ms = *order == ':' ? LEAT_FOREVER : strtoll(order, NULL, 10);
        leat_store_put_ttl(store, record->key, leat_text(colon + 1), ttl_ms);
    } else {
        leat_store_put(store, record->key, *order == '-' ? LEAT_NULL : record->value);
    }
}

static leat_topology *keeper(const leat_policy *policy)
{
    leat_topology *topology = leat_topology_new("test");
    leat_declare_store(topology, "kept", LEAT_STORE(.policy = policy));
    leat_sink(leat_process(leat_source(topology, "in", NULL), "keep",
                           LEAT_PROCESSOR(.process = keep, .stores = LEAT_LIST("kept"),
                                          .flags = LEAT_KEEPS_KEYS),
                           NULL),
              "out", NULL);
    return topology;
}

static bench reporting(const leat_policy *policy)
{
    leat_topology *topology = keeper(policy);
    leat_sink(add_guard(leat_expired(topology, "kept")), "expired", NULL);
    return bench_open(topology, NULL);
}

static const char *query(const bench *test, const char *key)
{
    leat_bytes value;
    OK(leat_driver_get(test->driver, "kept", leat_text(key), &value));
    return text_of(value);
}

Test(policies, an_entry_is_gone_the_moment_that_stream_time_passes_its_ttl)
{
    bench test = reporting(LEAT_POLICY(.ttl_ms = 100));
    put(&test, "in", "a", "1", 1000);
    put(&test, "in", "b", "2", 1050);
    put(&test, "in", "a", "?", 1099);
    SAME(query(&test, "a"), "1");
    put(&test, "in", "a", "?", 1100);
    put(&test, "in", "a", "?", 1000);
    put(&test, "in", "", "*", 1000);
    SAME(outputs(&test, "out"), "a=1@1099 a=~@1100 a=~@1000 b=2@0");
    SAME(query(&test, "a"), "~");
    SAME(outputs(&test, "expired"), "");

    OK(leat_driver_restart(test.driver, NULL));
    SAME(rows(&test, "kept"), "b=2@1050");
    OK(leat_driver_apply_policies(test.driver));
    OK(leat_driver_apply_policies(test.driver));
    leat_record expired;
    cr_assert(leat_driver_receive(test.driver, "expired", &expired));
    SAME(text_of(expired.value), "1");
    SAME(header_of(&expired, LEAT_HEADER_ENTRY_TIMESTAMP), "1000");
    cr_assert_eq(expired.timestamp_ms, 1100);
    SAME(outputs(&test, "expired"), "");
    bench_close(&test);
}

Test(policies, an_entry_that_expired_unnoticed_is_reported_before_it_is_replaced)
{
    bench test = reporting(LEAT_POLICY(.ttl_ms = 100));
    put(&test, "in", "a", "1", 1000);
    put(&test, "in", "b", "2", 1000);
    put(&test, "in", "a", "3", 1200);
    put(&test, "in", "b", "-", 1200);
    put(&test, "in", "a", "4", 1201);
    OK(leat_driver_apply_policies(test.driver));
    SAME(outputs(&test, "expired"), "a=1@1200 b=2@1200");
    SAME(rows(&test, "kept"), "a=4@1201");
    bench_close(&test);
}

Test(policies, a_write_may_have_a_ttl_of_its_own)
{
    bench test = reporting(LEAT_POLICY(.ttl_ms = 100));
    put(&test, "in", "brief", "10:x", 1000);
    put(&test, "in", "long", "500:y", 1000);
    put(&test, "in", "lasting", ":z", 1000);
    put(&test, "in", "", "?", 1010);
    SAME(rows(&test, "kept"), "lasting=z@1000 long=y@1000");
    put(&test, "in", "", "?", 1499);
    SAME(query(&test, "long"), "y");
    put(&test, "in", "", "?", 900000);
    OK(leat_driver_apply_policies(test.driver));
    SAME(outputs(&test, "expired"), "brief=x@900000 long=y@900000");
    SAME(rows(&test, "kept"), "lasting=z@1000");

    put(&test, "in", "never", "0:x", 900000);
    HOLDS(header_of((leat_record[]){dead_letter(&test)}, LEAT_HEADER_REASON), "the least is 1");
    bench_close(&test);
}

Test(policies, an_override_needs_a_policy)
{
    bench test = bench_open(keeper(NULL), NULL);
    leat_record record = record_of("a", "10:x", 1);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_ARGUMENT, "no TTL to override");
    bench_close(&test);
}

Test(policies, a_clock_that_goes_back_revives_nothing_and_kills_no_new_entry)
{
    bench test = reporting(LEAT_POLICY(.ttl_ms = 100, .ttl_clock = LEAT_WALL_CLOCK));
    put(&test, "in", "a", "1", 5);
    leat_driver_set_wall_time_ms(test.driver, NOW_MS + 99);
    OK(leat_driver_commit(test.driver));
    SAME(query(&test, "a"), "1");
    leat_driver_set_wall_time_ms(test.driver, NOW_MS + 100);
    OK(leat_driver_commit(test.driver));
    SAME(query(&test, "a"), "~");

    leat_driver_set_wall_time_ms(test.driver, NOW_MS - 5000);
    OK(leat_driver_restart(test.driver, NULL));
    put(&test, "in", "b", "2", 6);
    SAME(rows(&test, "kept"), "b=2@6");
    bench_close(&test);
}

Test(policies, an_expired_entry_that_is_rejected_is_a_dead_letter_once)
{
    bench test = reporting(LEAT_POLICY(.ttl_ms = 100));
    put(&test, "in", "a", "bad!", 1000);
    put(&test, "in", "b", "good", 1000);
    put(&test, "in", "c", "worse!", 1000);
    put(&test, "in", "c", "innocent", 2000);
    SAME(text_of(dead_letter(&test).value), "worse!");
    SAME(query(&test, "c"), "innocent");
    OK(leat_driver_apply_policies(test.driver));
    SAME(text_of(dead_letter(&test).value), "bad!");
    OK(leat_driver_apply_policies(test.driver));
    cr_assert_not(has_dead_letter(&test));
    SAME(outputs(&test, "expired"), "b=good@2000");
    bench_close(&test);
}

static leat_bytes keep_last_three(leat_context *context, const leat_entry *entry, void *user)
{
    (void)user;
    const char *text = entry->value.data;
    if (*text == 'x') return LEAT_NULL;
    if (*text == '!') leat_reject(context, "it cannot be read");
    if (entry->value.size <= 3) return entry->value;
    return leat_arena_copy(leat_scratch(context), (leat_bytes){text + entry->value.size - 3, 3});
}

Test(policies, a_compactor_keeps_rewrites_or_drops_and_the_age_stays)
{
    bench test = reporting(LEAT_POLICY(.compact = keep_last_three, .ttl_ms = 100));
    put(&test, "in", "a", "12", 1000);
    put(&test, "in", "b", "123456", 1001);
    put(&test, "in", "c", "x", 1002);
    put(&test, "in", "d", "500:abcdef", 1003);
    OK(leat_driver_apply_policies(test.driver));
    OK(leat_driver_restart(test.driver, NULL));
    SAME(rows(&test, "kept"), "a=12@1000 b=456@1001 d=def@1003");
    put(&test, "in", "", "?", 1101);
    SAME(rows(&test, "kept"), "d=def@1003");

    put(&test, "in", "e", "!", 1101);
    FAILS(leat_driver_apply_policies(test.driver), LEAT_ERR_CALLBACK, "the compactor of 'kept'",
          "cannot be read");
    bench_close(&test);
}

Test(policies, what_a_policy_does_to_a_table_is_no_update)
{
    leat_topology *topology = leat_topology_new("test");
    leat_table *table =
        leat_reduce(leat_source(topology, "in", NULL), "kept", join_values, NULL,
                    LEAT_TABLE(.policy = LEAT_POLICY(.compact = keep_last_three, .ttl_ms = 100)));
    leat_sink(leat_changes(table), "out", NULL);
    leat_sink(as_decimal(leat_count(leat_expired(topology, "kept"), "lapses", NULL)), "lapses",
              NULL);
    bench test = bench_open(topology, NULL);
    put(&test, "in", "a", "1", 1000);
    put(&test, "in", "b", "123456", 1099);
    put(&test, "in", "c", "2", 1100);
    OK(leat_driver_apply_policies(test.driver));
    put(&test, "in", "a", "3", 1101);
    SAME(outputs(&test, "out"), "a=1@1000 b=123456@1099 c=2@1100 a=3@1101");
    SAME(outputs(&test, "lapses"), "a=1@1100");
    SAME(rows(&test, "kept"), "a=3@1101 b=456@1099 c=2@1100");
    bench_close(&test);
}

static void check_mistake(leat_topology *topology, const char *text)
{
    FAILS(leat_topology_finish(topology, NULL), LEAT_ERR_TOPOLOGY, text);
    leat_topology_free(topology);
}

Test(policies, mistakes_are_named)
{
    check_mistake(keeper(LEAT_POLICY(.ttl_ms = -1)), "store 'kept': its policy's `ttl_ms` cannot");
    check_mistake(keeper(LEAT_POLICY(.archive_clock = 7)), "`archive_clock` cannot be 7");
    leat_topology *topology = keeper(NULL);
    cr_assert_null(leat_expired(topology, "kept"));
    check_mistake(topology, "'kept' has no TTL");
    cr_assert_null(leat_expired(topology = keeper(NULL), "other"));
    check_mistake(topology, "no store 'other'");
    leat_declare_store(topology = leat_topology_new("test"), "kept",
                       LEAT_STORE(.policy = LEAT_POLICY(.ttl_ms = 1)));
    cr_assert_null(leat_expired(topology, "kept"));
    check_mistake(topology, "after adding the steps");
}
