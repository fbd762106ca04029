#include "lake/erase/chores.h"

#include "base/text.h"

typedef struct leat__chore {
    const char *name;
    leat__erasure *erasure;
    struct leat__chore *next;
} chore;

leat_error *leat__chores_add(leat__chores *chores, const leat__lake *lake, leat_context *context,
                             const leat__envelope *envelope, leat__groups *groups)
{
    chore *self = leat_arena_alloc(&chores->arena, sizeof *self);
    leat_bytes name = leat_arena_printf(&chores->arena, "%.*s", LEAT_FORMAT(envelope->key));
    if (!self || !name.data) return leat_error_no_memory();
    if (!leat__starts_with(name.data, LEAT__ERASURES_FOLDER))
        return leat__lake_format_error("a request to erase", 0);
    *self = (chore){.name = name.data, .next = chores->first};
    leat_error *error = leat__erasure_decode(envelope->row, &chores->arena, &self->erasure);
    if (error) return error;
    chores->first = self;
    for (size_t i = 0; groups && i < self->erasure->n_groups; i++) {
        const Leat__Erasure__Group *named = self->erasure->groups[i];
        if (named->bucket % lake->spec.options.writers != leat_context_partition(context)) continue;
        leat__group *group = NULL;
        if ((error = leat__groups_find(groups, leat_text(named->partition), named->bucket,
                                       leat_scratch(context), &group)))
            return error;
        group->must_rewrite = true;
    }
    return NULL;
}

/* A resolver must know of each row that goes, so there the writers decide nothing. */
leat__sieve *leat__chores_sieve(const leat__chores *chores, const leat__lake *lake,
                                const leat__schema *schema, leat_arena *arena)
{
    leat__sieve *first = NULL;
    for (const chore *at = chores->first; at && schema && !lake->resolves; at = at->next) {
        leat__sieve *sieve = leat__sieve_new(at->erasure, schema, arena);
        if (!sieve) return NULL;
        sieve->next = first;
        first = sieve;
    }
    return first;
}

leat_error *leat__chores_acknowledge(const leat__chores *chores, leat_objects *table)
{
    leat_error *error = NULL;
    for (const chore *at = chores->first; at && !error; at = at->next)
        error = leat_objects_delete(table, at->name);
    return error;
}

void leat__chores_release(leat__chores *chores)
{
    leat__arena_release(&chores->arena);
    *chores = (leat__chores){0};
}
