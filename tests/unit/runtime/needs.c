#include <criterion/criterion.h>
#include <leat/leat.h>

static leat_topology *topology;
static leat_settings *settings;
static leat_stream *orders;
static leat_buf plan;

static void set_up(void)
{
    settings = leat_settings_new();
    topology = leat_topology_new("shop");
    orders = leat_source(topology, "orders", NULL);
    leat_sink(leat_repartition(orders, "by-user", NULL), "totals",
              LEAT_SINK(.topic_config = LEAT_LIST("cleanup.policy=compact")));
}

static void tear_down(void)
{
    leat_buf_free(&plan);
    leat_topology_free(topology);
    leat_settings_free(settings);
}

TestSuite(needs, .init = set_up, .fini = tear_down);

static void set(const char *key, const char *value)
{
    cr_assert_null(leat_settings_set(settings, key, value));
}

static void make(const leat_kafka_plan_options *options)
{
    leat_buf_clear(&plan);
    leat_error *error = leat_kafka_plan(topology, settings, options, &plan);
    cr_assert_null(error, "%s", leat_error_message(error));
}

static void shows(const char *part)
{
    cr_expect(strstr(plan.data, part), "wanted '%s' in: %s", part, plan.data);
}

static void refuses(const leat_kafka_plan_options *options, const char *words)
{
    leat_error *error = leat_kafka_plan(topology, settings, options, &plan);
    cr_expect(strstr(leat_error_message(error), words), "%s", leat_error_message(error));
    leat_error_free(error);
}

Test(needs, counts_follow_the_inputs_or_stay_open)
{
    make(NULL);
    shows("  orders (input), which must exist\n");
    shows("  totals (output): as many partitions as the inputs\n      cleanup.policy=compact\n");
    shows("  shop-leat-plan (plan): 1 partition\n");
    make(LEAT_KAFKA_PLAN(.partitions = LEAT_LIST("3", "orders=12")));
    shows("  shop-leat-repartition-by-user (repartition): 12 partitions\n");
    shows("  shop-leat-changelog-by-user (changelog): 12 partitions\n");
}

Test(needs, a_count_that_cannot_stay_open_is_asked_for)
{
    leat_sink(leat_repartition(orders, "wide", LEAT_REPARTITION(.partitions = 6)), "totals", NULL);
    refuses(NULL, "--partitions orders=N");
    make(LEAT_KAFKA_PLAN(.partitions = LEAT_LIST("2")));
    shows("  totals (output): 6 partitions\n");
}

Test(needs, retention_stands_in_for_the_right_to_delete)
{
    const leat_kafka_plan_options *json = LEAT_KAFKA_PLAN(.format = LEAT_KAFKA_PLAN_JSON);
    make(json);
    *strstr(plan.data, "\"operators\"") = '\0';
    shows("\"Delete\"");
    set("topics.trimmed.by", "retention");
    set("repartition.retention.ms", "40000");
    make(json);
    *strstr(plan.data, "\"operators\"") = '\0';
    cr_expect_null(strstr(plan.data, "\"Delete\""));
    shows("\"retention.ms\":\"40000\",\"segment.ms\":\"10000\"");
    shows("\"retention.ms\":\"604800000\",\"segment.ms\":\"86400000\"");
    set("changelog.retention.ms", "-1");
    refuses(json, "grow for ever");
}

Test(needs, the_principal_is_the_users_but_no_secret_shows)
{
    set("kafka.sasl.username", "a\nb");
    set("kafka.sasl.password", "hunter2");
    make(NULL);
    shows("for User:a\\x0ab");
    make(LEAT_KAFKA_PLAN(.format = LEAT_KAFKA_PLAN_COMMANDS));
    shows("PRINCIPAL='User:a\nb'\n");
    cr_expect_null(strstr(plan.data, "hunter2"));
}

Test(needs, bad_options_are_named)
{
    refuses(LEAT_KAFKA_PLAN(.partitions = LEAT_LIST("0")), "'0' is no number of partitions");
    refuses(LEAT_KAFKA_PLAN(.partitions = LEAT_LIST("orders=")), "is no number");
    refuses(LEAT_KAFKA_PLAN(.partitions = LEAT_LIST("totals=2")), "'totals' is not an input");
    refuses(LEAT_KAFKA_PLAN(.principal = "shop"), "as in User:shop");
    refuses(LEAT_KAFKA_PLAN(.format = 3), "`format`");
    cr_expect_eq(plan.size, 0);
}
