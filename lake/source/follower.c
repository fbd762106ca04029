/* The follower's cursor is always that behind the last move that it has handed out. After an error
 * it lets go of all else, and finds its place again as a successor would. */
#include "lake/source/follower.h"

#include "lake/import/import.h"
#include "lake/sink/owner.h"
#include "lake/source/difference.h"
#include <stdio.h>
#include <stdlib.h>

#define BATCH_BYTES ((size_t)4 << 20)

struct leat__lake_follower {
    leat_objects *objects;
    leat_lake_table *table; /* NULL until it has a commit. */
    leat__inventory inventory;
    bool knows_format;
    leat__lake_cursor cursor;
    leat__range range;
    int64_t range_ms;
    leat__difference difference;
    leat_buf key, value;

    /* Of one read. */
    leat__moves *out;
    size_t bytes;
};

typedef leat__lake_follower follower;

leat_error *leat__lake_follower_new(leat_objects *table, const leat__lake_cursor *cursor,
                                    leat__lake_follower **out)
{
    follower *self = calloc(1, sizeof *self);
    if (!self) {
        leat_objects_close(table);
        return leat_error_no_memory();
    }
    self->objects = table;
    self->cursor = *cursor;
    *out = self;
    return NULL;
}

static void close_range(follower *self)
{
    leat__difference_release(&self->difference);
    leat__range_release(&self->range);
    leat_buf_free(&self->key);
    leat_buf_free(&self->value);
    self->key = self->value = (leat_buf){0};
}

void leat__lake_follower_free(leat__lake_follower *self)
{
    if (!self) return;
    close_range(self);
    leat__inventory_release(&self->inventory);
    leat_lake_close(self->table);
    leat_objects_close(self->objects);
    free(self);
}

void leat__lake_follower_interrupt(leat__lake_follower *self)
{
    leat_objects_interrupt(self->objects);
}

void leat__moves_release(leat__moves *moves)
{
    leat_buf_free(&moves->list);
    leat__arena_release(&moves->arena);
    *moves = (leat__moves){0};
}

static leat_error *add_move(follower *self, const leat__move *move)
{
    leat__moves *out = self->out;
    if (!out->arena.failed) leat_buf_append(&out->list, (leat_bytes){move, sizeof *move});
    self->bytes += sizeof *move + (move->place ? sizeof *move->place : 0) + move->key.size +
                   move->value.size + move->instant.size;
    return out->arena.failed || out->list.failed ? leat_error_no_memory() : NULL;
}

static leat_error *move_to(follower *self, leat__lake_cursor place)
{
    leat__lake_cursor *kept = leat__arena_array(&self->out->arena, 1, sizeof *kept);
    if (kept) *kept = place;
    leat_error *error = add_move(self, &(leat__move){.place = kept});
    if (!error) self->cursor = place;
    return error;
}

static leat_error *move_past(follower *self, const char *instant)
{
    leat__lake_cursor place = self->cursor;
    leat__instant_take(instant, place.after);
    leat__cursor_leave(&place, LEAT__RANGE_COMMIT);
    return move_to(self, place);
}

static leat_error *add_record(follower *self, const leat__row_change *change)
{
    const leat__range *range = &self->range;
    leat_arena *arena = &self->out->arena;
    leat_buf_clear(&self->key);
    leat_buf_clear(&self->value);
    if (range->keys) leat__range_put_key(range, change->key, &self->key);
    if (change->row.data && !leat__range_put_row(range, change->row, &self->value))
        return leat_error_new(LEAT_ERR_CORRUPT, "the row '%.*s' is damaged",
                              LEAT_FORMAT(change->key));
    if (self->key.failed || self->value.failed) return leat_error_no_memory();
    leat__move move = {.instant = leat_arena_copy(arena, change->instant),
                       .timestamp_ms = self->range_ms};
    if (range->keys) move.key = leat_arena_copy(arena, leat_buf_bytes(&self->key));
    if (change->row.data) move.value = leat_arena_copy(arena, leat_buf_bytes(&self->value));
    leat_error *error = add_move(self, &move);
    if (!error) leat__cursor_count(&self->cursor);
    return error;
}

