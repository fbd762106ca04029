/* The group's offsets and the changelog are written in one transaction, so they agree unless
 * someone has interfered. Where they differ:
 *
 *   offsets                    changelog   meaning
 *   none                       empty       a new task
 *   none, or an earlier epoch  has epochs  the offsets expired: the changelog knows the place
 *   none, or foreign           emptied     it has run, and nobody knows how far: refuse
 *   foreign                    has epochs  an operator moved them: go there, with the state
 *   foreign                    empty       another application's group: refuse
 *   a later epoch              any         part of the changelog is lost: refuse
 *   any                        half seeded an import, clone or rescale was interrupted: refuse */
#include "runtime/start.h"

#include "runtime/stamp.h"
#include <inttypes.h>

/* The latest epoch that any offset names, and whether they all name it. */
static leat__stamp latest_stamp(const leat__survey *survey, bool *unanimous)
{
    leat__stamp latest = {0};
    size_t read = 0, agreeing = 0;
    for (size_t i = 0; i < survey->input_count; i++) {
        leat__stamp stamp;
        if (!survey->inputs[i].read) continue;
        read++;
        if (!leat__stamp_read(&survey->inputs[i].committed, &stamp)) continue;
        if (stamp.sequence > latest.sequence) agreeing = 0;
        if (stamp.sequence < latest.sequence) continue;
        latest = stamp;
        agreeing++;
    }
    *unanimous = agreeing == read;
    return latest;
}

bool leat__start_restored(const leat__survey *survey, leat__position position, int64_t read_to)
{
    bool unanimous;
    leat__stamp latest = latest_stamp(survey, &unanimous);
    if (unanimous && latest.sequence > 0 && latest.sequence == position.sequence) return true;
    return survey->changelog.start == survey->changelog.end || read_to >= survey->changelog.end;
}

leat_error *leat__start_check_state(const leat__survey *survey, leat__start_rules rules,
                                    leat__position position)
{
    bool unanimous;
    leat__stamp latest = latest_stamp(survey, &unanimous);
    if (latest.sequence > position.sequence) {
        leat_error *error = leat_error_new(
            LEAT_ERR_DATA_LOSS,
            "epochs %" PRIu64 " to %" PRIu64 " were committed, but the changelog (offsets %" PRId64
            " to %" PRId64 ") no longer has them",
            position.sequence + 1, latest.sequence, survey->changelog.start, survey->changelog.end);
        return leat_error_fix(error, LEAT__LOST_STATE_FIX);
    }
    /* The one offset after an epoch is its commit marker. Any more may have been later epochs. */
    if (position.sequence > latest.sequence && position.next_offset + 1 < survey->changelog.start &&
        !rules.missing_offsets)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_DATA_LOSS,
                           "changelog offsets %" PRId64 " to %" PRId64 " are gone, and the group's "
                           "offsets do not show that this copy's epoch %" PRIu64 " is the last",
                           position.next_offset, survey->changelog.start - 1, position.sequence),
            "start the node that ran the task last, or go on from this copy with --set "
            "start.accept=missing-offsets");
    if (latest.sequence > 0 && latest.sequence == position.sequence &&
        latest.grant != position.grant)
        return leat_error_new(LEAT_ERR_CORRUPT,
                              "this copy has epoch %" PRIu64 " from grant %" PRIu64
                              ", but Kafka committed the one from grant %" PRIu64,
                              position.sequence, position.grant, latest.grant);
    return NULL;
}

static leat_error *refuse_new_input(void)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "the topic was deleted and made again since the state "
                                          "was built from it, so its offsets mean something else"),
        "start afresh with `leat reset`, or keep the state and read the new topic from its start "
        "with --set start.accept=new-input");
}

static leat_error *refuse_foreign(int64_t offset)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY,
                       "the group has offset %" PRId64 " from another application (Kafka Streams, "
                       "perhaps), and leat has no state for the records before it",
                       offset),
        "take its state over with the command `import`, choose another application.id, or start "
        "there with empty stores with --set start.accept=foreign-offsets");
}

