/* A commit has only paths within its table, so most are copied as they are. */
#include "lake/replica/pass.h"

#include "base/error.h"
#include "lake/hudi/body.h"
#include "lake/json.h"

#define STATS "partitionToWriteStats"
#define REPLACED "partitionToReplaceFileIds"
#define NOTES "extraMetadata"
#define PREVIOUS "leat.previous"
#define EARLIEST "leat.earliest"
#define SUPERSEDED "leat.superseded"

static void put_partitions(leat_buf *out, const char *field, leat_json body,
                           const leat__partition_filter *filter)
{
    leat_json name, list, map = leat_json_field(body, field);
    if (!map.type) return;
    leat_json_begin_object(out, field);
    for (size_t cursor = 0; leat_json_next(map, &cursor, &name, &list);) {
        const char *partition = leat__json_text(name, out->arena);
        if (leat__filter_has_partition(filter, leat_text(partition)))
            leat_json_put_raw(out, partition, list.text);
    }
    leat_json_end_object(out);
}

static leat_error *put_superseded(leat_buf *out, leat_json notes,
                                  const leat__partition_filter *filter)
{
    const char *text = leat__json_text(leat_json_field(notes, SUPERSEDED), out->arena);
    leat_json list, item;
    leat_error *error = leat_json_parse(leat_text(*text ? text : "[]"), &list);
    if (error) return leat__error_recode(error, LEAT_ERR_CORRUPT);
    leat_buf kept = leat_arena_buf(out->arena);
    leat_json_begin_array(&kept, NULL);
    for (size_t cursor = 0; leat_json_next(list, &cursor, NULL, &item);)
        if (leat__filter_has_file(filter, leat__json_text(item, out->arena)))
            leat_json_put_raw(&kept, NULL, item.text);
    leat_json_end_array(&kept);
    if (kept.size > strlen("[]")) leat_json_put_string(out, SUPERSEDED, leat_buf_bytes(&kept));
    return NULL;
}

leat_error *leat__replica_rewrite(const leat__replica *self, const leat__kept_commit *commit,
                                  const char *previous, const char *earliest, leat_arena *arena,
                                  leat_bytes *out)
{
    const leat__partition_filter *filter = &self->options.filter;
    const char *name =
        leat__instant_file(arena, commit->time, commit->action, LEAT__INSTANT_COMPLETED);
    if (!name) return leat_error_no_memory();
    leat_json body;
    leat_error *error = leat__body_load(self->options.source, name, arena, &body);
    if (error) return error;
    leat_json notes = leat_json_field(body, NOTES);
    if (notes.type != LEAT_JSON_OBJECT)
        return leat_error_new(LEAT_ERR_CORRUPT, "%s has changed as it was read", name);
    *out = body.text;
    if (!leat__filter_is_set(filter) && strcmp(previous, commit->notes.previous) == 0 &&
        strcmp(earliest, commit->notes.earliest) == 0)
        return NULL;

    leat_buf edited = leat_arena_buf(arena);
    leat_json_begin_edit(&edited, NULL, body, LEAT_LIST(STATS, REPLACED, NOTES));
    put_partitions(&edited, STATS, body, filter);
    put_partitions(&edited, REPLACED, body, filter);
    leat_json_begin_edit(&edited, NOTES, notes, LEAT_LIST(PREVIOUS, EARLIEST, SUPERSEDED));
    if (*previous) leat__json_put_text(&edited, PREVIOUS, previous);
    if (*earliest) leat__json_put_text(&edited, EARLIEST, earliest);
    error = put_superseded(&edited, notes, filter);
    leat_json_end_object(&edited);
    leat_json_end_object(&edited);
    *out = leat_buf_bytes(&edited);
    return !error && arena->failed ? leat_error_no_memory() : error;
}
