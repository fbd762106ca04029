/* A partition is a set of runs: a file as a writer left it, or all that one clustering sorted. The
 * smallest runs are merged once the largest of them is a small part of the whole, so a row's run
 * grows fourfold each time that it is rewritten. A quiet partition settles for less.
 *
 * Files that were sorted in another order are left alone, and so are large ones if there is none.
 */
#include "lake/cluster/plan.h"

#include "base/buf.h"
#include "lake/json.h"
#include "lake/sink/slice.h"
#include <stdlib.h>

#define USUAL_FILE_BYTES ((uint64_t)128 << 20)
#define FILES_OF_WORK 8  /* A job reads about so many full files' worth, */
#define MOST_INPUTS 4096 /* in at most so many files. */
#define CRUMBS_IN_FILE 64

typedef struct run {
    const leat__stock *files;
    size_t count;
    uint64_t bytes;
} run;

typedef struct planner {
    const leat__file_shape *shape;
    leat_arena *arena;
    leat__stock *live; /* By partition and age. */
    size_t live_count;
    leat__bundle *first, **end;
} planner;

const char *leat__file_shape_text(const leat__file_shape *shape, leat_arena *arena)
{
    leat_buf out = leat_arena_buf(arena);
    leat_json_begin_object(&out, NULL);
    leat__json_put_text(&out, "order", shape->order);
    leat__json_put_count(&out, "bytes", shape->bytes);
    leat__json_put_text(&out, "compression",
                        shape->compression == LEAT_LAKE_SNAPPY ? "snappy" : "zstd");
    leat_json_end_object(&out);
    return leat__buf_string(&out);
}

leat__file_shape leat__file_shape_of(const char *text, leat_arena *arena)
{
    leat_json values[3] = {0};
    leat_error_free(
        leat_json_pick(leat_text(text), LEAT_LIST("order", "bytes", "compression"), values));
    uint64_t bytes = leat__json_count(values[1]);
    bool is_snappy = strcmp(leat__json_text(values[2], arena), "snappy") == 0;
    return (leat__file_shape){leat__json_text(values[0], arena), bytes ? bytes : USUAL_FILE_BYTES,
                              is_snappy ? LEAT_LAKE_SNAPPY : LEAT_LAKE_ZSTD};
}

static int compare_partitions(const leat__stock *a, const leat__stock *b)
{
    return leat_bytes_compare(leat__path_partition(a->path), leat__path_partition(b->path));
}

static int compare_files(const void *first, const void *second)
{
    const leat__stock *a = first, *b = second;
    int order = compare_partitions(a, b);
    if (!order) order = strcmp(a->added, b->added);
    return order ? order : strcmp(a->path, b->path);
}

static void begin(planner *self, const leat__inventory *inventory, const leat__file_shape *shape,
                  leat_arena *arena)
{
    *self = (planner){.shape = shape, .arena = arena, .end = &self->first};
    self->live = calloc(inventory->file_count + 1, sizeof *self->live);
    arena->failed |= !self->live;
    for (size_t i = 0; self->live && i < inventory->file_count; i++)
        if (!inventory->files[i].removed && inventory->files[i].kind == LEAT__STOCK_BASE)
            self->live[self->live_count++] = inventory->files[i];
    if (self->live) qsort(self->live, self->live_count, sizeof *self->live, compare_files);
}

/* Steps through the partitions, whose files run from `*from` up to `*to`. That starts at 0. */
static bool next_partition(const planner *self, size_t *from, size_t *to)
{
    for (*from = *to; *to < self->live_count; ++*to)
        if (compare_partitions(&self->live[*from], &self->live[*to])) break;
    return *from < *to;
}

static void add_bundle(planner *self, const run *runs, size_t run_count)
{
    size_t count = 0;
    for (size_t i = 0; i < run_count; i++)
        count += runs[i].count;
    leat__bundle *bundle = leat__arena_array(self->arena, 1, sizeof *bundle);
    leat__stock *files = leat__arena_array(self->arena, count, sizeof *files);
    if (!bundle || !files) return;
    for (size_t i = 0; i < run_count; i++)
        for (size_t at = 0; at < runs[i].count; at++)
            files[bundle->count++] = runs[i].files[at];
    qsort(files, count, sizeof *files, compare_files);
    for (leat__stock *file = files; file < files + count; file++) {
        *file = (leat__stock){.path = leat__arena_string(self->arena, file->path),
                              .bytes = file->bytes,
                              .rows = file->rows};
        bundle->bytes += file->bytes;
        bundle->rows += file->rows;
    }
    bundle->files = files;
    *self->end = bundle;
    self->end = &bundle->next;
}

