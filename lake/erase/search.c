#include "lake/erase/search.h"

#include "lake/erase/sieve.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/file_groups.h"
#include <stdlib.h>

/* Some of the table's columns. */
typedef struct lens {
    leat__schema *stored;
    leat__sieve *sieve; /* It has the schema without Hudi's columns. */
} lens;

typedef struct searcher {
    leat__search *search;
    leat__schema *few; /* Those that tell whether a file holds such a row. */
    lens narrow, whole;
    bool *holds; /* For each of the inventory's files. */
    leat_buf keys, groups;
    leat_arena scratch;
} searcher;

static leat_error *grind(leat__search *search, const leat__schema *schema, lens *out)
{
    out->sieve = leat__sieve_new(&search->erasure, schema, &search->arena);
    return out->sieve ? leat__schema_with_meta(schema, &out->stored) : leat_error_no_memory();
}

static leat_error *narrow_down(searcher *self)
{
    leat__search *search = self->search;
    leat__column root = search->schema->root, columns[3];
    const leat__column *at = root.children, *end = at + root.child_count;
    root.children = columns;
    root.child_count = 0;
    for (; at < end; at++)
        if (strcmp(at->name, search->erasure.column) == 0 ||
            strcmp(at->name, LEAT__DELETED_COLUMN) == 0 ||
            (search->ordering && strcmp(at->name, search->ordering) == 0))
            columns[root.child_count++] = *at;
    leat_error *error = leat__schema_new(&root, &self->few);
    if (!error) error = grind(search, self->few, &self->narrow);
    return error ? error : grind(search, search->schema, &self->whole);
}

static void add_key(searcher *self, leat_bytes text, int64_t bucket, uint64_t digest)
{
    Leat__Erasure__Key *key = leat_arena_alloc(&self->search->arena, sizeof *key);
    if (!key) return;
    leat__erasure__key__init(key);
    text = leat_arena_copy(&self->search->arena, text);
    key->key = (ProtobufCBinaryData){text.size, (uint8_t *)text.data};
    key->bucket = bucket;
    key->digest = digest;
    leat_buf_append(&self->keys, (leat_bytes){&key, sizeof(void *)});
}

/* Counts the rows of one file as they lie, or with a `group` those that win in its slice. */
static leat_error *count_rows(searcher *self, const leat__stock *const *files, size_t count,
                              const Leat__Erasure__Group *group, uint64_t *rows)
{
    leat__search *search = self->search;
    leat__merge merge = {.unsorted = !group};
    const lens *view = group ? &self->whole : &self->narrow;
    leat_arena_reset(&self->scratch);
    leat_error *error = leat__stocks_read(search->table, files, count, search->ordering,
                                          view->stored, &self->scratch, &merge);
    for (leat__outcome next; !error && leat__merge_next(&merge, &next, &error);) {
        if (!leat__sieve_catches(view->sieve, next.row, next.deleted) || (group && next.deleted))
            continue;
        ++*rows;
        uint64_t digest = 0;
        if (group && leat__row_digest(search->schema, next.row, view->sieve->cells, &digest))
            add_key(self, next.key, group->bucket, digest);
    }
    leat__merge_release(&merge);
    return error;
}

static bool is_pinned(const leat__inventory *inventory, const leat__stock *file)
{
    leat__kept_commit end = *leat__inventory_latest(inventory);
    leat__inventory cleaned = *inventory;
    end.notes.earliest = "~"; /* After any instant. */
    cleaned.commits = &end;
    cleaned.commit_count = 1;
    return leat__inventory_keeps(&cleaned, file);
}

/* A hidden file names no partition, so its base file stands for it. */
static void mark(searcher *self, const leat__stock *file)
{
    const leat__inventory *inventory = self->search->inventory;
    self->holds[file - inventory->files] = true;
    for (size_t i = 0; file->kind == LEAT__STOCK_HIDDEN && i < inventory->file_count; i++)
        self->holds[i] |=
            leat_bytes_equal(leat__stock_file_id(&inventory->files[i]), leat__stock_file_id(file));
}