static leat_error *open_part(follower *self)
{
    leat__row_change change;
    leat_error *error = leat__difference_open(&self->difference, self->objects, &self->range,
                                              &self->range.parts[self->cursor.part]);
    for (uint64_t i = 0; i < self->cursor.of_part && !error; i++)
        if (!leat__difference_next(&self->difference, &change, &error) && !error)
            error = leat_error_fix(
                leat_error_new(LEAT_ERR_DATA_LOSS, "it has fewer rows than when it was begun"),
                "put its files back as they were written");
    return error;
}

/* Makes one move in the open range. */
static leat_error *go_on(follower *self)
{
    if (self->cursor.part >= self->range.part_count) {
        close_range(self);
        return move_past(self, self->cursor.until);
    }
    leat__row_change change;
    leat_error *error = self->difference.part ? NULL : open_part(self);
    if (!error && leat__difference_next(&self->difference, &change, &error))
        error = add_record(self, &change);
    else if (!error) {
        leat__lake_cursor place = self->cursor;
        place.part++;
        place.of_part = 0;
        leat__difference_release(&self->difference);
        error = move_to(self, place);
    }
    return error ? leat_error_wrap(error, "the commit %s", self->cursor.until) : NULL;
}

static leat_error *meet_gap(follower *self, leat_bytes reason)
{
    leat__moves *out = self->out;
    out->earliest = leat__arena_string(&out->arena, self->inventory.commits->time);
    if (out->arena.failed) return leat_error_no_memory();
    out->gap = reason.data;
    return NULL;
}

/* A new base file shows its deletes only beside the slice before it. The commit that a replica
 * began with is its own earliest, and came without those slices. */
static bool hides_deletes(const follower *self, const leat__kept_commit *commit)
{
    if (!*commit->notes.previous || strcmp(commit->notes.earliest, commit->time) != 0 ||
        !leat_lake_property(self->table, "hoodie.table.recordkey.fields"))
        return false;
    for (size_t i = 0; i < self->inventory.file_count; i++) {
        const leat__stock *file = &self->inventory.files[i];
        if (file->kind == LEAT__STOCK_BASE && strcmp(file->added, commit->time) == 0) return true;
    }
    return false;
}

static leat_error *open_range(follower *self, const leat__kept_commit *commit)
{
    leat__lake_cursor place = self->cursor;
    bool is_snapshot = place.kind == LEAT__RANGE_SNAPSHOT;
    if (!is_snapshot && commit->action == LEAT__ACTION_REPLACECOMMIT)
        return move_past(self, commit->time);
    leat_error *error = self->table ? NULL : leat_lake_open(self->objects, &self->table);
    if (error) return error;
    if (!is_snapshot && hides_deletes(self, commit))
        return meet_gap(self, leat_arena_printf(&self->out->arena,
                                                "the replica began with the commit %s, and cannot "
                                                "show what that deleted",
                                                commit->time));
    leat__instant_take(commit->time, place.until);
    leat__instant_parse(commit->time, &self->range_ms);
    if (!*self->cursor.until && (error = move_to(self, place))) return error;
    return leat__range_open(&self->range, self->table, &self->inventory, commit,
                            is_snapshot ? place.after : NULL);
}

static leat_error *lacks(const follower *self, const char *instant)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_UNAVAILABLE, "%s does not have the commit %s",
                       leat_objects_url(self->objects), instant),
        "check that this is the table's folder; the source goes on once the commit is there");
}

static const leat__kept_commit *first_after(const leat__inventory *inventory, const char *instant)
{
    for (size_t i = 0; i < inventory->commit_count; i++)
        if (strcmp(inventory->commits[i].time, instant) > 0) return &inventory->commits[i];
    return NULL;
}

static leat_error *resume_range(follower *self)
{
    leat__lake_cursor place = self->cursor;
    const leat__inventory *inventory = &self->inventory;
    for (size_t i = 0; i < inventory->commit_count; i++)
        if (strcmp(inventory->commits[i].time, place.until) == 0)
            return open_range(self, &inventory->commits[i]);
    if (strcmp(place.until, inventory->commits->time) > 0) return lacks(self, place.until);
    if (place.of_range)
        return meet_gap(self, leat_arena_printf(&self->out->arena,
                                                "the commit %s was cleaned while it was being read",
                                                place.until));
    leat__cursor_leave(&place, place.kind);
    return move_to(self, place);
}

