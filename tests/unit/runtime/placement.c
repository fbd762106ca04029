/* Properties of where tasks end up, over seeded histories. LEAT_PLACEMENT_SEEDS runs more. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "planner_model.h"

#define EXPECT(cluster, condition)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("seed %llu: %s", (unsigned long long)(cluster)->seed, #condition);      \
    } while (0)

static uint64_t seeds(uint64_t usual)
{
    const char *text = getenv("LEAT_PLACEMENT_SEEDS");
    return text ? strtoull(text, NULL, 10) : usual;
}

static bool same_rack(const Leat__Plan *plan, size_t a, size_t b)
{
    return a == b || (*plan->nodes[a]->rack && !strcmp(plan->nodes[a]->rack, plan->nodes[b]->rack));
}

/* How many of a task's copies, but for the one on `except`, are in the rack of `node`. */
static size_t in_rack(const Leat__Plan *plan, const Leat__Assignment *task, size_t except,
                      size_t node)
{
    size_t count = same_rack(plan, (size_t)task->active, node);
    for (size_t i = 0; i < task->n_standbys; i++)
        count += task->standbys[i] != except && same_rack(plan, task->standbys[i], node);
    return count;
}

static bool holds(const Leat__Assignment *task, size_t node)
{
    for (size_t i = 0; i < task->n_standbys; i++)
        if (task->standbys[i] == node) return true;
    return (size_t)task->active == node;
}

/* Each node's actives or standbys, less its share by capacity. */
static double *excesses(const Leat__Plan *plan, bool standbys)
{
    double *excess = calloc(plan->n_nodes, sizeof *excess), total = 0, capacity = 0;
    if (!excess) abort();
    for (size_t i = 0; i < plan->n_tasks; i++) {
        const Leat__Assignment *task = plan->tasks[i];
        for (size_t j = 0; j < (standbys ? task->n_standbys : 1); j++, total++)
            excess[standbys ? task->standbys[j] : (size_t)task->active]++;
    }
    for (size_t node = 0; node < plan->n_nodes; node++)
        capacity += plan->nodes[node]->capacity;
    for (size_t node = 0; node < plan->n_nodes; node++)
        excess[node] -= total * plan->nodes[node]->capacity / capacity;
    return excess;
}

static bool is_even(const Leat__Plan *plan, bool standbys)
{
    double *excess = excesses(plan, standbys);
    bool even = true;
    for (size_t node = 0; node < plan->n_nodes; node++)
        even = even && excess[node] < 0.999999 && excess[node] > -0.999999;
    free(excess);
    return even;
}

/* No standby could move to spread its task more widely, or to even out the load as widely. */
static bool standbys_are_best(const Leat__Plan *plan)
{
    double *excess = excesses(plan, true);
    bool best = true, even = is_even(plan, true);
    for (size_t i = 0; i < plan->n_tasks; i++) {
        const Leat__Assignment *task = plan->tasks[i];
        for (size_t j = 0; j < task->n_standbys; j++) {
            size_t from = task->standbys[j], crowd = in_rack(plan, task, from, from);
            for (size_t to = 0; (crowd || !even) && to < plan->n_nodes; to++) {
                if (holds(task, to)) continue;
                bool evens = excess[from] - excess[to] > 1.00001 &&
                             (excess[from] > 1.00001 || excess[to] < -1.00001);
                best = best && in_rack(plan, task, from, to) >= crowd + evens;
            }
        }
    }
    free(excess);
    return best;
}

static void check_placement(const model *cluster)
{
    const Leat__Plan *plan = cluster->plan;
    size_t standbys = cluster->standbys < plan->n_nodes ? cluster->standbys : plan->n_nodes - 1;
    for (size_t i = 0; i < plan->n_tasks; i++)
        EXPECT(cluster, plan->tasks[i]->active >= 0 && plan->tasks[i]->n_standbys == standbys);
    EXPECT(cluster, is_even(plan, false));
    EXPECT(cluster, standbys_are_best(plan));
}

static model *random_model(uint64_t seed)
{
    model dice = {.random = seed};
    uint32_t partitions[MODEL_SHAPES + 1] = {0};
    for (size_t i = 0, count = 1 + planner_model_random(&dice, MODEL_SHAPES); i < count; i++)
        partitions[i] = 1 + (uint32_t)planner_model_random(&dice, 16);
    return planner_model_new(seed, (uint32_t)planner_model_random(&dice, 3), partitions);
}

static model_node *join_random(model *cluster)
{
    size_t racks = cluster->seed % 5;
    model_node *node =
        planner_model_join(cluster, racks ? (int)planner_model_random(cluster, racks) : -1);
    if (cluster->seed % 3 == 0) node->member.capacity += (uint32_t)planner_model_random(cluster, 4);
    return node;
}

