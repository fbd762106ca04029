/* What tests/kafka/java/Original.java calls `counts`, from LEAT_TEST_INPUT to topics that begin
 * with LEAT_TEST_OUTPUT. With LEAT_TEST_SHAPE=table it has only the store `latest`; with `windows`,
 * also that one; with `refused`, also stores that cannot be imported.
 *
 * Its converter drops the key "drop", takes "old-" off a key, and kills the process as it sees its
 * record number LEAT_TEST_DIE_AT, or stops it at LEAT_TEST_STOP_AT. That of its
 * exports drops the key "secret", and puts the value of the key "wrapped" in brackets. */
#include <leat/leat.h>
#include <signal.h>
#include <stdlib.h>

static leat_bytes value_of(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    return record->value;
}

static void count_into(leat_stream *input, const char *name, const leat_window *window)
{
    leat_arena *arena = leat_topology_arena(leat_stream_topology(input));
    leat_table *counts =
        leat_count(input, name, LEAT_TABLE(.window = window, .emit = LEAT_EMIT_ON_CLOSE));
    leat_sink(leat_changes(counts),
              leat_arena_printf(arena, "%s-%s", getenv("LEAT_TEST_OUTPUT"), name).data, NULL);
}

static void add_windows(leat_stream *input)
{
    count_into(input, "windows",
               LEAT_WINDOW(.length_ms = 10000, .advance_ms = 5000, .grace_ms = 3000));
}

static void add_counts(leat_stream *input)
{
    add_windows(input);
    count_into(input, "sessions",
               LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = 2000, .grace_ms = 3000));
    leat_count(leat_rekey(input, value_of, NULL), "values", NULL);
}

static void raise_at(const char *variable, long seen, int number)
{
    const char *at = getenv(variable);
    if (at && strtol(at, NULL, 10) == seen) (void)raise(number);
}

static leat_error *convert(leat_import_entry *entry, leat_arena *scratch, void *user)
{
    (void)scratch;
    long *seen = user;
    ++*seen;
    raise_at("LEAT_TEST_DIE_AT", *seen, SIGKILL);
    raise_at("LEAT_TEST_STOP_AT", *seen, SIGSTOP);
    leat_bytes key = entry->key;
    if (leat_bytes_equal(key, LEAT_LITERAL("drop"))) entry->key = LEAT_NULL;
    if (key.size >= 4 && memcmp(key.data, "old-", 4) == 0)
        entry->key = (leat_bytes){(const char *)key.data + 4, key.size - 4};
    return NULL;
}

static leat_error *convert_back(leat_export_entry *entry, leat_arena *scratch, void *user)
{
    (void)user;
    if (leat_bytes_equal(entry->key, LEAT_LITERAL("secret"))) entry->key = LEAT_NULL;
    if (leat_bytes_equal(entry->key, LEAT_LITERAL("wrapped")) &&
        strcmp(entry->store, "latest") == 0)
        entry->value = leat_arena_printf(scratch, "[%.*s]", LEAT_FORMAT(entry->value));
    return NULL;
}

int main(int argc, char **argv)
{
    const char *shape = getenv("LEAT_TEST_SHAPE");
    long seen = 0;
    leat_topology *topology = leat_topology_new("mover");
    leat_stream *input =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "input"));
    leat_table *latest = leat_to_table(input, "latest", LEAT_TABLE(.value = leat_serde_string()));
    if (shape && strcmp(shape, "counts") == 0) add_counts(input);
    if (shape && strcmp(shape, "windows") == 0) add_windows(input);
    if (shape && strcmp(shape, "refused") == 0) {
        leat_suppress(latest, "held", LEAT_SUPPRESS(.limit_ms = 1000));
        leat_to_table(input, "history", LEAT_TABLE(.history_ms = 1000));
    }
    return leat_main(topology, argc, argv,
                     LEAT_MAIN(.import_converter = convert, .import_user = &seen,
                               .export_converter = convert_back));
}
