/** A cluster of model nodes that obey the real planner. Every plan is checked for safety. */
#ifndef LEAT_TESTS_PLANNER_MODEL_H
#define LEAT_TESTS_PLANNER_MODEL_H

#include "runtime/planner.h"

#define MODEL_SHAPES 4

typedef struct model_copy {
    Leat__CopyStatus status;
    size_t task;
    bool assigned;
} model_copy;

typedef struct model_node {
    char id[24], name[24], rack[24];
    Leat__Member member;
    Leat__Status status;
    bool listed;
    bool silent;         /**< The leader has no status from it. */
    bool stalled;        /**< It does not act on plans. */
    model_copy **copies; /**< By task; NULL where it has none. */
    size_t copy_room;
} model_node;

typedef struct model {
    uint64_t seed, random;
    leat_arena *arena, *scratch;
    Leat__Shape shapes[MODEL_SHAPES], *shape_list[MODEL_SHAPES];
    size_t shape_count, task_count;
    uint64_t *heads; /**< By task: the last epoch in its changelog. */
    uint64_t pace;   /**< Epochs that a copy restores in one round. */
    model_node **nodes;
    size_t node_count, members_made;
    const char *leader;
    uint32_t standbys;
    bool wait_over, fences, checks_order;
    Leat__Plan *plan;
} model;

/** `partitions` has a count for each sub-topology, and ends with 0. */
model *planner_model_new(uint64_t seed, uint32_t standbys, const uint32_t *partitions);
void planner_model_free(model *cluster);

/** From 0 to `bound` - 1. */
size_t planner_model_random(model *cluster, size_t bound);

/** A new node with every sub-topology and an empty disk. A negative `rack` is none. */
model_node *planner_model_join(model *cluster, int rack);

/** Lists a node again, as a new member with its old name and disk. */
void planner_model_restart(model *cluster, model_node *node);

/** The node's copy of a task, made empty if it had none. */
Leat__CopyStatus *planner_model_copy(model *cluster, model_node *node, size_t task);

/** Lets go of every task that the node owns, asked or not. */
void planner_model_release_all(model *cluster, model_node *node);

/** Calls the planner once, and says whether there is a new plan. */
bool planner_model_plan(model *cluster);

/** Each node that is not stalled acts on the plan for one round. */
void planner_model_act(model *cluster);

/** Plans and acts, `rounds` times. */
void planner_model_run(model *cluster, size_t rounds);

/** Runs until the plan is settled, and checks that it then stands. */
void planner_model_settle(model *cluster);

/** NULL for -1. */
model_node *planner_model_node(const model *cluster, int32_t index);
model_node *planner_model_owner(const model *cluster, size_t task);
bool planner_model_follows(const model *cluster, const model_node *node, size_t task);
size_t planner_model_actives(const model *cluster, const model_node *node);

#endif
