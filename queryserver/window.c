/* A cursor is URL-safe base64 of a version byte, a partition in four big-endian bytes, and a key:
 * the first place that the next page covers. */
#include "queryserver/window.h"

#include "base/arena.h"
#include "base/text.h"
#include "base/url.h"
#include <leat/serde.h>

enum {
    CURSOR_VERSION = 1,
    CURSOR_HEAD_BYTES = 5
};

static bool is_before(const leat__placed_row *a, const leat__placed_row *b)
{
    int order = leat_bytes_compare(a->key, b->key);
    return order ? order < 0 : a->partition < b->partition;
}

static void start_no_earlier(leat__window *window, leat__placed_row start)
{
    if (is_before(&window->from, &start)) window->from = start;
}

static leat_error *resume(leat__window *window, const char *cursor, leat_arena *arena)
{
    leat_bytes bytes = leat__base64_decode(arena, leat_text(cursor));
    const char *head = bytes.data;
    leat__placed_row start = {0};
    if (bytes.size < CURSOR_HEAD_BYTES || head[0] != CURSOR_VERSION ||
        !leat_int32_decode((leat_bytes){head + 1, sizeof start.partition}, &start.partition))
        return leat_error_new(LEAT_ERR_ARGUMENT, "after must be the `next` of a page");
    start.key = (leat_bytes){head + CURSOR_HEAD_BYTES, bytes.size - CURSOR_HEAD_BYTES};
    start_no_earlier(window, start);
    return NULL;
}

leat_error *leat__window_open(leat__window *window, const leat_scan_options *range,
                              leat_arena *arena)
{
    if (range->limit < 1 || range->limit > LEAT_MAX_PAGE_ROWS)
        return leat_error_new(LEAT_ERR_ARGUMENT, "limit must be from 1 to %d", LEAT_MAX_PAGE_ROWS);
    *window = (leat__window){
        .from.key = LEAT_LITERAL(""), .to = range->to, .limit = (size_t)range->limit};
    start_no_earlier(window, (leat__placed_row){.key = range->from});
    start_no_earlier(window, (leat__placed_row){.key = range->prefix});
    leat_bytes beyond = leat__beyond_prefix(arena, range->prefix);
    if (beyond.data && (!window->to.data || leat_bytes_compare(beyond, window->to) < 0))
        window->to = beyond;
    leat_error *error = range->after ? resume(window, range->after, arena) : NULL;
    return !error && arena->failed ? leat_error_no_memory() : error;
}

/* The first key of `partition` that is not before `place`. */
static leat_bytes first_key_at(leat__placed_row place, int32_t partition, leat_arena *arena)
{
    if (partition >= place.partition) return place.key;
    leat_buf key = leat_arena_buf(arena);
    leat_buf_append(&key, place.key);
    leat_buf_append(&key, LEAT_LITERAL("\0"));
    return leat_buf_bytes(&key);
}

void leat__window_bounds(const leat__window *window, int32_t partition, leat_arena *arena,
                         leat_bytes *from, leat_bytes *to)
{
    *from = first_key_at(window->from, partition, arena);
    *to = window->next.key.data ? first_key_at(window->next, partition, arena) : window->to;
}

leat_error *leat__window_merge(leat__window *window, const leat__placed_row *rows, size_t count,
                               leat__placed_row next, leat_arena *arena)
{
    if (next.key.data && (!window->next.key.data || is_before(&next, &window->next)))
        window->next = next;
    size_t total = window->count + count, kept = 0, bytes = 0;
    leat__placed_row *merged =
        leat__arena_array(arena, total < window->limit ? total : window->limit, sizeof *merged);
    if (!merged) return leat_error_no_memory();
    for (size_t ours = 0, theirs = 0; ours + theirs < total;) {
        bool take_ours = theirs == count ||
                         (ours < window->count && is_before(&window->rows[ours], &rows[theirs]));
        const leat__placed_row *row = take_ours ? &window->rows[ours++] : &rows[theirs++];
        if (window->next.key.data && !is_before(row, &window->next)) break;
        if (kept == window->limit || bytes >= LEAT__PAGE_BYTES) {
            window->next = *row;
            break;
        }
        merged[kept++] = *row;
        bytes += row->key.size + row->value.size;
    }
    window->rows = merged;
    window->count = kept;
    return NULL;
}

/* The shortest place after the last row and not after the next, so that long keys give short URLs.
 */
static leat__placed_row shortest_start(const leat__window *window)
{
    leat__placed_row start = window->next;
    if (window->count == 0) return start;
    leat_bytes last = window->rows[window->count - 1].key;
    size_t shared = 0;
    while (shared < last.size && shared < start.key.size &&
           ((const char *)last.data)[shared] == ((const char *)start.key.data)[shared])
        shared++;
    if (shared == start.key.size) return start;
    return (leat__placed_row){.key = {start.key.data, shared + 1}};
}

const char *leat__window_cursor(const leat__window *window, leat_arena *arena)
{
    if (!window->next.key.data) return NULL;
    leat__placed_row start = shortest_start(window);
    leat_buf bytes = leat_arena_buf(arena), text = leat_arena_buf(arena);
    leat_buf_append(&bytes, (leat_bytes){&(char){CURSOR_VERSION}, 1});
    leat_buf_append(&bytes, leat_int32_encode(arena, start.partition));
    leat_buf_append(&bytes, start.key);
    leat__base64_encode(leat_buf_bytes(&bytes), true, &text);
    return arena->failed ? NULL : text.data;
}
