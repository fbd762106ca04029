/* The step that checks each record and sends its row to a writer.
 *
 * Its store holds the table's layout and schema as this task last had them. So a build that would
 * change either in a way that the table cannot bear is refused here, before it has sent a row. */
#include "lake/erase/request.h"
#include "lake/sink/envelope.h"
#include "lake/sink/fit.h"
#include "lake/sink/imported.h"
#include "lake/sink/owner.h"
#include "lake/sink/positions.h"

#include <leat/timer.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#define LAYOUT_KEY LEAT_LITERAL("layout")
#define SCHEMA_KEY LEAT_LITERAL("schema")
#define ANNOUNCED_KEY LEAT_LITERAL("announced")

/* A claim holds up the lane. */
#define CLAIM_RETRY_MS 3000

typedef struct checker {
    const leat__lake *lake;
    leat_store *store;
    leat__intake *intake;
    bool recorded;
    const leat__schema *latest, *announced; /* Of the last row; and by an earlier epoch. */
    leat__lookout lookout;
    const char *topic; /* Of the last row. */
    leat_bytes label;
    char label_room[LEAT__LABEL_BYTES];
} checker;

static leat_error *claim_column(const char *name, leat__column_kind *kind, void *user)
{
    const checker *self = user;
    leat_objects *table = NULL;
    leat_error *error = leat__lake_open_storage(self->lake, CLAIM_RETRY_MS, &table);
    if (!error) error = leat__owner_claim_column(table, name, kind);
    leat_objects_close(table);
    return error;
}

static leat_error *resume(checker *self)
{
    leat_bytes layout = leat_store_get(self->store, LAYOUT_KEY);
    leat_bytes schema = leat_store_get(self->store, SCHEMA_KEY);
    leat_error *error = leat__lake_check_layout(self->lake, layout);
    if (!error) error = leat__intake_new(&self->lake->spec, claim_column, self, &self->intake);
    if (!error && !schema.data && self->lake->is_imported)
        return leat__imported_schema(self->lake, self->intake);
    return error || !schema.data ? error : leat__intake_resume(self->intake, schema);
}

static void close_checker(void *user)
{
    checker *self = user;
    if (!self) return;
    leat__lookout_release(&self->lookout);
    leat__intake_free(self->intake);
    free(self);
}

static leat_bytes fingerprint_of(const leat__schema *schema)
{
    return (leat_bytes){&schema->fingerprint, sizeof schema->fingerprint};
}

static bool is_announced(const checker *self, const leat__schema *schema)
{
    return schema == self->announced ||
           leat_bytes_equal(leat_store_get(self->store, ANNOUNCED_KEY), fingerprint_of(schema));
}

/* What has been announced is kept in the store, which is undone along with a rejected record. */
static void announce(leat_context *context, checker *self, const leat__schema *schema,
                     int64_t timestamp_ms)
{
    self->latest = schema;
    if (is_announced(self, schema)) return;
    leat__envelope envelope = {.kind = LEAT__ANNOUNCEMENT,
                               .fingerprint = schema->fingerprint,
                               .row = leat_text(schema->text)};
    leat_store_put(self->store, ANNOUNCED_KEY, fingerprint_of(schema));
    leat_store_put(self->store, SCHEMA_KEY, envelope.row);
    for (uint32_t writer = 0; writer < self->lake->spec.options.writers; writer++)
        leat__envelope_forward(context, &envelope, writer, timestamp_ms);
}

/* Even a task with no input takes note, so that it can refuse a later build. */
static void record_shape(leat_context *context, void *user)
{
    checker *self = user;
    if (self->latest && is_announced(self, self->latest)) self->announced = self->latest;
    if (self->recorded) return;
    self->recorded = true;
    const leat__schema *schema = leat__intake_schema(self->intake);
    leat_store_put(self->store, LAYOUT_KEY, leat_text(self->lake->layout));
    if (schema) leat_store_put(self->store, SCHEMA_KEY, leat_text(schema->text));
    /* Its writers learn of the table's files then. */
    if (schema && self->lake->is_imported) announce(context, self, schema, 0);
}

