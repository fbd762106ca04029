/* Each run draws its own weights for the faults, and leaves some out altogether. A mix of
 * everything every time would keep the cluster down, and never reach the states that take calm to
 * build. */
#include "audit.h"
#include "group.h"
#include "runtime/view.h"
#include "scripts.h"
#include <inttypes.h>

typedef void fault(sim_cluster *cluster, sim_machine *victim);

/* Around the session timeout, where a node may or may not be expelled, or well past it. */
static int64_t awkward_duration(const sim_cluster *cluster)
{
    return sim_between(0, cluster->network.session_timeout * SIM_PICK(1, 2, 2, 4));
}

static int64_t note_spell(const char *who, const char *what, int64_t duration)
{
    sim_note("%s %s for %" PRId64 " ms", who, what, duration / MS);
    return sim_now() + duration;
}

static void set_trap(sim_machine *victim, trap_effect effect)
{
    static const char *const calls[] = {"member_identity", "writer_begin",   "writer_send_offsets",
                                        "writer_send",     "writer_commit",  "writer_open",
                                        "stable_offsets",  "describe_group", "publish",
                                        "disk_write",      "disk_rename",    "archive_put",
                                        "archive_get",     "archive_remove", "ask_peer",
                                        "delete_records"};
    const char *call = sim_chance(60) ? calls[sim_index(COUNT_OF(calls))] : NULL;
    int64_t skip = sim_between(0, call ? 1 : 200);
    if (victim->cluster->options.lake.writers && sim_chance(50)) {
        call = sim_chance(70) ? "lake_write" : "lake_read";
        skip = sim_between(0, 20);
    }
    victim->client.trap = (sim_trap){.effect = effect,
                                     .call = call,
                                     .skip = skip,
                                     .duration = awkward_duration(victim->cluster)};
}

static void crash(sim_cluster *cluster, sim_machine *victim)
{
    (void)cluster;
    set_trap(victim, TRAP_CRASH);
}

static void pause_process(sim_cluster *cluster, sim_machine *victim)
{
    (void)cluster;
    set_trap(victim, TRAP_PAUSE);
}

static void stall_thread(sim_cluster *cluster, sim_machine *victim)
{
    (void)cluster;
    set_trap(victim, TRAP_STALL);
}

static void cut_off(sim_cluster *cluster, sim_machine *victim)
{
    victim->client.cut_off_until =
        note_spell(victim->name, "is cut off", awkward_duration(cluster));
}

static void silence(sim_cluster *cluster, sim_machine *victim)
{
    victim->client.silent_until =
        note_spell(victim->name, "loses its heartbeats", awkward_duration(cluster));
}

static void broker_outage(sim_cluster *cluster, sim_machine *victim)
{
    (void)victim;
    cluster->network.outage_until = note_spell("Kafka", "is down", awkward_duration(cluster));
    if (sim_chance(50)) group_forgive(cluster->network.outage_until);
}

static void archive_outage(sim_cluster *cluster, sim_machine *victim)
{
    (void)victim;
    cluster->network.archive_down_until =
        note_spell("the archive", "is down", awkward_duration(cluster));
}

static void change_network(sim_cluster *cluster, sim_machine *victim)
{
    (void)victim;
    sim_network *network = &cluster->network;
    network->latency = SIM_PICK(200, MS, 5 * MS, 20 * MS);
    network->loss_per_mille = (int)SIM_PICK(0, 2, 10, 40);
    network->late_end_percent = (int)SIM_PICK(0, 5, 25);
    sim_note("network: %" PRId64 " us, %d lost in 1000, %d%% late ends", network->latency,
             network->loss_per_mille, network->late_end_percent);
}

static void skew_clock(sim_cluster *cluster, sim_machine *victim)
{
    cluster->had_wrong_clock = true;
    victim->client.wall_skew_ms = sim_between(-1800000, 1800000);
    sim_note("%s's clock is off by %" PRId64 " ms", victim->name, victim->client.wall_skew_ms);
}

static void fill_disk(sim_cluster *cluster, sim_machine *victim)
{
    (void)cluster;
    bool full = sim_chance(70);
    sim_note("%s's disk %s", victim->name, full ? "is full" : "has room");
    victim->disk_filled |= full;
    memory_disk_set_full(victim->disk, full);
}

static void terminate(sim_cluster *cluster, sim_machine *victim)
{
    (void)cluster;
    sim_note("%s gets SIGTERM", victim->name);
    leat_node_stop(victim->node);
}

static void drain(sim_cluster *cluster, sim_machine *victim)
{
    (void)cluster;
    sim_note("%s %s", victim->name, victim->node->draining ? "stops draining" : "drains");
    leat__node_drain(victim->node, !victim->node->draining);
}

static void lose_rack(sim_cluster *cluster, sim_machine *victim)
{
    for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++)
        if (each->rack == victim->rack && each->node) client_crash(&each->client);
}

static void expire_offsets(sim_cluster *cluster, sim_machine *victim)
{
    (void)victim;
    broker_expire_offsets();
    cluster->input_resumes = sim_now() + sim_between(0, 4 * SECONDS); /* So that more grow old. */
}

static void start_any(sim_cluster *cluster, size_t machines)
{
    sim_machine *machine = &cluster->machines[sim_index(machines)];
    if (machine->node) return;
    if (sim_chance(25)) machine_wipe(machine);
    machine_start(machine);
}

static sim_machine *choose_victim(sim_cluster *cluster, size_t machines)
{
    if (audit_plan() && sim_chance(25)) return cluster_machine_of(cluster, audit_plan()->leader);
    return &cluster->machines[sim_index(machines)];
}

void script_chaos(sim_cluster *cluster)
{
    static fault *const faults[] = {crash,          pause_process, stall_thread,   cut_off,
                                    silence,        broker_outage, change_network, skew_clock,
                                    fill_disk,      terminate,     drain,          lose_rack,
                                    expire_offsets, archive_outage};
    int64_t weights[COUNT_OF(faults)];
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        weights[i] = i < 2 ? SIM_PICK(1, 4) : SIM_PICK(0, 0, 1, 4);

    cluster_options options = {.partitions = (int32_t)sim_between(1, PARTITIONS_MOST)};
    options.standbys = sim_between(0, 2);
    options.racks = sim_between(0, 3);
    options.return_wait_ms = SIM_PICK(0, 1000, 4000);
    if (sim_chance(30)) {
        options.depot.writers = sim_between(1, DEPOT_WRITERS_MOST);
        options.depot.interval_ms = SIM_PICK(1000, 2000, 5000);
        options.depot.early_percent = (int)SIM_PICK(0, 2, 10);
    } else if (sim_chance(20)) {
        options.lake = lake_choose();
    }
    cluster_open(cluster, options);
    size_t machines = (size_t)SIM_PICK(1, 2, 2, 3, 3, 3, 4, MACHINES);
    for (size_t i = 0; i <= machines; i++)
        start_any(cluster, machines);
    if (sim_chance(50)) change_network(cluster, NULL);

    int64_t interval = SIM_PICK(300 * MS, SECONDS, 3 * SECONDS);
    for (int64_t until = sim_between(5, 25) * SECONDS; sim_now() < until;) {
        sim_sleep(sim_between(0, interval));
        start_any(cluster, machines);
        size_t chosen;
        do
            chosen = sim_index(COUNT_OF(faults));
        while (sim_between(1, 4) > weights[chosen]);
        sim_machine *victim = choose_victim(cluster, machines);
        if (victim->node && !victim->client.crashed) faults[chosen](cluster, victim);
    }
    if (sim_chance(25)) cluster_lose_every_disk(cluster);
}
