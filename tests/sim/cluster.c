#include "cluster.h"

#include "audit.h"
#include "catalogue.h"
#include "group.h"
#include "queries.h"
#include "runtime/lender.h"
#include "runtime/rinser.h"
#include "runtime/view.h"
#include "state/copy.h"
#include "watched_disk.h"
#include "workload.h"
#include <inttypes.h>
#include <stdio.h>

static void set(sim_machine *machine, const char *key, int64_t value)
{
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRId64, value);
    sim_must(leat_settings_set(machine->settings, key, text));
}

static void choose_settings(sim_machine *machine)
{
    const sim_cluster *cluster = machine->cluster;
    SIM_CHECK((machine->settings = leat_settings_new()), "out of memory");
    lake_configure(machine->settings, cluster->erase_deadline_ms);
    set(machine, "memory.bytes", 64 << 20);
    set(machine, "threads", sim_between(1, 3));
    set(machine, "commit.interval.ms", SIM_PICK(5, 30, 100, 100, 500));
    set(machine, "offsets.refresh.ms", cluster->options.restless ? 1 : SIM_PICK(300, 2000, 600000));
    set(machine, "handover.timeout.ms", SIM_PICK(0, 1000, 6000, 25000));
    set(machine, "standby.replicas", cluster->options.standbys);
    set(machine, "return.wait.ms", cluster->options.return_wait_ms);
    if (cluster->options.racks) set(machine, "rack", machine->rack);
    set(machine, "snapshot.interval.ms", SIM_PICK(500, 2000, 600000));
    set(machine, "snapshot.keep", sim_between(1, 3));
    set(machine, "archive.grace.ms", cluster->hasty ? SIM_PICK(0, 1000) : 600000);
    set(machine, "archive.purge.ms", SIM_PICK(16000, 600000));
    set(machine, "archive.threads", sim_between(1, 3));
    set(machine, "changelog.trim.wait.ms", cluster->hasty ? SIM_PICK(0, 2000) : 600000);
    if (sim_chance(40)) sim_must(leat_settings_set(machine->settings, "restore.from", "snapshot"));
}

/* No setting allows memory so small that this little input would fill it. */
static void shrink_memory(leat_node *node, const cluster_options *options)
{
    if (sim_chance(40))
        node->config.epoch_bytes = (size_t)SIM_PICK(options->timely ? 2000 : 200, 2000, 20000);
    if (options->prompt && node->config.epoch_bytes < 20000) node->config.epoch_bytes = 20000;
    if (sim_chance(30)) node->storage->cache_limit_bytes = (size_t)SIM_PICK(100000, 400000);
    if (node->layout->topology->sinks && sim_chance(40))
        node->config.held_bytes = (size_t)SIM_PICK(40000, 100000);
    leat__pace *pace = &node->config.pace;
    pace->slice_bytes = (size_t)SIM_PICK(100, 2000, 100000);
    pace->cold_file_bytes = (size_t)SIM_PICK(200, 3000, 100000);
    pace->chunk_bytes = (size_t)SIM_PICK(4000, 100000);
    pace->short_log_bytes = (uint64_t)SIM_PICK(2000, 20000, 4 << 20);
    pace->idle_ms = SIM_PICK(300, 2000);
    sim_note("epochs of %zu bytes, caches of %zu", node->config.epoch_bytes,
             node->storage->cache_limit_bytes);
}

static bool has_cause(const sim_machine *machine, const char *message)
{
    if (strstr(message, "the disk is full")) return machine->disk_filled;
    /* Any request to the archive may be lost, and a restore may have had no other source. */
    if (strstr(message, "sim://archive") && !strstr(message, "no such object")) return true;
    if (strstr(message, "sim://lake") && strstr(message, "the request timed out")) return true;
    /* With so little patience, trimming and collecting can overtake a restore. */
    if (strstr(message, "missing from the changelog") || strstr(message, "no longer has them"))
        return machine->cluster->hasty;
    /* A node that has lost its tasks may find that their new owner has purged what it reads. */
    return (strstr(message, "no longer has offset") || strstr(message, "no such object")) &&
           (machine->client.member_ids > 1 || !group_has(machine->node->member_id));
}

