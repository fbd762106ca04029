/* Scenarios in which the changelog is finite. As in scenarios.c, each waits for every step of its
 * story, and the audit and cluster_finish() check the rest. */
#include "audit.h"
#include "scripts.h"
#include "state/copy.h"
#include "workload.h"
#include <stdio.h>

#define RETENTION_MS 6000
#define PARTITIONS 2

static broker_log *changelog_of(const char *subtopology, int32_t partition)
{
    char topic[NAME_BYTES];
    (void)snprintf(topic, sizeof topic, APPLICATION "-leat-changelog-%s", subtopology);
    return broker_log_of(topic, partition);
}

static void start_some(sim_cluster *cluster, size_t machines)
{
    for (size_t i = 0; i < machines; i++)
        machine_start(&cluster->machines[i]);
    cluster_settle(cluster);
}

/* As a broker does, but at once and to the record. */
static void apply_retention(void)
{
    for (int i = 0; i < 2 * PARTITIONS; i++) {
        broker_log *log = changelog_of(i % 2 ? "left" : "groups", i / 2);
        for (int64_t at = log ? log->start : 0; log && at < log->stable; at++) {
            const broker_entry *entry = &log->entries[at];
            if (!entry->marker &&
                entry->record.timestamp_ms > EPOCH_MS + sim_now() / MS - RETENTION_MS)
                break;
            log->start = at + 1;
        }
    }
}

static void live_under_retention(int64_t duration)
{
    for (int64_t until = sim_now() + duration; sim_now() < until; sim_sleep(50 * MS))
        apply_retention();
}

/* With an archive a cluster that has stopped cleanly outlasts any retention. */
void script_retention_bites(sim_cluster *cluster)
{
    cluster_open(cluster,
                 (cluster_options){.partitions = PARTITIONS, .standbys = sim_between(0, 1)});
    cluster->network.retention_ms = RETENTION_MS;
    start_some(cluster, (size_t)sim_between(1, 2));
    live_under_retention(sim_between(8, 12) * SECONDS);
    if (sim_chance(50)) cluster->input_resumes = sim_now() + 8 * SECONDS;
    live_under_retention(7 * SECONDS);
    SIM_CHECK(changelog_of("left", 0)->start > 0, "the changelog is still whole");

    sim_machine *first = &cluster->machines[0];
    bool rests = cluster->has_archive && first->node->config.handover_timeout_ms >= 6000;
    if (rests && cluster->machines[1].node) {
        client_crash(&cluster->machines[1].client);
        machine_await_exit(&cluster->machines[1]);
        cluster_settle(cluster);
    }
    if (rests) {
        leat_node_stop(first->node);
        machine_await_exit(first);
        live_under_retention(8 * SECONDS);
        SIM_CHECK(changelog_of("left", 0)->start == changelog_of("left", 0)->end,
                  "the changelog is not empty");
    }
    cluster_lose_every_disk(cluster);
}

/* Its disk has entries that were deleted in the part of the log that is gone. */
void script_stale_node_returns(sim_cluster *cluster)
{
    cluster_open(cluster, (cluster_options){.partitions = 1, .standbys = 1});
    cluster->network.retention_ms = RETENTION_MS;
    start_some(cluster, 2);
    sim_sleep(SECONDS);
    sim_machine *stale = &cluster->machines[0], *other = &cluster->machines[1];
    leat_node_stop(stale->node);
    machine_await_exit(stale);
    int64_t left_at = changelog_of("left", 0)->end;
    AWAIT(changelog_of("left", 0)->start > left_at + 2, 100 * MS, "the log is trimmed past it");
    if (sim_chance(50)) client_crash(&other->client);
    machine_start(stale);
}

static size_t count_snapshots(sim_machine *machine)
{
    return machine->node->copies[0].safety.snapshots;
}

/* Its successor has meanwhile taken snapshots of its own, and collected those before them. */
void script_zombie_uploads(sim_cluster *cluster)
{
    cluster_open(cluster, (cluster_options){.partitions = 1, .needs_archive = true});
    cluster->network.retention_ms = RETENTION_MS;
    cluster->hasty = true;
    sim_machine *zombie = &cluster->machines[0], *heir = &cluster->machines[1];
    start_some(cluster, 1);
    AWAIT(replica_count().snapshots >= 4, 100 * MS, "there are snapshots");
    zombie->client.trap =
        (sim_trap){TRAP_PAUSE, "leat-porter", sim_chance(70) ? "archive_put" : "archive_list",
                   sim_between(0, 5), FOREVER};
    AWAIT(zombie->client.paused_until > sim_now(), 10 * MS, "it pauses in the middle");
    machine_start(heir);
    AWAIT(heir->node->ready && count_snapshots(heir) >= 4, 100 * MS, "its heir takes snapshots");

    sim_note("%s wakes", zombie->name);
    zombie->client.paused_until = 0;
    sim_sleep(sim_between(0, 3 * SECONDS));
    cluster_lose_every_disk(cluster);
}

/* Within the archive's grace, each snapshot lengthens the list of condemned objects, which is then
 * logged again. That must not call for the next. */
void script_idle_task_rests(sim_cluster *cluster)
{
    cluster_open(cluster,
                 (cluster_options){.partitions = 1, .needs_archive = true, .timely = true});
    cluster->network.retention_ms = cluster->erase_deadline_ms = 0;
    cluster->hasty = false;
    sim_machine *machine = &cluster->machines[0];
    machine_start(machine);
    leat__config *config = &machine->node->config;
    config->snapshot_interval_ms = 500;
    config->pace.short_log_bytes = 2000;
    config->pace.purge_stage_ms = 600000;
    cluster_settle(cluster);
    sim_sleep(4 * SECONDS);
    cluster->input_resumes = FOREVER;

    leat__state *state = machine->node->copies[0].state;
    sim_sleep(3 * SECONDS);
    uint64_t changed = state->changed_sequence;
    size_t before = count_snapshots(machine);
    sim_sleep(3 * SECONDS);
    SIM_CHECK(state->changed_sequence != changed ||
                  count_snapshots(machine) - before <= config->snapshot_keep + 1,
              "a task that has not changed took %zu snapshots", count_snapshots(machine) - before);
}
