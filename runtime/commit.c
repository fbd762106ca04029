#include "runtime/commit.h"

#include "runtime/stamp.h"

#define PAUSE_MOST_MS 250

leat__commit_action leat__commit_start(leat__commit *commit)
{
    *commit =
        (leat__commit){.action = LEAT__COMMIT_CHECK_MEMBER, .writer_sound = commit->writer_sound};
    return commit->action;
}

static leat__commit_action after_check(const leat__commit *commit, leat__outcome outcome)
{
    if (commit->expelled) return LEAT__COMMIT_LOST;
    if (outcome != LEAT__DONE) return LEAT__COMMIT_PAUSE;
    /* Opening a writer also settles whatever its predecessor left open or in doubt. */
    if (!commit->writer_sound) return LEAT__COMMIT_OPEN_WRITER;
    if (commit->in_doubt) return LEAT__COMMIT_READ_OFFSETS;
    return commit->refused ? LEAT__COMMIT_REFUSED : LEAT__COMMIT_BEGIN;
}

static leat__commit_action after_read(leat__commit *commit, leat__finding finding)
{
    switch (finding) {
    case LEAT__FOUND_OURS: return LEAT__COMMIT_COMMITTED;
    case LEAT__FOUND_SUCCESSOR: return LEAT__COMMIT_LOST;
    case LEAT__FOUND_EARLIER: commit->in_doubt = false; return LEAT__COMMIT_CHECK_MEMBER;
    case LEAT__FOUND_NOTHING: break;
    }
    return LEAT__COMMIT_PAUSE;
}

static leat__commit_action next_action(leat__commit *commit, leat__commit_event event)
{
    bool done = event.outcome == LEAT__DONE;
    switch (commit->action) {
    case LEAT__COMMIT_CHECK_MEMBER: return after_check(commit, event.outcome);
    case LEAT__COMMIT_OPEN_WRITER:
        commit->writer_sound = done;
        if (event.outcome == LEAT__REFUSED) return LEAT__COMMIT_REFUSED;
        return done ? LEAT__COMMIT_CHECK_MEMBER : LEAT__COMMIT_PAUSE;
    case LEAT__COMMIT_READ_OFFSETS: return after_read(commit, event.finding);
    case LEAT__COMMIT_BEGIN:
        commit->writer_sound = done;
        return done ? LEAT__COMMIT_SEND_OFFSETS : LEAT__COMMIT_PAUSE;
    case LEAT__COMMIT_SEND_OFFSETS: return done ? LEAT__COMMIT_SEND_RECORDS : LEAT__COMMIT_ABORT;
    case LEAT__COMMIT_SEND_RECORDS: return done ? LEAT__COMMIT_END : LEAT__COMMIT_ABORT;
    case LEAT__COMMIT_END:
        commit->writer_sound = done; /* Rule 3. */
        if (done || event.outcome == LEAT__DONE_AFTER_RETRY) return LEAT__COMMIT_COMMITTED;
        commit->in_doubt = true;
        return LEAT__COMMIT_PAUSE;
    case LEAT__COMMIT_ABORT:
        commit->writer_sound = done; /* Rule 3. */
        return LEAT__COMMIT_PAUSE;
    case LEAT__COMMIT_PAUSE: commit->pauses++; return LEAT__COMMIT_CHECK_MEMBER;
    case LEAT__COMMIT_COMMITTED:
    case LEAT__COMMIT_LOST:
    case LEAT__COMMIT_REFUSED: break;
    }
    return commit->action;
}

leat__commit_action leat__commit_step(leat__commit *commit, leat__commit_event event)
{
    /* Only a new writer can resolve a doubt, and a refused epoch might be sent again. */
    if (commit->in_doubt && event.outcome == LEAT__REFUSED) event.outcome = LEAT__FAILED;
    if (event.outcome == LEAT__UNKNOWN_MEMBER) commit->expelled = true;
    if (event.outcome == LEAT__REFUSED) commit->refused = true;
    commit->action = next_action(commit, event);
    return commit->action;
}

int64_t leat__commit_pause_ms(const leat__commit *commit)
{
    return commit->pauses < 8 ? (int64_t)1 << commit->pauses : PAUSE_MOST_MS;
}

leat__outcome leat__commit_membership(const leat__identity *identity, const char *member_id)
{
    if (strcmp(identity->member_id, member_id) != 0) return LEAT__UNKNOWN_MEMBER;
    return identity->generation > 0 ? LEAT__DONE : LEAT__ILLEGAL_GENERATION;
}

leat__finding leat__commit_finding(const leat__place *sent, const leat__place *stable, size_t count)
{
    leat__finding finding = LEAT__FOUND_EARLIER;
    for (size_t i = 0; i < count; i++) {
        leat__stamp ours, found;
        if (!leat__stamp_read(&sent[i], &ours) || !leat__stamp_read(&stable[i], &found)) continue;
        if (found.sequence < ours.sequence) continue;
        if (found.sequence > ours.sequence || found.grant != ours.grant)
            return LEAT__FOUND_SUCCESSOR;
        finding = LEAT__FOUND_OURS;
    }
    return finding;
}