static leat_error *refuse_half_seeded(void)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY,
                       "an import, a clone or a rescale has begun, and has not finished"),
        "wait for that command, or run it again if it was interrupted");
}

static leat_error *refuse_half_grafted(void)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY,
                       "a backfill has begun to fill a store, and has not finished"),
        "wait for that command, or run it again if it was interrupted");
}

static leat_error *refuse_missing(void)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_DATA_LOSS, "the task has run before, but the group has no offset "
                                           "for it and its changelog has been emptied"),
        "start a node whose state folder has the task, or start again with empty stores with "
        "--set start.accept=missing-offsets");
}

static leat_error *check_range(const leat__surveyed_input *input, leat__start_rules rules,
                               leat__offset *offset)
{
    bool deleted = offset->offset < input->log.start;
    if (!deleted && offset->offset <= input->log.end) return NULL;
    if (rules.deleted_input) {
        *offset = (leat__offset){deleted ? input->log.start : input->log.end, 0};
        return NULL;
    }
    leat_error *error =
        deleted ? leat_error_new(LEAT_ERR_DATA_LOSS,
                                 "offsets %" PRId64 " to %" PRId64 " were deleted unread",
                                 offset->offset, input->log.start - 1)
                : leat_error_new(LEAT_ERR_DATA_LOSS,
                                 "the task is at offset %" PRId64 ", but the log ends at %" PRId64,
                                 offset->offset, input->log.end);
    return leat_error_fix(error, "go on without those records with --set "
                                 "start.accept=deleted-input, and check the topic's retention");
}

static leat_error *choose(const leat__survey *survey, const leat__surveyed_input *input,
                          leat__start_rules rules, leat__position position,
                          const leat__input_progress *known, leat__offset *offset)
{
    leat__stamp stamp = {0};
    bool ours = leat__stamp_read(&input->committed, &stamp);
    bool committed = input->committed.offset >= 0;
    if (known && known->next.offset < 0) known = NULL;

    if (known && !leat__topic_id_equal(known->id, input->id)) {
        if (!rules.new_input) return refuse_new_input();
        *offset =
            (leat__offset){committed && !ours ? input->committed.offset : input->log.start, 0};
    } else if (known && (!committed || (ours && stamp.sequence < position.sequence))) {
        *offset = known->next;
    } else if (committed) {
        if (!ours && position.sequence == 0 && !rules.foreign_offsets)
            return refuse_foreign(input->committed.offset);
        *offset = (leat__offset){input->committed.offset, stamp.index};
        /* An operator who sets the offset that is already there must not repeat half a pack. */
        if (known && known->next.offset == offset->offset) *offset = known->next;
    } else {
        if (position.sequence == 0 && survey->changelog.start > 0 && !rules.missing_offsets)
            return refuse_missing();
        bool latest = rules.from_latest && !input->internal;
        *offset = (leat__offset){latest ? input->log.end : input->log.start, 0};
        /* Every record of a repartition is this task's, so a retention must have taken none. */
        if (input->internal && !rules.missing_offsets) offset->offset = 0;
    }
    return check_range(input, rules, offset);
}

leat_error *leat__start_offsets(const leat__survey *survey, leat__start_rules rules,
                                leat__position position, const leat__progress *progress,
                                leat__offset *offsets)
{
    if (position.grant == LEAT__SEEDING_GRANT) return refuse_half_seeded();
    if (position.grant == LEAT__GRAFTING_GRANT) return refuse_half_grafted();
    leat_error *error = leat__start_check_state(survey, rules, position);
    for (size_t i = 0; i < survey->input_count && !error; i++) {
        const leat__surveyed_input *input = &survey->inputs[i];
        const char *topic = input->committed.topic;
        offsets[i] = (leat__offset){-1, 0};
        if (!input->read) continue;
        error = choose(survey, input, rules, position, leat__progress_input(progress, topic),
                       &offsets[i]);
        error = leat_error_wrap(error, "input '%s', partition %" PRId32, topic,
                                input->committed.partition);
    }
    return error;
}
