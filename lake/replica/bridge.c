/* The copy is at the commit D, and the source has cleaned those between D and E. Their files that
 * survive have many instants, and must all appear at one stroke. Readers take a file as committed
 * once it is older than the timeline's first commit, so that stroke is the deletion of D.
 *
 *   timeline            readers see
 *   ... D               D
 *   ... D  bridge       D, since the new files' instants are not on the timeline
 *          bridge       the table as it was just before E
 *          bridge lid   the same; E follows
 *
 * The bridge is a replacecommit just before E. It shows Hudi no files, but its notes tell the
 * inventory what comes and goes. It is its own earliest commit, so the cleaner deletes D.
 *
 * A newer slice hides an old one at the same stroke. But a file that was clustered away has none,
 * so it gets a mask: a slice with no rows. The lid replaces those groups, so that the cleaner can
 * delete them. D's files stay until the earliest commit moves on, for queries that have begun. */
#include "lake/replica/pass.h"

#include "base/error.h"
#include "lake/json.h"
#include "lake/parquet/parquet.h"
#include "lake/sink/slice.h"
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

/* Their milliseconds, in the second before E. */
#define MASK_DIGITS "997"
#define BRIDGE_DIGITS "998"
#define LID_DIGITS "999"

typedef struct bridging {
    leat__replica *replica;
    const leat__kept_commit *next; /* E. */
    char time[LEAT__INSTANT_BYTES], mask_time[LEAT__INSTANT_BYTES];
    leat__files gone;
    leat__landing landing;
} bridging;

bool leat__is_bridge(const leat__kept_commit *commit)
{
    return strlen(commit->notes.earliest) > LEAT__SECOND_DIGITS &&
           strncmp(commit->notes.earliest, commit->time, LEAT__SECOND_DIGITS) == 0;
}

static void in_second(const char *time, const char *digits, char out[LEAT__INSTANT_BYTES])
{
    snprintf(out, LEAT__INSTANT_BYTES, "%.14s%.3s", time, digits);
}

/* A round that has room before it. Not the one that a replica began with, which is its own earliest
 * commit: the files that it superseded were never copied. */
static void choose_next(bridging *self)
{
    const leat__replica *replica = self->replica;
    for (size_t i = 0; i < replica->theirs.commit_count && (!self->next || replica->hurries); i++) {
        const leat__kept_commit *commit = &replica->theirs.commits[i];
        char second[LEAT__INSTANT_BYTES], mask_time[LEAT__INSTANT_BYTES];
        int64_t time_ms = 0;
        if (commit->action == LEAT__ACTION_REPLACECOMMIT ||
            strcmp(commit->time, commit->notes.earliest) == 0 ||
            !leat__instant_parse(commit->time, &time_ms))
            continue;
        leat__instant_format(time_ms - 1000, second);
        in_second(second, MASK_DIGITS, mask_time);
        if (strcmp(commit->notes.previous, mask_time) >= 0) continue;
        self->next = commit;
        in_second(second, MASK_DIGITS, self->mask_time);
        in_second(second, BRIDGE_DIGITS, self->time);
    }
}

static leat_error *check_unsaved(const leat__replica *self)
{
    const leat__timeline *timeline = &self->ours.timeline;
    for (size_t i = 0; i < timeline->count; i++)
        if (timeline->instants[i].action == LEAT__ACTION_SAVEPOINT)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_DATA_LOSS,
                               "%s has fallen behind the source's retention, and catching up would "
                               "end its savepoint at %s",
                               leat_objects_url(self->options.target), timeline->instants[i].time),
                "remove the savepoint, or replicate into an empty folder");
    return NULL;
}

static leat_error *append(leat_bytes piece, void *buf)
{
    leat_buf_append(buf, piece);
    return ((leat_buf *)buf)->failed ? leat_error_no_memory() : NULL;
}

static leat_error *write_mask(const char *schema_text, leat_arena *arena, leat_bytes *out)
{
    leat_buf file = leat_arena_buf(arena);
    leat__schema *schema = NULL, *stored = NULL;
    leat__parquet_writer *writer = NULL;
    leat_error *error = leat__schema_parse(leat_text(schema_text), NULL, &schema);
    if (!error) error = leat__schema_with_meta(schema, &stored);
    error = leat__error_recode(error, LEAT_ERR_CORRUPT);
    if (!error)
        error = leat__parquet_writer_new(
            &(leat__parquet_options){.schema = stored, .outlet = {append, &file}}, &writer);
    if (!error) error = leat__parquet_finish(writer, &(leat__parquet_summary){0});
    leat__parquet_writer_free(writer);
    leat__schema_free(stored);
    leat__schema_free(schema);
    *out = leat_buf_bytes(&file);
    return error;
}

