/* A ledger is the line "leat-import 1", and then a line for each unit: its place, a space, and its
 * content. A unit is known by its content, so a source may be moved between two runs. */
#include "lake/import/import.h"

#include "base/buf.h"
#include "base/text.h"
#include "base/url.h"
#include "lake/hudi/properties.h"
#include "lake/listing.h"
#include "lake/sink/slice.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define LEDGER_TITLE "leat-import "
#define READ_BYTES ((size_t)4 << 20)
#define DIGITS (LEAT__DIGEST_BYTES - 1)

static void spell(XXH128_hash_t hash, char out[LEAT__DIGEST_BYTES])
{
    snprintf(out, LEAT__DIGEST_BYTES, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static bool ends_with(const char *text, const char *end)
{
    size_t size = strlen(text);
    return size >= strlen(end) && strcmp(text + size - strlen(end), end) == 0;
}

static bool is_pair(leat_bytes folder)
{
    return folder.size > 1 && memchr((const char *)folder.data + 1, '=', folder.size - 1);
}

/* As Hadoop has it: _SUCCESS, _temporary/, .part-0.crc and the like. */
static bool is_hidden(const char *name)
{
    for (leat_bytes rest = leat_text(name); rest.size;) {
        leat_bytes part = leat__next_field(&rest, '/');
        char first = part.size ? *(const char *)part.data : '.';
        if (first == '.' || (first == '_' && !(rest.size && is_pair(part)))) return true;
    }
    return false;
}

static void put_pairs(leat_buf *out, leat_bytes path, bool only_last)
{
    while (path.size) {
        leat_bytes folder = leat__next_field(&path, '/');
        if (is_pair(folder))
            leat_buf_printf(out, "%.*s/", LEAT_FORMAT(folder));
        else if (only_last)
            out->size = 0;
    }
}

static const char *folders_of(leat__import *import, const char *name)
{
    leat_bytes url = leat_text(leat_objects_url(import->source));
    leat_bytes path = leat__starts_with(url.data, "file:")
                          ? leat__percent_decode(&import->arena, url, false)
                          : url;
    leat_buf folders = leat_arena_buf(&import->arena);
    put_pairs(&folders, path.data ? path : url, true);
    put_pairs(&folders, leat__path_partition(name), false);
    return leat__buf_string(&folders);
}

bool leat__import_next_folder(leat_bytes *folders, leat_arena *arena, const char **name,
                              leat_bytes *value)
{
    if (!folders->size) return false;
    leat_bytes parts[2] = {[1] = leat__next_field(folders, '/')};
    parts[0] = leat__next_field(&parts[1], '=');
    for (size_t i = 0; i < 2; i++) {
        leat_bytes decoded = leat__percent_decode(arena, parts[i], false);
        parts[i] = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(decoded.data ? decoded : parts[i]));
    }
    *name = parts[0].data;
    bool is_null = leat_bytes_equal(parts[1], LEAT_LITERAL("__HIVE_DEFAULT_PARTITION__"));
    *value = is_null || !parts[1].size ? LEAT_NULL : parts[1];
    return !arena->failed;
}

static leat_error *digest_file(leat_objects *source, leat__import_unit *unit, bool *is_parquet)
{
    XXH3_state_t *hash = XXH3_createState();
    if (!hash) return leat_error_no_memory();
    XXH3_128bits_reset(hash);
    const char *last_part = leat__path_name(unit->name);
    XXH3_128bits_update(hash, unit->folders, strlen(unit->folders));
    XXH3_128bits_update(hash, last_part, strlen(last_part) + 1);
    leat__blob blob = leat__blob_of_object(source, unit->name, unit->bytes);
    leat_buf piece = {0};
    leat_error *error = NULL;
    *is_parquet = ends_with(unit->name, ".parquet");
    for (uint64_t at = 0; at < unit->bytes && !error; at += piece.size) {
        leat_buf_clear(&piece);
        error = leat__blob_read(
            &blob, at, unit->bytes - at < READ_BYTES ? unit->bytes - at : READ_BYTES, &piece);
        if (!error && !at) *is_parquet |= piece.size >= 4 && !memcmp(piece.data, "PAR", 3);
        if (error || !*is_parquet) break;
        XXH3_128bits_update(hash, piece.data, piece.size);
    }
    spell(XXH3_128bits_digest(hash), unit->content);
    XXH3_freeState(hash);
    leat_buf_free(&piece);
    return error;
}

static leat_error *begin_unit(leat__import *import, leat__import_unit *unit, const char *name)
{
    leat_bytes url =
        leat_arena_printf(&import->arena, "%s/%s", leat_objects_url(import->source), name);
    *unit = (leat__import_unit){.name = name, .folders = folders_of(import, name)};
    if (import->arena.failed) return leat_error_no_memory();
    spell(XXH3_128bits(url.data, url.size), unit->place);
    return NULL;
}

static leat_error *list_hudi(leat__import *import)
{
    leat_error *error = leat_lake_open(import->source, &import->hudi);
    if (!error) error = leat_lake_view_new(import->hudi, NULL, &import->view);
    if (error || !leat_lake_view_file(import->view, 0)) return error;
    leat__import_unit *unit = &import->units[import->unit_count++];
    if ((error = begin_unit(import, unit, ""))) return error;
    unit->name = leat_objects_url(import->source);
    leat_buf names = leat_arena_buf(&import->arena);
    const leat_lake_file *file;
    for (size_t i = 0; (file = leat_lake_view_file(import->view, i)); i++) {
        leat_buf_printf(&names, "%s %" PRIu64 "\n", file->name, file->bytes);
        unit->bytes += file->bytes;
    }
    spell(XXH3_128bits(names.data, names.size), unit->content);
    return names.failed ? leat_error_no_memory() : NULL;
}

/* Their folders also hold rows that have been replaced or never committed. */
static leat_error *check_plain(const char *name)
{
    const char *format = strstr(name, LEAT__PROPERTIES_FILE) ? "Hudi"
                         : strstr(name, "_delta_log/")       ? "Delta"
                         : ends_with(name, ".metadata.json") ? "Iceberg"
                                                             : NULL;
    if (!format) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_ARGUMENT, "'%s' belongs to a %s table", name, format),
        "give a Hudi table's own folder; export any other table as plain Parquet files");
}