static leat_error *search_file(searcher *self, const leat__stock *file)
{
    leat__search *search = self->search;
    uint64_t rows = 0;
    if (file->kind == LEAT__STOCK_HIDDEN && !file->rows) return NULL; /* An import's ledger. */
    leat_error *error = count_rows(self, &file, 1, NULL, &rows);
    if (file->removed && leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) {
        leat_error_free(error);
        return NULL;
    }
    if (error || !rows) return error;
    leat__found_files *list = &search->current;
    if (file->removed)
        list = is_pinned(search->inventory, file) ? &search->pinned : &search->superseded;
    else
        mark(self, file);
    if (!file->removed && !search->keys) search->rows += rows;
    list->files[list->count++] =
        (leat__stock){.path = leat__arena_string(&search->arena, file->path),
                      .bytes = file->bytes,
                      .rows = file->rows};
    return NULL;
}

static leat_error *search_group(searcher *self, const leat__stock *const *files, size_t count)
{
    leat_arena *arena = &self->search->arena;
    Leat__Erasure__Group *group = leat_arena_alloc(arena, sizeof *group);
    leat_bytes partition =
        leat_arena_printf(arena, "%.*s", LEAT_FORMAT(leat__path_partition(files[0]->path)));
    if (!group || !partition.data) return leat_error_no_memory();
    leat__erasure__group__init(group);
    group->partition = (char *)partition.data;
    group->bucket = (uint32_t)strtoul(leat__stock_file_id(files[0]).data, NULL, 10);
    leat_buf_append(&self->groups, (leat_bytes){&group, sizeof(void *)});
    return count_rows(self, files, count, group, &self->search->rows);
}

static leat_error *search_groups(searcher *self)
{
    const leat__inventory *inventory = self->search->inventory;
    const leat__stock **files =
        leat__arena_array(&self->search->arena, inventory->file_count + 1, sizeof(void *));
    if (!files) return leat_error_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < inventory->file_count; i++)
        if (!inventory->files[i].removed && inventory->files[i].kind != LEAT__STOCK_HIDDEN)
            files[count++] = &inventory->files[i];
    leat__stocks_sort(files, count);
    leat_error *error = NULL;
    for (size_t from = 0, to = 0; from < count && !error; from = to) {
        bool holds = false;
        for (; to < count && leat__stock_compare_groups(files[from], files[to]) == 0; to++)
            holds |= self->holds[files[to] - inventory->files];
        if (holds) error = search_group(self, files + from, to - from);
    }
    return error;
}

/* A key that was deleted may be in no file, and yet in the sink's store. */
static void add_rowless_keys(searcher *self)
{
    const leat__erasure *erasure = &self->search->erasure;
    if (strcmp(self->search->keys, erasure->column) != 0) return;
    for (size_t i = 0; i < erasure->n_values; i++)
        add_key(self, (leat_bytes){erasure->values[i].data, erasure->values[i].len}, -1, 0);
}

static leat_error *search_all(searcher *self)
{
    leat__search *search = self->search;
    size_t count = search->inventory->file_count;
    leat__found_files *lists[] = {&search->current, &search->superseded, &search->pinned};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        lists[i]->files = leat__arena_array(&search->arena, count + 1, sizeof(leat__stock));
    self->holds = leat__arena_array(&search->arena, count + 1, sizeof *self->holds);
    leat_error *error = search->arena.failed ? leat_error_no_memory() : narrow_down(self);
    for (size_t i = 0; i < count && !error; i++)
        error = search_file(self, &search->inventory->files[i]);
    if (error || !search->keys || (error = search_groups(self))) return error;
    add_rowless_keys(self);
    search->erasure.keys = (void *)self->keys.data;
    search->erasure.n_keys = self->keys.size / sizeof(void *);
    search->erasure.groups = (void *)self->groups.data;
    search->erasure.n_groups = self->groups.size / sizeof(void *);
    return NULL;
}

leat_error *leat__search_run(leat__search *search)
{
    searcher self = {.search = search,
                     .keys = leat_arena_buf(&search->arena),
                     .groups = leat_arena_buf(&search->arena)};
    leat_error *error = search_all(&self);
    leat__schema_free(self.few);
    leat__schema_free(self.narrow.stored);
    leat__schema_free(self.whole.stored);
    leat__arena_release(&self.scratch);
    return error || !search->arena.failed ? error : leat_error_no_memory();
}
