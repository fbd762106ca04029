/* leat-sim: whole clusters of real nodes on a model of Kafka. See docs/simulation.md. */
#include "audit.h"
#include "base/arena.h"
#include "scripts.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define SCRIPT_CYCLE 40
#define REPLAY_CYCLE 17 /* Coprime with it, so that every script is replayed. */

typedef struct run {
    uint64_t seed;
    int64_t duration, recovery;
    size_t epochs;
    replica_counts counts;
} run;

#ifdef LEAT__ASAN
#include <sanitizer/lsan_interface.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer's own names. */
size_t __sanitizer_get_current_allocated_bytes(void);

/* Stacks that are kept for use after return do not survive a change of fiber. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "detect_stack_use_after_return=0:quarantine_size_mb=32:malloc_context_size=12";
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The search is slow, so it waits until more is allocated between runs than ever before. */
static void check_for_leaks(void)
{
    static size_t most;
    size_t allocated = __sanitizer_get_current_allocated_bytes();
    if (allocated <= most) return;
    most = allocated;
    SIM_CHECK(!__lsan_do_recoverable_leak_check(), "memory leaked");
}
#else
static void check_for_leaks(void)
{
}
#endif

static void play(void *user)
{
    static void (*const directed[])(sim_cluster *) = {script_expelled_node_wakes,
                                                      script_leader_commits_late,
                                                      script_released_task_returns,
                                                      script_cluster_returns,
                                                      script_node_flaps,
                                                      script_retention_bites,
                                                      script_stale_node_returns,
                                                      script_zombie_uploads,
                                                      script_sink_ignores_clocks,
                                                      script_sink_zombie_wakes,
                                                      script_sink_writer_hangs,
                                                      script_lake_commit_crashes,
                                                      script_lake_first_commit_fails,
                                                      script_lake_writer_wakes,
                                                      script_lake_publisher_wakes,
                                                      script_lake_compaction_lags,
                                                      script_lake_clustering_wakes,
                                                      script_idle_task_rests};
    run *current = user;
    sim_cluster *cluster = sim_alloc(sizeof *cluster);
    uint64_t script = current->seed % SCRIPT_CYCLE;
    (script < COUNT_OF(directed) ? directed[script] : script_chaos)(cluster);
    current->recovery = cluster_finish(cluster);
    current->counts = cluster->counts;
    free(cluster);
    current->duration = sim_now();
    current->epochs = audit_epochs();
}

static void run_seeds(uint64_t first, uint64_t count)
{
    int64_t duration = 0;
    size_t epochs = 0;
    replica_counts counts = {0};
    run slowest = {0};
    for (uint64_t i = 0; i < count; i++) {
        run current = {.seed = first + i};
        uint64_t hash = sim_run(current.seed, false, play, &current);
        check_for_leaks();
        if (current.seed % REPLAY_CYCLE == 0)
            SIM_CHECK(sim_run(current.seed, false, play, &current) == hash,
                      "a second run of this seed went differently");
        duration += current.duration;
        epochs += current.epochs;
        counts.sweeps += current.counts.sweeps;
        counts.snapshots += current.counts.snapshots;
        counts.cold_files += current.counts.cold_files;
        counts.evictions += current.counts.evictions;
        if (current.recovery > slowest.recovery) slowest = current;
    }
    printf("%" PRIu64 " seeds from %" PRIu64 " passed: %" PRId64 " simulated seconds, %zu epochs\n",
           count, first, duration / SECONDS, epochs);
    printf("%zu sweeps, %zu snapshots, %zu cold files, %zu entries shed\n", counts.sweeps,
           counts.snapshots, counts.cold_files, counts.evictions);
    printf("seed %" PRIu64 " was the slowest to settle after its faults: %" PRId64 " ms\n",
           slowest.seed, slowest.recovery / MS);
}

static void run_seed(uint64_t seed, bool trace)
{
    run current = {.seed = seed};
    uint64_t hash = sim_run(seed, trace, play, &current);
    check_for_leaks();
    printf("seed %" PRIu64 " passed: trace hash %016" PRIx64 "\n", seed, hash);
}

static bool read_number(const char *text, uint64_t *number)
{
    if (!text || *text < '0' || *text > '9') return false;
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return errno == 0 && *end == '\0';
}

int main(int argc, char **argv)
{
    uint64_t first = 0, count = 0;
    bool single = false, ranged = false, trace = false, understood = true;
    for (int i = 1; i < argc && understood; i++) {
        if (strcmp(argv[i], "--trace") == 0)
            trace = true;
        else if (strcmp(argv[i], "--seed") == 0)
            understood = single = read_number(argv[++i], &first);
        else if (strcmp(argv[i], "--first") == 0)
            understood = ranged = read_number(argv[++i], &first);
        else
            understood = strcmp(argv[i], "--seeds") == 0 && read_number(argv[++i], &count);
    }
    if (!understood || (single ? count || ranged : !count || trace)) {
        (void)fputs("usage: leat-sim --seeds N [--first S]\n"
                    "       leat-sim --seed S [--trace]\n",
                    stderr);
        return 2;
    }
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    sim_report_deaths(argv[0]);
    if (single)
        run_seed(first, trace);
    else
        run_seeds(first, count);
    return 0;
}