static void look_out(leat_context *context, int64_t now_ms, void *user)
{
    (void)now_ms;
    checker *self = user;
    /* The writers of an imported table know no file before the first announcement. */
    if (self->lake->is_imported) record_shape(context, self);
    leat__lookout_turn(&self->lookout, context, self->lake);
}

static void *open_checker(leat_context *context, void *user)
{
    const leat__lake *lake = user;
    checker *self = malloc(sizeof *self);
    if (self) *self = (checker){lake, .store = leat_context_store(context, lake->checker_store)};
    leat_fail(context, self ? leat__lake_error(lake, resume(self)) : leat_error_no_memory());
    if (lake->spec.key_count && leat_context_partition(context) == 0)
        leat_schedule(context, LEAT_WALL_CLOCK, leat__lookout_tick_ms(lake), look_out);
    if (!leat_failed(context)) return self;
    close_checker(self);
    return NULL;
}

/* A key has one writer in every partition, so that its move is one record. With no key, partitions
 * are spread over the writers. */
static uint32_t choose_writer(const leat__lake *lake, const leat__envelope *envelope)
{
    uint64_t spread = 0;
    if (!lake->spec.key_count && envelope->partition.size)
        spread = XXH3_64bits(envelope->partition.data, envelope->partition.size) >> 32;
    return (uint32_t)((spread + (uint64_t)envelope->bucket) % (uint64_t)lake->spec.options.writers);
}

static leat_bytes label_of(checker *self, const leat_context *context)
{
    const char *topic = leat_context_topic(context);
    if (!topic) return LEAT_NULL;
    if (topic != self->topic)
        self->label = leat__topic_label(topic, leat_context_topic_id(context), self->label_room);
    self->topic = topic;
    return self->label;
}

static void check(leat_context *context, const leat_record *record, void *user)
{
    checker *self = user;
    const leat__table_spec *spec = &self->lake->spec;
    const leat_lake_options *options = &spec->options;
    leat_lake_action action =
        options->classify ? options->classify(context, record, options->user) : LEAT_LAKE_PUT;
    if (action == LEAT_LAKE_SKIP || (options->classify && leat_failed(context))) return;

    leat__edit edit;
    leat_error *error =
        leat__intake_take(self->intake, record, action, leat_scratch(context), &edit);
    if (error) {
        leat_fail(context, leat__lake_error(self->lake, error));
        return;
    }
    if (edit.kind == LEAT__EDIT_NONE) return;

    int32_t partition = leat_context_partition(context);
    leat__envelope envelope = {
        .kind = (int)edit.kind,
        .fingerprint = edit.kind == LEAT__EDIT_ERASE ? 0 : edit.schema->fingerprint,
        .bucket = spec->key_count ? edit.bucket : partition % options->buckets,
        .order = edit.order,
        .key = edit.key,
        .partition = edit.partition,
        .former_partition = LEAT_NULL,
        .topic = label_of(self, context),
        .topic_partition = partition,
        .offset = leat_context_offset(context),
        .row = edit.row,
    };
    if (edit.kind != LEAT__EDIT_ERASE || self->lake->is_imported)
        announce(context, self, edit.schema, record->timestamp_ms);
    leat__envelope_forward(context, &envelope, choose_writer(self->lake, &envelope),
                           record->timestamp_ms);
}

leat_stream *leat__add_checker(leat_stream *stream, leat__lake *lake)
{
    leat_arena *arena = leat_topology_arena(leat_stream_topology(stream));
    return leat_process(stream, leat_arena_printf(arena, "%s.check", lake->name).data,
                        LEAT_PROCESSOR(.process = check, .open = open_checker,
                                       .flush = record_shape, .close = close_checker,
                                       .stores = LEAT_LIST(lake->checker_store)),
                        lake);
}
