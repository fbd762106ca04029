#include "lake/sink/owner.h"

#include "base/text.h"
#include "lake/json.h"
#include "lake/replica/takeover.h"
#include "lake/sink/heir.h"
#include "lake/sink/properties.h"

#define PROPERTIES_FILE ".hoodie/hoodie.properties"
#define CLAIM_FILE LEAT__PRIVATE_FOLDER "claim.json"
#define MOST_BYTES 65536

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

/* Gives what the object holds, whoever created it. */
static leat_error *create_or_read(leat_objects *table, const char *name, const leat_buf *content,
                                  leat_arena *arena, leat_bytes *out)
{
    bool created = false;
    if (!name || !(*out = leat_buf_bytes(content)).data) return leat_error_no_memory();
    leat_error *error = leat_objects_create(table, name, *out, &created);
    return error || created ? error : read_small(table, name, arena, out);
}

static leat_error *parse(leat_bytes text, leat_arena *arena, leat__owner *out)
{
    leat_json json = {0};
    leat_error_free(leat_json_parse(text, &json));
    leat__owner owner = {leat__json_text(leat_json_field(json, "application"), arena),
                         leat__json_text(leat_json_field(json, "layout"), arena),
                         leat__json_text(leat_json_field(json, "identity"), arena),
                         .sink = leat__json_text(leat_json_field(json, "sink"), arena)};
    leat_json_to_bool(leat_json_field(json, "imported"), &owner.is_imported);
    if (!owner.is_imported) owner.sink = owner.identity;
    if (arena->failed) return leat_error_no_memory();
    uint64_t format = leat__json_count(leat_json_field(json, "format"));
    if (format != LEAT__LAKE_FORMAT || !*owner.layout || !*owner.identity ||
        (!*owner.application && !owner.is_imported))
        return leat__lake_format_error(LEAT__OWNER_FILE, format);
    *out = owner;
    return NULL;
}

static leat_buf spell(const leat__owner *owner, leat_arena *arena)
{
    leat_buf content = leat_arena_buf(arena);
    leat_json_begin_object(&content, NULL);
    leat__json_put_count(&content, "format", LEAT__LAKE_FORMAT);
    leat__json_put_text(&content, "application", owner->application);
    leat__json_put_text(&content, "layout", owner->layout);
    leat__json_put_text(&content, "identity", owner->identity);
    if (owner->is_imported) {
        leat_json_put_bool(&content, "imported", true);
        leat__json_put_text(&content, "sink", owner->sink);
    }
    leat_json_end_object(&content);
    return content;
}

leat_error *leat__owner_read(leat_objects *table, leat_arena *arena, leat__owner *out)
{
    leat_bytes text = LEAT_NULL;
    *out = (leat__owner){0};
    leat_error *error = read_small(table, LEAT__OWNER_FILE, arena, &text);
    return error || !text.data ? error : parse(text, arena, out);
}

leat_error *leat__owner_check_format(leat_objects *table, bool *exists)
{
    leat_arena arena = {0};
    leat__owner owner;
    leat_error *error = leat__owner_read(table, &arena, &owner);
    if (exists) *exists = error || owner.layout;
    leat__arena_release(&arena);
    if (leat_error_get_code(error) != LEAT_ERR_CORRUPT) return error;
    leat_error_free(error);
    return NULL;
}

leat_error *leat__owner_create(leat_objects *table, const char *name, leat_arena *arena,
                               leat__owner *owner)
{
    leat_buf content = spell(owner, arena);
    leat_bytes text = LEAT_NULL;
    leat_error *error = create_or_read(table, name, &content, arena, &text);
    return error ? error : parse(text, arena, owner);
}

leat_error *leat__not_imported_yet(leat_objects *table)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_UNAVAILABLE, "nothing has been imported into %s yet",
                       leat_objects_url(table)),
        "let `leat lake import` finish, or take the table out of `lake.imported`");
}

static leat_error *check_origin(const leat__lake *lake, leat_objects *table,
                                const leat__owner *owner)
{
    if (owner->is_imported == lake->is_imported) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS, "%s was %smade by `leat lake import`",
                                         leat_objects_url(table), owner->is_imported ? "" : "not "),
                          "%s `lake.imported`",
                          owner->is_imported ? "list it in" : "take it out of");
}

/* `identity` may be NULL, for any. */
static leat_error *check(const leat__lake *lake, leat_objects *table, const leat__owner *owner,
                         const char *identity, leat_arena *arena)
{
    bool has_sink = *owner->application;
    const char *layout = has_sink ? lake->layout : leat__layout_less_writers(lake->layout, arena);
    if (!layout) return leat_error_no_memory();
    if (has_sink && strcmp(owner->application, lake->application) != 0)
        return leat__second_writer(table, "it belongs to the application '%s'", owner->application);
    if (strcmp(owner->layout, layout) != 0 && has_sink)
        return leat__second_writer(table, "it was made as %s", owner->layout);
    if (strcmp(owner->layout, layout) != 0)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_DATA_LOSS, "%s was imported as %s, and the sink is %s",
                           leat_objects_url(table), owner->layout, layout),
            "change the sink's options, or import into an empty folder with those");
    if (identity && has_sink && strcmp(owner->sink, identity) != 0)
        return leat__second_writer(
            table, "it belongs to another sink or cluster of '%s', or to one from before a reset",
            lake->application);
    return check_origin(lake, table, owner);
}

