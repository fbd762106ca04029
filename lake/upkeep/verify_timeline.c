/* Unlike the inventory, this goes on after a fault, and covers the commits that only a savepoint
 * keeps on the timeline. The cleaner trims oldest first, so what is gone is a fault only if
 * something older is still there afterwards. */
#include "lake/upkeep/verify.h"

#include "base/text.h"
#include "lake/hudi/body.h"
#include "lake/upkeep/savepoint.h"
#include "lake/upkeep/survey.h"
#include "lake/upkeep/turn.h"

#define FIX_MARK ". To fix: "

typedef struct walker {
    leat_objects *table;
    leat__verify *verify;
    leat__timeline timeline;
    const leat__instant *last; /* Of the commits so far. */
    leat_arena arena, scratch;
} walker;

void leat__verify_tell(leat__verify *verify, leat__finding finding, const char *format, ...)
{
    char problem[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(problem, format, arguments);
    va_end(arguments);
    finding.problem = problem;
    verify->faults += finding.is_fault;
    verify->tell(&finding, verify->user);
}

leat_error *leat__verify_blame(leat__verify *verify, const char *kind, const char *object,
                               leat_error *error)
{
    if (!leat__is_damage(error)) return error;
    const char *text = leat_error_message(error), *mark = strstr(text, FIX_MARK);
    leat__finding finding = {.is_fault = true,
                             .kind = kind,
                             .object = object,
                             .fix = mark ? mark + strlen(FIX_MARK) : LEAT__RESTORE_IT};
    leat__verify_tell(verify, finding, "%.*s", (int)(mark ? (size_t)(mark - text) : strlen(text)),
                      text);
    leat_error_free(error);
    return NULL;
}

static leat__finding fault(const char *object, const char *fix)
{
    return (leat__finding){.is_fault = true, .kind = "timeline", .object = object, .fix = fix};
}

/* Whether the commit at `time` is still not there, and after that the object `witness` still is. */
static leat_error *confirm_absence(walker *self, const char *time, const char *witness, bool *holds)
{
    leat__timeline now;
    leat_error *error = leat__timeline_load(self->table, 6, &self->scratch, &now);
    const leat__instant *found = error ? NULL : leat__timeline_find(&now, time);
    *holds = false;
    if (error || (found && leat__is_commit(found))) return error;
    return leat__object_exists(self->table, witness, holds);
}

static leat_error *check_link(walker *self, const char *name, const leat__commit_notes *notes)
{
    if (!*notes->identity) {
        leat__verify_tell(self->verify, fault(name, "undo what the other writer did"),
                          "leat did not make %s", name);
        return NULL;
    }
    int gap = self->last ? strcmp(notes->previous, self->last->time) : 0;
    const char *before = gap ? self->last->files[LEAT__INSTANT_COMPLETED] : NULL;
    if (gap < 0)
        leat__verify_tell(self->verify, fault(before, "undo what the other writer did"),
                          "%s passes over %s", name, before);
    bool holds = false;
    leat_error *error = gap > 0 ? confirm_absence(self, notes->previous, before, &holds) : NULL;
    if (holds)
        leat__verify_tell(self->verify, fault(NULL, LEAT__RESTORE_IT),
                          "the commit %s, which comes before %s, is missing", notes->previous,
                          name);
    return error;
}

static leat_error *check_completed(walker *self, const leat__instant *instant)
{
    const char *name = instant->files[LEAT__INSTANT_COMPLETED];
    leat_json body = {0};
    leat_error *error = leat__body_load(self->table, name, &self->scratch, &body);
    if (leat_error_get_code(error) == LEAT_ERR_NOT_FOUND) {
        leat_error_free(error);
        return NULL;
    }
    if (!error && !body.type)
        leat__verify_tell(self->verify, fault(name, LEAT__RESTORE_IT), "%s is empty", name);
    error = leat__verify_blame(self->verify, "timeline", name, error);
    if (error || !leat__is_commit(instant)) return error;
    leat__commit_notes notes = leat__commit_notes_of(body, &self->scratch);
    if (self->scratch.failed) return leat_error_no_memory();
    if (body.type) error = check_link(self, name, &notes);
    self->last = instant;
    self->verify->commits++;
    return error;
}

/* No later commit tells of the newest. But until a commit is complete, its staged files or its turn
 * are there. */
static leat_error *check_pending(walker *self, const leat__instant *instant)
{
    bool is_round = instant->action != LEAT__ACTION_REPLACECOMMIT, holds = false;
    const char *prefix = leat_arena_printf(&self->scratch, "%s%s",
                                           is_round ? LEAT__STAGING_FOLDER : LEAT__TURNS_FOLDER,
                                           is_round ? instant->time : "")
                             .data;
    leat__listing signs = {0};
    leat_error *error =
        prefix ? leat__list(self->table, prefix, &self->scratch, &signs) : leat_error_no_memory();
    if (!error && !signs.count)
        error = confirm_absence(self, instant->time, instant->files[instant->state], &holds);
    if (holds)
        leat__verify_tell(self->verify,
                          fault(instant->files[instant->state],
                                "restore its commit file, or its files in .hoodie/.temp"),
                          "the commit %s was begun, and has lost what would complete it",
                          instant->time);
    return error;
}

static leat_error *check_savepoint(walker *self, const leat__savepoint *savepoint)
{
    bool is_finished = savepoint->state != LEAT__SAVEPOINT_UNFINISHED, holds = false;
    const char *name =
        leat__instant_file(&self->scratch, savepoint->time, LEAT__ACTION_SAVEPOINT,
                           is_finished ? LEAT__INSTANT_COMPLETED : LEAT__INSTANT_INFLIGHT);
    if (!name) return leat_error_no_memory();
    leat__finding finding = {.is_fault = is_finished,
                             .kind = "savepoint",
                             .object = name,
                             .fix = LEAT__RESTORE_IT ", or delete the savepoint"};
    if (!is_finished) {
        finding.fix = "if it stays so, delete it, since it holds back the cleaner";
        leat__verify_tell(self->verify, finding, "the savepoint %s is unfinished", savepoint->time);
        return NULL;
    }
    self->verify->savepoints++;
    if (savepoint->state == LEAT__SAVEPOINT_DAMAGED)
        leat__verify_tell(self->verify, finding, "%s is damaged", name);
    const leat__instant *commit = leat__timeline_find(&self->timeline, savepoint->time);
    if (commit && leat__is_commit(commit)) return NULL;
    leat_error *error = confirm_absence(self, savepoint->time, name, &holds);
    if (holds)
        leat__verify_tell(self->verify, finding, "the commit of the savepoint %s is missing",
                          savepoint->time);
    return error;
}

static leat_error *walk(walker *self, bool is_replica)
{
    leat_error *error = leat__timeline_load(self->table, 6, &self->arena, &self->timeline);
    if (error) return error;
    const leat__instant *first = self->timeline.instants, *end = first + self->timeline.count, *at;
    for (at = first; at < end && !error; at++) {
        if (at->state == LEAT__INSTANT_COMPLETED && at->action != LEAT__ACTION_SAVEPOINT)
            error = check_completed(self, at);
        leat_arena_reset(&self->scratch);
    }
    for (at = self->last ? self->last : first; at < end && !error && !is_replica; at++)
        if (at->state != LEAT__INSTANT_COMPLETED && at->action <= LEAT__ACTION_REPLACECOMMIT)
            error = check_pending(self, at);

    leat__savepoints savepoints = {0};
    if (!error)
        error = leat__savepoints_read(self->table, &self->timeline, &self->arena, &savepoints);
    for (size_t i = 0; i < savepoints.count && !error; i++)
        error = check_savepoint(self, &savepoints.items[i]);
    return error;
}

leat_error *leat__verify_timeline(leat_objects *table, bool is_replica, leat__verify *verify)
{
    walker self = {.table = table, .verify = verify};
    leat_error *error = walk(&self, is_replica);
    leat__arena_release(&self.arena);
    leat__arena_release(&self.scratch);
    return error;
}
