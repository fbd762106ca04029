/* Builds with different value versions in one cluster. */
#include <criterion/criterion.h>

#include "planner_model.h"
#include "runtime/shape.h"

enum {
    TASKS = 12
};

typedef struct build {
    Leat__StoreShape store, *stores[1];
    Leat__Shape shape, *shapes[1];
} build;

static model *cluster;
static build older, newer;
static bool upgraded[TASKS];

static void make_build(build *made, uint32_t version)
{
    *made = (build){LEAT__STORE_SHAPE__INIT, {&made->store}, cluster->shapes[0], {&made->shape}};
    made->store.name = "counts";
    made->store.value_format = version ? "json" : "int64";
    made->store.value_version = made->store.reads_up_to = version;
    made->shape.stores = made->stores;
    made->shape.n_stores = 1;
}

static void start(uint64_t seed, size_t nodes)
{
    cluster = planner_model_new(seed, 1, (const uint32_t[]){TASKS, 0});
    make_build(&older, 0);
    make_build(&newer, 1);
    memset(upgraded, 0, sizeof upgraded);
    while (nodes--)
        planner_model_join(cluster, -1)->status.shapes = older.shapes;
    planner_model_settle(cluster);
}

/* No task goes back to the older build. */
static void run(size_t rounds)
{
    while (rounds--) {
        planner_model_run(cluster, 1);
        for (size_t i = 0; i < TASKS; i++) {
            const model_node *owner = planner_model_owner(cluster, i);
            if (!owner) continue;
            cr_assert(!upgraded[i] || owner->status.shapes == newer.shapes, "task %zu", i);
            upgraded[i] = owner->status.shapes == newer.shapes;
        }
    }
}

static void restart_as(model_node *node, build *as)
{
    node->listed = false;
    run(2);
    planner_model_restart(cluster, node);
    node->status.shapes = as->shapes;
}

static void roll(model_node *node, build *as)
{
    restart_as(node, as);
    run(40);
    planner_model_settle(cluster);
}

Test(planner_versions, a_task_waits_for_a_node_that_reads_its_values)
{
    start(1, 3);
    model_node *first = cluster->nodes[0];
    roll(first, &newer);
    cr_assert_eq(planner_model_actives(cluster, first), TASKS / 3);
    cr_assert_null(leat__shapes_check_versions(cluster->plan, older.shapes, 1));

    restart_as(first, &older);
    run(20);
    for (size_t i = 0; i < TASKS; i++)
        cr_assert_eq(planner_model_owner(cluster, i) == NULL, upgraded[i]);
    cr_assert(!cluster->plan->settled && cluster->plan->n_warnings == 1);
    cr_assert(strstr(cluster->plan->warnings[0], "value version of its store 'counts'"));

    for (size_t i = 0; i < 3; i++)
        roll(cluster->nodes[i], &newer);
    for (size_t i = 0; i < 3; i++)
        cr_assert_eq(planner_model_actives(cluster, cluster->nodes[i]), TASKS / 3);
    cr_assert_eq(cluster->plan->n_warnings, 0);
    cr_assert_str_eq(cluster->plan->shapes[0]->stores[0]->value_format, "json");
    leat_error *refusal = leat__shapes_check_versions(cluster->plan, older.shapes, 1);
    cr_assert(strstr(leat_error_message(refusal), "could run no task"));
    leat_error_free(refusal);
    planner_model_free(cluster);
}

Test(planner_versions, any_order_of_restarts_settles)
{
    for (uint64_t seed = 1; seed <= 10; seed++) {
        start(seed, 4);
        roll(cluster->nodes[0], &newer);
        for (int step = 0; step < 8; step++) {
            model_node *node = cluster->nodes[1 + planner_model_random(cluster, 3)];
            roll(node, planner_model_random(cluster, 2) ? &newer : &older);
        }
        planner_model_free(cluster);
    }
}
