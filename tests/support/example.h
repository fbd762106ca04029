/** Driving an example's topology in a unit test, with sales as its input. */
#ifndef LEAT_TESTS_SUPPORT_EXAMPLE_H
#define LEAT_TESTS_SUPPORT_EXAMPLE_H

#include <criterion/criterion.h>
#include <leat/leat.h>
#include <stdio.h>

#define MINUTE_MS INT64_C(60000)
#define DAY_MS (1440 * MINUTE_MS)
#define WALL_MS INT64_C(2000000000000)

static leat_topology *topology;
static leat_driver *driver;

static inline void succeed(leat_error *error)
{
    cr_assert_null(error, "%s", leat_error_message(error));
}

/** `key` is a setting's, or NULL. */
static inline void open_example(leat_topology *example, int64_t partitions, const char *key,
                                const char *value)
{
    topology = example;
    leat_settings *settings = leat_settings_new();
    if (key) succeed(leat_settings_set(settings, key, value));
    succeed(leat_driver_open(
        topology,
        LEAT_DRIVER(.partitions = partitions, .settings = settings, .wall_time_ms = WALL_MS),
        &driver));
    leat_settings_free(settings);
}

/** A dead letter that the test has not taken fails it. It would not in a suite's `fini`. */
static inline void close_example(void)
{
    leat_record letter = {0};
    bool is_left = leat_driver_receive(driver, leat_driver_dead_letter_topic(driver), &letter);
    cr_assert_not(is_left, "%.*s", LEAT_FORMAT(leat_record_header(&letter, LEAT_HEADER_REASON)));
    leat_driver_close(driver);
    leat_topology_free(topology);
}

/** JSON is written with single quotes. The result lasts until the next call. */
static inline leat_bytes json(const char *text)
{
    static char copy[512];
    (void)snprintf(copy, sizeof copy, "%s", text ? text : "");
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return leat_text(text ? copy : NULL);
}

/** Every task is then restored from its changelog. */
static inline void send_sale(const char *customer, int64_t time_ms, const char *sale)
{
    leat_record record = {.key = leat_text(customer), .value = json(sale), .timestamp_ms = time_ms};
    succeed(leat_driver_send(driver, "sales", &record));
    succeed(leat_driver_restart(driver, NULL));
}

static inline void expect_json(leat_bytes found, const char *expected)
{
    cr_expect(leat_bytes_equal(found, json(expected)), "%.*s, not %s", LEAT_FORMAT(found),
              expected ? expected : "null");
}

static inline leat_bytes stored(const char *store, const char *key)
{
    leat_bytes value = LEAT_NULL;
    succeed(leat_driver_get(driver, store, leat_text(key), &value));
    return value;
}

static inline leat_record received(const char *topic)
{
    leat_record record = {0};
    cr_assert(leat_driver_receive(driver, topic, &record), "nothing is on '%s'", topic);
    return record;
}

static inline void expect_nothing(const char *topic)
{
    leat_record record = {0};
    cr_expect_not(leat_driver_receive(driver, topic, &record), "'%s' has more", topic);
}

static inline void expect_dead_letter(const char *part)
{
    leat_record letter = received(leat_driver_dead_letter_topic(driver));
    leat_bytes reason = leat_record_header(&letter, LEAT_HEADER_REASON);
    cr_expect(reason.data && memmem(reason.data, reason.size, part, strlen(part)),
              "wanted '%s' in: %.*s", part, LEAT_FORMAT(reason));
}

#endif