leat_error *leat__import_list(leat__import *import)
{
    leat__listing found;
    leat_error *error =
        leat__list(import->source, import->only ? import->only : "", &import->arena, &found);
    if (error) return error;
    import->units = leat__arena_array(&import->arena, found.count + 1, sizeof *import->units);
    if (!import->units) return leat_error_no_memory();
    if (leat__listing_find(found, LEAT__PROPERTIES_FILE)) return list_hudi(import);
    for (size_t i = 0; i < found.count && !error && !import->only; i++)
        error = check_plain(found.objects[i].name);
    for (const leat__listed *at = found.objects; !error && found.count--; at++) {
        if (import->only ? strcmp(at->name, import->only) != 0 : is_hidden(at->name)) continue;
        leat__import_unit *unit = &import->units[import->unit_count];
        bool is_parquet = false;
        if ((error = begin_unit(import, unit, at->name))) break;
        if ((unit->bytes = at->bytes)) error = digest_file(import->source, unit, &is_parquet);
        import->unit_count += is_parquet;
        if (!is_parquet)
            leat_buf_append(&import->passed_over, (leat_bytes){&at->name, sizeof at->name});
    }
    return error || !import->passed_over.failed ? error : leat_error_no_memory();
}

void leat__import_write_ledger(leat__import_unit *const *units, size_t count, leat_buf *out)
{
    leat_buf_printf(out, LEDGER_TITLE "%d\n", LEAT__LAKE_FORMAT);
    for (size_t i = 0; i < count; i++)
        leat_buf_printf(out, "%s %s\n", units[i]->place, units[i]->content);
}

typedef struct entry {
    char place[DIGITS], content[DIGITS];
    bool is_matched;
} entry;

