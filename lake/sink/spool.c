#include "lake/sink/spool.h"

#include "base/buf.h"
#include "base/hints.h"
#include "base/radix.h"
#include "base/short.h"
#include <assert.h>
#include <stdlib.h>

#define WINDOW_BYTES ((size_t)32 << 10)
#define MOST_RESERVED_BYTES ((size_t)64 << 20)
#define LOOKAHEAD 8

enum {
    DELETED = 1,
    ERASES = 2,
    HAS_ROW = 4
};

/* The key and the row follow it. In the buffer, a pointer to its pile comes first. */
typedef struct row_head {
    int64_t order;
    uint32_t key_bytes, row_bytes;
    uint32_t schema, flags;
} row_head;

typedef struct run_extent {
    uint64_t start, size;
} run_extent;

/* A row in the buffer. Its digits are of its key, after what all of its group's share. */
typedef leat__sort_item handle;

leat__spool leat__spool_for(const leat__lake *lake)
{
    return (leat__spool){.keyed = lake->spec.key_count > 0,
                         .limit_bytes = lake->buffer_bytes,
                         .tape = leat__tape_in(lake->spill_folder)};
}

static row_head head_of(const leat__outcome *row, size_t schema)
{
    uint32_t flags = (row->deleted ? DELETED : 0U) | (row->erases ? ERASES : 0U) |
                     (row->row.data ? HAS_ROW : 0U);
    return (row_head){row->order, (uint32_t)row->key.size, (uint32_t)row->row.size,
                      (uint32_t)schema, flags};
}

static row_head head_at(const char *at)
{
    row_head head;
    assert(at);
    memcpy(&head, at, sizeof head);
    return head;
}

static size_t size_of(row_head head)
{
    return sizeof head + head.key_bytes + head.row_bytes;
}

/* Field by field, since copying a struct that has just been written stalls the processor. */
LEAT__INLINE void read_outcome(const char *at, leat__outcome *out)
{
    row_head head = head_at(at);
    const char *key = at + sizeof head;
    out->key = (leat_bytes){key, head.key_bytes};
    out->row = (leat_bytes){head.flags & HAS_ROW ? key + head.key_bytes : NULL, head.row_bytes};
    out->origin = LEAT_NULL;
    out->order = head.order;
    out->deleted = head.flags & DELETED;
    out->erases = head.flags & ERASES;
}

static leat_bytes key_at(const char *at)
{
    return (leat_bytes){at + sizeof(row_head), head_at(at).key_bytes};
}

leat_error *leat__spool_add(leat__spool *spool, leat__pile *pile, const leat__outcome *row,
                            size_t schema)
{
    row_head head = head_of(row, schema);
    size_t size = sizeof(leat__pile *) + size_of(head);
    if (spool->buffer.size + size > spool->limit_bytes) {
        leat_error *error = leat__spool_spill(spool);
        if (error) return error;
    }
    /* All at once, since growing would copy. Pages cost nothing until they are written. */
    if (!spool->buffer.data && spool->limit_bytes <= MOST_RESERVED_BYTES)
        leat__buf_reserve(&spool->buffer, spool->limit_bytes);
    char *at = leat__buf_reserve(&spool->buffer, size);
    if (!at) return leat_error_no_memory();
    at = mempcpy(mempcpy(at, &pile, sizeof(leat__pile *)), &head, sizeof head);
    at = leat__copy_short(at, row->key.data, head.key_bytes);
    if (head.row_bytes) memcpy(at, row->row.data, head.row_bytes);
    spool->buffer.size += size;
    spool->row_count++;
    if (pile->buffered++) return NULL;
    pile->next = spool->piles;
    spool->piles = pile;
    return NULL;
}