static void on_log(leat_log_level level, const char *message, void *user)
{
    const sim_machine *machine = user;
    if (machine->client.crashed) return;
    sim_note("%s %s: %s", machine->name, sim_self_name(), message);
    bool alarming = level == LEAT_LOG_ERROR || strstr(message, "dropping the local copy");
    SIM_CHECK(!alarming || has_cause(machine, message), "%s logs without cause: %s", machine->name,
              message);
}

static void run_process(void *user)
{
    sim_machine *machine = user;
    leat_error *error = leat_node_run(machine->node);
    SIM_CHECK(machine->client.crashed || (!error && machine->node->stop_requests),
              "%s ends without cause: %s", machine->name, leat_error_message(error));
    leat_error_free(error);
    leat_node *node = machine->node;
    machine->node = NULL;
    while (machine->borrowers)
        sim_sleep(MS);
    leat_node_free(node);
    leat_settings_free(machine->settings);
    sim_note("%s has exited", machine->name);
}

bool machine_up(const sim_machine *machine)
{
    return machine->node && !machine->client.crashed && !machine->node->stop_requests;
}

void machine_await_exit(sim_machine *machine)
{
    AWAIT(!machine->node, 20 * MS, "a node exits");
    if (machine->process) sim_join(machine->process);
    machine->process = NULL;
    memory_disk_set_power(machine->disk, true);
}

void machine_wipe(sim_machine *machine)
{
    machine_await_exit(machine);
    memory_disk_wipe(machine->disk);
    (void)snprintf(machine->folder_name, sizeof machine->folder_name, "%016" PRIx64, sim_random());
}

static leat_error *ask_peer(void *user, const Leat__Member *peer, leat_bytes question,
                            leat_buf *reply, const atomic_bool *abandoned)
{
    (void)abandoned;
    sim_machine *machine = user, *lender = cluster_machine_of(machine->cluster, peer->url);
    client_enter(&machine->client, __func__);
    if (!client_travel(&machine->client) || !lender->node || !client_reachable(&lender->client) ||
        lender->client.paused_until > sim_now())
        return client_unavailable();
    leat_buf_clear(reply);
    lender->borrowers++;
    leat_error *error = leat__lender_answer(lender->node, question, reply);
    lender->borrowers--;
    return error || client_travel(&machine->client) ? error : client_unavailable();
}

void machine_start(sim_machine *machine)
{
    machine_await_exit(machine);
    sim_note("%s starts", machine->name);
    memory_disk_set_full(machine->disk, machine->disk_filled = false);
    client_init(&machine->client, machine->name, &machine->cluster->network, machine->disk);
    machine->disks = watched_disk(&machine->client);
    choose_settings(machine);
    leat__node_parts parts = {
        .platform = &machine->client.platform,
        .archive = machine->cluster->has_archive ? client_archive(&machine->client) : NULL,
        .disks = &machine->disks,
        .folder = "tasks",
        .name = machine->folder_name,
        .log = {on_log, machine, LEAT_LOG_DEBUG}};
    sim_must(leat__node_assemble(workload_topology(), machine->settings, &parts, &machine->node));
    shrink_memory(machine->node, &machine->cluster->options);
    char url[sizeof machine->name + sizeof machine->folder_name];
    (void)snprintf(url, sizeof url, "%s-%s", machine->name, machine->folder_name);
    sim_must(leat__node_advertise(machine->node, url, false));
    leat__node_set_peers(machine->node, (leat__peers){ask_peer, machine});
    machine->process =
        sim_spawn("leat-control", &machine->client.paused_until, run_process, machine);
}

sim_machine *cluster_machine_of(sim_cluster *cluster, const char *member_id)
{
    return &cluster->machines[member_id[0] - 'a'];
}

