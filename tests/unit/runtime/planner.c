/* The planner's steps, one scenario at a time. The model checks safety at every plan. */
#include <criterion/criterion.h>

#include "planner_model.h"

static model *cluster;

static void finish(void)
{
    planner_model_free(cluster);
}

TestSuite(planner, .fini = finish);

static model_node **start(size_t nodes, uint32_t standbys, uint32_t partitions)
{
    cluster = planner_model_new(1, standbys, (const uint32_t[]){partitions, 0});
    while (nodes--)
        planner_model_join(cluster, -1);
    planner_model_settle(cluster);
    return cluster->nodes;
}

static const Leat__Assignment *task(size_t index)
{
    return cluster->plan->tasks[index];
}

static model_node *target_of(size_t index)
{
    return planner_model_node(cluster, task(index)->target);
}

static size_t moving_task(void)
{
    size_t index = 0;
    while (index < cluster->task_count && task(index)->target < 0)
        index++;
    cr_assert_lt(index, cluster->task_count);
    return index;
}

Test(planner, a_move_warms_up_then_releases_then_grants)
{
    model_node *owner = start(1, 0, 2)[0], *joiner = planner_model_join(cluster, -1);
    planner_model_run(cluster, 2);
    size_t moving = moving_task();
    cr_assert(target_of(moving) == joiner && !task(moving)->releasing && !cluster->plan->settled);

    planner_model_copy(cluster, joiner, moving)->warm = true;
    planner_model_plan(cluster);
    cr_assert(task(moving)->releasing);
    planner_model_copy(cluster, joiner, moving)->warm = false;
    cr_assert_not(planner_model_plan(cluster));
    cr_assert_eq(planner_model_owner(cluster, moving), owner);

    planner_model_act(cluster);
    planner_model_plan(cluster);
    cr_assert_eq(planner_model_owner(cluster, moving), joiner);
    cr_assert(task(moving)->target == -1 && !task(moving)->n_standbys);
}

Test(planner, an_old_release_frees_nothing)
{
    model_node *owner = start(1, 0, 2)[0], *joiner = planner_model_join(cluster, -1);
    planner_model_plan(cluster);
    size_t moving = moving_task();
    while (!planner_model_copy(cluster, owner, moving)->released)
        planner_model_run(cluster, 1);
    joiner->listed = false;
    planner_model_plan(cluster);
    uint64_t grant = task(moving)->grant;
    cr_assert(planner_model_owner(cluster, moving) == owner && grant == cluster->plan->version);

    /* The next leader still reads the old release, and has a warm node that wants the task. */
    owner->stalled = true;
    planner_model_restart(cluster, joiner);
    cluster->leader = joiner->id;
    planner_model_run(cluster, 10);
    cr_assert(task(moving)->releasing);
    cr_assert(planner_model_owner(cluster, moving) == owner && task(moving)->grant == grant);
}

Test(planner, a_task_with_no_state_moves_at_once)
{
    cluster = planner_model_new(1, 1, (const uint32_t[]){2, 0});
    planner_model_join(cluster, -1);
    planner_model_plan(cluster);
    planner_model_join(cluster, -1);
    planner_model_plan(cluster);
    cr_assert(task(moving_task())->releasing);
}

Test(planner, a_restoring_owner_lets_go_once_the_target_is_as_far_along)
{
    cluster = planner_model_new(1, 0, (const uint32_t[]){2, 0});
    cluster->pace = 10;
    planner_model_join(cluster, -1);
    planner_model_run(cluster, 2);
    model_node *joiner = planner_model_join(cluster, -1);
    planner_model_plan(cluster);
    size_t moving = moving_task();
    planner_model_copy(cluster, joiner, moving)->sequence = 19;
    cr_assert_not(planner_model_plan(cluster));
    planner_model_copy(cluster, joiner, moving)->sequence = 20;
    planner_model_plan(cluster);
    cr_assert(task(moving)->releasing);
}

