#include "lake/sink/merge.h"

#include "base/radix.h"
#include "base/short.h"
#include <stdlib.h>

leat_error *leat__merge_add(leat__merge *merge, leat__run *run)
{
    leat__run **runs = realloc(merge->runs, (merge->count + 1) * sizeof(leat__run *));
    if (!runs) {
        run->destroy(run);
        return leat_error_no_memory();
    }
    run->rank = merge->count;
    runs[merge->count++] = run;
    merge->runs = runs;
    return NULL;
}

static bool precedes_alike(const leat__run *a, const leat__run *b)
{
    int order = leat__compare_short(a->at.key, b->at.key);
    return order ? order < 0 : a->rank < b->rank;
}

LEAT__INLINE bool precedes(const leat__run *a, const leat__run *b)
{
    return a->digits == b->digits ? precedes_alike(a, b) : a->digits < b->digits;
}

static void push(leat__merge *merge)
{
    leat__run **runs = merge->runs, *run = runs[merge->waiting];
    size_t at = merge->waiting++;
    run->digits = leat__key_digits(run->at.key, 0);
    for (; at && precedes(run, runs[(at - 1) / 2]); at = (at - 1) / 2)
        runs[at] = runs[(at - 1) / 2];
    runs[at] = run;
}

static const leat__run *pop(leat__merge *merge)
{
    leat__run **runs = merge->runs, *first = runs[0], *last = runs[--merge->waiting];
    size_t at = 0;
    for (size_t child = 1; child < merge->waiting; at = child, child = 2 * at + 1) {
        child += child + 1 < merge->waiting && precedes(runs[child + 1], runs[child]);
        if (!precedes(runs[child], last)) break;
        runs[at] = runs[child];
    }
    runs[at] = last;
    runs[merge->waiting] = first;
    return first;
}

static bool next_unsorted(leat__merge *merge, leat__outcome *outcome, leat_error **error)
{
    for (; merge->waiting < merge->count; merge->waiting++) {
        leat__run *run = merge->runs[merge->waiting];
        if ((*error = run->next(run))) return false;
        *outcome = run->at;
        if (!run->ended) return true;
    }
    return false;
}

bool leat__merge_next(leat__merge *merge, leat__outcome *outcome, leat_error **error)
{
    if (merge->unsorted) return next_unsorted(merge, outcome, error);
    while (merge->waiting < merge->count) {
        leat__run *run = merge->runs[merge->waiting];
        if ((*error = run->next(run))) return false;
        if (!run->ended) {
            push(merge);
            continue;
        }
        run->destroy(run);
        merge->runs[merge->waiting] = merge->runs[--merge->count];
    }
    if (!merge->waiting) return false;
    const leat__run *first = pop(merge);
    *outcome = first->at;
    while (merge->waiting && merge->runs[0]->digits == first->digits &&
           leat__compare_short(merge->runs[0]->at.key, first->at.key) == 0)
        leat__outcome_follow(outcome, &pop(merge)->at);
    return true;
}

void leat__merge_release(leat__merge *merge)
{
    for (size_t i = 0; i < merge->count; i++)
        merge->runs[i]->destroy(merge->runs[i]);
    free(merge->runs);
    *merge = (leat__merge){0};
}