static void disturb(model *cluster)
{
    model_node *node = cluster->nodes[planner_model_random(cluster, cluster->node_count)];
    switch (planner_model_random(cluster, 10)) {
    case 0: join_random(cluster); break;
    case 1:
        join_random(cluster)->status.n_shapes =
            1 + planner_model_random(cluster, cluster->shape_count);
        break;
    case 2: node->listed = false; break;
    case 3: planner_model_restart(cluster, node); break;
    case 4: node->member.draining = true; break;
    case 5: planner_model_release_all(cluster, node); break;
    case 6: node->stalled = !node->stalled; break;
    case 7: cluster->wait_over = !cluster->wait_over; break;
    case 8:
        cluster->leader = node->id;
        for (size_t i = 0; i < cluster->node_count; i++)
            cluster->nodes[i]->silent =
                cluster->nodes[i] != node && planner_model_random(cluster, 2);
        break;
    default:
        for (size_t i = 0; i < cluster->node_count; i++)
            cluster->nodes[i]->silent = false;
    }
}

/* Ends the faults, lets the draining nodes go, and upgrades the rest. */
static void calm(model *cluster)
{
    join_random(cluster);
    cluster->wait_over = true;
    for (size_t i = 0; i < cluster->node_count; i++)
        cluster->nodes[i]->silent = cluster->nodes[i]->stalled = false;
    planner_model_settle(cluster);
    for (size_t i = 0; i < cluster->node_count; i++) {
        model_node *node = cluster->nodes[i];
        if (!node->listed) continue;
        if (node->member.draining) {
            EXPECT(cluster, !planner_model_actives(cluster, node));
            node->listed = false;
        } else if (node->status.n_shapes < cluster->shape_count) {
            node->status.n_shapes = cluster->shape_count;
            planner_model_restart(cluster, node);
        }
    }
    planner_model_run(cluster, 2);
    planner_model_settle(cluster);
}

Test(placement, converges_after_any_history)
{
    for (uint64_t seed = 1; seed <= seeds(120); seed++) {
        model *cluster = random_model(seed);
        for (size_t i = 1 + planner_model_random(cluster, 6); i; i--)
            join_random(cluster);
        for (size_t event = 0; event < 40; event++) {
            planner_model_run(cluster, 1 + planner_model_random(cluster, 2));
            disturb(cluster);
        }
        calm(cluster);
        check_placement(cluster);

        /* A new leader, which hears from the nodes one by one, moves nothing. */
        uint64_t version = cluster->plan->version;
        for (size_t i = 0; i < cluster->node_count; i++)
            cluster->nodes[i]->silent = true;
        for (size_t i = 0; i < cluster->node_count; i++) {
            cluster->nodes[i]->silent = false;
            planner_model_run(cluster, 1);
        }
        EXPECT(cluster, cluster->plan->settled);
        for (size_t i = 0; i < cluster->task_count; i++)
            EXPECT(cluster, cluster->plan->tasks[i]->grant <= version);
        planner_model_free(cluster);
    }
}

Test(placement, converges_while_copies_go_warm_and_cold)
{
    for (uint64_t seed = 1; seed <= seeds(30); seed++) {
        model *cluster = random_model(seed);
        uint64_t version = 0;
        for (size_t round = 0; round < 120; round++) {
            if (round < 12 && round % 2 == 0) join_random(cluster);
            if (round == 14) cluster->nodes[0]->listed = false;
            if (round == 100) version = cluster->plan->version;
            planner_model_run(cluster, 1);
            for (size_t i = 0; i < cluster->node_count; i++)
                for (size_t j = 0; j < cluster->nodes[i]->status.n_copies; j++)
                    if (!planner_model_random(cluster, 3))
                        cluster->nodes[i]->status.copies[j]->warm = false;
        }
        for (size_t i = 0; i < cluster->task_count; i++)
            EXPECT(cluster, cluster->plan->tasks[i]->grant <= version);
        check_placement(cluster);
        planner_model_free(cluster);
    }
}

static model_node **owners_of(const model *cluster)
{
    model_node **owners = calloc(cluster->task_count, sizeof *owners);
    if (!owners) abort();
    for (size_t task = 0; task < cluster->task_count; task++)
        owners[task] = planner_model_owner(cluster, task);
    return owners;
}

/* Settles, and checks that only the tasks that went to or from `node` were granted again. */
static size_t moves_for(model *cluster, const model_node *node, model_node **owners)
{
    uint64_t version = cluster->plan->version;
    planner_model_settle(cluster);
    size_t moves = 0;
    for (size_t task = 0; task < cluster->task_count; task++) {
        if (cluster->plan->tasks[task]->grant <= version) continue;
        EXPECT(cluster, owners[task] == node || planner_model_owner(cluster, task) == node);
        moves++;
    }
    free(owners);
    return moves;
}