Test(planner, nodes_that_start_during_a_long_restore_restart_nothing)
{
    for (uint32_t standbys = 0; standbys < 3; standbys++) {
        if (standbys) finish();
        cluster = planner_model_new(1, standbys, (const uint32_t[]){8, 4, 0});
        cluster->pace = 4;
        bool had[4][12] = {{false}}, dropped[4][12] = {{false}};
        uint64_t furthest[12] = {0};
        for (size_t round = 0; round < 60; round++) {
            if (round < 8 && round % 2 == 0) planner_model_join(cluster, -1);
            planner_model_run(cluster, 1);
            for (size_t i = 0; i < 12; i++) {
                model_node *owner = planner_model_owner(cluster, i);
                cr_assert_geq(owner->copies[i]->status.sequence, furthest[i]);
                furthest[i] = owner->copies[i]->status.sequence;
                for (size_t n = 0; n < cluster->node_count; n++) {
                    bool has = cluster->nodes[n] == owner ||
                               planner_model_follows(cluster, cluster->nodes[n], i);
                    cr_assert_not(has && dropped[n][i], "node %zu began task %zu again", n, i);
                    dropped[n][i] |= had[n][i] && !has;
                    had[n][i] = has;
                }
            }
        }
        cr_assert(cluster->plan->settled);
    }
}

Test(planner, a_dead_nodes_task_goes_to_the_freshest_copy)
{
    model_node **nodes = start(4, 3, 1), *others[3];
    for (size_t i = 0, count = 0; i < 4; i++)
        if (nodes[i] != planner_model_owner(cluster, 0) && count < 3) others[count++] = nodes[i];
    planner_model_owner(cluster, 0)->listed = false;
    for (size_t i = 0; i < 3; i++) {
        planner_model_copy(cluster, others[i], 0)->warm = i == 1;
        planner_model_copy(cluster, others[i], 0)->sequence = 50 + i;
    }
    planner_model_plan(cluster);
    cr_assert_eq(planner_model_owner(cluster, 0), others[1]);
    others[1]->listed = false;
    planner_model_plan(cluster);
    cr_assert_eq(planner_model_owner(cluster, 0), others[2]);
}

Test(planner, the_dead_are_listed_until_fenced)
{
    model_node *node = start(3, 1, 6)[1];
    cluster->fences = node->listed = false;
    planner_model_settle(cluster);
    cr_assert_eq(cluster->plan->n_dead, 1);
    cr_assert_str_eq(cluster->plan->dead[0]->member_id, node->id);
    cluster->fences = true;
    planner_model_plan(cluster);
    cr_assert_eq(cluster->plan->n_dead, 0);
}

Test(planner, a_node_that_has_left_is_remembered_until_it_returns)
{
    model_node *node = start(3, 1, 6)[1];
    cr_assert_eq(cluster->plan->n_departed, 0);
    node->listed = false;
    planner_model_settle(cluster);
    cr_assert_eq(cluster->plan->n_departed, 1);
    cr_assert_str_eq(cluster->plan->departed[0]->name, node->member.name);
    planner_model_join(cluster, -1)->member.name = node->member.name;
    planner_model_settle(cluster);
    cr_assert_eq(cluster->plan->n_departed, 0);
}

Test(planner, an_unasked_release_is_granted_afresh_unless_the_node_drains)
{
    model_node *node = start(1, 1, 1)[0];
    planner_model_release_all(cluster, node);
    planner_model_plan(cluster);
    cr_assert(planner_model_owner(cluster, 0) == node && task(0)->grant == cluster->plan->version);

    node->member.draining = true;
    planner_model_run(cluster, 3);
    cr_assert(planner_model_owner(cluster, 0) == node && !task(0)->releasing);
    planner_model_release_all(cluster, node);
    planner_model_plan(cluster);
    cr_assert(task(0)->active == -1 && !cluster->plan->settled);
}

Test(planner, a_draining_node_hands_over_to_warm_standbys_and_is_replaced)
{
    model_node *node = start(4, 1, 16)[2];
    bool followed[16];
    for (size_t i = 0; i < 16; i++)
        followed[i] = planner_model_follows(cluster, node, i);
    node->member.draining = true;
    cluster->pace = 10;
    planner_model_run(cluster, 2);
    cr_assert_eq(planner_model_actives(cluster, node), 0);
    for (size_t i = 0; i < 16; i++) {
        cr_assert(planner_model_owner(cluster, i)->copies[i]->status.running);
        cr_assert_eq(planner_model_follows(cluster, node, i), followed[i]);
    }
    planner_model_settle(cluster);
    for (size_t i = 0; i < 16; i++)
        cr_assert_not(planner_model_follows(cluster, node, i));
    node->listed = false;
    planner_model_plan(cluster);
    cr_assert(cluster->plan->expected_nodes == 3 && cluster->plan->settled);
}

