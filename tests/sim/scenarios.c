/* Each scenario waits for every step of its story, so it fails rather than pass without having
 * happened. The audit and cluster_finish() check the rest. */
#include "audit.h"
#include "scripts.h"
#include "workload.h"
#include <inttypes.h>

static void start_settled(sim_cluster *cluster, size_t machines, int64_t standbys)
{
    cluster_open(cluster, (cluster_options){PARTITIONS_MOST, standbys, 0, 1000});
    for (size_t i = 0; i < machines; i++)
        machine_start(&cluster->machines[i]);
    cluster_settle(cluster);
}

static sim_machine *leader_of(sim_cluster *cluster)
{
    return cluster_machine_of(cluster, audit_plan()->leader);
}

static void pause_before(sim_machine *machine, const char *thread, const char *call)
{
    machine->client.trap = (sim_trap){TRAP_PAUSE, thread, call, 0, FOREVER};
}

static bool is_paused(const sim_machine *machine)
{
    return machine->client.paused_until > sim_now();
}

/* A node is paused in the middle of a commit until others have taken its tasks and moved on. */
void script_expelled_node_wakes(sim_cluster *cluster)
{
    static const char *const calls[] = {"member_identity", "writer_begin", "writer_send_offsets",
                                        "writer_send", "writer_commit"};
    start_settled(cluster, (size_t)sim_between(2, 3), sim_between(0, 1));
    const Leat__Plan *plan = audit_plan();
    int32_t busy = plan->tasks[PARTITIONS_MOST + workload_key_at(0).partition]->active;
    const char *old_id = plan->nodes[busy]->member_id;
    sim_machine *sleeper = cluster_machine_of(cluster, old_id);
    pause_before(sleeper, "leat-commit", calls[sim_index(COUNT_OF(calls))]);
    AWAIT(is_paused(sleeper), 10 * MS, "the node pauses");
    AWAIT(leat__plan_node(audit_plan(), old_id) < 0 && audit_plan()->settled, 10 * MS,
          "the others take its tasks");
    sim_sleep(sim_between(0, SECONDS));

    sim_note("%s wakes", sleeper->name);
    sleeper->client.paused_until = 0;
    cluster_settle(cluster);
    SIM_CHECK(strcmp(sleeper->node->member_id, old_id) != 0, "it should have a new member id");
}

/* The leader's offsets have been accepted, so only the shared transactional id can stop its plan.
 */
void script_leader_commits_late(sim_cluster *cluster)
{
    start_settled(cluster, 2, sim_between(0, 1));
    sim_machine *leader = leader_of(cluster);
    pause_before(leader, "leat-leader", sim_chance(50) ? "writer_send" : "writer_commit");
    machine_start(&cluster->machines[2]);
    AWAIT(is_paused(leader), 10 * MS, "the leader pauses with a plan half sent");
    AWAIT(leader_of(cluster) != leader, MS, "its successor plans");
    if (sim_chance(50)) sim_sleep(sim_between(0, SECONDS));

    sim_note("%s wakes", leader->name);
    size_t fencings = leader->client.fencings;
    leader->client.paused_until = 0;
    AWAIT(leader->client.fencings > fencings, 10 * MS, "the old leader is fenced");
}

/* The index of a task that a node other than the leader must release to `target`, or -1. */
static int moving_to(sim_cluster *cluster, const sim_machine *target)
{
    const Leat__Plan *plan = audit_plan();
    for (size_t i = 0; i < plan->n_tasks; i++) {
        const Leat__Assignment *task = plan->tasks[i];
        if (task->releasing && task->target >= 0 &&
            cluster_machine_of(cluster, plan->nodes[task->target]->member_id) == target &&
            strcmp(plan->nodes[task->active]->member_id, plan->leader) != 0)
            return (int)i;
    }
    return -1;
}

static bool owns(const char *member_id, int task)
{
    const Leat__Plan *plan = audit_plan();
    return plan->tasks[task]->active == leat__plan_node(plan, member_id);
}

/* The owner's status still names its old release when the new leader first hears from it. */
void script_released_task_returns(sim_cluster *cluster)
{
    start_settled(cluster, 2, 0);
    sim_sleep(SECONDS);
    sim_machine *leader = leader_of(cluster), *target = &cluster->machines[2];
    machine_start(target);
    AWAIT(moving_to(cluster, target) >= 0, MS / 10, "a task is to be released");
    int task = moving_to(cluster, target);
    const Leat__Plan *plan = audit_plan();
    const char *owner = plan->nodes[plan->tasks[task]->active]->member_id;
    uint64_t released = plan->tasks[task]->grant;
    client_crash(&target->client);

    AWAIT(owns(owner, task) && audit_plan()->tasks[task]->grant > released, MS,
          "the plan gives the task back");
    uint64_t grant = audit_plan()->tasks[task]->grant;
    bool moving_on = audit_plan()->tasks[task]->target >= 0;
    client_crash(&leader->client);
    cluster_settle(cluster);
    SIM_CHECK(owns(owner, task) && (moving_on || audit_plan()->tasks[task]->grant == grant),
              "the release of grant %" PRIu64 " freed grant %" PRIu64, released, grant);
}

/* Every node dies, and they come back a second apart, well within return.wait.ms. */
void script_cluster_returns(sim_cluster *cluster)
{
    cluster_open(cluster, (cluster_options){PARTITIONS_MOST, 0, 0, 30000});
    for (size_t i = 0; i < 2; i++)
        machine_start(&cluster->machines[i]);
    cluster_settle(cluster);
    const Leat__Plan *before = audit_plan();
    bool clean = sim_chance(50);
    if (!clean) sim_sleep(62 * SECONDS); /* Until even an idle task has been flushed. */
    cluster->network.outage_until = FOREVER;
    for (size_t i = 0; i < 2; i++) {
        if (!clean) client_crash(&cluster->machines[i].client);
        leat_node_stop(cluster->machines[i].node);
    }
    for (size_t i = 0; i < 2; i++)
        machine_await_exit(&cluster->machines[i]);
    cluster->network.outage_until = 0;

    uint64_t version = audit_plan()->version;
    machine_start(&cluster->machines[0]);
    AWAIT(audit_plan()->version > version, 10 * MS, "the first node plans");
    sim_sleep(SECONDS);
    machine_start(&cluster->machines[1]);
    for (int64_t until = sim_now() + 3 * SECONDS; sim_now() < until; sim_sleep(5 * MS)) {
        const Leat__Plan *plan = audit_plan();
        for (size_t i = 0; i < plan->n_tasks; i++)
            SIM_CHECK(plan->tasks[i]->active < 0 ||
                          strcmp(plan->nodes[plan->tasks[i]->active]->name,
                                 before->nodes[before->tasks[i]->active]->name) == 0,
                      "task %zu does not go back to its disk", i);
    }
}
