/** What a run does to its cluster. Each script opens the cluster, and leaves it to be finished. */
#ifndef LEAT_SIM_SCRIPTS_H
#define LEAT_SIM_SCRIPTS_H

#include "cluster.h"

/** Faults of every kind, at random. */
void script_chaos(sim_cluster *cluster);

/* Directed scenarios, which need timing that chance would seldom find. */
void script_expelled_node_wakes(sim_cluster *cluster);
void script_leader_commits_late(sim_cluster *cluster);
void script_released_task_returns(sim_cluster *cluster);
void script_cluster_returns(sim_cluster *cluster);
void script_node_flaps(sim_cluster *cluster);
void script_retention_bites(sim_cluster *cluster);
void script_stale_node_returns(sim_cluster *cluster);
void script_zombie_uploads(sim_cluster *cluster);
void script_idle_task_rests(sim_cluster *cluster);
void script_sink_ignores_clocks(sim_cluster *cluster);
void script_sink_zombie_wakes(sim_cluster *cluster);
void script_sink_writer_hangs(sim_cluster *cluster);
void script_lake_commit_crashes(sim_cluster *cluster);
void script_lake_first_commit_fails(sim_cluster *cluster);
void script_lake_writer_wakes(sim_cluster *cluster);
void script_lake_publisher_wakes(sim_cluster *cluster);
void script_lake_compaction_lags(sim_cluster *cluster);
void script_lake_clustering_wakes(sim_cluster *cluster);

#endif