Test(planner, a_silent_member_keeps_what_it_had_or_is_ignored)
{
    model_node *node = start(3, 1, 6)[0];
    planner_model_join(cluster, -1)->silent = true;
    cr_assert_not(planner_model_plan(cluster));
    node->silent = true;
    planner_model_run(cluster, 3);
    cr_assert(planner_model_actives(cluster, node) == 2 && !cluster->plan->settled);
}

Test(planner, a_task_waits_for_a_silent_standby_rather_than_restore)
{
    start(3, 1, 1);
    model_node *standby = planner_model_node(cluster, (int32_t)task(0)->standbys[0]);
    standby->silent = true;
    planner_model_owner(cluster, 0)->listed = false;
    planner_model_run(cluster, 3);
    cr_assert(task(0)->active == -1 && cluster->plan->waiting);
    standby->silent = false;
    planner_model_plan(cluster);
    cr_assert(planner_model_owner(cluster, 0) == standby && !cluster->plan->waiting);
}

static void stop_and_return(bool drains, uint32_t standbys)
{
    model_node **nodes = start(6, standbys, 18), *owners[18];
    for (size_t i = 0; i < 18; i++)
        owners[i] = planner_model_owner(cluster, i);
    for (size_t i = 0; i < 6; i++)
        nodes[i]->member.draining = drains;
    for (size_t i = 0; drains && i < 6; i++) {
        planner_model_release_all(cluster, nodes[i]);
        planner_model_run(cluster, 1);
        nodes[i]->listed = false;
    }
    for (size_t i = 0; i < 6; i++)
        nodes[i]->listed = false;

    for (size_t i = 0; i < 6; i++) {
        size_t copies = nodes[i]->status.n_copies;
        planner_model_restart(cluster, nodes[i]);
        planner_model_run(cluster, 4);
        cr_assert(cluster->plan->expected_nodes == 6 && cluster->plan->waiting == (i < 3));
        cr_assert(i >= 3 || nodes[i]->status.n_copies == copies);
    }
    planner_model_settle(cluster);
    for (size_t i = 0; i < 18; i++)
        cr_assert_eq(planner_model_owner(cluster, i), owners[i]);
}

Test(planner, a_killed_cluster_returns_to_its_disks)
{
    stop_and_return(false, 0);
    finish();
    stop_and_return(false, 1);
}

Test(planner, a_stopped_cluster_returns_to_its_disks)
{
    stop_and_return(true, 0);
    finish();
    stop_and_return(true, 1);
}

/* The leader hears of each node's stop at another time, and hands tasks to those that it has yet to
 * hear from. They run none of them. */
static void stop_at_once(model_node **nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nodes[i]->stalled = true;
    for (size_t left = count; left;) {
        model_node *node = nodes[planner_model_random(cluster, count)];
        if (!node->listed) continue;
        if (node->member.draining) planner_model_release_all(cluster, node);
        node->stalled = false;
        node->member.draining = true;
        planner_model_run(cluster, planner_model_random(cluster, 3));
        left = 0;
        for (size_t i = 0; i < count; i++)
            left += !nodes[i]->member.draining;
    }
    for (size_t i = 0; i < count; i++)
        nodes[i]->listed = false;
}

Test(planner, a_cluster_that_stops_at_once_returns_to_its_disks)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        if (seed) finish();
        cluster = planner_model_new(seed, 1, (const uint32_t[]){4 + (uint32_t)(seed % 9), 0});
        model_node *owners[12] = {0};
        for (size_t i = 0; i < 3; i++)
            planner_model_join(cluster, -1);
        planner_model_settle(cluster);
        for (size_t i = 0; i < cluster->task_count; i++)
            owners[i] = planner_model_owner(cluster, i);
        stop_at_once(cluster->nodes, 3);
        for (size_t i = 0; i < 3; i++) {
            planner_model_restart(cluster, cluster->nodes[i]);
            planner_model_run(cluster, 1 + planner_model_random(cluster, 4));
        }
        planner_model_settle(cluster);
        for (size_t i = 0; i < cluster->task_count; i++)
            cr_assert_eq(planner_model_owner(cluster, i), owners[i], "seed %d, task %zu", (int)seed,
                         i);
    }
}

