#include "state/archive.h"

#include "base/arena.h"
#include "base/text.h"
#include "base/topic_id.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#define DIGITS "0123456789"

enum {
    NUMBER_DIGITS = 20,
    HASH_DIGITS = 32,
    HASH_START = 2 * (NUMBER_DIGITS + 1)
};

typedef struct path {
    char text[LEAT__ARCHIVE_PREFIX_BYTES + sizeof LEAT__SNAPSHOTS_FOLDER +
              LEAT__ARCHIVED_NAME_BYTES];
} path;

static path path_of(const leat__archive *archive, const char *folder, const char *name)
{
    path whole;
    (void)snprintf(whole.text, sizeof whole.text, "%s%s%s", archive->prefix, folder, name);
    return whole;
}

leat__archive leat__archive_of(leat_objects *objects, const char *application, const char *task,
                               leat__topic_id changelog_id)
{
    leat__archive archive = {.objects = objects};
    (void)snprintf(archive.prefix, sizeof archive.prefix, "%s/%s/%s/", application, task,
                   leat__topic_id_hex(changelog_id).text);
    return archive;
}

leat__archived_name leat__archived_name_of(uint64_t sequence, uint64_t grant, leat_bytes content)
{
    XXH128_hash_t hash = XXH3_128bits(content.data, content.size);
    leat__archived_name name;
    (void)snprintf(name.text, sizeof name.text,
                   "%020" PRIu64 "-%020" PRIu64 "-%016" PRIx64 "%016" PRIx64, sequence, grant,
                   hash.high64, hash.low64);
    return name;
}

bool leat__archived_sequence(const char *name, uint64_t *sequence)
{
    const char *at = name;
    for (int number = 0; number < 2; number++, at += NUMBER_DIGITS + 1)
        if (strspn(at, DIGITS) != NUMBER_DIGITS || at[NUMBER_DIGITS] != '-') return false;
    if (strspn(at, DIGITS "abcdef") != HASH_DIGITS || at[HASH_DIGITS]) return false;
    *sequence = strtoull(name, NULL, 10);
    return true;
}

const char *leat__archived_hash(const char *name)
{
    return name + HASH_START;
}

leat_error *leat__archive_damaged(const leat_objects *objects, const char *name, const char *how)
{
    const char *url = leat_objects_url(objects);
    return leat_error_new(LEAT_ERR_CORRUPT, "%s%s%s is damaged: %s", url,
                          url[strlen(url) - 1] == '/' ? "" : "/", name, how);
}

leat_error *leat__archive_put(const leat__archive *archive, const char *folder, const char *name,
                              leat_bytes content)
{
    return leat_objects_put(archive->objects, path_of(archive, folder, name).text, content);
}

leat_error *leat__archive_get(const leat__archive *archive, const char *folder, const char *name,
                              leat_buf *out)
{
    path whole = path_of(archive, folder, name);
    leat_buf_clear(out);
    leat_error *error = leat_objects_get(archive->objects, whole.text, 0, LEAT_TO_END, out);
    if (error) return error;
    leat__archived_name found = leat__archived_name_of(0, 0, leat_buf_bytes(out));
    if (strcmp(leat__archived_hash(found.text), leat__archived_hash(name)) == 0) return NULL;
    return leat__archive_damaged(archive->objects, whole.text, "it does not match its checksum");
}

leat_error *leat__archive_delete(const leat__archive *archive, const char *folder, const char *name)
{
    return leat_objects_delete(archive->objects, path_of(archive, folder, name).text);
}

typedef struct listing {
    leat_arena *arena;
    leat_buf items;
    size_t prefix_size;
} listing;

static leat_error *note_object(const char *name, uint64_t size, void *user)
{
    listing *found = user;
    leat__archived item = {.size = size};
    if (!leat__archived_sequence(name + found->prefix_size, &item.sequence)) return NULL;
    item.name = leat__arena_string(found->arena, name + found->prefix_size);
    leat_buf_append(&found->items, (leat_bytes){&item, sizeof item});
    return NULL;
}

static int compare_items(const void *a, const void *b)
{
    return strcmp(((const leat__archived *)a)->name, ((const leat__archived *)b)->name);
}

leat_error *leat__archive_list(const leat__archive *archive, const char *folder, leat_arena *arena,
                               leat__archived_list *list)
{
    path prefix = path_of(archive, folder, "");
    listing found = {.arena = arena, .prefix_size = strlen(prefix.text)};
    leat_error *error = leat_objects_list(archive->objects, prefix.text, note_object, &found);
    leat__archived *items = leat_arena_alloc(arena, found.items.size + 1);
    if (!error && (arena->failed || found.items.failed)) error = leat_error_no_memory();
    if (!error && found.items.size) memcpy(items, found.items.data, found.items.size);
    if (!error) *list = (leat__archived_list){items, found.items.size / sizeof *items};
    /* What is not found in the list is deleted, so the server's order is not relied on. */
    if (!error && list->count) qsort(items, list->count, sizeof *items, compare_items);
    leat_buf_free(&found.items);
    return error;
}

static int compare_name(const void *name, const void *item)
{
    return strcmp(name, ((const leat__archived *)item)->name);
}

leat__archived *leat__archived_find(leat__archived_list list, const char *name)
{
    return bsearch(name, list.items, list.count, sizeof *list.items, compare_name);
}
