/* The step that remembers each key, for what readers cannot settle: duplicates, partial updates,
 * and rows that move between partitions. What it forwards always wins over what the table has.
 *
 * It is a task apart from the writer, so its state commits in small epochs while the writer's round
 * stays open. An entry's key is 'k' and the record key, and its value is
 *
 *      format  kind  order  partition  former_partitions  digest:u64  fingerprint:u64  row
 *
 * with a row only for partial updates. A row that is as it was imported has 0 for both words. */
#include "base/text.h"
#include "lake/erase/sieve.h"
#include "lake/sink/encoding.h"
#include "lake/sink/imported.h"
#include "lake/sink/schemas.h"

#include <endian.h>
#include <leat/erasure.h>
#include <leat/timer.h>
#include <stdlib.h>

#define NULL_SEGMENT "=__HIVE_DEFAULT_PARTITION__"

typedef struct resolver {
    const leat__lake *lake;
    leat_store *store;
    leat__schemas schemas;
    leat__imported_keys imported;
} resolver;

typedef struct entry {
    int64_t kind; /* LEAT__EDIT_NONE if there is none. */
    int64_t order;
    leat_bytes partition;
    /* Strings, one after another: where logs may still hold a delete of this key. */
    leat_bytes former_partitions;
    uint64_t digest, fingerprint;
    leat_bytes row;
} entry;

/* One record on its way through. */
typedef struct edit_turn {
    leat_context *context;
    resolver *self;
    int64_t timestamp_ms;
    leat_bytes key;
    leat__envelope edit;
    entry old;
} edit_turn;

static void close_resolver(void *user)
{
    resolver *self = user;
    if (!self) return;
    leat__imported_keys_release(&self->imported);
    leat__schemas_release(&self->schemas);
    free(self);
}

static void *open_resolver(leat_context *context, void *user)
{
    const leat__lake *lake = user;
    resolver *self = malloc(sizeof *self);
    if (self) *self = (resolver){lake, .store = leat_context_store(context, lake->resolver_store)};
    leat_fail(context,
              self ? leat__schemas_load(&self->schemas, self->store) : leat_error_no_memory());
    if (!leat_failed(context)) return self;
    close_resolver(self);
    return NULL;
}

static void forward(const edit_turn *turn, const leat__envelope *envelope)
{
    leat__envelope_forward(turn->context, envelope, (uint32_t)leat_context_partition(turn->context),
                           turn->timestamp_ms);
}

static void name_entry(edit_turn *turn)
{
    leat_buf key = leat_arena_buf(leat_scratch(turn->context));
    leat__buf_put(&key, 'k');
    leat_buf_append(&key, turn->edit.key);
    turn->key = leat_buf_bytes(&key);
}

static leat_error *recall(edit_turn *turn)
{
    name_entry(turn);
    leat_bytes value = leat_store_get(turn->self->store, turn->key);
    entry *old = &turn->old;
    *old = (entry){.kind = LEAT__EDIT_NONE, .order = INT64_MIN};
    if (!value.data) return NULL;

    leat__binary wire = leat__binary_of(value);
    int64_t format = 0;
    if (!leat__take_long(&wire, &format) || format != LEAT__LAKE_FORMAT ||
        !leat__take_long(&wire, &old->kind) || !leat__take_long(&wire, &old->order) ||
        !leat__take_text(&wire, &old->partition) ||
        !leat__take_text(&wire, &old->former_partitions) ||
        !leat__binary_word(&wire, 8, &old->digest) ||
        !leat__binary_word(&wire, 8, &old->fingerprint))
        return leat__lake_format_error("a key's entry", (uint64_t)format);
    old->row = leat__binary_rest(&wire);
    return NULL;
}

static void put_text(leat_buf *out, leat_bytes text)
{
    char *at = leat__buf_reserve(out, LEAT__BINARY_VARINT_BYTES + text.size);
    if (at) out->size += (size_t)(leat__place_text(at, text) - at);
}

