/** A model of the coordinator of one classic consumer group, which has one partition to assign. */
#ifndef LEAT_SIM_GROUP_H
#define LEAT_SIM_GROUP_H

#include "runtime/platform.h"

typedef enum group_answer {
    GROUP_OK,
    GROUP_WAIT, /**< The coordinator holds the request: ask again. */
    GROUP_REBALANCING,
    GROUP_ILLEGAL_GENERATION,
    GROUP_UNKNOWN_MEMBER
} group_answer;

void group_open(int64_t session_timeout);

/** Sessions start again at `until`, as when a coordinator loads the group after an outage. */
void group_forgive(int64_t until);

/** The first half of a first JoinGroup: an id that is not a member's yet. */
void group_new_id(const char *client, leat__identity *identity);

/** `claims`: the client believes that it holds the partition. */
group_answer group_join(const char *member_id, bool claims);
/** The reply to a join, with the generation that it led to. */
group_answer group_joined(const char *member_id, int32_t *generation);
group_answer group_sync(const leat__identity *identity, bool *leads);
group_answer group_heartbeat(const leat__identity *identity);
void group_leave(const char *member_id);

bool group_has(const char *member_id);
void group_describe(leat_arena *arena, leat__listing *listing);

/** How a transaction's offsets are judged. */
leat__outcome group_check_commit(const leat__identity *identity);

#endif
