/* Scenarios of the lake sink. lake_audit.c reads the table meanwhile, and cluster_finish() checks
 * the end. One machine runs every task at first, so its trap meets the thread that it waits for. */
#include "scripts.h"

/* A commit of a few files makes about so many writes, and the first has those of a new table. */
#define COMMIT_WRITES 16
#define NEW_TABLE_WRITES 4
#define CLUSTERING_WRITES 7
#define STRIDE 4

static sim_machine *start_alone(sim_cluster *cluster, lake_options lake)
{
    cluster_open(cluster, (cluster_options){.partitions = 1, .timely = true, .lake = lake});
    machine_start(&cluster->machines[0]);
    return &cluster->machines[0];
}

static void await_commit(void)
{
    int64_t before_ms = lake_audit_progress().committed_ms;
    AWAIT(before_ms && lake_audit_progress().swept_ms > before_ms, 5 * MS, "a commit is complete");
}

static void await_first_commits(void)
{
    AWAIT(lake_audit_progress().committed_ms, 20 * MS, "the table has a commit");
    await_commit();
}

static void spring(sim_machine *machine, sim_trap trap)
{
    machine->client.trap = trap;
    AWAIT(machine->client.trap.effect == TRAP_NONE, 10 * MS, "the trap springs");
    lake_audit_read();
}

static void await_trimming(void)
{
    int64_t past_ms = EPOCH_MS + sim_now() / MS;
    AWAIT(lake_audit_progress().committed_ms > past_ms, 100 * MS, "the table has a later commit");
    AWAIT(lake_audit_progress().trimmed_ms > past_ms, 100 * MS, "the timeline is trimmed");
}

static void crash_and_wipe(sim_machine *machine, const char *thread, int64_t writes)
{
    spring(machine, (sim_trap){TRAP_CRASH, thread, "lake_write", writes, 0});
    cluster_lose_every_disk(machine->cluster);
    machine_start(machine);
}

void script_lake_commit_crashes(sim_cluster *cluster)
{
    sim_machine *machine = start_alone(cluster, lake_choose());
    for (int64_t step = sim_between(0, STRIDE - 1); step < COMMIT_WRITES; step += STRIDE) {
        await_first_commits();
        crash_and_wipe(machine, "leat-publish", step);
    }
}

void script_lake_first_commit_fails(sim_cluster *cluster)
{
    sim_machine *machine = start_alone(cluster, lake_choose());
    if (sim_chance(50)) crash_and_wipe(machine, "leat-prepare", 1);
    crash_and_wipe(machine, "leat-publish", sim_between(0, NEW_TABLE_WRITES + COMMIT_WRITES / 2));
    await_first_commits();
}

static void wake(sim_machine *zombie)
{
    sim_note("%s wakes", zombie->name);
    zombie->client.paused_until = 0;
    for (int i = 0; i < 20; i++, sim_sleep(20 * MS))
        lake_audit_read();
}

static void wake_after_trimming(sim_machine *zombie, const char *thread, const char *call,
                                int64_t skip)
{
    spring(zombie, (sim_trap){TRAP_PAUSE, thread, call, skip, FOREVER});
    machine_start(&zombie->cluster->machines[1]);
    await_trimming();
    wake(zombie);
}

void script_lake_writer_wakes(sim_cluster *cluster)
{
    lake_options lake = lake_choose();
    sim_machine *zombie = start_alone(cluster, lake);
    await_first_commits();
    bool reads = lake.type == LEAT_LAKE_COPY_ON_WRITE && sim_chance(50);
    wake_after_trimming(zombie, "leat-prepare", reads ? "lake_read" : "lake_write",
                        sim_between(0, 2));
}

/* It has read the timeline, and is about to start that, or to add to it. */
void script_lake_publisher_wakes(sim_cluster *cluster)
{
    sim_machine *zombie = start_alone(cluster, lake_choose());
    int64_t skip = sim_between(NEW_TABLE_WRITES - 2, NEW_TABLE_WRITES - 1);
    if (sim_chance(65)) {
        await_first_commits();
        skip = sim_between(0, sim_chance(50) ? 3 : COMMIT_WRITES);
    }
    wake_after_trimming(zombie, "leat-publish", "lake_write", skip);
}

void script_lake_compaction_lags(sim_cluster *cluster)
{
    lake_options lake = {.writers = 1,
                         .keys = (uint64_t)SIM_PICK(31, 211),
                         .type = LEAT_LAKE_MERGE_ON_READ,
                         .partitioned = sim_chance(50)};
    sim_machine *machine = start_alone(cluster, lake);
    for (int tries = 0; !lake_audit_progress().carried_logs; tries++) {
        SIM_CHECK(tries < 5, "no log is carried over to a compacted slice");
        spring(machine, (sim_trap){TRAP_STALL, "leat-job", "lake_read", 0, 3 * SECONDS});
        for (int i = 0; i < 20 && !lake_audit_progress().carried_logs; i++, sim_sleep(250 * MS))
            lake_audit_read();
    }
    await_commit();
    lake_audit_read();
}

/* Its heir clusters the same files, or finishes its commit. */
void script_lake_clustering_wakes(sim_cluster *cluster)
{
    lake_options lake = {.writers = 1, .partitioned = sim_chance(50), .sorted = sim_chance(50)};
    sim_machine *zombie = start_alone(cluster, lake);
    await_first_commits();
    int64_t skip = sim_between(0, CLUSTERING_WRITES - 1);
    if (sim_chance(30)) {
        wake_after_trimming(zombie, "leat-publish", "lake_cluster", skip);
        return;
    }
    spring(zombie, (sim_trap){TRAP_PAUSE, "leat-publish", "lake_cluster", skip, FOREVER});
    size_t before = lake_audit_progress().clusterings;
    machine_start(&cluster->machines[1]);
    AWAIT(lake_audit_progress().clusterings > before, 20 * MS, "the heir clusters");
    wake(zombie);
}
