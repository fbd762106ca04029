/* The inflight file is what pins a commit, and it stays beside the completed one. Only whoever has
 * created it may complete it or withdraw it: a second maker could not tell whether the first had
 * come in time. */
#include "lake/upkeep/savepoint.h"

#include "base/text.h"
#include "lake/hudi/body.h"
#include "lake/hudi/container.h"
#include "lake/json.h"
#include "lake/listing.h"
#include "lake/read/table.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/inventory.h"
#include "lake/upkeep/tenure.h"

/* clang-format off */
static const char schema[] = AVRO_HUDI_RECORD("HoodieSavepointMetadata",
    AVRO_FIELD("savepointedBy", AVRO_TEXT)
    AVRO_AND("savepointedAt", "\"long\"")
    AVRO_AND("comments", AVRO_TEXT)
    AVRO_AND("partitionMetadata", AVRO_MAP(AVRO_HUDI_RECORD("HoodieSavepointPartitionMetadata",
        AVRO_FIELD("partitionPath", AVRO_TEXT)
        AVRO_AND("savepointDataFile", AVRO_LIST(AVRO_TEXT)))))
    AVRO_HUDI_VERSION);
/* clang-format on */

/* One call that changes a savepoint. */
typedef struct pinning {
    leat_objects *table;
    const char *inflight, *completed;
    leat__inventory inventory;
    leat_arena arena;
} pinning;

static leat_error *read_body(leat_objects *table, const char *name, leat_arena *arena,
                             leat__savepoint *savepoint)
{
    leat_arena scratch = {0};
    leat_json body = {0};
    leat_error *error = leat__body_load(table, name, &scratch, &body);
    if (leat_error_get_code(error) == LEAT_ERR_CORRUPT) {
        leat_error_free(error);
        error = NULL;
    }
    leat_json made = leat_json_field(body, "savepointedAt");
    savepoint->state = made.type ? LEAT__SAVEPOINT_COMPLETED : LEAT__SAVEPOINT_DAMAGED;
    savepoint->made_ms = (int64_t)leat__json_count(made);
    savepoint->author = leat__json_text(leat_json_field(body, "savepointedBy"), arena);
    savepoint->comment = leat__json_text(leat_json_field(body, "comments"), arena);
    leat__arena_release(&scratch);
    return error;
}

leat_error *leat__savepoints_read(leat_objects *table, const leat__timeline *timeline,
                                  leat_arena *arena, leat__savepoints *out)
{
    size_t count = 0;
    for (size_t i = 0; i < timeline->count; i++)
        count += timeline->instants[i].action == LEAT__ACTION_SAVEPOINT;
    leat__savepoint *items = leat__arena_array(arena, count + 1, sizeof *items), *next = items;
    for (size_t i = 0; items && i < timeline->count; i++) {
        const leat__instant *instant = &timeline->instants[i];
        if (instant->action != LEAT__ACTION_SAVEPOINT) continue;
        *next = (leat__savepoint){.author = "", .comment = ""};
        leat__instant_take(instant->time, next->time);
        const char *name = instant->files[LEAT__INSTANT_COMPLETED];
        leat_error *error = name ? read_body(table, name, arena, next) : NULL;
        if (error && leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
        next += !error;
        leat_error_free(error);
    }
    if (!items || arena->failed) return leat_error_no_memory();
    *out = (leat__savepoints){items, (size_t)(next - items)};
    return NULL;
}

static leat_error *name_files(pinning *self, const char *time)
{
    self->inflight =
        leat__instant_file(&self->arena, time, LEAT__ACTION_SAVEPOINT, LEAT__INSTANT_INFLIGHT);
    self->completed =
        leat__instant_file(&self->arena, time, LEAT__ACTION_SAVEPOINT, LEAT__INSTANT_COMPLETED);
    return self->arena.failed ? leat_error_no_memory() : NULL;
}

static leat_error *list_files(pinning *self, leat__listing *found)
{
    return leat__list(self->table, self->completed, &self->arena, found);
}

/* Readers stop trusting it before the cleaner does. */
static leat_error *remove_files(const pinning *self)
{
    leat_error *error = leat_objects_delete(self->table, self->completed);
    return error ? error : leat_objects_delete(self->table, self->inflight);
}

static leat_error *check_retained(const leat__inventory *inventory, const char *time)
{
    const char *oldest = leat__inventory_oldest(inventory);
    if (oldest && strcmp(time, oldest) >= 0) return NULL;
    if (!oldest)
        return leat_error_fix(leat_error_new(LEAT_ERR_NOT_FOUND, "the table has no commit"),
                              "wait for its first");
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "the table no longer reaches back to %s, or never did",
                                         time),
                          "ask for %s or later", oldest);
}