static leat_bytes add_former_partition(const edit_turn *turn)
{
    const entry *old = &turn->old;
    if (!turn->self->lake->spec.options.ordering || !old->partition.data ||
        leat_bytes_equal(old->partition, turn->edit.partition))
        return old->former_partitions;
    leat__binary wire = leat__binary_of(old->former_partitions);
    for (leat_bytes former; leat__take_text(&wire, &former);)
        if (leat_bytes_equal(former, old->partition)) return old->former_partitions;
    leat_buf list = leat_arena_buf(leat_scratch(turn->context));
    leat_buf_append(&list, old->former_partitions);
    put_text(&list, old->partition);
    return leat_buf_bytes(&list);
}

static leat_error *digest_edit(const edit_turn *turn, uint64_t *digest)
{
    size_t index = 0;
    leat_error *error = leat__schemas_find(&turn->self->schemas, turn->edit.fingerprint, &index);
    if (error) return error;
    const leat__schema *schema = turn->self->schemas.known[index].schema;
    leat_bytes *cells =
        leat__arena_aligned(leat_scratch(turn->context), schema->root.child_count * sizeof *cells);
    if (!cells) return leat_error_no_memory();
    return leat__row_digest(schema, turn->edit.row, cells, digest)
               ? NULL
               : leat__lake_format_error("a row", 0);
}

static void remember(const edit_turn *turn)
{
    const leat__envelope *edit = &turn->edit;
    const leat_lake_options *options = &turn->self->lake->spec.options;
    if (edit->kind == LEAT__EDIT_DELETE && !options->ordering) {
        leat_store_delete(turn->self->store, turn->key);
        return;
    }
    leat_bytes former_partitions = add_former_partition(turn);
    uint64_t digest = 0;
    if (edit->fingerprint && leat_fail(turn->context, digest_edit(turn, &digest))) return;
    uint64_t words[] = {htole64(digest), htole64(edit->fingerprint)};
    leat_buf value = leat_arena_buf(leat_scratch(turn->context));
    leat__put_long(&value, LEAT__LAKE_FORMAT);
    leat__put_long(&value, edit->kind);
    leat__put_long(&value, edit->order);
    put_text(&value, edit->partition);
    put_text(&value, former_partitions);
    leat_buf_append(&value, (leat_bytes){words, sizeof words});
    if (options->operation == LEAT_LAKE_PARTIAL && edit->kind == LEAT__EDIT_PUT)
        leat_buf_append(&value, edit->row);
    leat_store_put(turn->self->store, turn->key, leat_buf_bytes(&value));
}

static void erase(edit_turn *turn)
{
    leat_store_delete(turn->self->store, turn->key);
    turn->edit.partition = turn->old.partition;
    if (turn->edit.partition.data) forward(turn, &turn->edit);
    leat__binary wire = leat__binary_of(turn->old.former_partitions);
    while (leat__take_text(&wire, &turn->edit.partition))
        forward(turn, &turn->edit);
}

static leat_error *split(edit_turn *turn, uint64_t fingerprint, leat_bytes row, leat_bytes **cells)
{
    leat__schemas *schemas = &turn->self->schemas;
    leat_arena *scratch = leat_scratch(turn->context);
    size_t index = 0, count = schemas->joined->root.child_count;
    if (!(*cells = leat__arena_array(scratch, count, sizeof **cells)))
        return leat_error_no_memory();
    leat_buf room = leat_arena_buf(scratch);
    leat_error *error = leat__schemas_find(schemas, fingerprint, &index);
    if (error || (error = leat__schemas_widen(schemas, index, &room, &row))) return error;
    if (leat__row_split(schemas->joined, row, *cells, count)) return NULL;
    return leat__lake_format_error("a row", 0);
}

static bool is_null_segment(leat_bytes segment)
{
    const char *value = segment.size ? memchr(segment.data, '=', segment.size) : NULL;
    if (!value) return false;
    size_t size = segment.size - (size_t)(value - (const char *)segment.data);
    return leat_bytes_equal((leat_bytes){value, size}, LEAT_LITERAL(NULL_SEGMENT));
}

