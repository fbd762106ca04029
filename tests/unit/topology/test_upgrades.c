/* Value versions as a user sees them, through the driver. A value of version N is "vN-TEXT", and
 * one of version 0 is bare. */
#include "support.h"

#include <leat/join.h>
#include <leat/policy.h>
#include <leat/upgrade.h>

static int upgrades;

static leat_error *convert(leat_bytes value, int64_t from, leat_buf *out, void *prefix)
{
    const char *text = text_of(value);
    upgrades++;
    cr_assert_eq(out->size, 0);
    if (from) cr_assert(text[0] == 'v' && text[1] == '0' + from, "%s is not %d", text, (int)from);
    if (strstr(text, "bad")) return leat_error_new(LEAT_ERR_BAD_RECORD, "it is bad");
    leat_buf_printf(out, "%s%s", (const char *)prefix, text + (from ? 3 : 0));
    return NULL;
}

#define VERSION(n) LEAT_VALUE_VERSION(.number = (n), .upgrade = convert, .user = "v" #n "-")

/* "?" forwards what the store holds, "*" forwards a scan, and "TTL:VALUE" overrides. */
static void keep(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store *store = leat_context_store(context, "kept");
    const char *order = text_of(record->value), *colon = strchr(order, ':');
    leat_iterator *all = *order == '*' ? leat_store_range(store, LEAT_NULL, LEAT_NULL) : NULL;
    for (leat_entry entry; leat_iterator_next(all, &entry);)
        leat_forward(context, &(leat_record){.key = entry.key,
                                             .value = entry.value,
                                             .timestamp_ms = entry.timestamp_ms});
    if (*order == '?')
        leat_forward(context, &(leat_record){.key = record->key,
                                             .value = leat_store_get(store, record->key)});
    else if (colon)
        leat_store_put_ttl(store, record->key, leat_text(colon + 1), strtoll(order, NULL, 10));
    else if (*order != '*')
        leat_store_put(store, record->key, record->value);
}

static leat_topology *keeper(const leat_value_version *version, const leat_policy *policy)
{
    leat_topology *topology = leat_topology_new("test");
    leat_declare_store(topology, "kept", LEAT_STORE(.value_version = version, .policy = policy));
    leat_sink(leat_process(leat_source(topology, "in", NULL), "keep",
                           LEAT_PROCESSOR(.process = keep, .stores = LEAT_LIST("kept"),
                                          .flags = LEAT_KEEPS_KEYS),
                           NULL),
              "out", NULL);
    if (policy && policy->ttl_ms) leat_sink(leat_expired(topology, "kept"), "expired", NULL);
    return topology;
}

static leat_topology *builds[4];
static size_t build_count;
static bench test;

static leat_error *deploy(leat_topology *topology)
{
    return leat_driver_restart(test.driver, builds[build_count++] = topology);
}

static void finish(void)
{
    bench_close(&test);
    while (build_count)
        leat_topology_free(builds[--build_count]);
}

TestSuite(upgrades, .fini = finish);

static const char *query(const char *key)
{
    leat_bytes value;
    OK(leat_driver_get(test.driver, "kept", leat_text(key), &value));
    return text_of(value);
}

Test(upgrades, every_read_gives_the_builds_version_and_the_walk_ends_the_work)
{
    test = bench_open(keeper(NULL, NULL), NULL);
    put(&test, "in", "a", "1", 10);
    put(&test, "in", "e", "", 10);
    OK(deploy(keeper(VERSION(1), NULL)));
    put(&test, "in", "b", "v1-2", 20);
    OK(deploy(keeper(VERSION(2), NULL)));
    put(&test, "in", "c", "v2-3", 30);
    const char *all = "a=v2-1@10 b=v2-2@20 c=v2-3@30 e=v2-@10";
    put(&test, "in", "a", "?", 40);
    put(&test, "in", "x", "?", 40);
    SAME(outputs(&test, "out"), "a=v2-1@0 x=~@0");
    put(&test, "in", "a", "*", 40);
    SAME(outputs(&test, "out"), all);
    SAME(query("b"), "v2-2");

    upgrades = 0;
    OK(leat_driver_apply_policies(test.driver));
    OK(leat_driver_restart(test.driver, NULL));
    SAME(rows(&test, "kept"), all);
    SAME(query("a"), "v2-1");
    cr_assert_eq(upgrades, 3);
}

Test(upgrades, an_older_build_refuses_unless_it_says_how_to_read)
{
    test = bench_open(keeper(VERSION(2), NULL), NULL);
    put(&test, "in", "a", "v2-1", 10);
    OK(deploy(
        keeper(LEAT_VALUE_VERSION(.number = 1, .reads_up_to = 2, .upgrade = convert, .user = "v1-"),
               NULL)));
    put(&test, "in", "b", "v1-2", 20);
    SAME(rows(&test, "kept"), "a=v1-1@10 b=v1-2@20");
    OK(leat_driver_apply_policies(test.driver));

    OK(deploy(keeper(VERSION(2), NULL)));
    upgrades = 0;
    OK(leat_driver_apply_policies(test.driver));
    SAME(rows(&test, "kept"), "a=v2-1@10 b=v2-2@20");
    cr_assert_eq(upgrades, 1); /* The older build's walk left "a" alone. */
    FAILS(deploy(keeper(VERSION(1), NULL)), LEAT_ERR_VERSION, "'kept' has values of version 2",
          "reads up to 1", "reads_up_to");
}