static leat_error *read_ledger(leat_objects *table, const leat__stock *file, leat_buf *entries)
{
    leat_buf text = {0};
    leat_error *error = leat_objects_get(table, file->path, 0, LEAT_TO_END, &text);
    leat_bytes rest = leat_buf_bytes(&text), title = leat__next_field(&rest, '\n');
    int64_t format = 0;
    leat__next_field(&title, ' ');
    if (!error && (!leat__whole_number(title, &format) || format != LEAT__LAKE_FORMAT ||
                   XXH3_64bits(text.data, text.size) != file->checksum))
        error = leat__lake_format_error(file->path, (uint64_t)format);
    while (!error && rest.size > 2 * DIGITS) {
        const char *line = leat__next_field(&rest, '\n').data;
        entry read = {0};
        memcpy(read.place, line, DIGITS);
        memcpy(read.content, line + DIGITS + 1, DIGITS);
        leat_buf_append(entries, (leat_bytes){&read, sizeof read});
    }
    leat_buf_free(&text);
    return error || !entries->failed ? error : leat_error_no_memory();
}

static int compare_contents(const void *a, const void *b)
{
    return memcmp(((const entry *)a)->content, ((const entry *)b)->content, DIGITS);
}

static int compare_places(const void *a, const void *b)
{
    return memcmp(((const entry *)a)->place, ((const entry *)b)->place, DIGITS);
}

static entry entry_of(const leat__import_unit *unit)
{
    entry made = {0};
    memcpy(made.place, unit->place, DIGITS);
    memcpy(made.content, unit->content, DIGITS);
    return made;
}

/* Equal files in different folders count one each, so each entry stands for one unit. */
static void match(leat__import_unit *unit, entry *entries, size_t count, bool in_place)
{
    entry wanted = entry_of(unit);
    entry *at = bsearch(&wanted, entries, count, sizeof *at, compare_contents);
    while (at && at > entries && !compare_contents(at - 1, &wanted))
        at--;
    for (; at && !unit->is_done && at < entries + count && !compare_contents(at, &wanted); at++)
        if (!at->is_matched && !(in_place && compare_places(at, &wanted)))
            unit->is_done = at->is_matched = true;
}

static leat_error *mark_units(leat__import *import, entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, compare_contents);
    for (size_t i = 0; i < import->unit_count; i++)
        import->units[i].is_done = false;
    for (int in_place = 1; in_place >= 0; in_place--)
        for (size_t i = 0; i < import->unit_count; i++)
            match(&import->units[i], entries, count, in_place);
    qsort(entries, count, sizeof *entries, compare_places);
    for (size_t i = 0; i < import->unit_count; i++) {
        entry wanted = entry_of(&import->units[i]);
        import->pending_count -= import->units[i].is_done;
        if (!import->units[i].is_done &&
            bsearch(&wanted, entries, count, sizeof *entries, compare_places))
            return leat_error_fix(
                leat_error_new(LEAT_ERR_DATA_LOSS,
                               "%s has changed since it was imported, so rows could be doubled",
                               import->units[i].name),
                "move it out of the source; or, if all its rows are new, give it another name");
    }
    return NULL;
}

leat_error *leat__import_read_ledgers(leat__import *import)
{
    const leat__inventory *inventory = &import->inventory;
    leat_buf entries = {0};
    leat_error *error = NULL;
    for (size_t i = leat__inventory_seek(inventory, LEAT__LEDGERS_FOLDER);
         !error && i < inventory->file_count &&
         leat__starts_with(inventory->files[i].path, LEAT__LEDGERS_FOLDER);
         i++)
        error = read_ledger(import->table, &inventory->files[i], &entries);
    import->pending_count = import->unit_count;
    if (!error && entries.size)
        error = mark_units(import, (void *)entries.data, entries.size / sizeof(entry));
    leat_buf_free(&entries);
    return error;
}

bool leat__imported_between(const leat__inventory *inventory, const char *after, const char *before)
{
    for (size_t i = leat__inventory_seek(inventory, LEAT__LEDGERS_FOLDER);
         i < inventory->file_count &&
         leat__starts_with(inventory->files[i].path, LEAT__LEDGERS_FOLDER);
         i++) {
        const char *time = inventory->files[i].added;
        if (strcmp(time, after) > 0 && strcmp(time, before) < 0) return true;
    }
    return false;
}
