/* The application whose commands a golden set stops halfway. Each set has its own copy.
 *
 * It strings each key's values together, and with a `lake.url` makes rows of them. A key belongs in
 * the partition of its first byte. With GOLDEN_FAULTY it loses records that have even timestamps.
 * GOLDEN_DIE_IN names the point at which the process ends. */
#include <leat/leat.h>
#include <stdatomic.h>
#include <stdlib.h>

static const char schema[] =
    "{\"type\":\"record\",\"name\":\"note\",\"fields\":[{\"name\":\"id\",\"type\":\"long\"}]}";

static atomic_bool has_closed;

static void reach(const char *point)
{
    if (leat_bytes_equal(leat_text(getenv("GOLDEN_DIE_IN")), leat_text(point))) _Exit(9);
}

static void pass(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    if (record->timestamp_ms % 2 || !getenv("GOLDEN_FAULTY")) leat_forward(context, record);
}

/* In a backfill, the scratch application has now done its work. */
static void close_task(void *user)
{
    (void)user;
    has_closed = true;
    reach("close");
}

/* A backfill has committed its changes to one task before it puts an entry in the next. */
static int32_t place(leat_bytes key, int32_t partitions, void *user)
{
    (void)user;
    int32_t partition = key.size ? *(const unsigned char *)key.data % partitions : 0;
    if (has_closed && partition > 0) reach("second task");
    return partition;
}

/* An import sees each record twice, and writes the second time. */
static leat_error *convert(leat_import_entry *entry, leat_arena *scratch, void *user)
{
    (void)scratch, (void)user;
    static int sightings;
    if (leat_bytes_equal(entry->key, LEAT_LITERAL("last")) && ++sightings == 2) reach("import");
    return NULL;
}

static leat_bytes append(leat_context *context, leat_bytes row, const leat_record *note, void *user)
{
    (void)user;
    return leat_arena_printf(leat_scratch(context), "%.*s%.*s", LEAT_FORMAT(row),
                             LEAT_FORMAT(note->value));
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("halfway");
    leat_stream *notes = leat_process(
        leat_source(topology, "notes", NULL), "pass",
        LEAT_PROCESSOR(.process = pass, .close = close_task, .flags = LEAT_KEEPS_KEYS), NULL);
    const leat_partitioner *own = LEAT_PARTITIONER(.name = "first-byte", .partition = place);
    leat_aggregate(notes, "texts", append, NULL,
                   LEAT_TABLE(.value = leat_serde_string(), .partitioner = own));
    leat_lake_sink(notes, "rows", LEAT_LAKE(.schema = schema, .writers = 1));
    return leat_main(topology, argc, argv, LEAT_MAIN(.import_converter = convert));
}
