/* Each test is a transcript: the action that is due, and what Kafka answers. */
#include "runtime/commit.h"

#include "runtime/stamp.h"
#include <criterion/criterion.h>

typedef struct line {
    leat__commit_action action;
    leat__commit_event answer;
} line;

#define SAYS(action, result) ((line){LEAT__COMMIT_##action, {.outcome = LEAT__##result}})
#define DOES(action) SAYS(action, DONE)
#define FINDS(what) ((line){LEAT__COMMIT_READ_OFFSETS, {.finding = LEAT__FOUND_##what}})
#define OPENS DOES(CHECK_MEMBER), DOES(OPEN_WRITER)
#define BEGINS DOES(CHECK_MEMBER), DOES(BEGIN)
#define SENDS BEGINS, DOES(SEND_OFFSETS), DOES(SEND_RECORDS)

static leat__commit commit;

/* Returns the milliseconds spent in pauses. */
static int64_t play(const line *lines, size_t count, leat__commit_action ending)
{
    int64_t paused_ms = 0;
    leat__commit_action action = leat__commit_start(&commit);
    for (size_t i = 0; i < count; i++) {
        cr_assert_eq(action, lines[i].action, "line %zu: action %d, not %d", i, action,
                     lines[i].action);
        cr_assert_not(leat__commit_ended(action));
        if (action == LEAT__COMMIT_PAUSE) paused_ms += leat__commit_pause_ms(&commit);
        action = leat__commit_step(&commit, lines[i].answer);
    }
    cr_assert_eq(action, ending, "it ends with %d, not %d", action, ending);
    cr_assert(leat__commit_ended(action));
    return paused_ms;
}

