/* A two-phase sink that files its input's values as lines, under `lake.url`:
 *
 *     staged/ROUND-WRITER-ATTEMPT   what a writer has prepared
 *     rounds/ROUND                  all the lines of a round, once it is published
 *
 * A line that begins with "keep" is also put into the writers' store, and "erase" erases its key.
 * LEAT_TEST_INPUT and LEAT_TEST_OUTPUT name its input, and the topic of its published rounds. */
#include <inttypes.h>
#include <leat/leat.h>
#include <leat/two_phase.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct writer {
    leat_objects *objects;
    leat_buf lines;
} writer;

static void *open_writer(leat_context *context, void *objects)
{
    writer *self = calloc(1, sizeof *self);
    if (!self) leat_fail(context, leat_error_no_memory());
    if (self) self->objects = objects;
    return self;
}

static bool begins_with(leat_bytes line, const char *word)
{
    return line.size >= strlen(word) && memcmp(line.data, word, strlen(word)) == 0;
}

static void write_line(leat_context *context, const leat_record *record, void *user)
{
    writer *self = user;
    leat_store *kept = leat_context_store(context, "kept");
    if (begins_with(record->value, "keep")) leat_store_put(kept, record->key, record->value);
    if (begins_with(record->value, "erase")) {
        leat_store_delete(kept, record->key);
        leat_scrub(context);
    }
    leat_buf_printf(&self->lines, "%.*s\n", LEAT_FORMAT(record->value));
    if (self->lines.failed) leat_fail(context, leat_error_no_memory());
}

static leat_error *prepare(const leat_round *round, leat_buf *receipt, void *user)
{
    writer *self = user;
    if (!self->lines.size) return NULL;
    leat_buf_printf(receipt, "staged/%" PRId64 "-%" PRId64 "-%s", round->time_ms, round->writer,
                    round->attempt);
    leat_error *error =
        leat_objects_put(self->objects, receipt->data, leat_buf_bytes(&self->lines));
    leat_buf_clear(&self->lines);
    return error;
}

static void close_writer(void *user)
{
    leat_buf_free(&((writer *)user)->lines);
    free(user);
}

static leat_error *publish(const leat_publication *round, void *objects)
{
    char name[128];
    leat_buf lines = {0};
    leat_error *error = NULL;
    for (size_t i = 0; i < round->receipt_count && !error; i++) {
        (void)snprintf(name, sizeof name, "%.*s", LEAT_FORMAT(round->receipts[i]));
        error = leat_objects_get(objects, name, 0, LEAT_TO_END, &lines);
    }
    (void)snprintf(name, sizeof name, "rounds/%" PRId64, round->time_ms);
    bool created = false;
    if (!error) error = leat_objects_create(objects, name, leat_buf_bytes(&lines), &created);
    leat_buf_free(&lines);
    return error;
}

static void close_objects(void *objects)
{
    leat_objects_close(objects);
}

static void add_sink(leat_topology *topology, const leat_settings *settings, void *input)
{
    leat_objects *objects = NULL;
    leat_topology_fail(topology,
                       leat_objects_open(leat_settings_get(settings, "lake.url"), NULL, &objects));
    leat_declare_store(topology, "kept", NULL);
    const leat_two_phase *sink =
        LEAT_TWO_PHASE(.interval_ms = leat_settings_get_int(settings, "lake.commit.interval.ms"),
                       .writers = 3, .stores = LEAT_LIST("kept"), .open = open_writer,
                       .write = write_line, .prepare = prepare, .close = close_writer,
                       .publish = publish, .destroy = close_objects);
    leat_sink(leat_two_phase_sink(input, "files", sink, objects), getenv("LEAT_TEST_OUTPUT"), NULL);
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("filer");
    leat_stream *input =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "lines"));
    leat_build_later(topology, LEAT_LIST("lake.url", "lake.commit.interval.ms"), add_sink, input);
    return leat_main(topology, argc, argv, NULL);
}