static bool is_small(const planner *self, const leat__stock *file)
{
    return file->bytes < self->shape->bytes / 4 * 3;
}

static size_t find_runs(const planner *self, size_t from, size_t to, run *runs)
{
    const char *order = self->shape->order;
    size_t count = 0;
    for (const leat__stock *file = self->live + from; file < self->live + to; file++) {
        if (*file->order ? strcmp(file->order, order) != 0 : !*order && !is_small(self, file))
            continue;
        if (!count || !*file->order || strcmp(file->added, runs[count - 1].files->added) != 0)
            runs[count++] = (run){.files = file};
        runs[count - 1].count++;
        runs[count - 1].bytes += file->bytes;
    }
    return count;
}

static int compare_runs(const void *first, const void *second)
{
    const run *a = first, *b = second;
    if (a->bytes != b->bytes) return a->bytes < b->bytes ? -1 : 1;
    return compare_files(a->files, b->files);
}

/* How many of the smallest runs are worth merging. */
static size_t count_due(const planner *self, const run *runs, size_t count, size_t least,
                        bool quiet)
{
    bool sorts = *self->shape->order;
    if (quiet || least < 2) least = 2;
    uint64_t file_bytes = self->shape->bytes, total = 0, unsorted = 0;
    size_t due = 0;
    for (size_t taken = 1; taken <= count && taken <= MOST_INPUTS; taken++) {
        const run *largest = &runs[taken - 1];
        bool must_sort = sorts && !*largest->files->order;
        if (taken > 1 && total + largest->bytes > FILES_OF_WORK * file_bytes) break;
        total += largest->bytes;
        if (!*largest->files->order) unsorted += largest->bytes;
        bool grows = quiet ? largest->bytes <= total / 4 * 3 || total <= file_bytes / CRUMBS_IN_FILE
                           : largest->bytes <= total / (least < 4 ? least : 4);
        bool fills =
            sorts ? must_sort && unsorted >= FILES_OF_WORK / 2 * file_bytes : total >= file_bytes;
        if (fills || (must_sort && quiet) || (taken >= least && (grows || must_sort))) due = taken;
    }
    return due;
}

leat__bundle *leat__plan_upkeep(const leat__inventory *inventory, const leat__file_shape *shape,
                                leat__cadence cadence, leat_arena *arena)
{
    planner self;
    begin(&self, inventory, shape, arena);
    run *runs = calloc(self.live_count + 1, sizeof *runs);
    arena->failed |= !runs;
    uint64_t bytes = 0, inputs = 0;
    for (size_t from, to = 0; runs && bytes < FILES_OF_WORK * shape->bytes &&
                              inputs < MOST_INPUTS && next_partition(&self, &from, &to);) {
        size_t count = find_runs(&self, from, to, runs);
        qsort(runs, count, sizeof *runs, compare_runs);
        count = count_due(&self, runs, count, cadence.least_files,
                          strcmp(self.live[to - 1].added, cadence.quiet_since) <= 0);
        if (count) add_bundle(&self, runs, count);
        for (size_t i = 0; i < count; i++) {
            bytes += runs[i].bytes;
            inputs += runs[i].count;
        }
    }
    free(runs);
    free(self.live);
    return self.first;
}

/* With no order, the files that need no change are left out. */
static size_t find_misfits(const planner *self, size_t from, size_t to, run *runs)
{
    const char *order = self->shape->order;
    size_t count = 0, small = 0;
    bool unfit = false;
    for (const leat__stock *file = self->live + from; file < self->live + to; file++) {
        bool is_large = file->bytes > self->shape->bytes / 2 * 3 && file->rows > 1;
        if (!*order && (*file->order || !(is_large || is_small(self, file)))) continue;
        small += file->bytes < self->shape->bytes / 2;
        unfit |= is_large || small > 1;
        if (*order)
            unfit |= strcmp(file->order, order) || strcmp(file->added, self->live[from].added);
        runs[count++] = (run){file, 1, file->bytes};
    }
    return unfit ? count : 0;
}

leat__bundle *leat__plan_whole(const leat__inventory *inventory, const leat__file_shape *shape,
                               leat_arena *arena)
{
    planner self;
    begin(&self, inventory, shape, arena);
    run *runs = calloc(self.live_count + 1, sizeof *runs);
    arena->failed |= !runs;
    for (size_t from, to = 0; runs && next_partition(&self, &from, &to);) {
        size_t count = find_misfits(&self, from, to, runs);
        if (count) add_bundle(&self, runs, count);
    }
    free(runs);
    free(self.live);
    return self.first;
}
