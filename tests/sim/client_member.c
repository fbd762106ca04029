/* The client's side of the group, on a thread of its own as in librdkafka. It knows only what
 * replies have told it, so its identity is stale while it is paused or cut off, and once it hears
 * that it was expelled it joins again by itself, under a new id. */
#include "client.h"
#include "group.h"

#define HEARTBEAT_INTERVAL (250 * MS)
#define HELD_INTERVAL (10 * MS)

struct leat__member {
    sim_client *client;
    sim_fiber *thread;
    leat__identity identity;
    bool leads, joined, stopping, resting;
    bool minds_silence; /* It gives its id up when a session passes with no reply. */
    int64_t answered_at;
};

static bool travel(leat__member *member)
{
    return client_travel(member->client) && sim_now() >= member->client->silent_until;
}

static void hear(leat__member *member, group_answer answer)
{
    member->answered_at = sim_now();
    member->joined = answer == GROUP_OK;
    if (answer == GROUP_OK || answer == GROUP_REBALANCING) return;
    member->leads = false;
    member->identity.generation = -1;
    if (answer == GROUP_UNKNOWN_MEMBER) member->identity.member_id[0] = '\0';
}

static bool keeps_waiting(leat__member *member)
{
    sim_sleep(HELD_INTERVAL);
    return !member->stopping && client_reachable(member->client);
}

static bool take_id(leat__member *member)
{
    leat__identity offered = {.generation = -1};
    if (!travel(member)) return false;
    group_new_id(member->client->name, &offered);
    if (!travel(member)) return false;
    member->identity = offered;
    member->client->member_ids++;
    return true;
}

/* Each step is false if a message was lost, or if the next step is not due. */
static bool join(leat__member *member)
{
    if (!travel(member)) return false;
    int32_t generation = -1;
    group_answer answer = group_join(member->identity.member_id, member->leads);
    if (answer == GROUP_OK)
        while ((answer = group_joined(member->identity.member_id, &generation)) == GROUP_WAIT)
            if (!keeps_waiting(member)) return false;
    if (!travel(member)) return false;
    if (answer == GROUP_OK)
        member->identity.generation = generation;
    else
        hear(member, answer);
    return answer == GROUP_OK;
}

static void sync_group(leat__member *member)
{
    if (!travel(member)) return;
    bool leads = false;
    group_answer answer;
    while ((answer = group_sync(&member->identity, &leads)) == GROUP_WAIT)
        if (!keeps_waiting(member)) return;
    if (!travel(member)) return;
    if (answer == GROUP_OK) member->leads = leads;
    hear(member, answer);
}

static void heartbeat(leat__member *member)
{
    if (travel(member)) {
        group_answer answer = group_heartbeat(&member->identity);
        if (travel(member)) hear(member, answer);
    }
    if (member->minds_silence &&
        sim_now() - member->answered_at > member->client->network->session_timeout)
        hear(member, GROUP_UNKNOWN_MEMBER);
}

static void run(void *user)
{
    leat__member *member = user;
    while (!member->stopping) {
        if (member->joined)
            heartbeat(member);
        else if ((member->identity.member_id[0] || take_id(member)) && join(member))
            sync_group(member);
        member->resting = true;
        if (!member->stopping)
            sim_sleep(member->joined ? HEARTBEAT_INTERVAL : sim_between(MS, 60 * MS));
        member->resting = false;
    }
}

static leat_error *member_open(leat__platform *platform, const char *topic, leat__member **out)
{
    (void)topic;
    sim_client *client = client_of(platform);
    client_enter(client, __func__);
    leat__member *member = *out = client_handle_new(client, sizeof *member);
    member->client = client;
    member->identity.generation = -1;
    member->minds_silence = sim_chance(50);
    member->thread = sim_spawn("leat-member", &client->paused_until, run, member);
    return NULL;
}

static leat_error *member_poll(leat__member *member, bool *leads)
{
    client_enter(member->client, __func__);
    *leads = member->leads;
    return NULL;
}

static void member_identity(leat__member *member, leat__identity *identity)
{
    client_enter(member->client, __func__);
    *identity = member->identity;
}

static void member_close(leat__member *member)
{
    if (!member) return;
    client_enter(member->client, __func__);
    member->stopping = true;
    if (member->resting) sim_wake(member->thread);
    sim_join(member->thread);
    if (travel(member)) group_leave(member->identity.member_id);
    client_handle_free(member->client, member);
}

void client_install_member(leat__platform *platform)
{
    platform->member_open = member_open;
    platform->member_poll = member_poll;
    platform->member_identity = member_identity;
    platform->member_close = member_close;
}
