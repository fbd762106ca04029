#include "runtime/start.h"

#include "runtime/stamp.h"
#include <criterion/criterion.h>
#include <stdlib.h>

static leat__survey *survey;
static leat__start_rules rules;
static leat__position position;
static leat__input_progress known[2];
static leat__progress progress;
static leat__offset offsets[2];

/* A task that has never run, with two inputs that hold offsets 10 to 99. */
static void set_up(void)
{
    survey = calloc(1, sizeof *survey + 2 * sizeof *survey->inputs);
    cr_assert(survey);
    survey->input_count = 2;
    for (size_t i = 0; i < 2; i++)
        survey->inputs[i] = (leat__surveyed_input){
            .read = true,
            .id = {{1}},
            .committed = {.topic = i ? "refunds" : "orders", .offset = -1},
            .log = {10, 100},
        };
}

static void tear_down(void)
{
    free(survey);
}

TestSuite(start, .init = set_up, .fini = tear_down);

static void group_has(size_t input, int64_t offset, leat__stamp stamp)
{
    survey->inputs[input].committed.offset = offset;
    leat__stamp_write(stamp, &survey->inputs[input].committed);
}

static void operator_sets(size_t input, int64_t offset)
{
    survey->inputs[input].committed.offset = offset;
    survey->inputs[input].committed.metadata[0] = '\0';
}

/* The copy, the changelog and the group all agree on epoch 5 of grant 2. */
static void has_run(void)
{
    position = (leat__position){.sequence = 5, .grant = 2};
    known[0] = (leat__input_progress){"orders", {{1}}, {40, 3}};
    known[1] = (leat__input_progress){"refunds", {{1}}, {60, 0}};
    progress = (leat__progress){.inputs = known, .input_count = 2};
    survey->changelog = (leat__extent){0, 20};
    group_has(0, 40, (leat__stamp){5, 2, 3});
    group_has(1, 60, (leat__stamp){5, 2, 0});
}

static void starts_at(int64_t first, int32_t index, int64_t second)
{
    leat_error *error = leat__start_offsets(survey, rules, position, &progress, offsets);
    cr_assert_null(error, "%s", leat_error_message(error));
    cr_assert_eq(offsets[0].offset, first);
    cr_assert_eq(offsets[0].index, index);
    cr_assert_eq(offsets[1].offset, second);
}

static void refuses(leat_error_code code, const char *words)
{
    leat_error *error = leat__start_offsets(survey, rules, position, &progress, offsets);
    cr_assert_eq(leat_error_get_code(error), code);
    cr_assert(strstr(leat_error_message(error), words), "%s", leat_error_message(error));
    leat_error_free(error);
}

Test(start, a_new_task_starts_as_set_but_never_skips_a_repartition)
{
    cr_assert(leat__start_restored(survey, position, 0));
    starts_at(10, 0, 10);
    rules.from_latest = survey->inputs[1].internal = true;
    survey->inputs[1].log.start = 0;
    starts_at(100, 0, 0);
}

Test(start, a_repartition_that_aged_before_its_first_reader_is_refused)
{
    survey->inputs[1].internal = true;
    refuses(LEAT_ERR_DATA_LOSS, "offsets 0 to 9 were deleted unread");
    rules.deleted_input = true;
    starts_at(10, 0, 10);
}

Test(start, a_task_resumes_within_its_pack)
{
    has_run();
    rules.from_latest = true;
    starts_at(40, 3, 60);
}

Test(start, a_missing_partition_is_not_read)
{
    has_run();
    survey->inputs[1] = (leat__surveyed_input){0};
    cr_assert(leat__start_restored(survey, position, 0));
    starts_at(40, 3, -1);
}

Test(start, restore_ends_at_the_committed_epoch_though_the_log_goes_on)
{
    has_run();
    cr_assert_not(leat__start_restored(survey, (leat__position){.sequence = 4}, 12));
    cr_assert(leat__start_restored(survey, position, 14));
}

Test(start, with_offsets_expired_the_whole_changelog_is_read_and_believed)
{
    has_run();
    survey->inputs[0].committed.offset = -1;
    cr_assert_not(leat__start_restored(survey, position, 19));
    cr_assert(leat__start_restored(survey, position, 20));
    starts_at(40, 3, 60);
    group_has(1, 55, (leat__stamp){4, 2, 0});
    starts_at(40, 3, 60);
}

Test(start, an_operator_moves_the_offsets_and_the_state_stays)
{
    has_run();
    operator_sets(0, 20);
    cr_assert_not(leat__start_restored(survey, position, 14));
    starts_at(20, 0, 60);
    operator_sets(0, 40);
    starts_at(40, 3, 60);
}

Test(start, offsets_from_a_reset_start_an_empty_task)
{
    survey->changelog = (leat__extent){20, 20};
    group_has(0, 30, (leat__stamp){0});
    group_has(1, 50, (leat__stamp){0});
    starts_at(30, 0, 50);
}

Test(start, another_applications_offsets_are_refused_unless_accepted)
{
    operator_sets(1, 70);
    refuses(LEAT_ERR_TOPOLOGY, "start.accept=foreign-offsets");
    rules.foreign_offsets = true;
    starts_at(10, 0, 70);
}

Test(start, a_task_that_has_run_and_lost_its_place_is_refused_unless_accepted)
{
    survey->changelog = (leat__extent){20, 20};
    refuses(LEAT_ERR_DATA_LOSS, "start.accept=missing-offsets");
    rules.missing_offsets = true;
    starts_at(10, 0, 10);
}

Test(start, offsets_outside_the_log_are_refused_unless_accepted)
{
    has_run();
    survey->inputs[1].log.end = 59;
    refuses(LEAT_ERR_DATA_LOSS, "the log ends at 59");
    survey->inputs[0].log.start = 45;
    refuses(LEAT_ERR_DATA_LOSS, "offsets 40 to 44 were deleted unread");
    rules.deleted_input = true;
    starts_at(45, 0, 59);
}

Test(start, an_input_that_was_made_again_is_refused_unless_accepted)
{
    has_run();
    survey->inputs[0].id.bytes[0] = 2;
    refuses(LEAT_ERR_TOPOLOGY, "start.accept=new-input");
    rules.new_input = true;
    starts_at(10, 0, 60);
}

Test(start, no_setting_excuses_lost_epochs_or_another_grants_epoch)
{
    has_run();
    rules = (leat__start_rules){true, true, true, true, true};
    position.sequence = 2;
    refuses(LEAT_ERR_DATA_LOSS, "epochs 3 to 5 were committed");
    position = (leat__position){.sequence = 5, .grant = 1};
    refuses(LEAT_ERR_CORRUPT, "from grant 1");
}

Test(start, a_copy_that_nothing_vouches_for_does_not_skip_a_lost_part_of_the_changelog)
{
    has_run();
    position.next_offset = 19;
    survey->inputs[0].committed.offset = survey->inputs[1].committed.offset = -1;
    survey->changelog = (leat__extent){20, 20};
    starts_at(40, 3, 60);

    survey->changelog = (leat__extent){50, 50};
    refuses(LEAT_ERR_DATA_LOSS, "offsets 19 to 49 are gone");
    rules.missing_offsets = true;
    starts_at(40, 3, 60);
}
