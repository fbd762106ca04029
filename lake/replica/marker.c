#include "lake/replica/marker.h"

#include "base/buf.h"
#include "lake/json.h"
#include "lake/listing.h"

enum {
    FORMAT,
    IDENTITY,
    TABLE,
    ONLY,
    EXCEPT,
    FIELDS
};

static const char *const names[] = {"format", "identity", "table", "partitions", "excluded", NULL};

static leat__patterns read_patterns(leat_json list, leat_arena *arena)
{
    leat_json item;
    size_t count = 0;
    for (size_t cursor = 0; leat_json_next(list, &cursor, NULL, &item);)
        count++;
    const char **items = leat__arena_array(arena, count + 1, sizeof *items);
    for (size_t cursor = 0, i = 0; items && leat_json_next(list, &cursor, NULL, &item); i++)
        items[i] = leat__json_text(item, arena);
    return (leat__patterns){items, count};
}

/* It is listed first, since a folder that does not exist yet can be listed but not read. */
leat_error *leat__marker_read(leat_objects *table, leat_arena *arena, leat__marker *out)
{
    leat__listing found;
    leat_buf content = leat_arena_buf(arena);
    *out = (leat__marker){0};
    leat_error *error = leat__list(table, LEAT__REPLICA_FILE, arena, &found);
    if (error || !leat__listing_find(found, LEAT__REPLICA_FILE) ||
        (error = leat_objects_get(table, LEAT__REPLICA_FILE, 0, LEAT_TO_END, &content)))
        return error;
    leat_json values[FIELDS] = {0};
    leat_error_free(leat_json_pick(leat_buf_bytes(&content), names, values));
    uint64_t format = leat__json_count(values[FORMAT]);
    if (format != LEAT__LAKE_FORMAT || values[ONLY].type != LEAT_JSON_ARRAY ||
        values[EXCEPT].type != LEAT_JSON_ARRAY)
        return leat__lake_format_error(LEAT__REPLICA_FILE, format);
    *out =
        (leat__marker){leat__json_text(values[IDENTITY], arena),
                       leat__json_text(values[TABLE], arena),
                       {read_patterns(values[ONLY], arena), read_patterns(values[EXCEPT], arena)}};
    return arena->failed ? leat_error_no_memory() : NULL;
}

static void put_patterns(leat_buf *out, const char *name, leat__patterns patterns)
{
    leat_json_begin_array(out, name);
    for (size_t i = 0; i < patterns.count; i++)
        leat__json_put_text(out, NULL, patterns.items[i]);
    leat_json_end_array(out);
}

static leat_error *create(leat_objects *table, const leat__marker *marker, leat_arena *arena)
{
    leat_buf content = leat_arena_buf(arena);
    leat_json_begin_object(&content, NULL);
    leat__json_put_count(&content, names[FORMAT], LEAT__LAKE_FORMAT);
    leat__json_put_text(&content, names[IDENTITY], marker->identity);
    leat__json_put_text(&content, names[TABLE], marker->table);
    put_patterns(&content, names[ONLY], marker->filter.only);
    put_patterns(&content, names[EXCEPT], marker->filter.except);
    leat_json_end_object(&content);
    if (content.failed) return leat_error_no_memory();
    return leat_objects_create(table, LEAT__REPLICA_FILE, leat_buf_bytes(&content), &(bool){0});
}

static leat_error *object_to(const char *name, uint64_t size, void *table)
{
    (void)size;
    return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT,
                                         "%s is no replica, and is not empty: it has %s",
                                         leat_objects_url(table), name),
                          "name an empty folder");
}

static leat_error *other_filter(leat_objects *table, const leat__partition_filter *filter,
                                leat_arena *arena)
{
    leat_buf words = leat_arena_buf(arena);
    for (size_t i = 0; filter->only.items && i < filter->only.count; i++)
        leat_buf_printf(&words, " --partition '%s'", filter->only.items[i]);
    for (size_t i = 0; filter->except.items && i < filter->except.count; i++)
        leat_buf_printf(&words, " --exclude '%s'", filter->except.items[i]);
    if (!words.size) leat_buf_printf(&words, " no patterns");
    return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "%s was made with%.*s",
                                         leat_objects_url(table),
                                         LEAT_FORMAT(leat_buf_bytes(&words))),
                          "give the same, or name an empty folder");
}

/* Another process may be doing the same, so what counts is the file that is there afterwards. */
static leat_error *mark(leat_objects *table, const leat__marker *wanted, leat_arena *arena,
                        leat__marker *found)
{
    leat_error *objection = leat_objects_list(table, "", object_to, table);
    if (!objection) objection = create(table, wanted, arena);
    leat_error *error = leat__marker_read(table, arena, found);
    if (objection && !error && !found->identity) return objection;
    leat_error_free(objection);
    return error;
}

leat_error *leat__marker_claim(leat_objects *table, const leat__marker *wanted, leat_arena *arena)
{
    leat__marker found;
    leat_error *error = leat__marker_read(table, arena, &found);
    if (!error && !found.identity) error = mark(table, wanted, arena, &found);
    if (error) return error;
    if (!found.identity)
        return leat_error_new(LEAT_ERR_UNAVAILABLE, LEAT__REPLICA_FILE " is not listed yet");
    if (strcmp(found.identity, wanted->identity) != 0 || strcmp(found.table, wanted->table) != 0)
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT,
                                             "%s is the replica of another table, called '%s'",
                                             leat_objects_url(table), found.table),
                              "name an empty folder");
    if (leat__filter_equals(&found.filter, &wanted->filter)) return NULL;
    return other_filter(table, &found.filter, arena);
}
