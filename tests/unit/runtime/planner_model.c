#include "planner_model.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/arena.h"

#define MOST_NODES 1100

/* Criterion reports each assertion that passes, which is too slow for millions of them. */
#define REQUIRE(cluster, condition)                                                                \
    do {                                                                                           \
        if (!(condition)) fail(cluster, #condition);                                               \
    } while (0)

static _Noreturn void fail(const model *cluster, const char *condition)
{
    cr_assert_fail("seed %llu: %s", (unsigned long long)cluster->seed, condition);
    abort();
}

static void *allocate(const model *cluster, leat_arena *arena, size_t count, size_t size)
{
    void *items = leat__arena_array(arena, count, size);
    REQUIRE(cluster, items);
    return items;
}

model *planner_model_new(uint64_t seed, uint32_t standbys, const uint32_t *partitions)
{
    static char *const names[MODEL_SHAPES] = {"a", "b", "c", "d"};
    model *cluster = malloc(sizeof *cluster);
    if (!cluster) abort();
    *cluster = (model){.seed = seed,
                       .random = seed,
                       .arena = leat_arena_new(),
                       .scratch = leat_arena_new(),
                       .pace = 50,
                       .leader = "nobody",
                       .standbys = standbys,
                       .fences = true,
                       .checks_order = true};
    for (size_t i = 0; partitions[i]; i++) {
        leat__shape__init(&cluster->shapes[i]);
        cluster->shapes[i].name = names[i];
        cluster->shapes[i].partitions = partitions[i];
        cluster->shape_list[cluster->shape_count++] = &cluster->shapes[i];
        cluster->task_count += partitions[i];
    }
    cluster->nodes = allocate(cluster, cluster->arena, MOST_NODES, sizeof *cluster->nodes);
    cluster->heads = allocate(cluster, cluster->arena, cluster->task_count, sizeof(uint64_t));
    for (size_t task = 0; task < cluster->task_count; task++)
        cluster->heads[task] = 100;
    return cluster;
}

void planner_model_free(model *cluster)
{
    if (cluster->plan) leat__plan__free_unpacked(cluster->plan, NULL);
    leat_arena_free(cluster->arena);
    leat_arena_free(cluster->scratch);
    free(cluster);
}

size_t planner_model_random(model *cluster, size_t bound)
{
    cluster->random = cluster->random * UINT64_C(6364136223846793005) + 1442695040888963407;
    return bound ? (size_t)(cluster->random >> 33) % bound : 0;
}

void planner_model_restart(model *cluster, model_node *node)
{
    /* An id starts with the node's number, which is how planner_model_node() finds it. */
    snprintf(node->id, sizeof node->id, "%u/%u", (unsigned)strtoul(node->name, NULL, 10),
             (unsigned)cluster->members_made++);
    node->listed = true;
    node->silent = node->stalled = false;
    node->member.draining = false;
    for (size_t i = 0; i < node->status.n_copies; i++) {
        Leat__CopyStatus *copy = node->status.copies[i];
        copy->warm = false;
        copy->running = copy->released = 0;
    }
}

model_node *planner_model_join(model *cluster, int rack)
{
    REQUIRE(cluster, cluster->node_count < MOST_NODES);
    model_node *node = allocate(cluster, cluster->arena, 1, sizeof *node);
    snprintf(node->name, sizeof node->name, "%zu", cluster->node_count);
    if (rack >= 0) snprintf(node->rack, sizeof node->rack, "rack-%d", rack);
    leat__member__init(&node->member);
    node->member.member_id = node->id;
    node->member.name = node->name;
    node->member.rack = node->rack;
    node->member.capacity = 1;
    leat__status__init(&node->status);
    node->status.node = &node->member;
    node->status.shapes = cluster->shape_list;
    node->status.n_shapes = cluster->shape_count;
    node->copies = allocate(cluster, cluster->arena, cluster->task_count, sizeof *node->copies);
    planner_model_restart(cluster, node);
    return cluster->nodes[cluster->node_count++] = node;
}

Leat__CopyStatus *planner_model_copy(model *cluster, model_node *node, size_t task)
{
    REQUIRE(cluster, node);
    if (node->copies[task]) return &node->copies[task]->status;
    Leat__Status *status = &node->status;
    if (status->n_copies == node->copy_room) {
        node->copy_room = 2 * node->copy_room + 16;
        Leat__CopyStatus **more = allocate(cluster, cluster->arena, node->copy_room, sizeof *more);
        if (status->n_copies) memcpy(more, status->copies, status->n_copies * sizeof *more);
        status->copies = more;
    }
    model_copy *copy = node->copies[task] = allocate(cluster, cluster->arena, 1, sizeof *copy);
    copy->task = task;
    leat__copy_status__init(&copy->status);
    copy->status.partition = (uint32_t)task;
    while (copy->status.partition >= cluster->shapes[copy->status.shape].partitions)
        copy->status.partition -= cluster->shapes[copy->status.shape++].partitions;
    return status->copies[status->n_copies++] = &copy->status;
}

/* NULL if the member is no longer listed. */
static model_node *find_member(const model *cluster, const char *id)
{
    model_node *node = cluster->nodes[strtoul(id, NULL, 10)];
    return node->listed && !strcmp(node->id, id) ? node : NULL;
}

model_node *planner_model_node(const model *cluster, int32_t index)
{
    return index < 0 ? NULL : find_member(cluster, cluster->plan->nodes[index]->member_id);
}

model_node *planner_model_owner(const model *cluster, size_t task)
{
    return planner_model_node(cluster, cluster->plan->tasks[task]->active);
}

static bool follows(const Leat__Plan *plan, size_t task, const char *id)
{
    for (size_t i = 0; task < plan->n_tasks && i < plan->tasks[task]->n_standbys; i++)
        if (!strcmp(plan->nodes[plan->tasks[task]->standbys[i]]->member_id, id)) return true;
    return false;
}

bool planner_model_follows(const model *cluster, const model_node *node, size_t task)
{
    return follows(cluster->plan, task, node->id);
}

size_t planner_model_actives(const model *cluster, const model_node *node)
{
    size_t count = 0;
    for (size_t task = 0; task < cluster->plan->n_tasks; task++)
        count += planner_model_owner(cluster, task) == node;
    return count;
}

void planner_model_release_all(model *cluster, model_node *node)
{
    for (size_t task = 0; task < cluster->plan->n_tasks; task++) {
        if (planner_model_owner(cluster, task) != node) continue;
        Leat__CopyStatus *copy = planner_model_copy(cluster, node, task);
        copy->released = cluster->plan->tasks[task]->grant;
        copy->running = 0;
    }
}

static void check_may_be_given(model *cluster, const Leat__Plan *next, int32_t index, size_t task)
{
    model_node *node = find_member(cluster, next->nodes[index]->member_id);
    REQUIRE(cluster, node && !node->silent && !node->member.draining);
    size_t tasks = 0;
    for (size_t shape = 0; shape < node->status.n_shapes; shape++)
        tasks += node->status.shapes[shape]->partitions;
    REQUIRE(cluster, task < tasks);
}

static void check_grant(model *cluster, const Leat__Plan *next, size_t task)
{
    const Leat__Plan *plan = cluster->plan;
    const Leat__Assignment *now = next->tasks[task];
    const Leat__Assignment *before = plan && task < plan->n_tasks ? plan->tasks[task] : NULL;
    model_node *owner = before ? planner_model_owner(cluster, task) : NULL;
    bool released = owner && !owner->silent && owner->copies[task] &&
                    owner->copies[task]->status.released == before->grant;
    if (owner && !released) {
        REQUIRE(cluster, now->active >= 0 && now->grant == before->grant);
        REQUIRE(cluster, !strcmp(next->nodes[now->active]->member_id, owner->id));
        REQUIRE(cluster, now->releasing || !before->releasing);
        REQUIRE(cluster, !owner->silent || now->releasing == before->releasing);
    } else if (now->active >= 0) {
        REQUIRE(cluster, now->grant == next->version && !now->releasing);
        check_may_be_given(cluster, next, now->active, task);
    }
}

static void check_standbys(model *cluster, const Leat__Plan *next, size_t task)
{
    const Leat__Assignment *now = next->tasks[task];
    bool target_follows = now->target < 0;
    size_t heard = 0;
    for (size_t i = 0; i < now->n_standbys; i++) {
        int32_t standby = (int32_t)now->standbys[i];
        REQUIRE(cluster, standby != now->active && (!i || now->standbys[i - 1] < now->standbys[i]));
        target_follows |= standby == now->target;
        const model_node *node = find_member(cluster, next->nodes[standby]->member_id);
        REQUIRE(cluster, node);
        heard += !node->silent;
        if (!cluster->plan || !follows(cluster->plan, task, next->nodes[standby]->member_id))
            check_may_be_given(cluster, next, standby, task);
    }
    REQUIRE(cluster, target_follows);
    REQUIRE(cluster, heard <= 2 * (size_t)cluster->standbys + 2);
}

static leat_bytes next_plan(model *cluster, const leat__planning *planning)
{
    Leat__Plan *next = NULL;
    REQUIRE(cluster, !leat__plan_next(planning, cluster->scratch, &next));
    if (!next) return LEAT_NULL;
    uint8_t *bytes = allocate(cluster, cluster->scratch, leat__plan__get_packed_size(next), 1);
    return (leat_bytes){bytes, leat__plan__pack(next, bytes)};
}

static void check_order(model *cluster, const leat__planning *planning, leat__candidate *members,
                        leat_bytes expected)
{
    for (size_t i = planning->member_count; i > 1; i--) {
        size_t other = planner_model_random(cluster, i);
        leat__candidate last = members[i - 1];
        members[i - 1] = members[other];
        members[other] = last;
    }
    leat_bytes again = next_plan(cluster, planning);
    REQUIRE(cluster, again.size == expected.size);
    REQUIRE(cluster,
            !again.data || !expected.data || !memcmp(again.data, expected.data, again.size));
}

bool planner_model_plan(model *cluster)
{
    leat_arena_reset(cluster->scratch);
    size_t dead = cluster->plan && cluster->fences ? cluster->plan->n_dead : 0;
    leat__candidate *members =
        allocate(cluster, cluster->scratch, cluster->node_count, sizeof *members);
    const char **fenced = allocate(cluster, cluster->scratch, dead, sizeof *fenced);
    leat__planning planning = {.previous = cluster->plan,
                               .leader = cluster->leader,
                               .members = members,
                               .fenced = fenced,
                               .fenced_count = dead,
                               .standby_replicas = cluster->standbys,
                               .wait_over = cluster->wait_over};
    for (size_t i = 0; i < dead; i++)
        fenced[i] = cluster->plan->dead[i]->member_id;
    for (size_t i = 0; i < cluster->node_count; i++) {
        const model_node *node = cluster->nodes[i];
        if (node->listed)
            members[planning.member_count++] =
                (leat__candidate){node->id, node->silent ? NULL : &node->status};
    }

    leat_bytes packed = next_plan(cluster, &planning);
    if (cluster->checks_order) check_order(cluster, &planning, members, packed);
    if (!packed.data) return false;
    Leat__Plan *next = leat__plan__unpack(NULL, packed.size, packed.data);
    REQUIRE(cluster, next && next->parent == (cluster->plan ? cluster->plan->version : 0));
    REQUIRE(cluster, next->version == next->parent + 1);
    for (size_t task = 0; task < next->n_tasks; task++) {
        check_grant(cluster, next, task);
        check_standbys(cluster, next, task);
    }
    if (cluster->plan) leat__plan__free_unpacked(cluster->plan, NULL);
    cluster->plan = next;
    return true;
}

static Leat__CopyStatus *catch_up(model *cluster, model_node *node, size_t task)
{
    Leat__CopyStatus *copy = planner_model_copy(cluster, node, task);
    node->copies[task]->assigned = true;
    copy->sequence += cluster->pace;
    copy->warm = copy->sequence >= cluster->heads[task];
    if (copy->warm) copy->sequence = cluster->heads[task];
    return copy;
}

static void act_on_task(model *cluster, size_t task)
{
    const Leat__Assignment *assignment = cluster->plan->tasks[task];
    model_node *node = planner_model_owner(cluster, task);
    if (node && !node->stalled) {
        Leat__CopyStatus *copy = catch_up(cluster, node, task);
        if (assignment->releasing) copy->released = assignment->grant;
        copy->running = copy->warm && copy->released != assignment->grant ? assignment->grant : 0;
        if (copy->running) copy->sequence = ++cluster->heads[task];
    }
    for (size_t i = 0; i < assignment->n_standbys; i++) {
        node = planner_model_node(cluster, (int32_t)assignment->standbys[i]);
        if (node && !node->stalled) REQUIRE(cluster, !catch_up(cluster, node, task)->running);
    }
}

void planner_model_act(model *cluster)
{
    for (size_t task = 0; task < cluster->plan->n_tasks; task++)
        act_on_task(cluster, task);
    for (size_t i = 0; i < cluster->node_count; i++) {
        const model_node *node = cluster->nodes[i];
        for (size_t j = 0; node->listed && !node->stalled && j < node->status.n_copies; j++) {
            model_copy *copy = (model_copy *)node->status.copies[j];
            REQUIRE(cluster, copy->assigned || !copy->status.running);
            copy->status.warm = copy->status.warm && copy->assigned;
            copy->assigned = false;
        }
    }
}

void planner_model_run(model *cluster, size_t rounds)
{
    while (rounds--) {
        planner_model_plan(cluster);
        planner_model_act(cluster);
    }
}

void planner_model_settle(model *cluster)
{
    size_t rounds = 0;
    do {
        REQUIRE(cluster, rounds++ < 100);
        planner_model_run(cluster, 1);
    } while (!cluster->plan->settled || (cluster->fences && cluster->plan->n_dead));
    REQUIRE(cluster, !planner_model_plan(cluster));
}
