/* To tell a table from another folder takes a request, so the answer "it is one" is remembered for
 * a while. Nothing else is: a new table or commit shows at once, and a folder that has gone too. */
#include "lake/catalog/shelf.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/objects.h"
#include "lake/catalog/below.h"
#include "lake/mirror/iceberg.h"
#include "lake/mirror/mirror.h"
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#define HINT_FILE LEAT__ICEBERG_FOLDER "version-hint.text"

enum {
    RETRY_MS = 3000, /* A caller is waiting, and can ask again. */
    MEMORY_MS = 60000
};

struct leat__shelf {
    leat_objects *objects;
    pthread_mutex_t lock;
    leat_buf tables; /* Of const char *, in byte order. */
    leat_arena arena;
    int64_t forget_ms;
};

leat_error *leat__shelf_open(const char *url, leat__shelf **out)
{
    leat__shelf *shelf = calloc(1, sizeof *shelf);
    if (!shelf) return leat_error_no_memory();
    pthread_mutex_init(&shelf->lock, NULL);
    leat_error *error = leat_objects_open(url, LEAT_OBJECTS(.retry_ms = RETRY_MS), &shelf->objects);
    if (error)
        leat__shelf_close(shelf);
    else
        *out = shelf;
    return error;
}

void leat__shelf_interrupt(leat__shelf *shelf)
{
    if (shelf) leat_objects_interrupt(shelf->objects);
}

void leat__shelf_close(leat__shelf *shelf)
{
    if (!shelf) return;
    leat_objects_close(shelf->objects);
    leat_buf_free(&shelf->tables);
    leat__arena_release(&shelf->arena);
    pthread_mutex_destroy(&shelf->lock);
    free(shelf);
}