/* The properties are read first, since our own table has its owner file before it has them. */
static leat_error *read_owner(const leat__lake *lake, leat_objects *table, bool is_new,
                              leat_arena *arena, leat__owner *owner, bool *has_properties)
{
    leat_bytes properties = LEAT_NULL;
    leat_error *error = read_small(table, PROPERTIES_FILE, arena, &properties);
    if (is_new && leat_error_get_code(error) == LEAT_ERR_SETTING) {
        leat_error_free(error); /* The first write makes the folder, or fails in the same way. */
        return lake->is_imported ? leat__not_imported_yet(table) : NULL;
    }
    if (error || (error = leat__owner_read(table, arena, owner))) return error;
    *has_properties = properties.data;
    if (!properties.data && lake->is_imported) return leat__not_imported_yet(table);
    if (owner->layout || !properties.data) return NULL;
    return leat__second_writer(table, "it holds a table that leat did not make");
}

leat_error *leat__owner_check_writer(const leat__lake *lake, leat_objects *table, bool is_new)
{
    leat_arena arena = {0};
    leat__owner owner = {0};
    bool has_properties = false;
    leat_error *error = read_owner(lake, table, is_new, &arena, &owner, &has_properties);
    if (!error && owner.layout) error = check(lake, table, &owner, NULL, &arena);
    if (!error && owner.layout) error = leat__takeover_check(table, has_properties);
    leat__arena_release(&arena);
    return error;
}

leat_error *leat__owner_check_application(leat_objects *table, const char *application,
                                          bool *exists)
{
    leat_arena arena = {0};
    leat__owner owner = {0};
    leat_error *error = read_owner(&(leat__lake){0}, table, true, &arena, &owner, exists);
    *exists = *exists && owner.layout && *owner.application;
    if (!error && *exists && strcmp(owner.application, application) != 0)
        error = leat__second_writer(table, "it belongs to the application '%s'", owner.application);
    leat__arena_release(&arena);
    return error;
}

/* Of a folder that has no table, or an imported one with no sink. */
static leat_error *take_ownership(const leat__lake *lake, leat_objects *table, const char *identity,
                                  leat_arena *arena, leat__owner *owner)
{
    bool is_imported = owner->is_imported;
    *owner = (leat__owner){lake->application, lake->layout,
                           is_imported ? owner->identity : identity, identity, is_imported};
    leat_error *error =
        leat__owner_create(table, is_imported ? CLAIM_FILE : LEAT__OWNER_FILE, arena, owner);
    if (error || (error = check(lake, table, owner, identity, arena)) || !is_imported) return error;
    leat_buf content = spell(owner, arena);
    return content.failed ? leat_error_no_memory()
                          : leat_objects_put(table, LEAT__OWNER_FILE, leat_buf_bytes(&content));
}

static leat_error *claim(const leat__lake *lake, leat_objects *table,
                         const leat_publication *publication, leat_arena *arena, leat__owner *owner)
{
    bool has_properties = false;
    leat_error *error =
        read_owner(lake, table, !publication->previous_ms, arena, owner, &has_properties);
    bool is_heir = false;
    if (!error && owner->layout && *owner->sink && strcmp(owner->sink, publication->identity) != 0)
        error = leat__heir_check(table, publication, &is_heir);
    if (!error && owner->layout)
        error = check(lake, table, owner, is_heir ? NULL : publication->identity, arena);
    leat_publication as_tables = *publication;
    if (owner->is_imported || is_heir) as_tables.identity = owner->identity;
    if (error || (error = leat__takeover(table, has_properties, &as_tables))) return error;
    if (publication->previous_ms && !has_properties)
        return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS, "%s no longer holds its commits",
                                             leat_objects_url(table)),
                              "put the table back there, or set `lake.url` to where it is");
    if (!owner->layout || !*owner->application)
        error = take_ownership(lake, table, publication->identity, arena, owner);
    if (error || has_properties) return error;
    leat_buf content = leat_arena_buf(arena);
    leat__write_table_properties(lake, &content);
    return create_or_read(table, PROPERTIES_FILE, &content, arena, &(leat_bytes){0});
}

leat_error *leat__owner_claim_table(const leat__lake *lake, leat_objects *table,
                                    const leat_publication *publication, leat_buf *identity)
{
    leat_arena arena = {0};
    leat__owner owner = {0};
    leat_error *error = claim(lake, table, publication, &arena, &owner);
    if (!error) leat_buf_printf(identity, "%s", owner.identity);
    leat__arena_release(&arena);
    return error || !identity->failed ? error : leat_error_no_memory();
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
