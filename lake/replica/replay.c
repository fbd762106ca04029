/* Files are fetched for several commits at once, to keep the jobs busy. Those commits whose files
 * have all come are made even if a later file fails. */
#include "lake/replica/pass.h"

#include <stdlib.h>

#define FILES_PER_JOB 16

static int compare_arrivals(const void *left, const void *right)
{
    const leat__stock *a = *(const leat__stock *const *)left,
                      *b = *(const leat__stock *const *)right;
    int order = strcmp(a->added, b->added);
    return order ? order : strcmp(a->path, b->path);
}

/* The source's choice, but not before what the copy has, nor past what its readers may need. Only
 * a round moves it, since a clean is named after the round that chose it. */
static const char *choose_earliest(const leat__replica *self, const leat__kept_commit *commit)
{
    const char *now = leat__inventory_latest(&self->ours)->notes.earliest;
    const char *wanted = commit->notes.earliest;
    if (self->unread && strcmp(self->unread, wanted) < 0) wanted = self->unread;
    return commit->action != LEAT__ACTION_REPLACECOMMIT && strcmp(wanted, now) > 0 ? wanted : now;
}

static leat_error *replay_commit(leat__replica *self, const leat__kept_commit *commit,
                                 leat__files files)
{
    leat_arena arena = {0};
    leat__landing landing = {.time = commit->time, .action = commit->action, .files = files};
    leat_error *error = leat__replica_rewrite(self, commit, leat__replica_latest(self),
                                              choose_earliest(self, commit), &arena, &landing.body);
    if (!error) error = leat__replica_land(self, &landing, &arena);
    self->progress->commits += !error;
    leat__arena_release(&arena);
    return error;
}

/* Those at the front that have come by the commit at `time`. */
static leat__files files_until(leat__files files, const char *time)
{
    size_t count = 0;
    while (count < files.count && strcmp(files.items[count]->added, time) <= 0)
        count++;
    return (leat__files){files.items, count};
}

/* Takes what it has done off the front of both. */
static leat_error *replay_some(leat__replica *self, const leat__kept_commit **next,
                               leat__files *rest)
{
    const leat__kept_commit *last = &self->theirs.commits[self->theirs.commit_count - 1];
    size_t enough = self->options.jobs * FILES_PER_JOB, fetched = 0;
    const char *until = rest->count > enough ? rest->items[enough]->added : last->time;
    leat_error *error = NULL,
               *failure = leat__replica_fetch(self, files_until(*rest, until), &fetched);
    for (; !error && *next <= last && strcmp((*next)->time, until) <= 0; ++*next) {
        leat__files own = files_until(*rest, (*next)->time);
        if (own.count > fetched) break;
        error = replay_commit(self, *next, own);
        fetched -= own.count;
        *rest = (leat__files){rest->items + own.count, rest->count - own.count};
    }
    if (!error) error = leat__replica_tidy(self);
    if (!failure) return error;
    leat_error_free(error);
    return failure;
}

leat_error *leat__replica_replay(leat__replica *self, const leat__kept_commit *next)
{
    leat__files rest = leat__files_room(self, &self->theirs);
    if (!rest.items) return leat_error_no_memory();
    for (size_t i = 0; i < self->theirs.file_count; i++) {
        const leat__stock *file = &self->theirs.files[i];
        if (strcmp(file->added, next->time) >= 0 && leat__replica_wants(self, file, file->added))
            rest.items[rest.count++] = file;
    }
    qsort(rest.items, rest.count, sizeof(void *), compare_arrivals);
    leat_error *error = NULL;
    while (!error && next < self->theirs.commits + self->theirs.commit_count)
        error = replay_some(self, &next, &rest);
    return error;
}
