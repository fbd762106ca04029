/* A row keeps its commit time through every rewrite, so the puts are the winners whose time is in
 * the range. So are the deletes while a group only gains logs. A new base file may have dropped
 * them, and is compared with the slice before it: both are sorted by key. */
#include "lake/source/difference.h"

#include "base/short.h"
#include "lake/rows/row.h"
#include "lake/upkeep/file_groups.h"

/* Adds the part's files that came after `from`, and that the table had as of `time`. */
static leat_error *add_files(leat__difference *self, leat__merge *merge, const leat__schema *schema,
                             const char *from, const char *time)
{
    const leat__range_part *part = self->part;
    const leat__stock **files = leat__arena_array(&self->arena, part->file_count, sizeof(void *));
    if (!files) return leat_error_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < part->file_count; i++)
        if (strcmp(part->files[i]->added, from) > 0 && leat__stock_lives_at(part->files[i], time))
            files[count++] = part->files[i];
    return leat__stocks_read(self->table, files, count, self->range->ordering, schema, &self->arena,
                             merge);
}

leat_error *leat__difference_open(leat__difference *self, leat_objects *table,
                                  const leat__range *range, const leat__range_part *part)
{
    *self = (leat__difference){.range = range, .part = part, .table = table};
    self->now.merge.unsorted = !range->keys;
    bool has_new_base = false;
    for (size_t i = 0; i < part->file_count; i++)
        has_new_base |= part->files[i]->kind == LEAT__STOCK_BASE &&
                        strcmp(part->files[i]->added, range->since) > 0;
    self->compares = has_new_base && part->has_deletes;

    leat_error *error = NULL;
    if (self->compares || (!has_new_base && range->has_late_rows))
        error = add_files(self, self->compares ? &self->before.merge : &self->now.merge,
                          range->narrow, "", range->since);
    if (error) return error;
    return add_files(self, &self->now.merge, part->has_puts ? range->stored : range->narrow,
                     range->since, range->until);
}

static bool move(leat__difference_side *side, leat_error **error)
{
    if (!side->stays) side->has_row = leat__merge_next(&side->merge, &side->at, error);
    return !*error;
}

bool leat__difference_next(leat__difference *self, leat__row_change *change, leat_error **error)
{
    const leat__range *range = self->range;
    leat__difference_side *now = &self->now, *before = &self->before;
    while (move(now, error) && move(before, error) && (now->has_row || before->has_row)) {
        int order = now->has_row ? -1 : 1;
        if (now->has_row && before->has_row)
            order = leat__compare_short(now->at.key, before->at.key);
        now->stays = order > 0;
        before->stays = order < 0;
        leat_bytes time = now->stays
                              ? LEAT_LITERAL("")
                              : leat__cell_bytes(range->stored->root.children, now->at.origin);
        bool is_new = leat_bytes_compare(time, leat_text(range->since)) > 0;
        if (!now->stays && !now->at.deleted) {
            *change = (leat__row_change){now->at.key, now->at.row, time};
            if (is_new && self->part->has_puts) return true;
        } else if (self->compares ? !before->stays && !before->at.deleted
                                  : is_new && self->part->has_deletes) {
            *change = (leat__row_change){(now->stays ? before : now)->at.key, LEAT_NULL,
                                         leat_text(range->until)};
            return true;
        }
    }
    return false;
}

void leat__difference_release(leat__difference *self)
{
    leat__merge_release(&self->now.merge);
    leat__merge_release(&self->before.merge);
    leat__arena_release(&self->arena);
    *self = (leat__difference){0};
}
