/* The pure parts of clustering: its curves, and what it chooses to merge. */
#include "lake/cluster/curve.h"
#include "lake/cluster/plan.h"
#include "tests/unit/base/support.h"
#include <stdio.h>

#define LEVELS 3 /* Of the curves that are walked. */
#define MOST_CELLS (1 << LEVELS * 4)
#define MB ((uint64_t)1 << 20)
#define MOST_FILES 512

/* Walks a grid along the curve, and counts the steps that go to no neighbour. */
static size_t count_jumps(leat_lake_curve curve, size_t dimensions)
{
    static int cell_at[MOST_CELLS];
    int cells = 1 << LEVELS * dimensions;
    memset(cell_at, -1, sizeof cell_at);
    for (int cell = 0; cell < cells; cell++) {
        uint16_t point[LEAT__MOST_DIMENSIONS];
        uint8_t distance[sizeof point];
        for (size_t i = 0; i < dimensions; i++)
            point[i] = (uint16_t)(cell >> LEVELS * i << (LEAT__COORDINATE_BITS - LEVELS));
        leat__curve_distance(curve, point, dimensions, distance);
        int place = (distance[0] << 8 | distance[1]) >> (16 - LEVELS * dimensions);
        cr_assert_eq(cell_at[place], -1, "two cells have one place");
        cell_at[place] = cell;
    }
    size_t jumps = 0;
    for (int place = 1; place < cells; place++) {
        int length = 0, mask = (1 << LEVELS) - 1;
        for (size_t i = 0; i < dimensions; i++)
            length += abs((cell_at[place] >> LEVELS * i & mask) -
                          (cell_at[place - 1] >> LEVELS * i & mask));
        jumps += length != 1;
    }
    return jumps;
}

Test(curves, hilberts_visits_every_cell_by_steps_to_a_neighbour)
{
    for (size_t dimensions = 1; dimensions <= 4; dimensions++)
        cr_assert_eq(count_jumps(LEAT_LAKE_HILBERT, dimensions), 0);
}

Test(curves, z_order_interleaves_bits_and_so_jumps)
{
    uint8_t distance[4];
    leat__curve_distance(LEAT_LAKE_Z_ORDER, (uint16_t[]){0xFF00, 0x0001}, 2, distance);
    cr_assert_arr_eq(distance, ((uint8_t[]){0xAA, 0xAA, 0x00, 0x01}), sizeof distance);
    cr_assert_eq(count_jumps(LEAT_LAKE_Z_ORDER, 2), 31);
}

/* One partition, whose files are merged as soon as that is planned. */
typedef struct model {
    leat__file_shape shape;
    leat__stock files[MOST_FILES];
    size_t count, names;
    uint64_t added_bytes, rewritten_bytes;
    leat_arena arena;
} model;

static void add_files(model *self, uint64_t bytes, const char *order)
{
    const char *time = leat_arena_printf(&self->arena, "%014zu", self->names).data;
    for (uint64_t size; bytes; bytes -= size) {
        size = bytes < self->shape.bytes ? bytes : self->shape.bytes;
        cr_assert_lt(self->count, MOST_FILES);
        self->files[self->count++] =
            (leat__stock){.path = leat_arena_printf(&self->arena, "p/%zu", self->names++).data,
                          .bytes = size,
                          .added = time,
                          .order = order};
    }
}

static bool tend(model *self, bool quiet)
{
    leat_arena arena = {0};
    const leat__bundle *bundle =
        leat__plan_upkeep(&(leat__inventory){.files = self->files, .file_count = self->count},
                          &self->shape, (leat__cadence){8, quiet ? "9" : ""}, &arena);
    for (size_t i = 0; bundle && i < bundle->count; i++)
        for (size_t at = 0; at < self->count; at++)
            if (strcmp(self->files[at].path, bundle->files[i].path) == 0)
                self->files[at] = self->files[--self->count];
    if (bundle) {
        cr_assert_leq(bundle->bytes, 8 * self->shape.bytes);
        self->rewritten_bytes += bundle->bytes;
        add_files(self, bundle->bytes, self->shape.order);
    }
    leat__arena_release(&arena);
    return bundle;
}

static void check_day(const char *order, uint64_t commit_bytes, size_t commits)
{
    static model self;
    self = (model){.shape = {.order = order, .bytes = 128 * MB}};
    for (size_t i = 0; i < commits; i++) {
        add_files(&self, commit_bytes, "");
        self.added_bytes += commit_bytes;
        tend(&self, false);
        cr_assert_leq(self.count, self.added_bytes / (64 * MB) + 24);
    }
    for (int passes = 0; tend(&self, true); passes++)
        cr_assert_lt(passes, (int)commits, "it never ends");
    cr_assert_leq(self.count, self.added_bytes / (64 * MB) + 3);
    cr_assert_leq(self.rewritten_bytes, 6 * self.added_bytes);
    for (size_t i = 0; i < self.count; i++)
        cr_assert_str_eq(self.files[i].order, order);
    leat__arena_release(&self.arena);
}

Test(cluster_plan, files_stay_few_and_a_row_is_rewritten_only_a_few_times)
{
    for (int sorts = 0; sorts < 2; sorts++) {
        check_day(sorts ? "linear(a)" : "", MB / 100, 1440);
        check_day(sorts ? "linear(a)" : "", MB, 1440);
        check_day(sorts ? "linear(a)" : "", 50 * MB, 200);
        check_day(sorts ? "linear(a)" : "", 300 * MB, 30);
    }
}

Test(cluster_plan, a_late_row_does_not_have_a_large_file_rewritten)
{
    static model self = {.shape = {.order = "linear(a)", .bytes = 128 * MB}};
    add_files(&self, 50 * MB, self.shape.order);
    for (int i = 0; i < 20; i++) {
        add_files(&self, 5000, "");
        cr_assert(tend(&self, true));
        cr_assert_eq(self.count, 2);
    }
    cr_assert_lt(self.rewritten_bytes, 2 * MB);
    leat__arena_release(&self.arena);
}

Test(cluster_plan, files_in_another_order_are_left_alone)
{
    static model self = {.shape = {.order = "", .bytes = 128 * MB}};
    for (int i = 0; i < 20; i++)
        add_files(&self, MB, "hilbert(a,b)");
    cr_assert_not(tend(&self, true));
    self.shape.order = "linear(a)";
    cr_assert_not(tend(&self, true));
    leat__arena_release(&self.arena);
}