/* All of a node's standbys are on one neighbour. So the second node to return has the only copies
 * of the third's tasks, and too many with its own. */
Test(planner, a_ring_of_standbys_returns_to_its_disks)
{
    for (int32_t turn = 0; turn < 4; turn++) {
        if (turn) finish();
        cluster = planner_model_new(1, 1, (const uint32_t[]){6, 0});
        model_node *nodes[3], *owners[6];
        for (size_t i = 0; i < 3; i++)
            nodes[i] = planner_model_join(cluster, -1);
        planner_model_plan(cluster);
        for (size_t i = 0; i < 6; i++) {
            owners[i] = planner_model_owner(cluster, i);
            task(i)->places[1] = (task(i)->places[0] + 1 + turn % 2) % 3;
        }
        planner_model_settle(cluster);
        for (size_t i = 0; i < 3; i++)
            nodes[i]->listed = false;
        for (size_t i = 0; i < 3; i++) {
            planner_model_restart(cluster, nodes[turn < 2 ? i : 2 - i]);
            planner_model_run(cluster, 8);
        }
        planner_model_settle(cluster);
        for (size_t i = 0; i < 6; i++)
            cr_assert_eq(planner_model_owner(cluster, i), owners[i], "turn %d, task %zu", turn, i);
    }
}

Test(planner, a_node_that_has_left_for_good_gives_up_its_claim_to_the_next_that_restarts)
{
    model_node **nodes = start(4, 1, 12), *owners[12];
    nodes[3]->listed = false;
    planner_model_settle(cluster);
    for (size_t i = 0; i < 12; i++)
        owners[i] = planner_model_owner(cluster, i);
    for (size_t n = 0; n < 3; n++) {
        nodes[n]->member.draining = true;
        planner_model_settle(cluster);
        nodes[n]->listed = false;
        planner_model_run(cluster, 1);
        planner_model_restart(cluster, nodes[n]);
        planner_model_settle(cluster);
        for (size_t i = 0; i < 12; i++)
            cr_assert_eq(planner_model_owner(cluster, i), owners[i]);
    }
}

Test(planner, waiting_ends_with_the_grace_or_with_a_replacement)
{
    model_node **nodes = start(3, 0, 6);
    nodes[1]->listed = nodes[2]->listed = false;
    planner_model_run(cluster, 3);
    cr_assert(cluster->plan->waiting && !cluster->plan->settled);
    cr_assert_eq(planner_model_actives(cluster, NULL), 4);
    model_node *replacement = planner_model_join(cluster, -1);
    planner_model_plan(cluster);
    cr_assert(!cluster->plan->waiting && !planner_model_actives(cluster, NULL));

    replacement->listed = false;
    planner_model_plan(cluster);
    cr_assert(cluster->plan->waiting);
    cluster->wait_over = true;
    planner_model_plan(cluster);
    cr_assert(!cluster->plan->waiting && cluster->plan->expected_nodes == 1);
    cr_assert_eq(planner_model_actives(cluster, nodes[0]), 6);
}

Test(planner, the_second_node_with_an_address_is_refused)
{
    model_node **nodes = start(2, 1, 4);
    nodes[1]->member.address = "http://host:7070";
    planner_model_plan(cluster);
    model_node *second = planner_model_join(cluster, -1);
    second->member.address = "http://host:7070";
    cluster->leader = second->id;
    planner_model_settle(cluster);
    cr_assert(cluster->plan->n_nodes == 2 && cluster->plan->n_refused == 1);
    cr_assert_str_eq(cluster->plan->refused[0]->member_id, second->id);
    cr_assert(strstr(cluster->plan->refused[0]->reason, "http.advertise"));

    second->silent = true;
    cr_assert_not(planner_model_plan(cluster));
    second->listed = false;
    planner_model_plan(cluster);
    cr_assert(!cluster->plan->n_refused && !cluster->plan->n_dead);
}

