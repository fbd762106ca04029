/* Scenarios of a two-phase sink. depot_audit.c checks each round, and cluster_finish() the end. */
#include "audit.h"
#include "runtime/view.h"
#include "scripts.h"
#include "workload.h"
#include <inttypes.h>

#define DAY_MS 86400000
#define INTERVAL_MS 2000

static void start_two(sim_cluster *cluster, bool skewed)
{
    depot_options depot = {.writers = 3, .interval_ms = INTERVAL_MS, .last_is_idle = true};
    cluster_options options = {
        .partitions = 2, .standbys = 1, .timely = true, .prompt = skewed, .depot = depot};
    cluster_open(cluster, options);
    machine_start(&cluster->machines[0]);
    machine_start(&cluster->machines[1]);
    cluster->had_wrong_clock = skewed;
    if (skewed) cluster->machines[1].client.wall_skew_ms = DAY_MS;
    cluster_settle(cluster);
    AWAIT(depot_audit_read() > 0, 100 * MS, "records are published");
}

static sim_machine *owner_of(sim_cluster *cluster, const char *subtopology, int32_t partition)
{
    const Leat__Plan *plan = audit_plan();
    int32_t node = leat__plan_tasks(plan, subtopology, NULL)[partition]->active;
    return cluster_machine_of(cluster, plan->nodes[node]->member_id);
}

static leat__sink_view view_of(sim_machine *machine, bool *warns)
{
    leat_arena arena = {0};
    leat__node_view view;
    sim_must(leat__node_view_take(machine->node, &arena, &view));
    leat__sink_view sink = view.sinks[0];
    *warns = sink.warning != NULL;
    leat__plan_release(view.plan);
    leat__arena_release(&arena);
    return sink;
}

/* A round is an interval old when the next ends, which leaves another to report and publish that.
 * But a lane fetches nothing while it has a backlog, and the smallest epochs make a burst last 2 s.
 */
void script_sink_ignores_clocks(sim_cluster *cluster)
{
    start_two(cluster, true);
    sim_sleep(2 * SECONDS);
    for (int64_t until = sim_now() + 8 * SECONDS; sim_now() < until; sim_sleep(100 * MS)) {
        int64_t delay_ms = EPOCH_MS + sim_now() / MS - depot_latest_ms();
        bool warns = false;
        int64_t shown_ms = view_of(owner_of(cluster, "depot.publish", 0), &warns).delay_ms;
        SIM_CHECK(delay_ms < 2 * INTERVAL_MS && shown_ms < 2 * INTERVAL_MS && !warns,
                  "the last round is %" PRId64 " ms old, and is shown as %" PRId64, delay_ms,
                  shown_ms);
    }
}

/* It wakes in the middle of a round that others have since prepared again, or published. */
void script_sink_zombie_wakes(sim_cluster *cluster)
{
    start_two(cluster, false);
    bool publishes = sim_chance(50);
    sim_machine *zombie = owner_of(cluster, publishes ? "depot.publish" : "depot.write", 0);
    zombie->client.trap = (sim_trap){TRAP_PAUSE, publishes ? "leat-publish" : "leat-prepare",
                                     "archive_put", sim_between(0, 2), FOREVER};
    AWAIT(zombie->client.paused_until > sim_now(), 10 * MS, "it pauses in the middle");
    int64_t paused_ms = EPOCH_MS + sim_now() / MS;
    AWAIT(depot_latest_ms() > paused_ms + INTERVAL_MS, 100 * MS, "its heir publishes");
    sim_note("%s wakes", zombie->name);
    zombie->client.paused_until = 0;
    sim_sleep(sim_between(0, 3 * SECONDS));
}

/* Nothing is published meanwhile, but the other tasks of its lane go on, and the status says why.
 */
void script_sink_writer_hangs(sim_cluster *cluster)
{
    depot_options depot = {.writers = 2, .interval_ms = 1000, .last_is_idle = true};
    cluster_open(cluster, (cluster_options){.partitions = 1, .timely = true, .depot = depot});
    sim_machine *machine = &cluster->machines[0];
    machine_start(machine);
    machine->client.trap = (sim_trap){TRAP_STALL, "leat-prepare", "archive_put", 1, 38 * SECONDS};
    AWAIT(machine->client.trap.effect == TRAP_NONE, 10 * MS, "a writer hangs");
    sim_sleep(SECONDS);
    cluster->input_resumes = sim_now() + 36 * SECONDS;
    sim_sleep(34 * SECONDS);
    SIM_CHECK(workload_check_results(), "a writer holds the other tasks up");
    bool warns = false;
    leat__sink_view sink = view_of(machine, &warns);
    SIM_CHECK(warns && sink.lagging_writer == 0 && sink.delay_ms > 34000,
              "the status does not name the writer");
}