/* Up to the '_' after its file id. */
static leat_bytes group_prefix(const char *path)
{
    const char *name = leat__path_name(path);
    return (leat_bytes){path, (size_t)(name - path) + strcspn(name, "_")};
}

static leat_error *mask_if_needed(bridging *self, const leat__stock *file)
{
    leat__replica *replica = self->replica;
    leat_bytes group = group_prefix(file->path);
    if (leat__has_below(&replica->theirs, group, self->next->notes.previous)) return NULL;

    leat__landing *landing = &self->landing;
    leat_error *error = landing->mask.data
                            ? NULL
                            : write_mask(self->next->notes.schema, &replica->arena, &landing->mask);
    if (error) return error;
    leat__stock *mask = leat_arena_alloc(&replica->arena, sizeof *mask);
    leat_bytes path = leat_arena_printf(&replica->arena, "%.*s_0-0-0_%s.parquet",
                                        LEAT_FORMAT(group), self->mask_time);
    if (!mask || !path.data) return leat_error_no_memory();
    *mask = (leat__stock){.path = path.data,
                          .bytes = landing->mask.size,
                          .checksum = XXH3_64bits(landing->mask.data, landing->mask.size)};
    landing->masks.items[landing->masks.count++] = mask;
    return NULL;
}

static leat_error *compare(bridging *self)
{
    leat__replica *replica = self->replica;
    const char *time = self->next->notes.previous;
    leat__files *come = &self->landing.files;
    *come = leat__files_room(replica, &replica->theirs);
    self->gone = leat__files_room(replica, &replica->ours);
    self->landing.masks = leat__files_room(replica, &replica->ours);
    if (replica->arena.failed) return leat_error_no_memory();
    for (size_t i = 0; i < replica->theirs.file_count; i++) {
        const leat__stock *file = &replica->theirs.files[i];
        if (!leat__replica_wants(replica, file, time)) continue;
        const leat__stock *own = leat__inventory_find(&replica->ours, file->path);
        if (own ? own->removed || own->checksum != file->checksum
                : strcmp(file->added, leat__replica_latest(replica)) <= 0)
            return leat__replica_diverged(replica, file->path);
        if (!own) come->items[come->count++] = file;
    }
    leat_error *error = NULL;
    for (size_t i = 0; i < replica->ours.file_count && !error; i++) {
        const leat__stock *own = &replica->ours.files[i];
        const leat__stock *file = leat__inventory_find(&replica->theirs, own->path);
        if (own->removed || (file && leat__stock_lives_at(file, time))) continue;
        self->gone.items[self->gone.count++] = own;
        if (own->kind == LEAT__STOCK_BASE) error = mask_if_needed(self, own);
    }
    return error;
}

/* A file with no id is one that only the notes name. */
static void add_unseen(leat__files files, Leat__Sink__Written **list, leat_arena *arena)
{
    Leat__Sink__Written *written = leat__arena_array(arena, files.count + 1, sizeof *written);
    leat__lake_file *facts = leat__arena_array(arena, files.count + 1, sizeof *facts);
    for (size_t i = 0; written && facts && files.items && i < files.count; i++) {
        leat__sink__written__init(list[i] = &written[i]);
        leat__sink__file__init(written[i].file = &facts[i]);
        facts[i].path = (char *)files.items[i]->path;
        facts[i].bytes = files.items[i]->bytes;
        facts[i].rows = files.items[i]->rows;
        facts[i].checksum = files.items[i]->checksum;
    }
}

static const char **paths_of(leat__files files, leat_arena *arena)
{
    const char **paths = leat__arena_array(arena, files.count + 1, sizeof *paths);
    for (size_t i = 0; paths && files.items && i < files.count; i++)
        paths[i] = files.items[i]->path;
    return paths;
}

/* It has D's offsets and watermark, which both states have reached, and E's schema, which both
 * fit. Hudi takes no schema from a clustering, so it is an overwrite of nothing. */