Test(planner, an_owner_that_is_refused_stays_until_it_lets_go)
{
    model_node **nodes = start(2, 1, 4);
    nodes[0]->member.address = nodes[1]->member.address = "http://host:7070";
    planner_model_plan(cluster);
    cr_assert(cluster->plan->n_refused == 1 && planner_model_actives(cluster, nodes[1]) == 2);
    planner_model_settle(cluster);
    cr_assert(cluster->plan->n_nodes == 1 && planner_model_actives(cluster, nodes[0]) == 4);
}

Test(planner, a_member_with_other_shapes_is_refused)
{
    start(1, 1, 4);
    Leat__Shape other = cluster->shapes[0], huge = other;
    other.partitions = 8;
    huge.name = "huge";
    huge.partitions = UINT32_MAX;
    Leat__Shape *shapes[] = {&other, &huge};
    planner_model_join(cluster, -1)->status.shapes = &shapes[0];
    planner_model_join(cluster, -1)->status.shapes = &shapes[1];
    planner_model_settle(cluster);
    cr_assert(cluster->plan->n_nodes == 1 && cluster->plan->n_refused == 2);
    cr_assert(strstr(cluster->plan->refused[0]->reason, "8 partitions here and 4"));
    cr_assert(strstr(cluster->plan->refused[1]->reason, "the limit is 1000000"));
}

Test(planner, a_sub_topology_comes_and_goes)
{
    cluster = planner_model_new(1, 1, (const uint32_t[]){4, 3, 0});
    planner_model_join(cluster, -1)->status.n_shapes = 1;
    planner_model_settle(cluster);
    cr_assert_eq(cluster->plan->n_tasks, 4);
    model_node *upgraded = planner_model_join(cluster, -1);
    planner_model_settle(cluster);
    for (size_t i = 4; i < 7; i++)
        cr_assert(planner_model_owner(cluster, i) == upgraded && !task(i)->n_standbys);
    upgraded->listed = false;
    planner_model_settle(cluster);
    cr_assert(cluster->plan->n_tasks == 7 && planner_model_actives(cluster, NULL) == 3);
}

Test(planner, stores_and_inputs_accumulate_and_the_leader_names_the_partitioner)
{
    cluster = planner_model_new(1, 1, (const uint32_t[]){4, 0});
    cluster->shapes[0].inputs = (char *[]){"sales"};
    cluster->shapes[0].n_inputs = 1;
    model_node *nodes[] = {planner_model_join(cluster, -1), planner_model_join(cluster, -1)};
    planner_model_settle(cluster);
    Leat__StoreShape stores[2] = {LEAT__STORE_SHAPE__INIT, LEAT__STORE_SHAPE__INIT};
    Leat__StoreShape *store_list[] = {&stores[0], &stores[1]};
    Leat__Shape shapes[2] = {cluster->shapes[0], cluster->shapes[0]};
    Leat__Shape *shape_list[] = {&shapes[0], &shapes[1]};
    char *inputs[] = {"gifts", "sales", "returns"}, *partitioners[] = {"murmur2", "crc32"};
    for (size_t i = 0; i < 2; i++) {
        stores[i].name = "totals";
        stores[i].partitioner = partitioners[i];
        shapes[i].stores = &store_list[i];
        shapes[i].inputs = &inputs[i];
        shapes[i].n_stores = 1;
        shapes[i].n_inputs = 2;
        nodes[i]->status.shapes = &shape_list[i];
    }
    for (size_t leader = 0; leader < 2; leader++) {
        cluster->leader = nodes[leader]->id;
        planner_model_settle(cluster);
        const Leat__Shape *shape = cluster->plan->shapes[0];
        cr_assert(shape->n_inputs == 3 && shape->passing_inputs == 2 && shape->n_stores == 1);
        cr_assert_str_eq(shape->inputs[0], "sales");
        cr_assert(shape->stores[0]->scattered, "the nodes disagree on the partitioner");
        cr_assert_str_eq(shape->stores[0]->partitioner, partitioners[leader]);
    }
    stores[0].partitioner = stores[1].partitioner;
    cr_assert(planner_model_plan(cluster) && !cluster->plan->shapes[0]->stores[0]->scattered);
    stores[0].scattered = true;
    cr_assert(planner_model_plan(cluster));
    cr_assert(cluster->plan->shapes[0]->stores[0]->scattered && !stores[1].scattered);
    nodes[0]->status.shapes = cluster->shape_list;
    cr_assert_not(planner_model_plan(cluster));
}

