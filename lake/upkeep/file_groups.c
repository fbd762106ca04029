#include "lake/upkeep/file_groups.h"

#include "lake/sink/slice.h"
#include <stdlib.h>

leat_bytes leat__stock_file_id(const leat__stock *file)
{
    const char *name = leat__path_name(file->path) + (file->kind == LEAT__STOCK_LOG);
    return (leat_bytes){name, strcspn(name, "_")};
}

int leat__stock_compare_groups(const leat__stock *a, const leat__stock *b)
{
    int order = leat_bytes_compare(leat__path_partition(a->path), leat__path_partition(b->path));
    return order ? order : leat_bytes_compare(leat__stock_file_id(a), leat__stock_file_id(b));
}

/* The names of a slice's logs differ only in their numbers. */
static int compare_files(const void *left, const void *right)
{
    const leat__stock *a = *(const leat__stock *const *)left;
    const leat__stock *b = *(const leat__stock *const *)right;
    int order = leat__stock_compare_groups(a, b);
    if (!order) order = (int)a->kind - (int)b->kind;
    if (!order) order = (int)strlen(a->path) - (int)strlen(b->path);
    return order ? order : strcmp(a->path, b->path);
}

void leat__stocks_sort(const leat__stock **files, size_t count)
{
    if (count) qsort(files, count, sizeof(void *), compare_files);
}

leat_error *leat__stocks_read(leat_objects *table, const leat__stock *const *stocks, size_t count,
                              const char *ordering, const leat__schema *stored, leat_arena *arena,
                              leat__merge *merge)
{
    leat__lake_slice *slice = leat__slice_new(arena, "", count);
    leat__lake_file *files = leat__arena_array(arena, count, sizeof *files);
    if (!slice || !files) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        files[i] = (leat__lake_file){.path = (char *)stocks[i]->path,
                                     .staged = (char *)stocks[i]->path,
                                     .bytes = stocks[i]->bytes,
                                     .rows = stocks[i]->rows};
        if (stocks[i]->kind == LEAT__STOCK_BASE)
            slice->base_file = &files[i];
        else if (stocks[i]->kind == LEAT__STOCK_HIDDEN)
            slice->tombstones = &files[i];
        else
            slice->logs[slice->n_logs++] = &files[i];
    }
    const leat__lake lake = {.spec.options.ordering = ordering};
    return leat__slice_read(&lake, table, slice, stored, merge);
}