/* Producers, queries, and the supervisor that clears away a crashed process. */
static void run_users(void *user)
{
    sim_cluster *cluster = user;
    for (int64_t input_at = 0; !cluster->closing; sim_sleep(sim_between(MS, 60 * MS))) {
        if (sim_now() >= input_at && sim_now() >= cluster->input_resumes) {
            workload_produce();
            input_at = sim_now() + sim_between(0, sim_chance(3) ? 4 * SECONDS : 300 * MS);
        }
        workload_key key = workload_key_at(sim_index(workload_key_count()));
        query_machine(&cluster->machines[sim_index(MACHINES)], &key);
        if (cluster->options.depot.writers) depot_audit_read();
        for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++)
            if (each->node && each->client.crashed && each->node->stop_requests < 2)
                leat_node_stop(each->node);
    }
}

void cluster_open(sim_cluster *cluster, cluster_options options)
{
    *cluster = (sim_cluster){.options = options};
    cluster->network.latency = SIM_PICK(200, MS, 5 * MS);
    cluster->network.record_bytes = (size_t)SIM_PICK(2048, 1 << 20);
    cluster->network.session_timeout = SIM_PICK(1, 1, 2, 3) * SECONDS;
    sim_note("%d partitions, %" PRId64 " standbys, %" PRId64 " racks, sessions of %" PRId64 " ms",
             options.partitions, options.standbys, options.racks,
             cluster->network.session_timeout / MS);
    cluster->has_archive = options.needs_archive || sim_chance(50);
    cluster->hasty = sim_chance(60);
    if (cluster->hasty) cluster->erase_deadline_ms = SIM_PICK(0, 0, 0, 2000, 16000);
    cluster->network.retention_ms = SIM_PICK(0, 0, 6000);
    sim_note("%s archive, a retention of %" PRId64 " ms%s", cluster->has_archive ? "an" : "no",
             cluster->network.retention_ms, cluster->hasty ? ", hasty" : "");
    broker_open((broker_options){SIM_PICK(2, 5, 15) * SECONDS, audit_commit, client_on_readable});
    group_open(cluster->network.session_timeout);
    audit_open();
    depot_audit_open(options.depot, &cluster->network.archive);
    lake_audit_open(options.lake, &cluster->network.lake);
    workload_open(options.partitions, options.depot, options.lake, cluster->erase_deadline_ms);
    for (int i = 0; i < MACHINES; i++) {
        sim_machine *machine = &cluster->machines[i];
        machine->cluster = cluster;
        machine->name[0] = (char)('a' + i);
        machine->rack = options.racks ? i % (int)options.racks : i;
        SIM_CHECK((machine->disk = memory_disk_new()), "out of memory");
        machine_wipe(machine);
    }
    cluster->users = sim_spawn("users", NULL, run_users, cluster);
}

static bool is_settled(const sim_cluster *cluster)
{
    const Leat__Plan *plan = audit_plan();
    if (!plan || !plan->settled || plan->n_dead) return false;
    size_t running = 0;
    for (const sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++) {
        const leat_node *node = each->node;
        if (!node) continue;
        running++;
        if (!machine_up(each) || !group_has(node->member_id)) return false;
        int32_t index = leat__plan_node(plan, node->member_id);
        if (index < 0 || plan->nodes[index]->draining != node->draining) return false;
        if (!node->plan || node->plan->body->version != plan->version) return false;
    }
    return running == plan->n_nodes;
}

void cluster_settle(sim_cluster *cluster)
{
    AWAIT(is_settled(cluster), 50 * MS, "the plan settles");
}

static void end_faults(sim_cluster *cluster)
{
    sim_note("the faults stop");
    cluster->network.outage_until = cluster->network.archive_down_until = 0;
    cluster->network.latency = MS;
    cluster->network.loss_per_mille = cluster->network.late_end_percent = 0;
    size_t up = 0;
    for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++) {
        sim_client *client = &each->client;
        client->trap.effect = TRAP_NONE;
        client->paused_until = client->cut_off_until = client->silent_until = 0;
        memory_disk_set_full(each->disk, false);
        if (machine_up(each)) leat__node_drain(each->node, false);
        up += machine_up(each);
    }
    if (up == 0) machine_start(&cluster->machines[sim_index(MACHINES)]);
}

