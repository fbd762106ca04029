/* The job itself, through the test driver. */
#include "customer360.h"
#include "profile.h"
#include <criterion/criterion.h>
#include <leat/leat.h>

#define SALE(quantity, time, price, country)                                                       \
    "{\"quantity\":" #quantity ",\"time\":\"" time "\",\"unit_price\":" #price                     \
    ",\"country\":\"" country "\"}"
#define NOON "1970-01-01T12:00:00Z"

static leat_topology *topology;
static leat_driver *driver;

static void succeed(leat_error *error)
{
    cr_assert_null(error, "%s", leat_error_message(error));
}

static void open_driver(void)
{
    topology = customer360_topology();
    succeed(leat_driver_open(topology, NULL, &driver));
}

static void close_driver(void)
{
    leat_driver_close(driver);
    leat_topology_free(topology);
}

TestSuite(job, .init = open_driver, .fini = close_driver);

static void send_sale(const char *customer, const char *json)
{
    leat_record record = {.key = leat_text(customer), .value = leat_text(json), .timestamp_ms = 1};
    succeed(leat_driver_send(driver, "sales", &record));
}

Test(job, a_profile_does_not_depend_on_the_order_of_its_sales)
{
    static const char *const sales[] = {
        SALE(6, NOON, 2.55, "Spain"),
        SALE(-2, "1970-01-01T13:00:00+01:00", 0.001, "France"),
        SALE(1, "1970-01-01T00:00:01.5Z", -1, "Zambia"),
    };
    const char *profile =
        "{\"customer\":\"c\",\"lines\":3,\"returns\":1,\"units\":5,\"spend_milli\":14298,"
        "\"first_seen_ms\":1500,\"last_seen_ms\":43200000,\"country\":\"Spain\"}";
    for (int order = 0; order < 6; order++) {
        close_driver();
        open_driver();
        leat_record update;
        for (int i = 0; i < 3; i++) {
            send_sale("c", sales[(order + i * (order < 3 ? 1 : 2)) % 3]);
            cr_assert(leat_driver_receive(driver, "profiles", &update));
            if (i < 2) succeed(leat_driver_restart(driver, NULL));
        }
        cr_expect(leat_bytes_equal(update.value, leat_text(profile)), "%.*s",
                  LEAT_FORMAT(update.value));
    }
}

Test(job, a_sale_with_no_customer_is_skipped)
{
    leat_record record;
    send_sale(NULL, SALE(6, NOON, 2.55, "Spain"));
    cr_expect_not(leat_driver_receive(driver, "profiles", &record));
    cr_expect_not(leat_driver_receive(driver, leat_driver_dead_letter_topic(driver), &record));
}

Test(job, a_bad_sale_is_a_dead_letter_that_names_the_field)
{
    static const char *const cases[][2] = {
        {"[1]", "reading the sale"},
        {"{}", "no 'quantity'"},
        {SALE(1.5, NOON, 1, "UK"), "'quantity' must be a whole number, not 1.5"},
        {SALE(1, "noon", 1, "UK"), "'time'"},
        {SALE(1, NOON, 0.0001, "UK"), "'unit_price'"},
        {"{\"quantity\":1,\"time\":\"" NOON "\",\"unit_price\":1,\"country\":7}", "'country'"},
        {SALE(9223372036854775807, NOON, 0, "UK"), "overflow"},
        {SALE(9223372036854776, NOON, 1, "UK"), "overflow"},
        {SALE(1, NOON, 9223372036854775, "UK"), "overflow"},
    };
    send_sale("c", SALE(1, NOON, 1, "UK"));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        leat_record letter;
        send_sale("c", cases[i][0]);
        cr_assert(leat_driver_receive(driver, leat_driver_dead_letter_topic(driver), &letter));
        leat_bytes reason = leat_record_header(&letter, "leat.reason");
        cr_expect(reason.data && memmem(reason.data, reason.size, cases[i][1], strlen(cases[i][1])),
                  "%.*s", LEAT_FORMAT(reason));
    }
    leat_bytes row;
    struct profile profile = {0};
    succeed(leat_driver_get(driver, "profiles", LEAT_LITERAL("c"), &row));
    succeed(profile_decode(row, &profile));
    cr_expect_eq(profile.lines, 1);
}

static leat_error_code decode(const char *row, size_t size)
{
    struct profile profile;
    leat_error *error = profile_decode((leat_bytes){row, size}, &profile);
    leat_error_code code = leat_error_get_code(error);
    leat_error_free(error);
    return code;
}

Test(row, the_format_is_fixed_and_checked)
{
    char golden[] = "\1"
                    "\2\1\0\0\0\0\0\0"
                    "\3\0\0\0\0\0\0\0"
                    "\xff\xff\xff\xff\xff\xff\xff\xff"
                    "\4\0\0\0\0\0\0\0"
                    "\5\0\0\0\0\0\0\0"
                    "\6\0\0\0\0\0\0\0"
                    "\2\0idUK";
    struct profile profile = {LEAT_LITERAL("id"), 258, 3, -1, 4, 5, 6, LEAT_LITERAL("UK")};
    leat_arena *arena = leat_arena_new();
    cr_expect(
        leat_bytes_equal(profile_encode(&profile, arena), (leat_bytes){golden, sizeof golden - 1}));
    leat_arena_free(arena);

    for (size_t size = 0; size < sizeof golden; size++)
        cr_expect_eq(decode(golden, size), size < 53 ? LEAT_ERR_CORRUPT : LEAT_OK);
    golden[0] = 2;
    cr_expect_eq(decode(golden, sizeof golden - 1), LEAT_ERR_VERSION);
}
