/** Where each task's copies should end up. It knows nothing of grants, or of the way there. */
#ifndef LEAT_RUNTIME_PLACEMENT_H
#define LEAT_RUNTIME_PLACEMENT_H

#include <leat/arena.h>
#include <stdbool.h>
#include <stdint.h>

#define LEAT__NOWHERE (-1)

/** A node. */
typedef struct leat__site {
    uint64_t name;     /**< A hash; 0 if it has none. */
    uint32_t rack;     /**< Equal for nodes in one rack. */
    uint32_t capacity; /**< At least 1. */
    bool silent;       /**< It has no status, so it keeps what it has. */
    const bool *takes; /**< By shape: it may be given such tasks. Never if silent or draining. */
} leat__site;

/** What a node says of its copy of a task. */
typedef struct leat__holding {
    int32_t node;
    bool warm;
    uint64_t sequence, running, released;
    bool parked;
} leat__holding;

/** Set in every node's name. An origin has it until a plan settles without that node's return. */
#define LEAT__FRESH_CLAIM UINT64_C(1)

/** A task. Its *home* should be its active, and its *keepers* its standbys. */
typedef struct leat__placed {
    int32_t *places;    /**< The home or LEAT__NOWHERE, then the keepers. Has room for `width`. */
    size_t place_count; /**< At least 1. */
    uint64_t origin;    /**< The name of a home that left and gets it back, or 0. */

    size_t shape;
    bool granted;       /**< It has had an owner, so it may have state somewhere. */
    int32_t owner;      /**< Or LEAT__NOWHERE. */
    int32_t bound_for;  /**< The home that it had already, or LEAT__NOWHERE. */
    bool given_back;    /**< Its origin has just become its home again. */
    int32_t *followers; /**< The nodes that are its standbys now. */
    size_t follower_count;
    leat__holding *copies;
    size_t copy_count;
} leat__placed;

typedef struct leat__placement {
    leat__site *nodes;
    size_t node_count, rack_count;
    leat__placed *tasks;
    size_t task_count;
    const size_t *first_task; /**< By shape, and then `task_count`. */
    size_t *takers;           /**< By shape: how many nodes take it. */
    size_t shape_count;
    size_t width; /**< How many copies a task should have; at least 1. */
    bool waiting; /**< A task that was granted goes only to nodes with a copy. */
} leat__placement;

/** Completes and improves every task's `places`, changing few. They must name only nodes that take
 *  the task or are silent. False if memory ran out. */
bool leat__placement_choose(leat__placement *placement, leat_arena *scratch);

/** NULL if it has none. */
static inline const leat__holding *leat__copy_on(const leat__placed *task, int32_t node)
{
    for (size_t i = 0; i < task->copy_count; i++)
        if (task->copies[i].node == node) return &task->copies[i];
    return NULL;
}

static inline bool leat__warm_on(const leat__placed *task, int32_t node)
{
    const leat__holding *copy = leat__copy_on(task, node);
    return copy && copy->warm;
}

/** Higher is fresher, and 0 is no copy. Warm copies tie: their sequences differ only by when each
 *  was reported. */
static inline uint64_t leat__freshness(const leat__holding *copy)
{
    if (!copy) return 0;
    if (copy->warm) return UINT64_MAX;
    return copy->sequence < UINT64_MAX - 1 ? copy->sequence + 1 : UINT64_MAX - 1;
}

static inline bool leat__among(const int32_t *nodes, size_t count, int32_t node)
{
    for (size_t i = 0; i < count; i++)
        if (nodes[i] == node) return true;
    return false;
}

/** Whether `node` may be given a copy of `task` now. */
static inline bool leat__may_hold(const leat__placement *placement, const leat__placed *task,
                                  int32_t node)
{
    if (node == LEAT__NOWHERE || !placement->nodes[node].takes[task->shape]) return false;
    return !placement->waiting || !task->granted || node == task->owner ||
           leat__copy_on(task, node);
}

/** How many copies the nodes that take a shape can give each of its tasks. */
static inline size_t leat__copies_wanted(const leat__placement *placement, size_t shape)
{
    size_t takers = placement->takers[shape];
    return takers < placement->width ? takers : placement->width;
}

#endif
