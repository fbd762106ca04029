/* An update advances the metadata, points the hint at it, and only then deletes. */
#include "lake/mirror/manifest.h"

#include "base/error.h"
#include "base/text.h"
#include <inttypes.h>
#include <stdio.h>

#define HINT_FILE LEAT__ICEBERG_FOLDER "version-hint.text"
/* A reader learns of a version first, and fetches it then. */
#define KEPT_VERSIONS 8

static bool is_version(const char *name)
{
    return leat__iceberg_version_of(name);
}

static leat_error *read_hint(leat_objects *table, int64_t *version)
{
    leat_buf content = {0};
    leat_error *error = leat_objects_get(table, HINT_FILE, 0, 32, &content);
    *version = -1;
    if (!error) leat__whole_number(leat_buf_bytes(&content), version);
    leat_buf_free(&content);
    return leat__is_absence(&error) ? NULL : error;
}

static leat_error *confirm_newest(leat__look *look)
{
    leat__listing listing;
    leat_error *error = leat__list(look->table, LEAT__ICEBERG_FOLDER "v", look->arena, &listing);
    return error || leat__iceberg_newest_in(listing) == look->version ? error : leat__overtaken();
}

/* It has no line end, which pyiceberg would take for a part of a name. */
static leat_error *write_hint(leat__look *look)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, look->hint = look->version);
    leat_error *error = leat_objects_put(look->table, HINT_FILE, leat_text(text));
    return error ? error : confirm_newest(look);
}

static leat_error *mend_hint(leat__look *look)
{
    leat_error *error = read_hint(look->table, &look->hint);
    if (error || look->hint == look->version || (error = confirm_newest(look))) return error;
    return write_hint(look);
}

static void need(leat__listing listing, bool *needed, const char *name)
{
    const leat__listed *found = leat__listing_find(listing, name);
    if (found) needed[found - listing.objects] = true;
}

static leat_error *need_manifests(leat__look *look, const leat__iceberg_head *head, size_t index,
                                  leat__listing listing, bool *needed)
{
    leat_arena arena = {0};
    leat_buf found = {0};
    leat_error *error = leat__manifests_read(look->table, head->location,
                                             head->snapshots[index].list, &arena, &found);
    const leat__manifest *manifests = (const void *)found.data;
    for (size_t i = 0; i < found.size / sizeof *manifests; i++)
        need(listing, needed, manifests[i].name);
    leat_buf_free(&found);
    leat__arena_release(&arena);
    return error;
}

/* A manifest that a snapshot has dropped never comes back. So the lists of the oldest `read`
 * snapshots settle all that was written for versions before the next snapshot's. */
static leat_error *gather_garbage(leat__look *look, const leat__iceberg_head *head,
                                  leat__listing listing, size_t read, leat_buf *found)
{
    bool *needed = leat__arena_array(look->arena, listing.count, sizeof *needed);
    if (!needed) return leat_error_no_memory();
    for (size_t i = 0; i < head->snapshot_count; i++) {
        need(listing, needed, head->snapshots[i].list);
        leat_error *error = i < read ? need_manifests(look, head, i, listing, needed) : NULL;
        if (error) return error;
    }
    int64_t newest = head->file.version;
    int64_t settled = read < head->snapshot_count
                          ? leat__avro_version_of(head->snapshots[read].list) - 1
                          : newest;
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.objects[i].name;
        int64_t version = leat__iceberg_version_of(name), made_for = leat__avro_version_of(name);
        if (version ? version <= newest - KEPT_VERSIONS && version < look->hint
                    : made_for && made_for <= settled && !needed[i])
            leat_buf_append(found, (leat_bytes){&listing.objects[i], sizeof *listing.objects});
    }
    return found->failed ? leat_error_no_memory() : NULL;
}

static leat_error *find_garbage(leat__look *look, leat_buf *found)
{
    leat__iceberg_head head = {0};
    leat__listing listing;
    leat_error *error = leat__iceberg_load(look, &listing, &head);
    if (error || !look->version || (error = read_hint(look->table, &look->hint))) return error;
    return gather_garbage(look, &head, listing, head.snapshot_count, found);
}

static leat_error *update(leat__look *look, leat__source *source)
{
    leat__iceberg_head head = {0};
    leat__listing listing;
    leat_error *error = leat__iceberg_load(look, &listing, &head);
    if (!error) error = leat__iceberg_check_owner(look->table, &head, source->inventory);
    if (error || (error = leat__iceberg_advance(look, source, &head))) return error;
    int64_t made = head.file.version;
    if (!made) return NULL;
    if (made == look->version)
        error = mend_hint(look);
    else if (!(error = leat__iceberg_load(look, &listing, &head)))
        error = look->version == made ? write_hint(look) : leat__overtaken();
    if (error) return error;

    leat_buf garbage = leat_arena_buf(look->arena);
    error = gather_garbage(look, &head, listing, 1, &garbage);
    return error ? error : leat__delete_listed(look->table, &garbage);
}

static leat_error *call(leat__file_entry *entry, const char *path, void *user)
{
    return leat__roll_call(user, path, entry->bytes);
}

static leat_error *check_files(leat__look *look, const leat__iceberg_head *head,
                               const leat__inventory *inventory)
{
    leat__roll roll;
    leat_buf found = {0};
    leat_error *error = leat__roll_begin(inventory, look->mark, look->arena, &roll);
    if (!error)
        error = leat__manifests_read(look->table, head->location,
                                     head->snapshots[head->snapshot_count - 1].list, look->arena,
                                     &found);
    const leat__manifest *manifests = (const void *)found.data;
    for (size_t i = 0; i < found.size / sizeof *manifests && !error; i++)
        error = leat__manifest_read(look->table, head->location, manifests[i].name, call, &roll);
    leat_buf_free(&found);
    return error ? error : leat__roll_end(&roll);
}

static leat_error *check(leat__look *look, const leat__inventory *inventory)
{
    leat__iceberg_head head = {0};
    leat__listing listing;
    leat_error *error = leat__iceberg_load(look, &listing, &head);
    if (!error) error = leat__iceberg_check_owner(look->table, &head, inventory);
    if (error || !look->version) return error;
    look->mark = head.snapshots[head.snapshot_count - 1].mark;
    if (strcmp(look->mark.instant, leat__inventory_latest(inventory)->time) > 0) return NULL;
    const char *location = leat__iceberg_home(look, &head);
    if (!location) return leat_error_no_memory();
    if (strcmp(location, head.location) != 0)
        return leat_error_new(LEAT_ERR_CORRUPT, "%s names files in %s, and the table is in %s",
                              head.file.name, head.location, location);
    return check_files(look, &head, inventory);
}

const leat__format leat__iceberg_format = {LEAT__ICEBERG, "Iceberg", LEAT__ICEBERG_FOLDER,
                                           is_version,    read_hint, update,
                                           find_garbage,  check};
