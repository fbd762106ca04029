/* Making one commit in the copy, from files that are staged there. */
#include "lake/replica/pass.h"

#include "lake/cluster/clustering.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/partition.h"
#include "lake/upkeep/survey.h"
#include "lake/upkeep/turn.h"
#include <inttypes.h>
#include <xxhash.h>

typedef struct marking {
    leat__files firsts; /* A file of each partition. */
    const char *time;
} marking;

static leat_error *mark_partition(const leat__replica *self, size_t index, void *user)
{
    const marking *all = user;
    return leat__partition_mark(self->options.target, all->firsts.items[index]->path, all->time);
}

/* A partition in which an earlier commit has a file is marked already. */
leat_error *leat__replica_mark_partitions(leat__replica *self, leat__files files, const char *time)
{
    marking all = {{leat__arena_array(&self->arena, files.count + 1, sizeof(void *)), 0}, time};
    if (!all.firsts.items) return leat_error_no_memory();
    leat_bytes last = LEAT_NULL;
    bool is_first = strcmp(leat__replica_latest(self), time) >= 0;
    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.items[i]->path;
        leat_bytes folder = {path, (size_t)(leat__path_name(path) - path)};
        if (files.items[i]->kind == LEAT__STOCK_HIDDEN || leat_bytes_equal(folder, last)) continue;
        last = folder;
        if (is_first || !leat__has_below(&self->ours, folder, NULL))
            all.firsts.items[all.firsts.count++] = files.items[i];
    }
    return leat__replica_each(self, all.firsts.count, mark_partition, &all, NULL);
}

typedef struct lander {
    leat_objects *table;
    const leat__landing *landing;
    leat_arena *arena;
    leat_buf copies;
} lander;

static leat_error *stage(lander *self, leat_bytes content, const char **name)
{
    *name = leat_arena_printf(self->arena, LEAT__REPLICA_FOLDER "%s-%016" PRIx64,
                              self->landing->time, XXH3_64bits(content.data, content.size))
                .data;
    return *name && content.data ? leat_objects_put(self->table, *name, content)
                                 : leat_error_no_memory();
}

static leat_error *add_instant_file(lander *self, leat__instant_state state, leat_bytes content)
{
    const char *staged = NULL;
    leat_error *error = stage(self, content, &staged);
    leat__copying_add(
        &self->copies, staged,
        leat__instant_file(self->arena, self->landing->time, self->landing->action, state));
    return error;
}

/* Hudi opens the plan of a replacecommit, but needs no other commit's pending files. */
static leat_error *add_plan(lander *self)
{
    leat_bytes plan = LEAT_NULL;
    leat_error *error = leat__replace_plan(self->arena, &plan);
    if (!error) error = add_instant_file(self, LEAT__INSTANT_REQUESTED, plan);
    return error ? error : add_instant_file(self, LEAT__INSTANT_INFLIGHT, LEAT_LITERAL(""));
}

static leat_error *list_copies(lander *self)
{
    const leat__landing *landing = self->landing;
    const char *mask = NULL;
    leat_error *error = landing->action == LEAT__ACTION_REPLACECOMMIT ? add_plan(self) : NULL;
    if (!error && landing->masks.count) error = stage(self, landing->mask, &mask);
    if (error) return error;
    for (size_t i = 0; i < landing->masks.count; i++)
        leat__copying_add(&self->copies, mask, landing->masks.items[i]->path);
    for (size_t i = 0; i < landing->files.count; i++) {
        char staged[LEAT__STAGED_BYTES];
        leat__replica_staged_name(landing->files.items[i], staged);
        leat__copying_add(&self->copies, leat__arena_string(self->arena, staged),
                          landing->files.items[i]->path);
    }
    error = add_instant_file(self, LEAT__INSTANT_COMPLETED, landing->body);
    return !error && self->arena->failed ? leat_error_no_memory() : error;
}

leat_error *leat__replica_land(leat__replica *self, const leat__landing *landing, leat_arena *arena)
{
    lander turn = {self->options.target, landing, arena, leat_arena_buf(arena)};
    leat__turn_result result = LEAT__TURN_PASSED;
    leat_error *error = leat__replica_mark_partitions(self, landing->files, landing->time);
    if (!error) error = list_copies(&turn);
    if (!error)
        error = leat__turn_take(turn.table, &self->ours, landing->time, (void *)turn.copies.data,
                                turn.copies.size / sizeof(leat__copying), &result);
    if (error) return error;
    if (result == LEAT__TURN_HELD) return leat__replica_diverged(self, "a sink is writing to it");
    if (result == LEAT__TURN_TAKEN && strcmp(leat__replica_latest(self), landing->time) == 0)
        return NULL;
    return leat__replica_overtaken();
}