static leat_error *describe(bridging *self)
{
    leat_arena *arena = &self->replica->arena;
    leat__landing *landing = &self->landing;
    size_t count = landing->files.count + landing->masks.count;
    Leat__Sink__Written **written = leat__arena_array(arena, count + 1, sizeof(void *));
    if (!written) return leat_error_no_memory();
    add_unseen(landing->files, written, arena);
    add_unseen(landing->masks, written + landing->files.count, arena);
    leat__commit_facts facts = {LEAT__OVERWRITE_OPERATION, written, count,
                                paths_of(self->gone, arena), self->gone.count};
    leat__commit_notes notes = leat__inventory_latest(&self->replica->ours)->notes;
    notes.schema = self->next->notes.schema;
    notes.round = leat_arena_printf(arena, "%.14s", self->next->notes.previous).data;
    notes.previous = leat__replica_latest(self->replica);
    notes.earliest = self->time;
    notes.order = "";
    if (arena->failed) return leat_error_no_memory();

    leat_buf plain = leat_arena_buf(arena), body = plain;
    leat_json object = {0};
    leat__commit_write(notes, &facts, &plain);
    leat_error *error =
        plain.failed ? leat_error_no_memory() : leat_json_parse(leat_buf_bytes(&plain), &object);
    if (error) return error;
    leat_json_begin_edit(&body, NULL, object, LEAT_LIST("partitionToReplaceFileIds"));
    leat_json_put_raw(&body, "partitionToReplaceFileIds", LEAT_LITERAL("{}"));
    leat_json_end_object(&body);
    landing->body = leat_buf_bytes(&body);
    return NULL;
}

leat_error *leat__bridge_build(leat__replica *replica, const leat__kept_commit **next)
{
    bridging self = {.replica = replica};
    self.landing = (leat__landing){.time = self.time, .action = LEAT__ACTION_REPLACECOMMIT};
    choose_next(&self);
    if (!(*next = self.next))
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "the source is catching up itself");
    leat_error *error = check_unsaved(replica);
    if (!error) error = compare(&self);
    if (!error) error = leat__replica_fetch(replica, self.landing.files, NULL);
    if (!error) error = describe(&self);
    if (!error) error = leat__replica_land(replica, &self.landing, &replica->arena);
    replica->progress->skipped |= !error;
    if (!error) error = leat__replica_tidy(replica);
    return error ? error : leat__bridge_finish(replica);
}

static leat_error *add_lid(leat__replica *self, const leat__kept_commit *bridge)
{
    char time[LEAT__INSTANT_BYTES], mask_time[LEAT__INSTANT_BYTES];
    in_second(bridge->time, LID_DIGITS, time);
    in_second(bridge->time, MASK_DIGITS, mask_time);
    leat__files masks = leat__files_room(self, &self->ours);
    for (size_t i = 0; masks.items && i < self->ours.file_count; i++)
        if (strstr(leat__path_name(self->ours.files[i].path), mask_time))
            masks.items[masks.count++] = &self->ours.files[i];
    leat__commit_facts facts = {.operation = LEAT__CLUSTER_OPERATION,
                                .superseded = paths_of(masks, &self->arena),
                                .superseded_count = masks.count};
    if (self->arena.failed) return leat_error_no_memory();
    if (!masks.count) return NULL;
    leat__commit_notes notes = bridge->notes;
    notes.previous = bridge->time;
    leat_buf body = leat_arena_buf(&self->arena);
    leat__commit_write(notes, &facts, &body);
    leat__landing lid = {time, LEAT__ACTION_REPLACECOMMIT, .body = leat_buf_bytes(&body)};
    return leat__replica_land(self, &lid, &self->arena);
}

/* Any commit that came while D is on the timeline would show beside D's rows. */
leat_error *leat__bridge_finish(leat__replica *self)
{
    const leat__kept_commit *latest = leat__inventory_latest(&self->ours);
    if (strcmp(latest->time, latest->notes.earliest) != 0 || !leat__is_bridge(latest)) return NULL;
    const leat__instant *first = self->ours.timeline.instants;
    while (!leat__is_commit(first))
        first++;
    if (strcmp(first->time, latest->time) == 0) return add_lid(self, latest);
    leat_error *error = check_unsaved(self);
    return error ? error : leat__replica_overtaken();
}
