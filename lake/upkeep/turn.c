/* A turn's object is {"format":1,"instant":"...","copies":[["FROM","TO"],...]}. */
#include "lake/upkeep/turn.h"

#include "base/error.h"
#include "base/text.h"
#include "lake/json.h"
#include "lake/upkeep/workshop.h"
#include <stdio.h>
#include <unistd.h>

#define WAIT_STEP_MS 50

typedef struct turn {
    leat_objects *table;
    leat__inventory *inventory;
    char name[sizeof LEAT__TURNS_FOLDER + LEAT__INSTANT_BYTES];
    leat_buf holder; /* What the object holds. */
    leat_arena arena;
} turn;

static void begin(turn *self, leat_objects *table, leat__inventory *inventory)
{
    *self = (turn){.table = table, .inventory = inventory};
    snprintf(self->name, sizeof self->name, LEAT__TURNS_FOLDER "%s",
             leat__inventory_latest(inventory)->time);
    self->holder = leat_arena_buf(&self->arena);
}

bool leat__turn_is_over(const leat__inventory *inventory, const char *name)
{
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    return latest && strcmp(name + strlen(LEAT__TURNS_FOLDER), latest->time) < 0;
}

static leat_error *look_again(turn *self, bool *is_over)
{
    leat_error *error = leat__inventory_update(self->inventory, self->table);
    if (!error && !self->inventory->commit_count)
        error = leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS, "%s no longer holds its commits",
                                              leat_objects_url(self->table)),
                               "put the table back there");
    *is_over = leat__turn_is_over(self->inventory, self->name);
    return error || !*is_over ? error : leat_objects_delete(self->table, self->name);
}

/* With no such object, `holder` stays empty. */
static leat_error *read_holder(turn *self)
{
    leat_error *error = leat_objects_get(self->table, self->name, 0, LEAT_TO_END, &self->holder);
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    leat_error_free(error);
    return NULL;
}

static leat_error *make_copies(turn *self, leat_json copies)
{
    leat_error *error = NULL;
    leat_json pair, from, to;
    for (size_t cursor = 0; !error && leat_json_next(copies, &cursor, NULL, &pair);) {
        size_t inner = 0;
        if (!leat_json_next(pair, &inner, NULL, &from) || !leat_json_next(pair, &inner, NULL, &to))
            return leat__lake_format_error(self->name, 0);
        const char *source = leat__json_text(from, &self->arena);
        const char *target = leat__json_text(to, &self->arena);
        error = self->arena.failed ? leat_error_no_memory()
                                   : leat_objects_copy(self->table, source, target);
    }
    return error;
}

/* Its owner may have died. */
static leat_error *remove_workshop(turn *self, leat_json first_copy)
{
    leat_json from = {0};
    leat_json_next(first_copy, &(size_t){0}, NULL, &from);
    const char *staged = leat__json_text(from, &self->arena);
    if (!leat__starts_with(staged, LEAT__WORKSHOPS_FOLDER)) return NULL;
    const char *end = strchr(staged + strlen(LEAT__WORKSHOPS_FOLDER), '/');
    if (!end) return NULL;
    leat_bytes folder = leat_arena_printf(&self->arena, "%.*s", (int)(end + 1 - staged), staged);
    return folder.data ? leat__workshop_remove(self->table, folder.data) : leat_error_no_memory();
}

/* A staged file that is gone means that another has finished it. */
static leat_error *carry_out(turn *self, bool *is_over)
{
    leat_json values[2] = {0}, first;
    leat_error_free(
        leat_json_pick(leat_buf_bytes(&self->holder), LEAT_LIST("format", "copies"), values));
    if (leat__json_count(values[0]) != LEAT__LAKE_FORMAT)
        return leat__lake_format_error(self->name, leat__json_count(values[0]));
    if (!leat_json_next(values[1], &(size_t){0}, NULL, &first)) return NULL;
    leat_error *failure = make_copies(self, values[1]);
    if (failure && leat_error_get_code(failure) != LEAT_ERR_NOT_FOUND) return failure;
    leat_error *error = look_again(self, is_over);
    if (error || *is_over) {
        leat_error_free(failure);
        return error ? error : remove_workshop(self, first);
    }
    if (!failure) return leat_error_new(LEAT_ERR_UNAVAILABLE, "a new commit is not listed yet");
    return leat_error_fix(leat__error_recode(failure, LEAT_ERR_DATA_LOSS),
                          "put it back: a clustering that has begun to commit needs it");
}

static void describe(leat_buf *out, const char *instant, const leat__copying *copies, size_t count)
{
    leat_json_begin_object(out, NULL);
    leat__json_put_count(out, "format", LEAT__LAKE_FORMAT);
    leat__json_put_text(out, "instant", instant);
    leat_json_begin_array(out, "copies");
    for (size_t i = 0; i < count; i++) {
        leat_json_begin_array(out, NULL);
        leat__json_put_text(out, NULL, copies[i].from);
        leat__json_put_text(out, NULL, copies[i].to);
        leat_json_end_array(out);
    }
    leat_json_end_array(out);
    leat_json_end_object(out);
}

static leat_error *take(turn *self, const leat_buf *content, leat__turn_result *result)
{
    if (content->failed) return leat_error_no_memory();
    leat_bytes ours = leat_buf_bytes(content);
    bool created = false, is_over = false;
    leat_error *error = leat_objects_create(self->table, self->name, ours, &created);
    if (!error && created) leat_buf_append(&self->holder, ours);
    if (!error && !created) error = read_holder(self);
    if (!error && self->holder.failed) error = leat_error_no_memory();
    *result = LEAT__TURN_PASSED;
    if (error || (error = look_again(self, &is_over)) || is_over || !self->holder.size)
        return error;
    if ((error = carry_out(self, &is_over))) return error;
    if (leat_bytes_equal(leat_buf_bytes(&self->holder), ours))
        *result = LEAT__TURN_TAKEN;
    else if (!is_over)
        *result = LEAT__TURN_HELD;
    return NULL;
}

leat_error *leat__turn_take(leat_objects *table, leat__inventory *inventory, const char *instant,
                            const leat__copying *copies, size_t count, leat__turn_result *result)
{
    turn self;
    begin(&self, table, inventory);
    leat_buf content = leat_arena_buf(&self.arena);
    describe(&content, instant, copies, count);
    leat_error *error = take(&self, &content, result);
    leat__arena_release(&self.arena);
    return error;
}

leat_error *leat__turn_wait(leat_objects *table, const char *workshop, int64_t *left_ms)
{
    if (*left_ms > 0) {
        usleep(WAIT_STEP_MS * 1000);
        *left_ms -= WAIT_STEP_MS;
        return NULL;
    }
    leat_error_free(leat__workshop_remove(table, workshop));
    return leat_error_fix(
        leat_error_new(LEAT_ERR_UNAVAILABLE, "the sink has begun a commit, and does not finish it"),
        "start the application, or see what `leat status` says of it");
}

leat_error *leat__turn_finish(leat_objects *table, leat__inventory *inventory)
{
    if (!inventory->commit_count) return NULL;
    turn self;
    begin(&self, table, inventory);
    bool is_over = false;
    leat_error *error = read_holder(&self);
    if (!error && self.holder.size && !(error = look_again(&self, &is_over)) && !is_over)
        error = carry_out(&self, &is_over);
    leat__arena_release(&self.arena);
    return error;
}
