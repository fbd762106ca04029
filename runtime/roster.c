#include "runtime/roster.h"

#include "runtime/plan.h"
#include <stdlib.h>

/* A member that is heard from but not listed has either just joined or just died. */
#define UNLISTED_MOST 3

typedef struct leat__roster_entry {
    char *member_id;
    Leat__Control *record;
    bool listed;
    bool in_listing; /* The one being taken. */
    unsigned unlisted;
} entry;

static entry *find_or_add(leat__roster *roster, const char *member_id)
{
    size_t low = 0, high = roster->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = strcmp(roster->entries[middle].member_id, member_id);
        if (order == 0) return &roster->entries[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    entry *entries = realloc(roster->entries, (roster->count + 1) * sizeof *entries);
    if (!entries) return NULL;
    roster->entries = entries;
    char *kept = strdup(member_id);
    if (!kept) return NULL;
    memmove(entries + low + 1, entries + low, (roster->count++ - low) * sizeof *entries);
    entries[low] = (entry){.member_id = kept};
    return &entries[low];
}

static void forget_record(entry *member)
{
    if (member->record) leat__control__free_unpacked(member->record, NULL);
    member->record = NULL;
}

leat_error *leat__roster_hear(leat__roster *roster, const char *member_id, leat_bytes record)
{
    entry *member = find_or_add(roster, member_id);
    if (!member) return leat_error_no_memory();
    forget_record(member);
    member->record = leat__control__unpack(NULL, record.size, record.data);
    roster->changed |= member->listed;
    return member->record ? NULL : leat_error_no_memory();
}

leat_error *leat__roster_list(leat__roster *roster, const leat__listing *listing)
{
    for (size_t i = 0; i < roster->count; i++)
        roster->entries[i].in_listing = false;
    for (size_t i = 0; i < listing->member_count; i++) {
        entry *member = find_or_add(roster, listing->member_ids[i]);
        if (!member) return leat_error_no_memory();
        member->in_listing = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < roster->count; i++) {
        entry *member = &roster->entries[i];
        roster->changed |= member->listed != member->in_listing;
        member->listed = member->in_listing;
        member->unlisted = member->listed ? 0 : member->unlisted + 1;
        if (member->unlisted <= UNLISTED_MOST) {
            roster->entries[kept++] = *member;
            continue;
        }
        forget_record(member);
        free(member->member_id);
    }
    roster->count = kept;
    return NULL;
}

bool leat__roster_complete(const leat__roster *roster, const Leat__Plan *plan)
{
    for (size_t i = 0; i < roster->count; i++) {
        const entry *member = &roster->entries[i];
        if (member->listed && !member->record &&
            (!plan || leat__plan_node(plan, member->member_id) >= 0))
            return false;
    }
    return true;
}

const leat__candidate *leat__roster_candidates(const leat__roster *roster, leat_arena *arena,
                                               size_t *count)
{
    leat__candidate *candidates = leat__arena_array(arena, roster->count + 1, sizeof *candidates);
    *count = 0;
    for (size_t i = 0; candidates && i < roster->count; i++) {
        const entry *member = &roster->entries[i];
        if (member->listed)
            candidates[(*count)++] = (leat__candidate){
                member->member_id, member->record ? member->record->status : NULL};
    }
    return candidates;
}

void leat__roster_free(leat__roster *roster)
{
    for (size_t i = 0; i < roster->count; i++) {
        forget_record(&roster->entries[i]);
        free(roster->entries[i].member_id);
    }
    free(roster->entries);
    *roster = (leat__roster){0};
}