static leat_bytes fill_path(leat_arena *scratch, leat_bytes winner, leat_bytes other)
{
    leat_buf path = leat_arena_buf(scratch);
    while (winner.size) {
        leat_bytes first = leat__next_field(&winner, '/'), second = leat__next_field(&other, '/');
        if (path.size) leat__buf_put(&path, '/');
        leat_buf_append(&path, is_null_segment(first) ? second : first);
    }
    return leat_buf_bytes(&path);
}

/* The merged row has the joined schema, which the writer must then know too. */
static leat_error *announce_joined(edit_turn *turn)
{
    resolver *self = turn->self;
    const leat__schema *joined = self->schemas.joined;
    leat_bytes fingerprint = {&joined->fingerprint, sizeof joined->fingerprint};
    if (leat_bytes_equal(leat_store_get(self->store, LEAT_LITERAL("announced")), fingerprint))
        return NULL;
    leat_store_put(self->store, LEAT_LITERAL("announced"), fingerprint);
    leat__envelope announcement = {
        .kind = LEAT__ANNOUNCEMENT,
        .fingerprint = joined->fingerprint,
        .row = leat_arena_copy(leat_scratch(turn->context), leat_text(joined->text))};
    forward(turn, &announcement);
    return leat__schemas_add(&self->schemas, self->store, &announcement);
}

static leat_error *fill_nulls(edit_turn *turn)
{
    leat__envelope *edit = &turn->edit;
    const entry *old = &turn->old;
    leat_bytes *fresh = NULL, *stored = NULL;
    leat_error *error = announce_joined(turn);
    if (error || (error = split(turn, edit->fingerprint, edit->row, &fresh))) return error;
    if ((error = split(turn, old->fingerprint, old->row, &stored))) return error;

    const leat__schema *joined = turn->self->schemas.joined;
    leat_arena *scratch = leat_scratch(turn->context);
    bool wins = edit->order >= old->order;
    const leat_bytes *winner = wins ? fresh : stored, *other = wins ? stored : fresh;
    leat_buf row = leat_arena_buf(scratch);
    for (size_t i = 0; i < joined->root.child_count; i++) {
        bool is_null = leat__cell_is_null(&joined->root.children[i], winner[i]);
        leat_buf_append(&row, is_null ? other[i] : winner[i]);
    }
    edit->row = leat_buf_bytes(&row);
    edit->fingerprint = joined->fingerprint;
    edit->partition = wins ? fill_path(scratch, edit->partition, old->partition)
                           : fill_path(scratch, old->partition, edit->partition);
    if (!wins) edit->order = old->order;
    return NULL;
}

static void settle(edit_turn *turn)
{
    leat__envelope *edit = &turn->edit;
    const entry *old = &turn->old;
    int64_t operation = turn->self->lake->spec.options.operation;
    bool lives = old->kind == LEAT__EDIT_PUT || old->kind == LEAT__EDIT_SOFT_DELETE;
    if (operation == LEAT_LAKE_INSERT && edit->kind == LEAT__EDIT_PUT && lives) return;
    if (operation == LEAT_LAKE_PARTIAL && edit->kind == LEAT__EDIT_PUT &&
        old->kind == LEAT__EDIT_PUT && leat_fail(turn->context, fill_nulls(turn)))
        return;
    if (edit->order < old->order) return;

    if (edit->kind == LEAT__EDIT_DELETE)
        edit->partition = old->partition;
    else if (lives && !leat_bytes_equal(old->partition, edit->partition))
        edit->former_partition = old->partition;
    remember(turn);
    if (lives || edit->kind != LEAT__EDIT_DELETE) forward(turn, edit);
}

/* A row that has changed since the search may no longer match. If it does, the next search finds
 * it. */
