#include "lake/mirror/iceberg_head.h"

#include "base/buf.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "lake/json.h"
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define VERSION_PREFIX LEAT__ICEBERG_FOLDER "v"
#define METADATA_SUFFIX ".metadata.json"
#define READINGS 4

int64_t leat__iceberg_version_of(const char *name)
{
    int64_t version = 0;
    if (!leat__starts_with(name, VERSION_PREFIX)) return 0;
    name += strlen(VERSION_PREFIX);
    leat_bytes digits = {name, strcspn(name, ".")};
    if (*name != '0' && strcmp(name + digits.size, METADATA_SUFFIX) == 0)
        leat__whole_number(digits, &version);
    return version;
}

const char *leat__iceberg_name(leat_arena *arena, int64_t version)
{
    return leat_arena_printf(arena, VERSION_PREFIX "%" PRId64 METADATA_SUFFIX, version).data;
}

int64_t leat__iceberg_newest_in(leat__listing listing)
{
    int64_t newest = 0;
    for (size_t i = 0; i < listing.count; i++) {
        int64_t version = leat__iceberg_version_of(listing.objects[i].name);
        if (version > newest) newest = version;
    }
    return newest;
}

/* So that each spelling of one folder gives one text. */
static void put_folder(leat_buf *out, leat_bytes path)
{
    size_t root = out->size;
    while (path.size) {
        leat_bytes segment = leat__next_field(&path, '/');
        if (leat_bytes_equal(segment, LEAT_LITERAL(".."))) {
            while (out->size > root && out->data[--out->size] != '/') {
            }
        } else if (segment.size && !leat_bytes_equal(segment, LEAT_LITERAL("."))) {
            leat_buf_printf(out, "/%.*s", LEAT_FORMAT(segment));
        }
    }
}

/* Engines take the rest of a location as it stands, even in a file: URL. */
const char *leat__iceberg_location(const leat_objects *table, leat_arena *arena)
{
    const char *url = leat_objects_url(table);
    leat_buf out = leat_arena_buf(arena);
    if (strncasecmp(url, "file:", strlen("file:")) == 0) {
        url += strlen("file:");
        if (strncasecmp(url, "//localhost/", strlen("//localhost/")) == 0)
            url += strlen("//localhost");
        leat_buf_printf(&out, "file://");
        put_folder(&out, leat__percent_decode(arena, leat_text(url), false));
    } else {
        leat_buf_append(&out, leat_text(url));
        if (out.size && strncasecmp(url, "s3:", strlen("s3:")) == 0) out.data[0] = 's';
        while (out.size && out.data[out.size - 1] == '/')
            out.size--;
    }
    return arena->failed ? NULL : leat__buf_string(&out);
}

static char *real_folder(const char *location)
{
    if (!location || !leat__starts_with(location, "file:///")) return NULL;
    return realpath(location + strlen("file://"), NULL);
}

const char *leat__iceberg_home(const leat__look *look, const leat__iceberg_head *head)
{
    const char *own = leat__iceberg_location(look->table, look->arena);
    if (!own || !head->location || strcmp(own, head->location) == 0) return own;
    char *ours = real_folder(own), *theirs = real_folder(head->location);
    bool is_same = ours && theirs && strcmp(ours, theirs) == 0;
    free(ours);
    free(theirs);
    return is_same ? head->location : own;
}

const char *leat__iceberg_relative(const char *location, leat_bytes url, leat_arena *arena)
{
    size_t size = strlen(location);
    const char *text = url.data;
    if (url.size <= size + 1 || memcmp(text, location, size) != 0 || text[size] != '/') return NULL;
    return leat_arena_printf(arena, "%.*s", (int)(url.size - size - 1), text + size + 1).data;
}

static leat_error *read_version(leat_objects *table, int64_t version, leat_arena *arena,
                                leat__iceberg_metadata *out)
{
    *out = (leat__iceberg_metadata){.version = version};
    if (!version) return NULL;
    const char *root = leat__iceberg_location(table, arena);
    if (!root || !(out->name = leat__iceberg_name(arena, version)) ||
        !(out->location = leat_arena_printf(arena, "%s/%s", root, out->name).data))
        return leat_error_no_memory();
    leat_buf content = leat_arena_buf(arena);
    leat_error *error = leat__get_all(table, out->name, &content);
    if (error) return error;
    error = leat_json_parse(leat_buf_bytes(&content), &out->json);
    return leat_error_wrap(leat__error_recode(error, LEAT_ERR_CORRUPT), "%s is damaged", out->name);
}