static leat_error *meet_table(follower *self, const leat__kept_commit *latest)
{
    leat__lake_cursor place = self->cursor;
    if (*place.identity) {
        self->out->is_another_table = true;
        return meet_gap(self, LEAT_LITERAL("the table has been replaced by another"));
    }
    snprintf(place.identity, sizeof place.identity, "%s", latest->notes.identity);
    if (place.kind == LEAT__RANGE_SKIPPED) {
        leat__instant_take(latest->time, place.after);
        place.kind = LEAT__RANGE_COMMIT;
    }
    return move_to(self, place);
}

/* All the rows of a table that is yet to be made are news. */
static leat_error *await_table(follower *self)
{
    leat__lake_cursor place = self->cursor;
    if (*place.identity) return lacks(self, *place.until ? place.until : place.after);
    place.kind = LEAT__RANGE_SNAPSHOT;
    return self->cursor.kind == LEAT__RANGE_SKIPPED ? move_to(self, place) : NULL;
}

/* Takes one step between ranges. */
static leat_error *choose(follower *self, bool *is_at_end)
{
    const leat__lake_cursor *cursor = &self->cursor;
    const leat__kept_commit *latest = leat__inventory_latest(&self->inventory);
    *is_at_end = !latest;
    if (!latest) return await_table(self);
    if (strncmp(cursor->identity, latest->notes.identity, sizeof cursor->identity - 1) != 0)
        return meet_table(self, latest);
    if (*cursor->until) return resume_range(self);

    const leat__kept_commit *next = first_after(&self->inventory, cursor->after);
    *is_at_end = !next;
    if (!next) return NULL;
    if (cursor->kind == LEAT__RANGE_SNAPSHOT) return open_range(self, latest);
    /* Whatever else lies in a round's second has no news, unless it is an import or an overwrite.
     * One that the notes do not name is a replica's bridge over commits that it has missed. */
    bool follows = strncmp(next->notes.previous, cursor->after, LEAT__SECOND_DIGITS) <= 0 &&
                   next->effect != LEAT__EFFECT_OVERWRITE &&
                   !leat__imported_between(&self->inventory, cursor->after, next->time);
    const char *overwritten = (follows ? next : latest)->notes.overwritten;
    if (strcmp(overwritten, cursor->after) > 0) {
        self->out->is_another_table = true;
        return meet_gap(self, leat_arena_printf(&self->out->arena,
                                                "the commit %s has overwritten rows", overwritten));
    }
    if (follows) return open_range(self, next);
    return meet_gap(
        self,
        leat_arena_printf(
            &self->out->arena, "the commits after %s and up to %s have been cleaned", cursor->after,
            next->effect == LEAT__EFFECT_OVERWRITE ? next->time : next->notes.previous));
}

/* Afterwards the inventory has only commits whose files are kept. */
static leat_error *look(follower *self)
{
    leat__inventory *inventory = &self->inventory;
    leat_error *error = leat__inventory_update(inventory, self->objects);
    if (error || !inventory->commit_count) return error;
    if (!self->knows_format && (error = leat__owner_check_format(self->objects, NULL)))
        return error;
    self->knows_format = true;
    if (strcmp(inventory->commits->time, leat__inventory_latest(inventory)->notes.earliest) >= 0)
        return NULL;
    return leat__inventory_forget(inventory);
}

leat_error *leat__lake_follower_read(leat__lake_follower *self, const char *announced,
                                     leat__moves *out)
{
    self->out = out;
    self->bytes = 0;
    leat_error *error = NULL;
    bool has_looked = false, is_at_end = false;
    while (!error && !is_at_end && !out->gap && self->bytes < BATCH_BYTES) {
        if (self->range.until) {
            error = go_on(self);
        } else {
            error = has_looked ? choose(self, &is_at_end) : look(self);
            has_looked = true;
        }
    }
    const leat__kept_commit *latest = leat__inventory_latest(&self->inventory);
    if (!error && is_at_end && strcmp(announced, latest ? latest->time : "") > 0)
        error = lacks(self, announced);
    if (error) close_range(self);
    out->has_more = !out->gap && (error || !is_at_end);
    return error;
}
