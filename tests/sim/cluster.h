/** Machines that run real nodes, the input and the queries that keep them busy, and the end of a
 *  run: once the faults stop, everything must settle, be right, and stop cleanly. */
#ifndef LEAT_SIM_CLUSTER_H
#define LEAT_SIM_CLUSTER_H

#include "client.h"
#include "depot.h"
#include "lake.h"
#include "replica.h"
#include "runtime/node.h"

#define MACHINES 5

/** How long a cluster with no faults may take to do anything that it must. */
#define PATIENCE (40 * SECONDS)

typedef struct sim_machine {
    struct sim_cluster *cluster;
    char name[8];
    char folder_name[24]; /**< Changes when the disk is wiped. */
    int rack;
    memory_disk *disk;
    bool disk_filled; /**< At some time since the process started. */
    sim_client client;
    leat__disks disks;
    leat_settings *settings;
    leat_node *node; /**< NULL while no process runs. */
    sim_fiber *process;
    size_t borrowers; /**< Other nodes' calls that are inside this one. */
} sim_machine;

typedef struct cluster_options {
    int32_t partitions;
    int64_t standbys;
    int64_t racks; /**< 0: nodes name none. */
    int64_t return_wait_ms;
    bool restless; /**< Even idle tasks commit several times a second. */
    bool needs_archive;
    bool timely; /**< Its epochs are large enough to keep up with the input. */
    bool prompt; /**< And for its largest burst, so that a report never waits behind a backlog. */
    depot_options depot;
    lake_options lake;
} cluster_options;

typedef struct sim_cluster {
    cluster_options options;
    bool has_archive;
    bool hasty;                /**< Trimming and collecting hardly wait. */
    int64_t erase_deadline_ms; /**< 0: the usual one, which no run lasts. */
    bool had_wrong_clock;
    replica_counts counts; /**< Once it is finished. */
    sim_network network;
    sim_machine machines[MACHINES];
    int64_t input_resumes; /**< No input is written before then. */
    bool closing;
    sim_fiber *users;
} sim_cluster;

/** Whatever the options leave open is left to chance. No node runs yet. */
void cluster_open(sim_cluster *cluster, cluster_options options);

/** Ends every fault, checks that the cluster settles on the right results, and frees it.
 *  Returns how long it took to settle. */
int64_t cluster_finish(sim_cluster *cluster);

/** Waits for a settled plan that names exactly the nodes that run. */
void cluster_settle(sim_cluster *cluster);

/** Crashes every node, and wipes its machine. */
void cluster_lose_every_disk(sim_cluster *cluster);

/** Waits for an earlier process on the machine to end first. */
void machine_start(sim_machine *machine);
void machine_wipe(sim_machine *machine);
void machine_await_exit(sim_machine *machine);

/** Whether it runs a node that has neither crashed nor been told to stop. */
bool machine_up(const sim_machine *machine);

/** The machine whose process had this member id. */
sim_machine *cluster_machine_of(sim_cluster *cluster, const char *member_id);

/** Sleeps until `condition` holds, looking every `interval`. */
#define AWAIT(condition, interval, what)                                                           \
    for (int64_t until_ = sim_now() + PATIENCE; !(condition); sim_sleep(interval))                 \
    SIM_CHECK(sim_now() < until_, "still waiting until %s", what)

#endif