Test(upgrades, a_failure_stops_the_task_and_makes_no_dead_letter)
{
    test = bench_open(keeper(NULL, NULL), NULL);
    put(&test, "in", "a", "bad", 10);
    OK(deploy(keeper(VERSION(1), NULL)));
    FAILS(leat_driver_get(test.driver, "kept", LEAT_LITERAL("a"), &(leat_bytes){0}),
          LEAT_ERR_CALLBACK, "'kept' from version 0 to 1: it is bad");
    leat_record record = record_of("a", "?", 20);
    FAILS(leat_driver_send(test.driver, "in", &record), LEAT_ERR_CALLBACK, "it is bad");
    cr_assert_not(has_dead_letter(&test));
}

static leat_bytes drop_twos(leat_context *context, const leat_entry *entry, void *user)
{
    (void)context;
    (void)user;
    return leat_bytes_equal(entry->value, LEAT_LITERAL("v2-2")) ? LEAT_NULL : entry->value;
}

Test(upgrades, policies_see_upgraded_values_and_ages_are_kept)
{
    test = bench_open(keeper(VERSION(1), LEAT_POLICY(.ttl_ms = 100)), NULL);
    put(&test, "in", "walked", "v1-0", 900);
    put(&test, "in", "replaced", "v1-0", 900);
    put(&test, "in", "a", "v1-1", 990);
    put(&test, "in", "b", "v1-2", 990);
    put(&test, "in", "c", "500:v1-3", 990);
    OK(deploy(keeper(VERSION(2), LEAT_POLICY(.ttl_ms = 100, .compact = drop_twos))));
    put(&test, "in", "replaced", "1:v2-4", 1000);
    OK(leat_driver_apply_policies(test.driver));
    SAME(outputs(&test, "expired"), "replaced=v2-0@1000 walked=v2-0@1000");
    put(&test, "in", "x", "?", 1089);
    SAME(rows(&test, "kept"), "a=v2-1@990 c=v2-3@990");
    put(&test, "in", "x", "?", 1489);
    SAME(rows(&test, "kept"), "c=v2-3@990");
    put(&test, "in", "x", "?", 1490);
    SAME(rows(&test, "kept"), "");
}

static leat_bytes last_letter(leat_context *context, const leat_record *record, void *user)
{
    (void)context;
    (void)user;
    return (leat_bytes){(const char *)record->value.data + record->value.size - 1, 1};
}

static leat_bytes pair(leat_context *context, leat_bytes key, leat_bytes left, leat_bytes right,
                       void *user)
{
    (void)key;
    (void)user;
    return leat_arena_printf(leat_scratch(context), "%s/%s", text_of(left), text_of(right));
}

static leat_topology *tables(const leat_value_version *version)
{
    leat_topology *topology = leat_topology_new("test");
    leat_table *left = leat_to_table(leat_source(topology, "left", NULL), "left",
                                     LEAT_TABLE(.value_version = version));
    leat_table *right = leat_to_table(leat_source(topology, "right", NULL), "right",
                                      LEAT_TABLE(.value_version = version, .history_ms = 1000));
    leat_sink(leat_changes(left), "changes", NULL);
    leat_sink(leat_changes(leat_suppress(left, "held", LEAT_SUPPRESS(.limit_ms = 100))), "held",
              NULL);
    leat_sink(leat_changes(leat_join_tables(left, right, "joined",
                                            LEAT_JOIN(.join = pair, .key = last_letter))),
              "joined", NULL);
    leat_sink(leat_join_table(leat_source(topology, "asks", NULL), right, "ask",
                              LEAT_JOIN(.join = pair, .type = LEAT_JOIN_LEFT)),
              "answers", NULL);
    return topology;
}

Test(upgrades, operators_carry_on)
{
    test = bench_open(tables(NULL), NULL);
    put(&test, "right", "k", "first", 1);
    put(&test, "right", "k", NULL, 5);
    put(&test, "right", "k", "second", 8);
    put(&test, "left", "a", "to-k", 10);
    SAME(outputs(&test, "joined"), "a=to-k/second@10");
    SAME(outputs(&test, "changes"), "a=to-k@10");

    OK(deploy(tables(VERSION(1))));
    for (int walked = 0; walked < 2; walked++) {
        put(&test, "asks", "k", "q", 2);
        put(&test, "asks", "k", "q", 6);
        SAME(outputs(&test, "answers"), "k=q/v1-first@2 k=q/~@6");
        put(&test, "right", "k", "v1-third", 20);
        SAME(outputs(&test, "joined"), "a=v1-to-k/v1-third@20");
        OK(leat_driver_apply_policies(test.driver));
    }
    SAME(outputs(&test, "changes"), "");
    put(&test, "left", "b", "v1-to-z", 200);
    SAME(outputs(&test, "held"), "a=v1-to-k@10");
}

Test(upgrades, mistakes_are_named)
{
    test = bench_open(keeper(NULL, NULL), NULL);
    FAILS(deploy(keeper(LEAT_VALUE_VERSION(.number = 1), NULL)), LEAT_ERR_TOPOLOGY, "store 'kept'",
          "no callback");
    FAILS(deploy(keeper(LEAT_VALUE_VERSION(.number = 65536, .upgrade = convert), NULL)),
          LEAT_ERR_TOPOLOGY, "65536");
    FAILS(deploy(keeper(LEAT_VALUE_VERSION(.number = 2, .reads_up_to = 1), NULL)),
          LEAT_ERR_TOPOLOGY, "read up to 1");
    FAILS(deploy(tables(NULL)), LEAT_ERR_ARGUMENT, "other topics");
    put(&test, "in", "a", "1", 10);
    SAME(query("a"), "1");
}