static leat_error *erase_named(edit_turn *turn, const Leat__Erasure__Key *key)
{
    int64_t writers = turn->self->lake->spec.options.writers;
    if (key->bucket >= 0 && key->bucket % writers != leat_context_partition(turn->context))
        return NULL;
    turn->edit =
        (leat__envelope){.kind = LEAT__EDIT_ERASE,
                         .bucket = key->bucket,
                         .key = {key->key.len ? (const void *)key->key.data : "", key->key.len}};
    leat_error *error = recall(turn);
    if (error || turn->old.kind == LEAT__EDIT_NONE) return error;
    bool is_deleted = turn->old.kind == LEAT__EDIT_DELETE;
    if (key->bucket < 0 && is_deleted) leat_store_delete(turn->self->store, turn->key);
    bool is_same = turn->old.digest == key->digest || !turn->old.fingerprint;
    if (key->bucket >= 0 && !is_deleted && is_same) erase(turn);
    return NULL;
}

static leat_error *obey_erasure(edit_turn *turn)
{
    leat__envelope request = turn->edit;
    leat__erasure *erasure = NULL;
    leat_error *error = leat__erasure_decode(request.row, leat_scratch(turn->context), &erasure);
    for (size_t i = 0; !error && i < erasure->n_keys; i++)
        error = erase_named(turn, erasure->keys[i]);
    if (error) return error;
    leat_scrub(turn->context);
    forward(turn, &request);
    return NULL;
}

static void remember_imported(leat_bytes key, leat_bytes partition, int64_t order, void *user)
{
    edit_turn *turn = user;
    turn->edit = (leat__envelope){
        .kind = LEAT__EDIT_PUT, .order = order, .key = key, .partition = partition};
    name_entry(turn);
    remember(turn);
}

/* Each timer is due at once, so they all ring ahead of the next record. */
static void read_imported(leat_context *context, const leat_record *timer, void *user)
{
    resolver *self = user;
    edit_turn turn = {.context = context, .self = self};
    leat_record next = *timer;
    leat_error *error =
        leat__imported_keys_next(&self->imported, self->lake, leat_context_partition(context),
                                 leat_scratch(context), &next.value, remember_imported, &turn);
    if (!leat_fail(context, leat__lake_error(self->lake, error)) && next.value.data)
        leat_timer_set(context, LEAT_STREAM_TIME, &next);
}

static void begin_imported(leat_context *context, const resolver *self)
{
    if (!self->lake->is_imported || leat_store_get(self->store, LEAT__IMPORTED_KEY).data) return;
    leat_store_put(self->store, LEAT__IMPORTED_KEY, LEAT_LITERAL(""));
    leat_timer_set(context, LEAT_STREAM_TIME, &(leat_record){.key = LEAT__IMPORTED_KEY});
}

static void resolve(leat_context *context, const leat_record *record, void *user)
{
    resolver *self = user;
    edit_turn turn = {.context = context, .self = self, .timestamp_ms = record->timestamp_ms};
    if (leat_fail(context, leat__envelope_read(record->value, &turn.edit))) return;
    if (turn.edit.kind == LEAT__ANNOUNCEMENT) {
        leat_fail(context, leat__schemas_add(&self->schemas, self->store, &turn.edit));
        forward(&turn, &turn.edit);
        begin_imported(context, self);
        return;
    }
    if (turn.edit.kind == LEAT__ERASURE) {
        leat_fail(context, obey_erasure(&turn));
        return;
    }
    size_t index = 0;
    if (leat_fail(context, recall(&turn))) return;
    if (turn.edit.kind == LEAT__EDIT_ERASE)
        erase(&turn);
    else if (leat__schemas_admit(&self->schemas, context, &turn.edit, turn.timestamp_ms, &index))
        settle(&turn);
}

leat_stream *leat__add_resolver(leat_stream *stream, leat__lake *lake)
{
    leat_arena *arena = leat_topology_arena(leat_stream_topology(stream));
    if (!arena) return NULL;
    return leat_process(stream, leat_arena_printf(arena, "%s.resolve", lake->name).data,
                        LEAT_PROCESSOR(.process = resolve, .open = open_resolver,
                                       .on_timer = lake->is_imported ? read_imported : NULL,
                                       .close = close_resolver,
                                       .stores = LEAT_LIST(lake->resolver_store)),
                        lake);
}
