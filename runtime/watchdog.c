#include "runtime/watchdog.h"

#include "base/machine.h"
#include "runtime/deaths.h"
#include <inttypes.h>
#include <stdio.h>

/* A longer time between looks means that this thread did not run either, as under SIGSTOP. */
#define LONGEST_LOOK_MS 250
#define JOIN_TICK_MS 5
/* Above the longest that an interrupted call to Kafka may take. */
#define JOIN_PATIENCE_MS 10000

static void give_up(leat__lane *lane, leat_error *error)
{
    lane->stuck = true;
    lane->node->stuck = true;
    leat__node_fail(lane->node, error);
}

/* A loop that allocates must be reported before the kernel kills the node without a word. */
static bool has_outgrown(leat__lane *lane, int64_t lasted_ms)
{
    int64_t bytes = lasted_ms > 0 ? leat__machine_resident_bytes() : 0;
    if (bytes == 0 || lane->callback_resident_bytes == 0) lane->callback_resident_bytes = bytes;
    return bytes - lane->callback_resident_bytes > lane->node->config.callback_memory_bytes;
}

static leat_error *check_callback(leat__lane *lane, int64_t elapsed_ms)
{
    const leat__config *config = &lane->node->config;
    bool inside = lane->trace.step != NULL;
    int64_t lasted_ms =
        leat__pulse_take(&lane->callback_pulse, lane->trace.units, inside, elapsed_ms);
    char cause[96];
    if (has_outgrown(lane, lasted_ms))
        (void)snprintf(cause, sizeof cause, "took over callback.memory.bytes (%" PRId64 "M)",
                       config->callback_memory_bytes >> 20);
    else if (lasted_ms >= config->callback_timeout_ms)
        (void)snprintf(cause, sizeof cause, "ran for over callback.timeout.ms (%" PRId64 ")",
                       config->callback_timeout_ms);
    else
        return NULL;
    return leat__deaths_report(lane->node, lane, cause);
}

static leat_error *check_threads(leat__lane *lane, int64_t elapsed_ms)
{
    const leat__committer *committer = &lane->committer;
    int64_t timeout_ms = lane->node->config.hang_timeout_ms;
    uint64_t beats = lane->worker.beats + lane->trace.units;
    const char *hung = NULL;
    if (leat__pulse_take(&lane->lane_pulse, beats, true, elapsed_ms) >= timeout_ms) hung = "a lane";
    if (leat__pulse_take(&lane->committer_pulse, committer->worker.beats, committer->flying,
                         elapsed_ms) >= timeout_ms)
        hung = "a commit";
    if (!hung) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_CALLBACK, "%s has hung for %" PRId64 " ms", hung, timeout_ms),
        "check this host's disk and its connection to Kafka, and start the node again");
}

void leat__watchdog_look(leat_node *node, int64_t elapsed_ms)
{
    if (elapsed_ms > LONGEST_LOOK_MS) elapsed_ms = LONGEST_LOOK_MS;
    for (uint32_t i = 0; i < node->config.lanes; i++) {
        leat__lane *lane = &node->lanes[i];
        if (lane->stuck) continue;
        leat_error *error = check_callback(lane, elapsed_ms);
        if (!error) error = check_threads(lane, elapsed_ms);
        if (error) give_up(lane, error);
    }
}

void leat__watchdog_report_crash(leat_node *node)
{
    leat__lane *lane = node->crashed_lane;
    if (!lane || node->crash_reported) return;
    char cause[48];
    (void)snprintf(cause, sizeof cause, "crashed with signal %d", (int)node->crash_signal);
    leat_error *error = leat__deaths_report(node, lane, cause);
    if (error) leat__log_printf(&node->log, LEAT_LOG_ERROR, "%s", leat_error_message(error));
    leat_error_free(error);
    node->crash_reported = true;
}

/* A lane that is working through its tasks' `close` callbacks is given all the time it needs. */
static bool join(leat__lane *lane, leat__worker *worker)
{
    leat__pulse pulse = {0};
    while (leat__worker_running(worker)) {
        if (leat__pulse_take(&pulse, lane->trace.units, true, JOIN_TICK_MS) >= JOIN_PATIENCE_MS)
            return false;
        leat__worker_sleep(&lane->node->control, JOIN_TICK_MS);
    }
    leat__worker_join(worker);
    return true;
}

bool leat__watchdog_join_committers(leat_node *node)
{
    bool all = true;
    for (uint32_t i = 0; i < node->config.lanes; i++) {
        leat__lane *lane = &node->lanes[i];
        if (join(lane, &lane->committer.worker)) continue;
        give_up(lane, leat_error_new(LEAT_ERR_CALLBACK,
                                     "a call to Kafka had not returned when the node stopped"));
        all = false;
    }
    return all;
}

void leat__watchdog_join_lanes(leat_node *node)
{
    for (uint32_t i = 0; i < node->config.lanes; i++) {
        leat__lane *lane = &node->lanes[i];
        if (lane->stuck || join(lane, &lane->worker)) continue;
        const char *step = lane->trace.step;
        give_up(lane, leat_error_new(LEAT_ERR_CALLBACK, "%s had not returned when the node stopped",
                                     step ? step : "a lane"));
    }
}
