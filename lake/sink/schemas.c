/* A schema's key is 's' and its big-endian index, so they are joined again in the order in which
 * they came. Its value is the fingerprint and the text. */
#include "lake/sink/schemas.h"

#include "lake/sink/encoding.h"
#include <endian.h>
#include <inttypes.h>
#include <leat/json.h>
#include <stdlib.h>

static void forget_translators(leat__schemas *schemas)
{
    for (size_t i = 0; i < schemas->count; i++) {
        leat__translator_free(schemas->known[i].translator);
        schemas->known[i].translator = NULL;
    }
}

static leat_error *learn(leat__schemas *schemas, uint64_t fingerprint, leat_bytes text)
{
    leat__known_schema *known = realloc(schemas->known, (schemas->count + 1) * sizeof *known);
    if (!known) return leat_error_no_memory();
    schemas->known = known;
    leat__schema *schema = NULL, *joined = NULL;
    leat_error *error = leat__schema_parse(text, NULL, &schema);
    if (error) return error;
    error = leat__schema_join(schemas->joined ? schemas->joined : schema, schema, &joined);
    if (leat_error_get_code(error) == LEAT_ERR_NO_MEMORY) {
        leat__schema_free(schema);
        return error;
    }
    known[schemas->count++] = (leat__known_schema){fingerprint, schema, NULL, error};
    if (error) return NULL;
    forget_translators(schemas);
    leat__schema_free(schemas->joined);
    schemas->joined = joined;
    return NULL;
}

leat_error *leat__schemas_load(leat__schemas *schemas, leat_store *store)
{
    leat_error *error = NULL;
    leat_iterator *stored = leat_store_prefix(store, LEAT_LITERAL("s"));
    for (leat_entry entry; !error && leat_iterator_next(stored, &entry);) {
        leat__binary wire = leat__binary_of(entry.value);
        uint64_t fingerprint = 0;
        error = leat__binary_word(&wire, 8, &fingerprint)
                    ? learn(schemas, fingerprint, leat__binary_rest(&wire))
                    : leat__lake_format_error("a stored schema", 0);
    }
    return error;
}

void leat__schemas_release(leat__schemas *schemas)
{
    forget_translators(schemas);
    for (size_t i = 0; i < schemas->count; i++) {
        leat__schema_free(schemas->known[i].schema);
        leat_error_free(schemas->known[i].refusal);
    }
    leat__schema_free(schemas->joined);
    free(schemas->known);
}

/* The newest is the likeliest. */
static size_t index_of(const leat__schemas *schemas, uint64_t fingerprint)
{
    size_t index = schemas->count - 1;
    while (index != SIZE_MAX && schemas->known[index].fingerprint != fingerprint)
        index--;
    return index;
}

leat_error *leat__schemas_add(leat__schemas *schemas, leat_store *store,
                              const leat__envelope *announcement)
{
    if (index_of(schemas, announcement->fingerprint) == SIZE_MAX) {
        leat_error *error = learn(schemas, announcement->fingerprint, announcement->row);
        if (error) return error;
    }
    char key[5] = "s";
    uint32_t index = htobe32((uint32_t)index_of(schemas, announcement->fingerprint));
    memcpy(key + 1, &index, sizeof index);
    uint64_t fingerprint = htole64(announcement->fingerprint);
    leat_buf value = {0};
    leat_buf_append(&value, (leat_bytes){&fingerprint, sizeof fingerprint});
    leat_buf_append(&value, announcement->row);
    leat_error *error = value.failed ? leat_error_no_memory() : NULL;
    if (!error) leat_store_put(store, (leat_bytes){key, sizeof key}, leat_buf_bytes(&value));
    leat_buf_free(&value);
    return error;
}

leat_error *leat__schemas_find(const leat__schemas *schemas, uint64_t fingerprint, size_t *index)
{
    if ((*index = index_of(schemas, fingerprint)) != SIZE_MAX) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_DATA_LOSS, "a row's schema %016" PRIx64 " was never announced",
                       fingerprint),
        "if part of the application's state or topics was removed, reset all of it");
}

static void set_aside(leat_context *context, const leat__known_schema *known,
                      const leat__envelope *envelope, int64_t timestamp_ms)
{
    const leat__column *root = &known->schema->root;
    leat_arena *scratch = leat_scratch(context);
    leat_bytes *cells = leat__arena_array(scratch, root->child_count, sizeof *cells);
    bool whole = cells && leat__row_split(known->schema, envelope->row, cells, root->child_count);
    leat_buf json = leat_arena_buf(scratch);
    leat_json_begin_object(&json, NULL);
    for (size_t i = 0; whole && i < root->child_count; i++)
        whole = leat__cell_put_json(&json, root->children[i].name, &root->children[i], cells[i]);
    leat_json_end_object(&json);
    leat_record row = {.key = envelope->key,
                       .value = whole ? leat_buf_bytes(&json) : envelope->row,
                       .timestamp_ms = timestamp_ms};
    leat_set_aside(context, &row, leat_error_message(known->refusal));
}

bool leat__schemas_admit(const leat__schemas *schemas, leat_context *context,
                         const leat__envelope *envelope, int64_t timestamp_ms, size_t *index)
{
    if (leat_fail(context, leat__schemas_find(schemas, envelope->fingerprint, index))) return false;
    const leat__known_schema *known = &schemas->known[*index];
    if (known->refusal) set_aside(context, known, envelope, timestamp_ms);
    return !known->refusal;
}

leat_error *leat__schemas_widen(leat__schemas *schemas, size_t index, leat_buf *room,
                                leat_bytes *row)
{
    leat__known_schema *known = &schemas->known[index];
    if (known->schema->fingerprint == schemas->joined->fingerprint) return NULL;
    leat_error *error = NULL;
    if (!known->translator)
        error = leat__translator_new(leat_text(known->schema->text), schemas->joined,
                                     &known->translator);
    leat_buf_clear(room);
    if (error || (error = leat__translate(known->translator, *row, room))) return error;
    *row = leat_buf_bytes(room);
    return room->failed ? leat_error_no_memory() : NULL;
}
