#include "lake/sink/owner.h"

#include "base/text.h"
#include "lake/replica/takeover.h"
#include "lake/sink/properties.h"

#define PROPERTIES_FILE ".hoodie/hoodie.properties"
#define MOST_BYTES 65536

enum {
    FORMAT,
    APPLICATION,
    LAYOUT,
    IDENTITY,
    FIELDS
};

static const char *const field_names[] = {"format", "application", "layout", "identity", NULL};

leat_error *leat__second_writer(leat_objects *table, const char *format, ...)
{
    char evidence[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(evidence, format, arguments);
    va_end(arguments);
    return leat_error_fix(
        leat_error_new(LEAT_ERR_DATA_LOSS, "%s has another writer: %s", leat_objects_url(table),
                       evidence),
        "a table can have only one. Undo what the other did, or give this sink an empty folder");
}

/* Null if there is no such object. */
static leat_error *read_small(leat_objects *table, const char *name, leat_arena *arena,
                              leat_bytes *out)
{
    leat_buf content = leat_arena_buf(arena);
    leat_error *error = leat_objects_get(table, name, 0, MOST_BYTES, &content);
    *out = error ? LEAT_NULL : leat_buf_bytes(&content);
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND)
        return error || out->data ? error : leat_error_no_memory();
    leat_error_free(error);
    return NULL;
}

/* `identity` may be NULL, for any. */
static leat_error *check(const leat__lake *lake, leat_objects *table, leat_bytes owner,
                         const char *identity, leat_arena *arena)
{
    leat_json values[FIELDS] = {0};
    leat_bytes texts[FIELDS] = {0};
    int64_t format = 0;
    leat_error_free(leat_json_pick(owner, field_names, values));
    bool whole = leat_json_to_int64(values[FORMAT], &format) && format == LEAT__LAKE_FORMAT;
    for (int i = APPLICATION; i < FIELDS && whole; i++)
        whole = leat_json_to_string(values[i], arena, &texts[i]);
    if (!whole) return leat__lake_format_error(LEAT__OWNER_FILE, (uint64_t)format);

    if (!leat_bytes_equal(texts[APPLICATION], leat_text(lake->application)))
        return leat__second_writer(table, "it belongs to the application '%.*s'",
                                   LEAT_FORMAT(texts[APPLICATION]));
    if (!leat_bytes_equal(texts[LAYOUT], leat_text(lake->layout)))
        return leat__second_writer(table, "it was made as %.*s", LEAT_FORMAT(texts[LAYOUT]));
    if (identity && !leat_bytes_equal(texts[IDENTITY], leat_text(identity)))
        return leat__second_writer(
            table, "it belongs to another sink or cluster of '%s', or to one from before a reset",
            lake->application);
    return NULL;
}

/* The properties are read first, since our own table has its owner file before it has them. */
static leat_error *read_owner(leat_objects *table, bool is_new, leat_arena *arena,
                              leat_bytes *owner, bool *has_properties)
{
    leat_bytes properties = LEAT_NULL;
    leat_error *error = read_small(table, PROPERTIES_FILE, arena, &properties);
    if (is_new && leat_error_get_code(error) == LEAT_ERR_SETTING) {
        leat_error_free(error); /* The first write makes the folder, or fails in the same way. */
        return NULL;
    }
    if (error || (error = read_small(table, LEAT__OWNER_FILE, arena, owner))) return error;
    *has_properties = properties.data;
    if (owner->data || !properties.data) return NULL;
    return leat__second_writer(table, "it holds a table that leat did not make");
}

leat_error *leat__owner_check_writer(const leat__lake *lake, leat_objects *table, bool is_new)
{
    leat_arena arena = {0};
    leat_bytes owner = LEAT_NULL;
    bool has_properties = false;
    leat_error *error = read_owner(table, is_new, &arena, &owner, &has_properties);
    if (!error && owner.data) error = check(lake, table, owner, NULL, &arena);
    if (!error && owner.data) error = leat__takeover_check(table, has_properties);
    leat__arena_release(&arena);
    return error;
}