static bool scattered(void)
{
    planner_model_plan(cluster);
    return cluster->plan->shapes[0]->stores[0]->scattered;
}

Test(planner, a_store_is_scattered_until_every_task_vouches_for_a_new_partitioner)
{
    model_node **nodes = start(2, 1, 4);
    Leat__StoreShape store = LEAT__STORE_SHAPE__INIT, *stores[] = {&store};
    store.name = "totals";
    store.partitioner = "murmur2";
    cluster->shapes[0].stores = stores;
    cluster->shapes[0].n_stores = 1;
    cluster->leader = nodes[0]->id;
    cr_assert_not(scattered());

    /* First from a partitioner that fitted, and then from one that did not. */
    char *partitioners[] = {"fnv1a", "crc32"};
    for (size_t i = 0; i < 2; i++) {
        store.partitioner = partitioners[i];
        store.scattered = false;
        planner_model_restart(cluster, nodes[0]);
        planner_model_restart(cluster, nodes[1]);
        nodes[1]->stalled = true;
        planner_model_run(cluster, 3);
        cr_assert(scattered(), "one node has yet to open its tasks");
        nodes[1]->stalled = false;
        store.scattered = i == 0;
        planner_model_settle(cluster);
        cr_assert_eq(scattered(), i == 0);
    }
}

static Leat__CopyStatus *park(size_t index)
{
    model_node *owner = planner_model_owner(cluster, index);
    Leat__CopyStatus *copy = planner_model_copy(cluster, owner, index);
    copy->parked = true;
    copy->running = task(index)->grant;
    return copy;
}

Test(planner, a_parked_task_leaves_the_plan_settled_and_keeps_every_copy)
{
    start(2, 1, 2);
    cr_assert(leat__plan_spares_copy(cluster->plan, "a", 0));
    model_node *owner = planner_model_owner(cluster, 0);
    model_node *standby = planner_model_node(cluster, (int32_t)task(0)->standbys[0]);
    park(0)->warm = planner_model_copy(cluster, standby, 0)->warm = false;
    cr_assert(planner_model_plan(cluster));
    cr_assert(task(0)->parked && !task(0)->releasing && cluster->plan->settled);
    cr_assert_not(leat__plan_spares_copy(cluster->plan, "a", 0));
    cr_assert(leat__plan_spares_copy(cluster->plan, "a", 1));

    owner->silent = true;
    planner_model_plan(cluster);
    cr_assert(task(0)->parked);
    owner->silent = false;
    planner_model_copy(cluster, owner, 0)->parked = false;
    planner_model_plan(cluster);
    cr_assert(!task(0)->parked && !cluster->plan->settled);
}

Test(planner, a_task_with_no_owner_keeps_every_copy)
{
    cluster = planner_model_new(1, 0, (const uint32_t[]){1, 1, 0});
    model_node *node = planner_model_join(cluster, -1);
    planner_model_settle(cluster);
    planner_model_restart(cluster, node);
    node->status.n_shapes = 1;
    planner_model_settle(cluster);
    cr_assert(task(1)->active == -1 && !leat__plan_spares_copy(cluster->plan, "b", 0));
    cr_assert(leat__plan_spares_copy(cluster->plan, "a", 0));
    cr_assert_not(leat__plan_spares_copy(cluster->plan, "a", 1));
    cr_assert_not(leat__plan_spares_copy(cluster->plan, "unknown", 0));
}