static size_t widest_gap(const model *cluster)
{
    size_t widest = 0, first = 0;
    for (size_t shape = 0; shape < cluster->shape_count; shape++) {
        size_t most = 0, least = SIZE_MAX, end = first + cluster->shapes[shape].partitions;
        for (size_t node = 0; node < cluster->plan->n_nodes; node++) {
            size_t count = 0;
            for (size_t task = first; task < end; task++)
                count += (size_t)cluster->plan->tasks[task]->active == node;
            most = count > most ? count : most;
            least = count < least ? count : least;
        }
        widest = most - least > widest ? most - least : widest;
        first = end;
    }
    return widest;
}

Test(placement, a_node_that_joins_takes_its_share_and_nothing_else_moves)
{
    for (uint64_t seed = 1; seed <= seeds(40); seed++) {
        model *cluster = random_model(seed);
        planner_model_join(cluster, 0);
        planner_model_settle(cluster);
        for (size_t nodes = 2; nodes <= 9; nodes++) {
            model_node **owners = owners_of(cluster);
            model_node *node = planner_model_join(cluster, seed % 2 ? -1 : (int)(nodes - 1) % 3);
            EXPECT(cluster, moves_for(cluster, node, owners) <= cluster->task_count / nodes + 1);
            check_placement(cluster);
            EXPECT(cluster, widest_gap(cluster) <= 3);
        }
        planner_model_free(cluster);
    }
}

Test(placement, a_node_that_flaps_disturbs_only_its_own_tasks)
{
    for (uint64_t seed = 1; seed <= seeds(40); seed++) {
        model *cluster = random_model(seed);
        for (int i = 0, count = 3 + (int)(seed % 4); i < count; i++)
            planner_model_join(cluster, seed % 3 ? i % 3 : -1);
        planner_model_settle(cluster);
        model_node *flapper = planner_model_join(cluster, 0);
        uint64_t version = cluster->plan->version;
        for (size_t flap = 0; flap < 10; flap++) {
            planner_model_run(cluster, 1 + planner_model_random(cluster, 8));
            flapper->listed = false;
            planner_model_run(cluster, 1 + planner_model_random(cluster, 8));
            planner_model_restart(cluster, flapper);
        }
        planner_model_settle(cluster);
        for (size_t task = 0; task < cluster->task_count; task++)
            EXPECT(cluster, flapper->copies[task] || cluster->plan->tasks[task]->grant <= version);
        check_placement(cluster);
        planner_model_free(cluster);
    }
}

Test(placement, a_restarted_node_gets_its_own_tasks_back)
{
    for (uint64_t seed = 1; seed <= seeds(30); seed++) {
        model *cluster = random_model(seed);
        for (int i = 0, count = 3 + (int)(seed % 4); i < count; i++)
            planner_model_join(cluster, seed % 3 ? i % 3 : -1);
        planner_model_settle(cluster);
        model_node **owners = owners_of(cluster);
        for (size_t i = 0; i < cluster->node_count; i++) {
            model_node *node = cluster->nodes[i];
            node->member.draining = seed % 2;
            planner_model_settle(cluster);
            node->listed = false;
            planner_model_settle(cluster);
            planner_model_restart(cluster, node);
            planner_model_settle(cluster);
            for (size_t task = 0; task < cluster->task_count; task++)
                EXPECT(cluster, planner_model_owner(cluster, task) == owners[task]);
        }
        free(owners);
        planner_model_free(cluster);
    }
}

Test(placement, a_thousand_nodes)
{
    model *cluster = planner_model_new(1, 1, (const uint32_t[]){6000, 3000, 1000, 0});
    cluster->pace = 1000;
    cluster->checks_order = false;
    for (int i = 0; i < 999; i++)
        planner_model_join(cluster, i % 10);
    planner_model_settle(cluster);
    check_placement(cluster);
    cr_assert(is_even(cluster->plan, true));

    model_node **owners = owners_of(cluster);
    cr_assert_eq(moves_for(cluster, planner_model_join(cluster, 9), owners), 10);
    check_placement(cluster);
    cr_assert(is_even(cluster->plan, true));

    for (size_t i = 0; i < cluster->node_count; i += 10)
        cluster->nodes[i]->listed = false;
    planner_model_plan(cluster);
    for (size_t task = 0; task < cluster->task_count; task++)
        EXPECT(cluster, planner_model_owner(cluster, task)->copies[task]->status.warm);
    planner_model_settle(cluster);
    check_placement(cluster);
    cr_assert(is_even(cluster->plan, true));
    planner_model_free(cluster);
}