static int compare_handles(const void *first, const void *second)
{
    const handle *a = first, *b = second;
    int order = leat_bytes_compare(key_at(a->entry), key_at(b->entry));
    return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

static void sort_by_key(handle *handles, size_t count)
{
    leat_bytes first = key_at(handles[0].entry);
    size_t shared = first.size;
    for (size_t i = 1; i < count && shared; i++) {
        leat_bytes key = key_at(handles[i].entry);
        if (key.size < shared) shared = key.size;
        while (!leat__same_short(key.data, first.data, shared))
            shared--;
    }
    for (size_t i = 0; i < count; i++)
        handles[i].digits = leat__key_digits(key_at(handles[i].entry), shared);
    leat__sort_by_digits(handles, count);
    for (size_t start, end = 0; leat__next_tie(handles, count, &start, &end);)
        qsort(handles + start, end - start, sizeof *handles, compare_handles);
}

static leat_error *spill_row(leat__tape *tape, const handle *row)
{
    return leat__tape_put(tape, (leat_bytes){row->entry, size_of(head_at(row->entry))});
}

/* Writes what the rows of one key come to, and moves `*next` past them. */
static leat_error *spill_key(leat__tape *tape, const handle **next, const handle *end)
{
    const handle *at = *next;
    if (at + 1 == end || at[1].digits != at->digits) return spill_row(tape, (*next)++);
    leat__outcome outcome, later;
    read_outcome(at->entry, &outcome);
    while (++at < end && at->digits == (*next)->digits &&
           leat_bytes_equal(key_at(at->entry), outcome.key)) {
        read_outcome(at->entry, &later);
        leat__outcome_follow(&outcome, &later);
    }
    *next = at;
    const char *winner = (const char *)outcome.key.data - sizeof(row_head);
    row_head head = head_of(&outcome, head_at(winner).schema);
    leat_error *error = leat__tape_put(tape, (leat_bytes){&head, sizeof head});
    return error
               ? error
               : leat__tape_put(tape, (leat_bytes){outcome.key.data, size_of(head) - sizeof head});
}

static void prefetch_row(const char *at)
{
    leat__prefetch(at);
    leat__prefetch(at + 64);
    leat__prefetch(at + 128);
}

static leat_error *spill_pile(leat__spool *spool, leat__pile *pile, handle *handles)
{
    leat_error *error = NULL;
    run_extent extent = {leat__tape_size(&spool->tape), 0};
    if (spool->keyed) sort_by_key(handles, pile->buffered);
    for (const handle *at = handles, *end = at + pile->buffered; at < end && !error;) {
        if (end - at > LOOKAHEAD) prefetch_row(at[LOOKAHEAD].entry);
        error = spool->keyed ? spill_key(&spool->tape, &at, end) : spill_row(&spool->tape, at++);
    }
    extent.size = leat__tape_size(&spool->tape) - extent.start;
    leat_buf_append(&pile->extents, (leat_bytes){&extent, sizeof extent});
    pile->buffered = 0;
    return error || !pile->extents.failed ? error : leat_error_no_memory();
}

leat_error *leat__spool_spill(leat__spool *spool)
{
    if (!spool->row_count) return NULL;
    handle *handles = calloc(spool->row_count, sizeof *handles);
    if (!handles) return leat_error_no_memory();
    uint32_t place = 0;
    for (leat__pile *pile = spool->piles; pile; pile = pile->next) {
        pile->place = place;
        place += pile->buffered;
    }
    for (char *at = spool->buffer.data, *end = at + spool->buffer.size; at < end;) {
        leat__pile *pile;
        memcpy(&pile, at, sizeof(leat__pile *));
        at += sizeof(leat__pile *);
        handles[pile->place++].entry = at;
        at += size_of(head_at(at));
    }
    leat_error *error = NULL;
    for (leat__pile *pile = spool->piles; pile && !error; pile = pile->next)
        error = spill_pile(spool, pile, handles + pile->place - pile->buffered);
    free(handles);
    leat_buf_clear(&spool->buffer);
    spool->piles = NULL;
    spool->row_count = 0;
    spool->spills++;
    return error;
}

typedef struct spilled_run {
    leat__run run;
    leat__schemas *schemas;
    leat__blob blob;
    uint64_t read; /* Of the blob, into the window. */
    leat_buf window, widened;
    size_t used; /* Of the window. */
} spilled_run;

static leat_error *refill(spilled_run *self, size_t size)
{
    leat_buf *window = &self->window;
    size_t left = window->size - self->used;
    if (left) memmove(window->data, window->data + self->used, left);
    window->size = left;
    self->used = 0;
    uint64_t more = (size > WINDOW_BYTES ? size : WINDOW_BYTES) - left;
    if (more > self->blob.size - self->read) more = self->blob.size - self->read;
    self->read += more;
    return leat__blob_read(&self->blob, self->read - more, more, window);
}

LEAT__INLINE leat_error *have_bytes(spilled_run *self, size_t size)
{
    return self->window.size - self->used >= size ? NULL : refill(self, size);
}

static leat_error *next_spilled(leat__run *run)
{
    spilled_run *self = (spilled_run *)run;
    if ((run->ended = self->read == self->blob.size && self->used == self->window.size))
        return NULL;
    leat_error *error = have_bytes(self, sizeof(row_head));
    if (error) return error;
    row_head head = head_at(self->window.data + self->used);
    if ((error = have_bytes(self, size_of(head)))) return error;
    read_outcome(self->window.data + self->used, &run->at);
    self->used += size_of(head);
    if (!run->at.row.data || !self->schemas) return NULL;
    return leat__schemas_widen(self->schemas, head.schema, &self->widened, &run->at.row);
}

static void destroy_spilled(leat__run *run)
{
    spilled_run *self = (spilled_run *)run;
    leat_buf_free(&self->window);
    leat_buf_free(&self->widened);
    free(self);
}

leat_error *leat__spool_read(const leat__spool *spool, const leat__pile *pile,
                             leat__schemas *schemas, leat__merge *merge)
{
    leat_error *error = NULL;
    merge->unsorted = !spool->keyed;
    for (size_t at = 0; at < pile->extents.size && !error; at += sizeof(run_extent)) {
        run_extent extent;
        memcpy(&extent, pile->extents.data + at, sizeof extent);
        spilled_run *run = malloc(sizeof *run);
        if (!run) return leat_error_no_memory();
        *run = (spilled_run){.run = {.next = next_spilled, .destroy = destroy_spilled},
                             .schemas = schemas,
                             .blob = leat__tape_part(&spool->tape, extent.start, extent.size)};
        error = leat__merge_add(merge, &run->run);
    }
    return error;
}

void leat__spool_clear(leat__spool *spool)
{
    if (spool->spills < 2)
        leat__spool_release(spool);
    else
        leat__tape_rewind(&spool->tape);
    spool->spills = 0;
}

void leat__spool_release(leat__spool *spool)
{
    leat_buf_free(&spool->buffer);
    leat__tape_release(&spool->tape);
}

void leat__pile_release(leat__pile *pile)
{
    leat_buf_free(&pile->extents);
    *pile = (leat__pile){0};
}