Test(planner, a_parked_task_moves_to_a_copy_that_is_further_on_and_stays)
{
    model_node **nodes = start(3, 1, 3);
    for (int is_standby = 0; is_standby < 2; is_standby++) {
        model_node *owner = planner_model_owner(cluster, 0), *ahead = NULL;
        for (size_t i = 0; i < 3; i++)
            if (nodes[i] != owner && planner_model_follows(cluster, nodes[i], 0) == is_standby)
                ahead = nodes[i];
        Leat__CopyStatus *parked = park(0);
        planner_model_copy(cluster, ahead, 0)->sequence = parked->sequence + 1;
        planner_model_plan(cluster);
        cr_assert(task(0)->releasing && target_of(0) == ahead && !cluster->plan->settled);

        parked->parked = false;
        planner_model_act(cluster);
        planner_model_settle(cluster);
        cr_assert(planner_model_owner(cluster, 0) == ahead && !task(0)->parked);
    }
}

static model_node *join_as_twin(const model_node *of)
{
    model_node *twin = planner_model_join(cluster, -1);
    twin->member.name = of->member.name;
    twin->member.address = of->member.address;
    return twin;
}

Test(planner, a_namesake_at_one_address_waits_with_a_warning_until_the_other_is_gone)
{
    model_node *first = start(1, 0, 4)[0];
    first->member.address = "http://host:7070";
    planner_model_plan(cluster);
    model_node *second = join_as_twin(first);
    cluster->leader = second->id;
    planner_model_settle(cluster);
    cr_assert(cluster->plan->n_nodes == 1 && planner_model_actives(cluster, first) == 4);
    cr_assert(!cluster->plan->n_refused && cluster->plan->n_warnings == 1);
    cr_assert(strstr(cluster->plan->warnings[0], "state folder was copied"));

    first->silent = true;
    planner_model_plan(cluster);
    cr_assert(cluster->plan->n_nodes == 1 && !cluster->plan->n_refused);
    first->listed = false;
    planner_model_settle(cluster);
    cr_assert(planner_model_actives(cluster, second) == 4 && !cluster->plan->n_warnings);
}

Test(planner, of_two_new_namesakes_neither_is_refused)
{
    start(1, 0, 4);
    model_node *dead = planner_model_join(cluster, -1);
    dead->member.address = "http://host:7070";
    dead->stalled = true;
    model_node *live = join_as_twin(dead);
    planner_model_run(cluster, 3);
    cr_assert(cluster->plan->n_nodes == 2 && !cluster->plan->n_refused);
    dead->listed = false;
    planner_model_settle(cluster);
    cr_assert_eq(planner_model_actives(cluster, live), 2);
}

Test(planner, warns_of_too_few_racks_or_nodes)
{
    start(1, 2, 4);
    cr_assert_eq(cluster->plan->n_warnings, 0);
    planner_model_join(cluster, 1);
    planner_model_plan(cluster);
    cr_assert(cluster->plan->n_warnings == 1 && strstr(cluster->plan->warnings[0], "2 nodes"));
    planner_model_join(cluster, 1);
    planner_model_plan(cluster);
    cr_assert(cluster->plan->n_warnings == 1 && strstr(cluster->plan->warnings[0], "2 racks"));
    planner_model_join(cluster, -1);
    planner_model_plan(cluster);
    cr_assert_eq(cluster->plan->n_warnings, 0);
}

Test(planner, ignores_copies_of_no_task_and_refuses_a_damaged_plan)
{
    model_node *node = start(1, 0, 2)[0];
    node->status.copies[0]->shape = 7;
    node->status.copies[1]->partition = 7;
    planner_model_plan(cluster);
    cr_assert(planner_model_actives(cluster, node) == 2 && !cluster->plan->settled);

    cluster->plan->tasks[1]->active = 1;
    Leat__Plan *next = NULL;
    leat_error *error = leat__plan_next(&(leat__planning){.previous = cluster->plan, .leader = ""},
                                        cluster->scratch, &next);
    cr_assert(leat_error_get_code(error) == LEAT_ERR_CORRUPT && !next);
    leat_error_free(error);
}

Test(planner, makes_no_plan_while_a_rescale_holds_the_last)
{
    start(1, 0, 2);
    Leat__Plan held = *cluster->plan, *next = NULL;
    held.rescale = (ProtobufCBinaryData){2, (uint8_t[]){8, 1}};
    leat_error *error = leat__plan_next(&(leat__planning){.previous = &held, .leader = ""},
                                        cluster->scratch, &next);
    cr_assert(leat_error_get_code(error) == LEAT_ERR_TOPOLOGY && !next);
    leat_error_free(error);
}
