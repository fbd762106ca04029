#include "runtime/backfill_private.h"

#include "base/options.h"
#include "runtime/bounds.h"

static leat_error *read_bounds(leat__backfill *self)
{
    const leat_bound *from = self->options.from, *until = self->options.until;
    leat_error *error = leat__bound_read(from ? from : LEAT_BOUND(.kind = LEAT_BOUND_EARLIEST),
                                         false, &self->arena, &self->from);
    return error ? error
                 : leat__bound_read(until ? until : LEAT_BOUND(.kind = LEAT_BOUND_COMMITTED), true,
                                    &self->arena, &self->until);
}

static bool changes_state(const leat__backfill *self)
{
    return !self->lake || leat__lake_outline_of(self->lake).is_keyed;
}

static leat_error *look(leat__backfill *self)
{
    leat__platform *platform = self->real.platform;
    leat__listing group = {0};
    leat_error *error = read_bounds(self);
    if (!error) error = leat__backfill_aim(self);
    if (!error && changes_state(self) && self->until.kind != LEAT_BOUND_COMMITTED)
        error = leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING,
                           "the backfill of %s must end where the application stands",
                           self->purpose),
            "leave out the end");
    if (!error) error = platform->describe_group(platform, &self->arena, &group);
    self->is_running = group.member_count > 0;
    if (!error && self->real.plan) error = leat__plan_check_open(self->real.plan->body);
    if (!error) error = leat__stopped_check(&self->real);
    /* A node that was cut off must not commit once the ends have been read. */
    if (!error && !self->is_running && self->options.flags & LEAT_BACKFILL_APPLY &&
        changes_state(self))
        error = leat__offline_fence(platform, self->real.layout->application, self->real.plan);
    /* The table comes first: every row that it has then lies before the ends. */
    if (!error && self->lake)
        error = leat__swap_open(self->lake, self->options.partitions, &self->swap);
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) return leat__backfill_unready(error);
    if (!error) error = leat__backfill_find_ends(self);
    if (!error && !self->is_running) error = leat__backfill_settle(self);
    self->report.awaits_start = self->lake && changes_state(self);
    return error;
}

static void count_rows(leat__backfill *self, leat__overwrite_counts counts)
{
    self->report.partitions = counts.partitions;
    self->report.dropped = counts.dropped_rows;
    self->report.added = counts.added_rows;
}

static leat_error *swap_in(leat__backfill *self)
{
    leat__overwrite_counts counts = {0};
    leat_error *error = self->is_running ? leat__backfill_settle(self) : NULL;
    if (!error) error = leat__swap_commit(self->swap, &counts);
    count_rows(self, counts);
    return error;
}

static leat_error *fill(leat__backfill *self)
{
    leat_error *error = look(self);
    if (!error && !changes_state(self)) count_rows(self, leat__swap_foresee(self->swap));
    if (error || !(self->options.flags & LEAT_BACKFILL_APPLY)) return error;
    if ((error = leat__scratch_run(self))) return error;
    if (changes_state(self) && self->is_running)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_KAFKA,
                           "the backfill has caught up, but cannot finish while '%s' is running",
                           self->real.layout->application),
            "stop every node and repeat the command, which has only the rest to read");
    error = changes_state(self) ? leat__backfill_graft(self) : swap_in(self);
    return error ? error : leat__scratch_discard(self);
}

static leat_error *cancel(leat__backfill *self)
{
    if (self->options.stores || self->options.table || self->options.from || self->options.until)
        return leat_error_new(LEAT_ERR_SETTING, "cancelling takes no target and no bounds");
    return self->options.flags & LEAT_BACKFILL_APPLY ? leat__scratch_discard(self) : NULL;
}

leat_error *leat_backfill(leat_topology *topology, const leat_settings *settings,
                          const leat_backfill_options *options)
{
    leat__backfill self = {.topology = topology};
    leat_error *error = LEAT__OPTIONS_READ(leat_backfill_options, &self.options, options);
    if (!error && !settings) error = leat_error_new(LEAT_ERR_ARGUMENT, "a backfill needs settings");
    if (!error) error = leat_topology_finish(topology, settings);
    if (!error) error = leat__stopped_look(&self.real, topology, settings, NULL);
    if (!error) error = leat__scratch_prepare(&self);
    if (!error) error = self.options.flags & LEAT_BACKFILL_CANCEL ? cancel(&self) : fill(&self);
    if (!error && self.options.report) self.options.report(&self.report, self.options.user);
    leat__swap_close(self.swap);
    leat__stopped_close(&self.real);
    leat_settings_free(self.scratch_settings);
    leat__arena_release(&self.arena);
    return error;
}
