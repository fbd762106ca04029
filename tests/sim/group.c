/*      STABLE ──join, leave, expulsion──► JOINING ──all have joined──► SYNCING ──► STABLE
 *
 * The generation rises on entering SYNCING, which ends when the oldest member syncs. A member whose
 * join is being held cannot be expelled. */
#include "group.h"

#include "base/arena.h"
#include "broker.h"
#include <stdio.h>
#include <stdlib.h>

#define MEMBERS_MOST 64
#define TICK (50 * MS)

typedef struct member {
    char id[NAME_BYTES];
    int64_t heard_at;
    int32_t generation; /* That its last join led to. */
    bool joining, claims, leads;
} member;

static struct {
    enum {
        STABLE,
        JOINING,
        SYNCING
    } state;
    int64_t session_timeout, joining_since, forgiven_until;
    int32_t generation;
    member members[MEMBERS_MOST];
    size_t count;
    bool offered[4096]; /* By serial number: ids that were handed out and not yet used. */
    size_t ids;
    sim_timer tick;
} group;

static member *find(const char *member_id)
{
    for (size_t i = 0; i < group.count; i++)
        if (strcmp(group.members[i].id, member_id) == 0) return &group.members[i];
    return NULL;
}

static void rebalance(void)
{
    if (group.state != JOINING) group.joining_since = sim_now();
    group.state = JOINING;
}

static void remove_member(member *gone, const char *how)
{
    sim_note("group: %s %s", gone->id, how);
    memmove(gone, gone + 1, (size_t)(group.members + --group.count - gone) * sizeof *gone);
    rebalance();
}

/* The assignment is sticky: the holder keeps the partition if it still claims it. */
static void complete_joins(void)
{
    if (group.state != JOINING) return;
    for (size_t i = 0; i < group.count; i++)
        if (!group.members[i].joining) return;
    group.generation++;
    group.state = group.count ? SYNCING : STABLE;
    bool held = false;
    for (member *each = group.members; each < group.members + group.count; each++) {
        each->joining = false;
        each->generation = group.generation;
        each->heard_at = sim_now();
        held |= each->leads = each->leads && each->claims;
    }
    if (!held && group.count) group.members[sim_index(group.count)].leads = true;
    sim_note("group: generation %d has %zu members", group.generation, group.count);
}

static void tick(void *user)
{
    (void)user;
    sim_timer_set(&group.tick, TICK);
    int64_t now = sim_now();
    if (now < group.forgiven_until + group.session_timeout) return;
    bool overdue =
        group.state == JOINING && now - group.joining_since > group.session_timeout + 2 * SECONDS;
    for (size_t i = group.count; i-- > 0;) {
        member *each = &group.members[i];
        if (!each->joining && (overdue || now - each->heard_at > group.session_timeout))
            remove_member(each, "is expelled");
    }
    complete_joins();
}

void group_open(int64_t session_timeout)
{
    memset(&group, 0, sizeof group);
    group.session_timeout = session_timeout;
    group.tick.fire = tick;
    sim_timer_set(&group.tick, TICK);
}

void group_forgive(int64_t until)
{
    group.forgiven_until = until;
}

void group_new_id(const char *client, leat__identity *identity)
{
    SIM_CHECK(group.ids < COUNT_OF(group.offered), "too many member ids");
    group.offered[group.ids] = true;
    (void)snprintf(identity->member_id, NAME_BYTES, "%s.%zu", client, group.ids++);
}

group_answer group_join(const char *member_id, bool claims)
{
    member *joiner = find(member_id);
    if (!joiner) {
        bool *offered = &group.offered[strtoul(strchr(member_id, '.') + 1, NULL, 10)];
        if (!*offered) return GROUP_UNKNOWN_MEMBER;
        *offered = false;
        SIM_CHECK(group.count < MEMBERS_MOST, "too many members");
        joiner = &group.members[group.count++];
        *joiner = (member){0};
        (void)snprintf(joiner->id, sizeof joiner->id, "%s", member_id);
    }
    joiner->joining = true;
    joiner->claims = claims;
    rebalance();
    complete_joins();
    return GROUP_OK;
}

group_answer group_joined(const char *member_id, int32_t *generation)
{
    const member *joiner = find(member_id);
    if (!joiner) return GROUP_UNKNOWN_MEMBER;
    *generation = joiner->generation;
    return joiner->joining ? GROUP_WAIT : GROUP_OK;
}

group_answer group_heartbeat(const leat__identity *identity)
{
    member *sender = find(identity->member_id);
    if (!sender) return GROUP_UNKNOWN_MEMBER;
    if (identity->generation != group.generation) return GROUP_ILLEGAL_GENERATION;
    sender->heard_at = sim_now();
    return group.state == JOINING ? GROUP_REBALANCING : GROUP_OK;
}

group_answer group_sync(const leat__identity *identity, bool *leads)
{
    group_answer answer = group_heartbeat(identity);
    if (answer != GROUP_OK) return answer;
    const member *sender = find(identity->member_id);
    if (sender == group.members) group.state = STABLE;
    *leads = sender->leads;
    return group.state == STABLE ? GROUP_OK : GROUP_WAIT;
}

void group_leave(const char *member_id)
{
    member *leaver = find(member_id);
    if (leaver) remove_member(leaver, "leaves");
    complete_joins();
}

bool group_has(const char *member_id)
{
    return find(member_id) != NULL;
}

void group_describe(leat_arena *arena, leat__listing *listing)
{
    const char **ids = leat__arena_array(arena, group.count + 1, sizeof *ids);
    SIM_CHECK(ids, "out of memory");
    *listing = (leat__listing){group.state == STABLE && group.count, ids, 0};
    /* Only a Stable listing can be trusted to be whole. */
    for (size_t i = 0; i < group.count; i++)
        if (listing->stable || sim_chance(50))
            ids[listing->member_count++] = leat__arena_string(arena, group.members[i].id);
}

leat__outcome group_check_commit(const leat__identity *identity)
{
    if (identity->generation < 0 || !identity->member_id[0]) return LEAT__DONE;
    if (!find(identity->member_id)) return LEAT__UNKNOWN_MEMBER;
    return identity->generation == group.generation ? LEAT__DONE : LEAT__ILLEGAL_GENERATION;
}