/* With the lock held. True if it is there; `*place` is where it belongs. */
static bool search(const leat__shelf *shelf, const char *name, size_t *place)
{
    const char *const *names = (const char *const *)shelf->tables.data;
    size_t count = shelf->tables.size / sizeof *names, low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(names[middle], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *place = low;
    return low < count && strcmp(names[low], name) == 0;
}

static bool recall(leat__shelf *shelf, const char *name)
{
    int64_t now_ms = leat__clock_ms(CLOCK_MONOTONIC);
    size_t place;
    pthread_mutex_lock(&shelf->lock);
    if (now_ms >= shelf->forget_ms) {
        leat_buf_clear(&shelf->tables);
        leat_arena_reset(&shelf->arena);
        shelf->forget_ms = now_ms + MEMORY_MS;
    }
    bool known = search(shelf, name, &place);
    pthread_mutex_unlock(&shelf->lock);
    return known;
}

static void remember(leat__shelf *shelf, const char *name)
{
    size_t place;
    pthread_mutex_lock(&shelf->lock);
    if (!search(shelf, name, &place) && (name = leat__arena_string(&shelf->arena, name)) &&
        leat_buf_reserve(&shelf->tables, sizeof name)) {
        const char **at = (const char **)shelf->tables.data + place;
        memmove((void *)(at + 1), (void *)at, shelf->tables.size - place * sizeof name);
        *at = name;
        shelf->tables.size += sizeof name;
    }
    pthread_mutex_unlock(&shelf->lock);
}

/* One segment, so that it stays in the lake. */
static bool may_name_table(leat_bytes name)
{
    return !leat__object_name_fault(name) && *(const char *)name.data != '.' &&
           !memchr(name.data, '/', name.size) && !memchr(name.data, '\0', name.size);
}

static leat_error *gather(const char *name, uint64_t size, void *user)
{
    (void)size;
    leat_buf *names = user;
    if (!may_name_table(leat_text(name))) return NULL;
    name = leat__arena_string(names->arena, name);
    leat_buf_append(names, (leat_bytes){(const void *)&name, sizeof name});
    return name && !names->failed ? NULL : leat_error_no_memory();
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static leat_error *list_folders(leat__shelf *shelf, leat_arena *arena, leat__name_page *out)
{
    leat_buf names = leat_arena_buf(arena);
    leat_error *error = leat__objects_list_folders(shelf->objects, gather, &names);
    *out = (leat__name_page){.count = error ? 0 : names.size / sizeof *out->names};
    if (!out->count) return error;
    /* A buffer in an arena need not be aligned. */
    if (!(out->names = leat_arena_alloc(arena, names.size))) {
        out->count = 0;
        return leat_error_no_memory();
    }
    memcpy((void *)out->names, names.data, names.size);
    qsort((void *)out->names, out->count, sizeof *out->names, compare_names);
    return NULL;
}

static leat_error *probe(leat__shelf *shelf, const char *name, leat_arena *arena, bool *is_table)
{
    if ((*is_table = recall(shelf, name))) return NULL;
    leat_buf nothing = leat_arena_buf(arena);
    const char *hint = leat_arena_printf(arena, "%s/" HINT_FILE, name).data;
    leat_error *error =
        hint ? leat_objects_get(shelf->objects, hint, 0, 0, &nothing) : leat_error_no_memory();
    if ((*is_table = !error)) remember(shelf, name);
    /* A folder that is closed to us, such as lost+found, must not hide the others. */
    leat_error_code code = leat_error_get_code(error);
    if (code != LEAT_ERR_NOT_FOUND && code != LEAT_ERR_DENIED) return error;
    leat_error_free(error);
    return NULL;
}

leat_error *leat__shelf_list(leat__shelf *shelf, const char *after, size_t most, leat_arena *arena,
                             leat__name_page *out)
{
    leat__name_page folders;
    leat_error *error = list_folders(shelf, arena, &folders);
    leat__name_page page = {.names = folders.names};
    for (size_t i = 0; !error && !page.has_more && i < folders.count; i++) {
        bool is_table = false;
        if (strcmp(folders.names[i], after) > 0)
            error = probe(shelf, folders.names[i], arena, &is_table);
        page.has_more = is_table && page.count == most;
        if (is_table && !page.has_more) page.names[page.count++] = folders.names[i];
    }
    if (!error) *out = page;
    return error;
}

static leat_error *load(leat__shelf *shelf, const char *name, leat_arena *arena,
                        leat__shelf_table *out)
{
    leat_objects *table = NULL;
    leat_error *error = leat__objects_below(shelf->objects, name, &table);
    leat__iceberg_metadata newest = {0};
    if (!error) error = leat__iceberg_newest(table, arena, &newest);
    leat_objects_close(table);
    if (error) return error;
    if (!newest.version) return leat_error_new(LEAT_ERR_NOT_FOUND, "it has no Iceberg metadata");
    *out = (leat__shelf_table){newest.location, newest.json.text};
    return NULL;
}

/* `*found` stays NULL unless there is exactly one. */
static leat_error *find_other_case(leat__shelf *shelf, const char *name, leat_arena *arena,
                                   const char **found)
{
    leat__name_page folders;
    leat_error *error = list_folders(shelf, arena, &folders);
    const char *last = NULL;
    size_t count = 0;
    for (size_t i = 0; !error && i < folders.count; i++) {
        bool is_table = false;
        if (strcasecmp(folders.names[i], name) == 0)
            error = probe(shelf, folders.names[i], arena, &is_table);
        if (is_table) last = folders.names[i];
        count += is_table;
    }
    if (count == 1) *found = last;
    return error;
}

leat_error *leat__shelf_load(leat__shelf *shelf, leat_bytes name, leat_arena *arena,
                             leat__shelf_table *out)
{
    if (!may_name_table(name)) return leat_error_new(LEAT_ERR_NOT_FOUND, "it is no table's name");
    const char *exact = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(name)).data, *other = NULL;
    leat_error *missing = exact ? load(shelf, exact, arena, out) : leat_error_no_memory();
    if (!exact || leat_error_get_code(missing) != LEAT_ERR_NOT_FOUND) return missing;
    leat_error *error = find_other_case(shelf, exact, arena, &other);
    if (!error && !other) return missing;
    leat_error_free(missing);
    return error ? error : load(shelf, other, arena, out);
}