#define PLAY(ending, ...)                                                                          \
    play((line[]){__VA_ARGS__}, sizeof((line[]){__VA_ARGS__}) / sizeof(line), LEAT__COMMIT_##ending)

Test(commit, keeps_a_writer_that_has_had_no_trouble)
{
    cr_assert_eq(PLAY(COMMITTED, OPENS, SENDS, DOES(END)), 0);
    cr_assert_eq(PLAY(COMMITTED, SENDS, DOES(END)), 0);
}

Test(commit, a_rebalance_aborts_and_sends_again_after_growing_pauses)
{
    int64_t paused_ms =
        PLAY(COMMITTED, OPENS, BEGINS, SAYS(SEND_OFFSETS, ILLEGAL_GENERATION), DOES(ABORT),
             DOES(PAUSE), SAYS(CHECK_MEMBER, ILLEGAL_GENERATION), DOES(PAUSE),
             SAYS(CHECK_MEMBER, ILLEGAL_GENERATION), DOES(PAUSE), SENDS, DOES(END));
    cr_assert_eq(paused_ms, 1 + 2 + 4);
    cr_assert_eq(leat__commit_pause_ms(&(leat__commit){.pauses = 1000}), 250);
}

Test(commit, an_expelled_member_sends_no_records)
{
    PLAY(LOST, SAYS(CHECK_MEMBER, UNKNOWN_MEMBER));
    /* The broker's word stands, though the client still believes in its old id. */
    PLAY(LOST, OPENS, BEGINS, SAYS(SEND_OFFSETS, UNKNOWN_MEMBER), DOES(ABORT), DOES(PAUSE),
         DOES(CHECK_MEMBER));
}

Test(commit, a_retried_commit_counts_but_its_writer_is_replaced)
{
    PLAY(COMMITTED, OPENS, SENDS, SAYS(END, DONE_AFTER_RETRY));
    PLAY(COMMITTED, OPENS, SENDS, DOES(END));
}

Test(commit, a_retried_or_failed_abort_replaces_the_writer)
{
    PLAY(COMMITTED, OPENS, BEGINS, SAYS(SEND_OFFSETS, FAILED), SAYS(ABORT, DONE_AFTER_RETRY),
         DOES(PAUSE), OPENS, BEGINS, DOES(SEND_OFFSETS), SAYS(SEND_RECORDS, FENCED),
         SAYS(ABORT, FENCED), DOES(PAUSE), OPENS, SENDS, DOES(END));
}

#define DOUBTS SENDS, SAYS(END, FAILED), DOES(PAUSE), OPENS, DOES(CHECK_MEMBER)

Test(commit, doubt_is_settled_by_a_new_writer_and_then_the_stable_offsets)
{
    PLAY(COMMITTED, OPENS, DOUBTS, FINDS(OURS));
    PLAY(COMMITTED, DOUBTS, FINDS(EARLIER), SENDS, DOES(END));
    PLAY(COMMITTED, DOUBTS, FINDS(NOTHING), DOES(PAUSE), DOES(CHECK_MEMBER), FINDS(OURS));
    PLAY(LOST, DOUBTS, FINDS(SUCCESSOR));
}

Test(commit, doubt_outlasts_an_outage)
{
    int64_t paused_ms =
        PLAY(COMMITTED, OPENS, SENDS, SAYS(END, FAILED), DOES(PAUSE), DOES(CHECK_MEMBER),
             SAYS(OPEN_WRITER, FAILED), DOES(PAUSE), OPENS, DOES(CHECK_MEMBER), FINDS(OURS));
    cr_assert_eq(paused_ms, 1 + 2);
}

Test(commit, a_refusal_ends_it_once_nothing_is_left_open)
{
    PLAY(REFUSED, DOES(CHECK_MEMBER), SAYS(OPEN_WRITER, REFUSED));
    PLAY(REFUSED, OPENS, BEGINS, DOES(SEND_OFFSETS), SAYS(SEND_RECORDS, REFUSED), DOES(ABORT),
         DOES(PAUSE), DOES(CHECK_MEMBER));
    PLAY(REFUSED, SENDS, SAYS(END, REFUSED), DOES(PAUSE), OPENS, DOES(CHECK_MEMBER), FINDS(EARLIER),
         DOES(CHECK_MEMBER));
    PLAY(COMMITTED, SENDS, DOES(END));
}

Test(commit, only_the_grantee_in_a_real_generation_may_commit)
{
    cr_assert_eq(leat__commit_membership(&(leat__identity){"a", 1}, "a"), LEAT__DONE);
    cr_assert_eq(leat__commit_membership(&(leat__identity){"b", 9}, "a"), LEAT__UNKNOWN_MEMBER);
    cr_assert_eq(leat__commit_membership(&(leat__identity){"", -1}, "a"), LEAT__UNKNOWN_MEMBER);
    cr_assert_eq(leat__commit_membership(&(leat__identity){"a", 0}, "a"), LEAT__ILLEGAL_GENERATION);
    cr_assert_eq(leat__commit_membership(&(leat__identity){"a", -1}, "a"),
                 LEAT__ILLEGAL_GENERATION);
}

static leat__place stamped(uint64_t sequence, uint64_t grant)
{
    leat__place place = {.offset = 10};
    leat__stamp_write((leat__stamp){sequence, grant, 0}, &place);
    return place;
}

static leat__finding finding(leat__place first, leat__place second)
{
    return leat__commit_finding((leat__place[]){stamped(5, 2), stamped(8, 3)},
                                (leat__place[]){first, second}, 2);
}

Test(commit, an_epoch_is_known_by_its_sequence_and_its_grant)
{
    leat__place none = {.offset = -1};
    cr_assert_eq(finding(stamped(5, 2), stamped(8, 3)), LEAT__FOUND_OURS);
    cr_assert_eq(finding(none, stamped(8, 3)), LEAT__FOUND_OURS);
    cr_assert_eq(finding(stamped(4, 1), stamped(7, 3)), LEAT__FOUND_EARLIER);
    cr_assert_eq(finding(none, none), LEAT__FOUND_EARLIER);
    cr_assert_eq(finding(stamped(5, 4), stamped(7, 3)), LEAT__FOUND_SUCCESSOR);
    cr_assert_eq(finding(stamped(5, 2), stamped(9, 4)), LEAT__FOUND_SUCCESSOR);
}

Test(commit, a_doubt_is_resolved_even_if_a_new_writer_is_refused_at_first)
{
    PLAY(COMMITTED, OPENS, SENDS, SAYS(END, FAILED), DOES(PAUSE), DOES(CHECK_MEMBER),
         SAYS(OPEN_WRITER, REFUSED), DOES(PAUSE), OPENS, DOES(CHECK_MEMBER), FINDS(OURS));
}