static bool copies_are_final(sim_cluster *cluster)
{
    const Leat__Plan *plan = audit_plan();
    size_t wanted = (size_t)cluster->options.standbys + 1;
    if (wanted > plan->n_nodes) wanted = plan->n_nodes;
    for (size_t i = 0; i < workload_key_count(); i++) {
        workload_key key = workload_key_at(i);
        size_t answers[FINAL_VALUE + 1] = {0};
        for (size_t m = 0; m < MACHINES; m++)
            answers[query_machine(&cluster->machines[m], &key)]++;
        if (answers[EARLIER_VALUE] || answers[FINAL_VALUE] != wanted) return false;
    }
    return true;
}

static bool all_report_no_lag(sim_cluster *cluster)
{
    bool done = true;
    for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++) {
        if (!each->node) continue;
        leat_arena arena = {0};
        leat__node_view view;
        sim_must(leat__node_view_take(each->node, &arena, &view));
        done &= view.caught_up && catalogue_is_final(each->node);
        for (size_t i = 0; i < view.task_count; i++)
            done &= !view.tasks[i].parked && (!view.tasks[i].granted || view.tasks[i].lag == 0);
        leat__plan_release(view.plan);
        leat__arena_release(&arena);
    }
    return done;
}

static bool all_are_scrubbed(const sim_cluster *cluster)
{
    bool done = true;
    for (const sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++) {
        for (size_t i = 0; each->node && i < each->node->layout->task_count; i++) {
            leat__copy *copy = &each->node->copies[i];
            leat__state *state = copy->lane ? leat__copy_pin(each->node, copy) : NULL;
            if (!state) continue;
            leat__scrub scrub;
            sim_must(leat__scrub_read(state, &scrub));
            leat__copy_unpin(each->node, copy);
            done &= !leat__scrub_owed_ms(&scrub);
            for (size_t input = 0; input < copy->subtopology->input_count; input++)
                done &= !leat__copy_rinses(each->node, copy, input) || scrub.rinsed_ms;
        }
    }
    return done;
}

void cluster_lose_every_disk(sim_cluster *cluster)
{
    sim_note("every disk is lost");
    for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++)
        if (each->node) client_crash(&each->client);
    for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++)
        machine_wipe(each);
}

int64_t cluster_finish(sim_cluster *cluster)
{
    int64_t calm_since = sim_now();
    end_faults(cluster);
    sim_sleep(sim_between(0, SECONDS));
    cluster->input_resumes = FOREVER;
    sim_sleep(200 * MS); /* For the markers of the last input. */
    /* The smallest epochs take one record a commit, so patience counts from the last result. */
    while (!workload_check_results()) {
        size_t seen = workload_result_count();
        AWAIT(workload_check_results() || workload_result_count() > seen, 250 * MS,
              "all input is processed");
    }
    cluster_settle(cluster);
    int64_t recovery = sim_now() - calm_since;
    AWAIT(is_settled(cluster) && copies_are_final(cluster), 250 * MS,
          "every copy has the final state");
    AWAIT(depot_is_final(), 250 * MS, "the sink has published everything");
    AWAIT(lake_staging_is_empty() && lake_is_exact(), 250 * MS, "the lake table is exact");
    AWAIT(all_report_no_lag(cluster), 250 * MS, "every node reports that it has caught up");
    if (cluster->erase_deadline_ms && !cluster->had_wrong_clock)
        AWAIT(all_are_scrubbed(cluster), 250 * MS, "every scrub has ended");

    for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++)
        if (each->node) leat_node_stop(each->node);
    for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++)
        machine_await_exit(each);
    SIM_CHECK(workload_check_results(), "results went missing");
    SIM_CHECK(depot_is_final(), "the sink has changed since");
    SIM_CHECK(lake_is_exact(), "the lake table has changed since");
    cluster->closing = true;
    sim_join(cluster->users);
    for (sim_machine *each = cluster->machines; each < cluster->machines + MACHINES; each++)
        memory_disk_free(each->disk);
    cluster->counts = replica_count();
    memory_objects_clear(&cluster->network.archive);
    memory_objects_clear(&cluster->network.lake);
    workload_close();
    depot_audit_close();
    audit_close();
    broker_close();
    return recovery;
}