/* On the timeline, since that also has the old commits which are pinned already. */
static void choose_commit(const leat__timeline *timeline, const char *as_of,
                          char time[LEAT__INSTANT_BYTES])
{
    leat__instant_take(as_of ? as_of : "00000000000000", time);
    for (const leat__instant *at = timeline->instants; at < timeline->instants + timeline->count;
         at++)
        if (leat__is_commit(at) && (!as_of || strcmp(at->time, as_of) <= 0))
            leat__instant_take(at->time, time);
}

static void end_partition(leat_buf *out)
{
    leat_json_end_array(out);
    leat_json_end_object(out);
}

/* All partitions have one depth, so the order of paths keeps each together. */
static void describe(const leat__inventory *inventory, const leat__savepoint *savepoint,
                     leat_buf *out)
{
    leat_json_begin_object(out, NULL);
    leat__json_put_text(out, "savepointedBy", savepoint->author);
    leat_json_put_int64(out, "savepointedAt", savepoint->made_ms);
    leat__json_put_text(out, "comments", savepoint->comment);
    leat_json_begin_object(out, "partitionMetadata");
    leat_bytes partition = LEAT_NULL;
    for (size_t i = 0; i < inventory->file_count; i++) {
        const leat__stock *file = &inventory->files[i];
        if (file->kind == LEAT__STOCK_HIDDEN || !leat__stock_lives_at(file, savepoint->time))
            continue;
        if (!partition.data || !leat_bytes_equal(partition, leat__path_partition(file->path))) {
            if (partition.data) end_partition(out);
            leat_json_put_name(out, partition = leat__path_partition(file->path));
            leat_json_begin_object(out, NULL);
            leat_json_put_string(out, "partitionPath", partition);
            leat_json_begin_array(out, "savepointDataFile");
        }
        leat__json_put_text(out, NULL, leat__path_name(file->path));
    }
    if (partition.data) end_partition(out);
    leat_json_end_object(out);
    leat_json_put_int64(out, "version", 1);
    leat_json_end_object(out);
}

static leat_error *complete(pinning *self, const leat__savepoint *savepoint)
{
    leat_error *error = leat__inventory_update(&self->inventory, self->table);
    if (error || (error = check_retained(&self->inventory, savepoint->time))) return error;
    leat_buf json = leat_arena_buf(&self->arena);
    leat_bytes body = LEAT_NULL;
    leat__listing found;
    describe(&self->inventory, savepoint, &json);
    if ((error = leat__container_of_json(schema, &json, &body)) ||
        (error = leat_objects_put(self->table, self->completed, body)) ||
        (error = list_files(self, &found)) || leat__listing_find(found, self->inflight))
        return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_UNAVAILABLE,
                                         "the savepoint %s was deleted while it was made",
                                         savepoint->time),
                          "create it again");
}

static leat_error *create(pinning *self, const char *as_of, leat__savepoint *savepoint,
                          bool *created)
{
    leat__listing found;
    leat_error *error = leat__inventory_update(&self->inventory, self->table);
    if (error) return error;
    choose_commit(&self->inventory.timeline, as_of, savepoint->time);
    if ((error = name_files(self, savepoint->time)) || (error = list_files(self, &found)))
        return error;
    *created = false;
    if (leat__listing_find(found, self->completed)) return NULL;
    if ((error = check_retained(&self->inventory, savepoint->time)) ||
        (error = leat_objects_create(self->table, self->inflight, LEAT_LITERAL(""), created)))
        return error;
    if (!*created)
        return leat_error_fix(leat_error_new(LEAT_ERR_UNAVAILABLE,
                                             "the savepoint %s is being made, or was cut short",
                                             savepoint->time),
                              "if it stays unfinished, delete it and create it again");
    if ((error = complete(self, savepoint))) leat_error_free(remove_files(self));
    return error;
}

leat_error *leat__savepoint_create(const leat_lake_table *table, const char *as_of,
                                   leat__savepoint *savepoint, bool *created)
{
    pinning self = {.table = table->objects};
    leat_error *error = leat__tenure_demand(table, NULL);
    if (!error) error = create(&self, as_of, savepoint, created);
    leat__inventory_release(&self.inventory);
    leat__arena_release(&self.arena);
    return error;
}

leat_error *leat__savepoint_delete(const leat_lake_table *table, const char *time)
{
    pinning self = {.table = table->objects};
    leat__listing found = {0};
    leat_error *error = leat__tenure_demand(table, NULL);
    if (!error) error = name_files(&self, time);
    if (!error) error = list_files(&self, &found);
    if (!error && !found.count)
        error = leat_error_fix(leat_error_new(LEAT_ERR_NOT_FOUND, "there is no savepoint %s", time),
                               "`leat lake savepoint list` shows those that there are");
    if (!error) error = remove_files(&self);
    leat__arena_release(&self.arena);
    return error;
}
