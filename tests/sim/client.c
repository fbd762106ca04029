/* Time, threads and the network. Every call is a chance for another thread to run, except the four
 * that the runtime may make with a mutex held. */
#include "client.h"

#include <stdlib.h>

#define RETRY_INTERVAL (20 * MS)

struct leat__bell {
    sim_fiber *waiter;
    bool rung;
};

void client_crash(sim_client *client)
{
    sim_note("%s crashes", client->name);
    client->crashed = true;
    client->paused_until = 0;
    client->trap.effect = TRAP_NONE;
    memory_disk_set_power(client->disk, false);
}

static void spring_trap(sim_client *client, const char *call)
{
    sim_trap *trap = &client->trap;
    if (trap->thread && strcmp(trap->thread, sim_self_name()) != 0) return;
    if ((trap->call && strcmp(trap->call, call) != 0) || trap->skip-- > 0) return;
    trap_effect effect = trap->effect;
    trap->effect = TRAP_NONE;
    static const char *const verbs[] = {"", "is killed", "pauses", "stalls"};
    sim_note("%s %s in %s, before %s", client->name, verbs[effect], sim_self_name(), call);
    if (effect == TRAP_CRASH) client_crash(client);
    if (effect == TRAP_PAUSE) client->paused_until = sim_now() + trap->duration;
    if (effect == TRAP_STALL) sim_sleep(trap->duration);
}

void client_enter(sim_client *client, const char *call)
{
    if (client->trap.effect != TRAP_NONE) spring_trap(client, call);
    uint64_t dice = sim_random();
    sim_sleep(1 + (int64_t)((dice >> 8) % (dice % 128 ? 30 : 5 * MS)));
}

bool client_reachable(const sim_client *client)
{
    return !client->crashed && sim_now() >= client->cut_off_until &&
           sim_now() >= client->network->outage_until;
}

int64_t client_latency(const sim_client *client)
{
    int64_t latency = client->network->latency;
    return sim_between(latency / 4, sim_chance(2) ? 20 * latency : latency);
}

static bool gives_up(const sim_client *client)
{
    return client->crashed || client->interrupted;
}

static int64_t deadline(void)
{
    return sim_now() + sim_between(100 * MS, 2 * SECONDS);
}

void client_time_out(sim_client *client)
{
    for (int64_t until = deadline(); sim_now() < until && !gives_up(client);)
        sim_sleep(RETRY_INTERVAL);
}

bool client_travel(sim_client *client)
{
    sim_sleep(client_latency(client));
    if (sim_between(0, 999) < client->network->loss_per_mille) {
        client_time_out(client);
        return false;
    }
    for (int64_t until = deadline(); !client_reachable(client); sim_sleep(RETRY_INTERVAL))
        if (sim_now() >= until || gives_up(client)) return false;
    return true;
}

bool client_await_none(sim_client *client, const size_t *count)
{
    for (int64_t until = deadline(), pause = MS; *count > 0; pause += pause / 2) {
        if (sim_now() >= until || gives_up(client)) return false;
        sim_sleep(pause);
    }
    return !client->crashed;
}

leat_error *client_unavailable(void)
{
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "the request timed out");
}

void *client_handle_new(sim_client *client, size_t size)
{
    client->handles++;
    return sim_alloc(size);
}

void client_handle_free(sim_client *client, void *handle)
{
    client->handles--;
    free(handle);
}

static int64_t now_ms(leat__platform *platform)
{
    sim_count_spin();
    return sim_now() / MS + client_of(platform)->steady_skew_ms;
}

static int64_t wall_ms(leat__platform *platform)
{
    return EPOCH_MS + sim_now() / MS + client_of(platform)->wall_skew_ms;
}

static uint64_t random_number(leat__platform *platform)
{
    (void)platform;
    return sim_random();
}

static leat_error *thread_start(leat__platform *platform, const char *name, void (*run)(void *),
                                void *user, leat__thread **out)
{
    *out = (leat__thread *)sim_spawn(name, &client_of(platform)->paused_until, run, user);
    client_enter(client_of(platform), __func__);
    return NULL;
}

static void thread_join(leat__platform *platform, leat__thread *thread)
{
    client_enter(client_of(platform), __func__);
    sim_join((sim_fiber *)thread);
}

static leat__bell *bell_new(leat__platform *platform)
{
    return client_handle_new(client_of(platform), sizeof(leat__bell));
}

static void bell_ring(leat__platform *platform, leat__bell *bell)
{
    (void)platform;
    if (bell->waiter && !bell->rung) sim_wake(bell->waiter);
    bell->rung = true;
}

static void bell_wait(leat__platform *platform, leat__bell *bell, int64_t timeout_ms)
{
    sim_client *client = client_of(platform);
    client_enter(client, __func__);
    if (client->crashed) client->steady_skew_ms += 500; /* So that it soon stops trying. */
    SIM_CHECK(!bell->waiter, "two threads wait on one bell");
    bell->waiter = sim_self();
    if (!bell->rung) sim_sleep(timeout_ms * MS);
    bell->waiter = NULL;
    bell->rung = false;
}

static void bell_close(leat__platform *platform, leat__bell *bell)
{
    if (bell) client_handle_free(client_of(platform), bell);
}

static void interrupt(leat__platform *platform)
{
    client_of(platform)->interrupted = true;
}

static void close_platform(leat__platform *platform)
{
    const sim_client *client = client_of(platform);
    SIM_CHECK(client->handles == 0, "%s left %zu handles open", client->name, client->handles);
}

void client_init(sim_client *client, const char *name, sim_network *network, memory_disk *disk)
{
    *client = (sim_client){.name = name, .network = network, .disk = disk};
    client->steady_skew_ms = sim_between(1000, 1000000);
    client->platform = (leat__platform){.now_ms = now_ms,
                                        .wall_ms = wall_ms,
                                        .random = random_number,
                                        .thread_start = thread_start,
                                        .thread_join = thread_join,
                                        .bell_new = bell_new,
                                        .bell_ring = bell_ring,
                                        .bell_wait = bell_wait,
                                        .bell_close = bell_close,
                                        .interrupt = interrupt,
                                        .close = close_platform};
    client_install_admin(&client->platform);
    client_install_member(&client->platform);
    client_install_reader(&client->platform);
    client_install_writer(&client->platform);
}