/* Gives what the object holds, whoever created it. */
static leat_error *create_or_read(leat_objects *table, const char *name, const leat_buf *content,
                                  leat_arena *arena, leat_bytes *out)
{
    bool created = false;
    if (!name || !(*out = leat_buf_bytes(content)).data) return leat_error_no_memory();
    leat_error *error = leat_objects_create(table, name, *out, &created);
    return error || created ? error : read_small(table, name, arena, out);
}

static leat_error *claim(const leat__lake *lake, leat_objects *table,
                         const leat_publication *publication, leat_arena *arena)
{
    leat_bytes owner = LEAT_NULL, properties = LEAT_NULL;
    bool has_properties = false;
    leat_error *error =
        read_owner(table, !publication->previous_ms, arena, &owner, &has_properties);
    if (!error && owner.data) error = check(lake, table, owner, publication->identity, arena);
    if (error || (error = leat__takeover(table, has_properties, publication))) return error;
    if (publication->previous_ms && !has_properties)
        return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS, "%s no longer holds its commits",
                                             leat_objects_url(table)),
                              "put the table back there, or set `lake.url` to where it is");
    leat_buf content = leat_arena_buf(arena);
    if (!owner.data) {
        leat_json_begin_object(&content, NULL);
        leat_json_put_int64(&content, field_names[FORMAT], LEAT__LAKE_FORMAT);
        leat_json_put_string(&content, field_names[APPLICATION], leat_text(lake->application));
        leat_json_put_string(&content, field_names[LAYOUT], leat_text(lake->layout));
        leat_json_put_string(&content, field_names[IDENTITY], leat_text(publication->identity));
        leat_json_end_object(&content);
        error = create_or_read(table, LEAT__OWNER_FILE, &content, arena, &owner);
        if (!error) error = check(lake, table, owner, publication->identity, arena);
    }
    if (error || has_properties) return error;
    content = leat_arena_buf(arena);
    leat__write_table_properties(lake, &content);
    return create_or_read(table, PROPERTIES_FILE, &content, arena, &properties);
}

leat_error *leat__owner_claim_table(const leat__lake *lake, leat_objects *table,
                                    const leat_publication *publication)
{
    leat_arena arena = {0};
    leat_error *error = claim(lake, table, publication, &arena);
    leat__arena_release(&arena);
    return error;
}

static const char *const adopted_kinds[] = {[LEAT__COLUMN_BOOLEAN] = "boolean",
                                            [LEAT__COLUMN_LONG] = "long",
                                            [LEAT__COLUMN_DOUBLE] = "double",
                                            [LEAT__COLUMN_STRING] = "string"};

static leat_error *read_claim(leat_bytes claim, const char *name, leat__column_kind *kind)
{
    leat_bytes word = leat__next_field(&claim, ' ');
    if (!leat_bytes_equal(claim, leat_text(name)))
        return leat_error_new(LEAT_ERR_BAD_RECORD,
                              "'%s' differs only in case from the column '%.*s'", name,
                              LEAT_FORMAT(claim));
    for (size_t i = 0; i < sizeof adopted_kinds / sizeof *adopted_kinds; i++) {
        if (!leat_bytes_equal(word, leat_text(adopted_kinds[i]))) continue;
        *kind = (leat__column_kind)i;
        return NULL;
    }
    return leat__lake_format_error("an adopted column's file", 0);
}

/* Its file is named in lower case, and holds its kind and its name. */
leat_error *leat__owner_claim_column(leat_objects *table, const char *name, leat__column_kind *kind)
{
    leat_arena arena = {0};
    leat_bytes path = leat_arena_printf(&arena, LEAT__COLUMNS_FOLDER "%s", name), claim;
    for (size_t i = 0; i < path.size; i++)
        ((char *)path.data)[i] = leat__to_lower(((const char *)path.data)[i]);
    leat_buf content = leat_arena_buf(&arena);
    leat_buf_printf(&content, "%s %s", adopted_kinds[*kind], name);
    leat_error *error = create_or_read(table, path.data, &content, &arena, &claim);
    if (!error) error = read_claim(claim, name, kind);
    leat__arena_release(&arena);
    return error;
}
