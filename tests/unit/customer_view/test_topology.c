/* The job and its policies, through the test driver. */
#include "customer_view.h"
#include <criterion/criterion.h>
#include <leat/leat.h>
#include <stdarg.h>
#include <stdio.h>

#define DAY_MS 86400000LL
#define VIEW(page_views, orders, cents, guests, list)                                              \
    "{\"page_views\":" #page_views ",\"order_count\":" #orders ",\"spend_cents\":" #cents          \
    ",\"guests\":[" guests "],\"orders\":[" list "]}"
#define ORDER(id, channel, cents, time_ms)                                                         \
    "{\"id\":\"" id "\",\"channel\":\"" channel "\",\"total_cents\":" #cents                       \
    ",\"time_ms\":" #time_ms "}"

static leat_topology *topology;
static leat_driver *driver;

static void succeed(leat_error *error)
{
    cr_assert_null(error, "%s", leat_error_message(error));
}

static void open_driver(void)
{
    topology = customer_view_topology();
    succeed(leat_driver_open(topology, NULL, &driver));
}

static void close_driver(void)
{
    leat_driver_close(driver);
    leat_topology_free(topology);
}

TestSuite(job, .init = open_driver, .fini = close_driver);

/* An event is written with single quotes. */
LEAT_PRINTF(2, 3) static void post(const char *topic, const char *format, ...)
{
    char json[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(json, sizeof json, format, arguments);
    va_end(arguments);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    succeed(leat_driver_send(driver, topic, &(leat_record){.value = leat_text(json)}));
}

static leat_bytes stored(const char *store, const char *key)
{
    leat_bytes value = LEAT_NULL;
    succeed(leat_driver_get(driver, store, leat_text(key), &value));
    return value;
}

static void expect_bytes(leat_bytes found, const char *expected)
{
    cr_expect(leat_bytes_equal(found, leat_text(expected)), "%.*s, not %s", LEAT_FORMAT(found),
              expected ? expected : "null");
}

static void pass_days(long long days)
{
    post("web-events", "{'customer':'clock','time_ms':%lld}", days * DAY_MS);
    succeed(leat_driver_apply_policies(driver));
}

Test(job, a_guests_past_and_future_join_the_customer_who_signs_in)
{
    succeed(leat_driver_restart(driver, NULL));
    post("web-events", "{'guest':'g','time_ms':1}");
    post("web-events", "{'guest':'g','time_ms':2,'order':{'id':'a','total_cents':100}}");
    post("store-events", "{'customer':'c','time_ms':3,'order':{'id':'b','total_cents':20}}");
    expect_bytes(stored("customers", "c"), VIEW(0, 1, 20, "", ORDER("b", "store", 20, 3)));

    post("web-events", "{'guest':'g','customer':'c','time_ms':4}");
    succeed(leat_driver_restart(driver, NULL));
    post("web-events", "{'guest':'g','time_ms':5}");
    const char *view =
        VIEW(3, 2, 120, "\"g\"", ORDER("a", "web", 100, 2) "," ORDER("b", "store", 20, 3));
    expect_bytes(stored("customers", "c"), view);
    expect_bytes(stored("guests", "g"), "{\"customer\":\"c\"}");
    leat_record update;
    for (int i = 0; i < 3; i++)
        cr_assert(leat_driver_receive(driver, "customer-views", &update));
    expect_bytes(update.value, view);
}

Test(job, a_shared_browser_follows_the_latest_to_sign_in)
{
    post("web-events", "{'guest':'g','customer':'c','time_ms':1}");
    post("web-events", "{'guest':'g','customer':'d','time_ms':5}");
    post("web-events", "{'guest':'g','customer':'c','time_ms':2}");
    post("web-events", "{'guest':'g','time_ms':6}");
    expect_bytes(stored("customers", "c"), VIEW(2, 0, 0, "\"g\"", ""));
    expect_bytes(stored("customers", "d"), VIEW(2, 0, 0, "\"g\"", ""));
}

Test(job, a_guest_is_lost_once_thirty_days_after_the_last_visit)
{
    post("web-events", "{'guest':'g','time_ms':%lld}", DAY_MS);
    post("web-events", "{'guest':'g','time_ms':0}");
    leat_record lost;
    pass_days(30);
    cr_expect_not(leat_driver_receive(driver, "lost-guests", &lost));
    pass_days(31);
    cr_assert(leat_driver_receive(driver, "lost-guests", &lost));
    expect_bytes(lost.key, "g");
    expect_bytes(lost.value, VIEW(2, 0, 0, "", ""));

    succeed(leat_driver_restart(driver, NULL));
    post("web-events", "{'guest':'g','customer':'c','time_ms':%lld}", 32 * DAY_MS);
    pass_days(33);
    cr_expect_not(leat_driver_receive(driver, "lost-guests", &lost));
    expect_bytes(stored("customers", "c"), VIEW(1, 0, 0, "\"g\"", ""));
}

Test(job, a_link_lasts_a_year_and_is_no_lost_guest)
{
    post("web-events", "{'guest':'g','customer':'c','time_ms':0}");
    pass_days(364);
    expect_bytes(stored("guests", "g"), "{\"customer\":\"c\"}");
    pass_days(365);
    expect_bytes(stored("guests", "g"), NULL);
    leat_record lost;
    cr_expect_not(leat_driver_receive(driver, "lost-guests", &lost));
}

Test(job, compaction_keeps_the_latest_fifty_orders_and_the_sums)
{
    for (int i = 0; i < 60; i++)
        post("store-events", "{'customer':'c','time_ms':%d,'order':{'id':'o','total_cents':2}}",
             i * 7 % 60);
    for (int pass = 0; pass < 2; pass++) {
        succeed(leat_driver_apply_policies(driver));
        leat_json fields[3], order;
        succeed(leat_json_pick(stored("customers", "c"),
                               LEAT_LIST("order_count", "spend_cents", "orders"), fields));
        expect_bytes(fields[0].text, "60");
        expect_bytes(fields[1].text, "120");
        int64_t expected_ms = 10, time_ms = 0;
        for (size_t at = 0; leat_json_next(fields[2], &at, NULL, &order); expected_ms++) {
            cr_assert(leat_json_to_int64(leat_json_field(order, "time_ms"), &time_ms));
            cr_expect_eq(time_ms, expected_ms);
        }
        cr_expect_eq(expected_ms, 60);
    }
}

Test(job, a_bad_event_is_set_aside_with_the_reason_and_ages_nothing)
{
    static const char *const cases[][2] = {
        {"{'time_ms':1}", "needs a \"guest\" or a \"customer\""},
        {"{'guest':'','time_ms':1}", "not empty"},
        {"{'guest':'g','customer':7,'time_ms':1}", "a string"},
        {"{'guest':'g'}", "needs \"time_ms\""},
        {"{'guest':'g','time_ms':9000000000000}", "ahead of the clock"},
        {"{'guest':'g','time_ms':1,'order':{'id':'a'}}", "total_cents"},
        {"{'guest':'g','time_ms':1000000000000,'order':[]}", "total_cents"},
        {"guest", "JSON"},
    };
    post("web-events", "{'guest':'g','time_ms':0}");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        post("web-events", "%s", cases[i][0]);
        leat_record letter;
        cr_assert(leat_driver_receive(driver, leat_driver_dead_letter_topic(driver), &letter));
        char reason[512];
        (void)snprintf(reason, sizeof reason, "%.*s",
                       LEAT_FORMAT(leat_record_header(&letter, LEAT_HEADER_REASON)));
        cr_expect(strstr(reason, cases[i][1]), "%s: %s", cases[i][0], reason);
    }
    succeed(leat_driver_apply_policies(driver));
    expect_bytes(stored("guests", "g"), VIEW(1, 0, 0, "", ""));
}