leat_error *leat__iceberg_newest(leat_objects *table, leat_arena *arena,
                                 leat__iceberg_metadata *out)
{
    for (int readings = 1;; readings++) {
        leat__listing listing;
        leat_error *error = leat__list(table, VERSION_PREFIX, arena, &listing);
        if (!error) error = read_version(table, leat__iceberg_newest_in(listing), arena, out);
        if (readings == READINGS && leat_error_get_code(error) == LEAT_ERR_NOT_FOUND)
            return leat__error_recode(error, LEAT_ERR_UNAVAILABLE);
        if (!leat__is_absence(&error)) return error;
    }
}

static int64_t number_of(leat_json object, const char *name)
{
    return (int64_t)leat__json_count(leat_json_field(object, name));
}

static bool read_snapshot(leat_json json, const char *location, leat_arena *arena,
                          leat__snapshot *out)
{
    const char *list = leat__json_text(leat_json_field(json, "manifest-list"), arena);
    *out = (leat__snapshot){json.text,
                            leat__mark_of(leat_json_field(json, "summary"), arena),
                            number_of(json, "sequence-number"),
                            number_of(json, "schema-id"),
                            number_of(json, "timestamp-ms"),
                            leat__iceberg_relative(location, leat_text(list), arena)};
    return *out->mark.instant && out->list;
}

/* An engine copies the properties into its own version, whose number they then do not have. */
static leat_error *understand(leat__look *look, leat__iceberg_head *head)
{
    leat_json json = head->file.json, properties = leat_json_field(json, "properties"), each;
    leat_json snapshots = leat_json_field(json, "snapshots");
    const char *name = head->file.name;
    const char *version = leat__json_text(leat_json_field(properties, "leat.version"), look->arena);
    const char *format = leat__json_text(leat_json_field(properties, "leat.format"), look->arena);
    if (strtoll(version, NULL, 10) != head->file.version)
        return leat__foreign_metadata(look->table, name);
    if (strtoull(format, NULL, 10) != LEAT__LAKE_FORMAT)
        return leat__lake_format_error(name, strtoull(format, NULL, 10));

    head->location = leat__json_text(leat_json_field(json, "location"), look->arena);
    size_t count = 0;
    for (size_t cursor = 0; leat_json_next(snapshots, &cursor, NULL, &each);)
        count++;
    if (!count) return leat__lake_format_error(name, 0);
    if (!(head->snapshots = leat__arena_array(look->arena, count, sizeof *head->snapshots)))
        return leat_error_no_memory();
    for (size_t cursor = 0; leat_json_next(snapshots, &cursor, NULL, &each);)
        if (!read_snapshot(each, head->location, look->arena,
                           &head->snapshots[head->snapshot_count++]))
            return leat__lake_format_error(name, 0);
    return NULL;
}

leat_error *leat__iceberg_load(leat__look *look, leat__listing *listing, leat__iceberg_head *head)
{
    leat_error *error = leat__list(look->table, LEAT__ICEBERG_FOLDER, look->arena, listing);
    if (error) return error;
    /* An engine with a catalog of its own names them otherwise. */
    for (const leat__listed *at = listing->objects; at < listing->objects + listing->count; at++) {
        const char *suffix = strstr(at->name, METADATA_SUFFIX);
        if (suffix && strcmp(suffix, METADATA_SUFFIX) == 0 && !leat__iceberg_version_of(at->name))
            return leat__foreign_metadata(look->table, at->name);
    }
    look->version = leat__iceberg_newest_in(*listing);
    if (look->version == head->file.version) return NULL;
    *head = (leat__iceberg_head){0};
    error = read_version(look->table, look->version, look->arena, &head->file);
    return error || !look->version ? error : understand(look, head);
}

leat_error *leat__iceberg_check_owner(leat_objects *table, const leat__iceberg_head *head,
                                      const leat__inventory *inventory)
{
    char uuid[LEAT__UUID_BYTES];
    leat_bytes found = leat_json_field(head->file.json, "table-uuid").text;
    leat__source_uuid(inventory, uuid);
    if (!head->file.version || (found.size && memmem(found.data, found.size, uuid, strlen(uuid))))
        return NULL;
    return leat__foreign_metadata(table, head->file.name);
}
