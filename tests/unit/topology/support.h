/** What the tests of this module share: checks, small steps, and ways to drive a topology. */
#ifndef LEAT_TESTS_TOPOLOGY_SUPPORT_H
#define LEAT_TESTS_TOPOLOGY_SUPPORT_H

#include "base/arena.h"
#include "topology/task.h"
#include <criterion/criterion.h>
#include <leat/driver.h>
#include <leat/stream.h>
#include <leat/table.h>

#define NOW_MS INT64_C(2000000000000)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define OK(call) check_ok(call, __FILE__, __LINE__)
/** The call fails with this code, and its message holds each of the texts. */
#define FAILS(call, code, ...) check_error(call, code, LEAT_LIST(__VA_ARGS__), __FILE__, __LINE__)
#define SAME(actual, expected) check_same(actual, expected, __FILE__, __LINE__)
#define HOLDS(actual, part) check_holds(actual, part, __FILE__, __LINE__)

void check_ok(leat_error *error, const char *file, int line);
void check_error(leat_error *error, leat_error_code code, const char *const *parts,
                 const char *file, int line);
void check_same(const char *actual, const char *expected, const char *file, int line);
void check_holds(const char *actual, const char *part, const char *file, int line);

/** Memory that lasts as long as the test. */
leat_arena *test_arena(void);
/** "~" for null. */
const char *text_of(leat_bytes bytes);
const char *header_of(const leat_record *record, const char *name);
leat_bytes filler(size_t size);
leat_record record_of(const char *key, const char *value, int64_t timestamp_ms);
/** From "key=value" texts, for the caller to free. */
leat_settings *settings_of(const char *const *pairs);
uint32_t random_below(uint64_t *seed, uint32_t bound);

/* Steps. */

void pass_on(leat_context *context, const leat_record *record, void *user);
/** Whether the value holds the text `user`. */
bool value_holds(leat_context *context, const leat_record *record, void *user);
leat_bytes take_value(leat_context *context, const leat_record *record, void *user);
/** Joins values with '+'. The value "delete" deletes the row. */
leat_bytes join_values(leat_context *context, leat_bytes row, const leat_record *record,
                       void *user);
/** Passes records on, but rejects those whose value holds '!'. */
leat_stream *add_guard(leat_stream *stream);
/** Counts as decimal text. */
leat_stream *as_decimal(leat_table *counts);

/* The driver. */

typedef struct bench {
    leat_topology *topology;
    leat_driver *driver;
} bench;

bench bench_open(leat_topology *topology, const leat_driver_options *options);
void bench_close(bench *test);
void put(const bench *test, const char *topic, const char *key, const char *value, int64_t time_ms);
/** Takes a topic's outputs, as "key=value@time key=value@time". */
const char *outputs(const bench *test, const char *topic);
/** A store's entries, in the same form. */
const char *rows(const bench *test, const char *store);
/** The next dead letter, which must exist. */
leat_record dead_letter(const bench *test);
bool has_dead_letter(const bench *test);

/* One task on its own. */

typedef struct rig {
    leat_topology *topology;
    leat_settings *settings;
    leat__layout *layout;
    leat__storage *storage;
    leat__task_options options;
    leat__task *task;
    leat__trace trace;
    leat_buf log; /**< A line for each message. */
    size_t log_lines;
} rig;

/** Lays the topology out, with `partitions` in each source. Change what you like, then start it. */
void rig_prepare(rig *test, leat_topology *topology, int32_t partitions, const char *const *pairs);
leat__topic *rig_topic(const rig *test, const char *name);
/** Opens the task, in place of any that is open, on the same state. */
void rig_start(rig *test);
void rig_close(rig *test);
/** Gives one record to the only input, at its next offset. */
leat_error *rig_put(rig *test, leat_record record);
const leat__epoch *rig_seal(rig *test);
/** The epoch's outputs to a topic, in the form of outputs(). */
const char *rig_outputs(const rig *test, const leat__epoch *epoch, const char *topic);
/** Seals, commits, and gives the outputs to `topic`. */
const char *rig_commit(rig *test, const char *topic);
leat__progress rig_progress(const rig *test);

/** A pack of these records. */
leat_bytes pack_of(const leat_record *records, size_t count);

#endif
