/* Answering an inquiry's questions from this node's copies. A copy's standing is taken before it is
 * read, so an answer is at least as fresh as it claims. */
#include "queryserver/inquiry.h"

#include "runtime/system.h"

/* A change of role is no news, so a wait looks again this often. */
#define LOOK_INTERVAL_MS 50

static leat_error *judge(leat__inquiry *inquiry, leat__question *question, leat_bytes stored,
                         leat__progress *progress)
{
    leat_error *error = leat__progress_decode(stored, inquiry->arena, progress);
    if (error) return error;
    int32_t partition = inquiry->global ? LEAT__EVERY_PARTITION : question->partition;
    question->fitness =
        leat__demands_judge(&inquiry->demands, question->standing, progress, partition);
    if (question->fitness >= LEAT__INCOMPLETE)
        question->position = leat__position_text(progress, partition, inquiry->arena);
    return NULL;
}

static leat_error *read_key(leat__inquiry *inquiry, leat__question *question, leat__state *state)
{
    leat__reading reading = {.value_version = inquiry->store->value_version,
                             .impatient = inquiry->impatient,
                             .value = leat_arena_buf(inquiry->arena),
                             .progress = leat_arena_buf(inquiry->arena)};
    const leat__store_layout *store = inquiry->store;
    leat_entry entry = {.key = question->key};
    if (store->kind == LEAT_STORE_VERSIONS)
        entry.key = leat__newest_version_key(inquiry->arena, entry.key);
    if (inquiry->arena->failed) return leat_error_no_memory();
    leat_error *error = leat__state_read(state, store->name, entry.key, &reading);
    inquiry->must_wait |= reading.must_wait;
    if (reading.must_wait) return error;
    leat__progress progress;
    if (error || (error = judge(inquiry, question, leat_buf_bytes(&reading.progress), &progress)))
        return error;
    if (reading.found) entry.value = leat_buf_bytes(&reading.value);
    leat_bytes value = leat__timed_expired(store, &progress, &entry)
                           ? LEAT_NULL
                           : leat__timed_row(store, &entry).value;
    if (question->fitness < (value.data ? LEAT__INCOMPLETE : LEAT__FIT)) return NULL;
    return leat__inquiry_take_value(inquiry, question, value);
}

static leat_error *merge_scan(leat__inquiry *inquiry, int32_t partition, const leat__scan *scan)
{
    leat_arena *arena = inquiry->arena;
    leat__placed_row *rows = leat__arena_array(arena, scan->count, sizeof *rows);
    for (size_t i = 0; rows && i < scan->count; i++)
        rows[i] = (leat__placed_row){leat_arena_copy(arena, scan->entries[i].key),
                                     leat_arena_copy(arena, scan->entries[i].value), partition,
                                     scan->entries[i].timestamp_ms};
    leat__placed_row next = {.key = leat_arena_copy(arena, scan->next), .partition = partition};
    if (!rows || arena->failed) return leat_error_no_memory();
    if (scan->count == 0 && !next.key.data) return NULL;
    return leat__window_merge(&inquiry->window, rows, scan->count, next, arena);
}

/* The copy is judged first too, since a scan is dear. It only gets further meanwhile. */
static leat_error *read_range(leat__inquiry *inquiry, leat__question *question, leat__state *state)
{
    leat_buf progress = leat_arena_buf(inquiry->arena);
    leat__state_position(state, &progress);
    leat_error *error = judge(inquiry, question, leat_buf_bytes(&progress), &(leat__progress){0});
    if (error || question->fitness < (inquiry->lenient ? LEAT__INCOMPLETE : LEAT__FIT))
        return error;

    leat__window *window = &inquiry->window;
    leat_arena scratch = {0}; /* A scan takes room for a whole page, however little it finds. */
    leat__scan scan = {.most = window->limit, .most_bytes = LEAT__PAGE_BYTES, .arena = &scratch};
    leat__window_bounds(window, question->partition, inquiry->arena, &scan.from, &scan.to);
    error = leat__span_scan(&inquiry->span, inquiry->store, state, &scan);
    if (!error) error = merge_scan(inquiry, question->partition, &scan);
    question->answered = !error;
    leat__arena_release(&scratch);
    return error;
}

static leat_error *ask_copy(leat__inquiry *inquiry, leat__question *question)
{
    leat_node *node = inquiry->node;
    int64_t asked_ms = inquiry->demands.asked_ms;
    size_t task = inquiry->subtopology->first_task + (size_t)question->partition;
    leat__copy *copy = inquiry->global ? NULL : &node->copies[task];
    question->fitness = LEAT__NO_COPY;
    leat__state *state = copy ? leat__node_borrow(node, copy, asked_ms, &question->standing)
                              : leat__node_global(node, (size_t)(inquiry->global - node->globals),
                                                  asked_ms, &question->standing);
    if (!state) return NULL;
    leat__arena_mark mark = leat__arena_here(inquiry->arena);
    leat_error *error = (inquiry->scans ? read_range : read_key)(inquiry, question, state);
    if (copy) leat__copy_report(node, copy, error);
    if (copy) leat__copy_unpin(node, copy);
    if (!question->answered) leat__arena_rewind(inquiry->arena, mark);
    leat_error_code code = leat_error_get_code(error);
    if (code != LEAT_ERR_IO && code != LEAT_ERR_CORRUPT && code != LEAT_ERR_UNAVAILABLE &&
        code != LEAT_ERR_VERSION)
        return error;

    question->fitness = LEAT__NO_COPY; /* Another node's disk, archive or build may do. */
    inquiry->trouble = leat__arena_string(inquiry->arena, leat_error_message(error));
    leat_error_free(error);
    return NULL;
}

leat_error *leat__inquiry_ask_here(leat__inquiry *inquiry, const bool *chosen)
{
    leat_error *error = NULL;
    for (size_t i = 0; i < inquiry->count && !error; i++)
        if (!inquiry->questions[i].answered && (!chosen || chosen[i]))
            error = ask_copy(inquiry, &inquiry->questions[i]);
    return error;
}

bool leat__inquiry_hopeful(const leat__inquiry *inquiry, const bool *chosen)
{
    bool hopeful = false;
    for (size_t i = 0; i < inquiry->count; i++) {
        const leat__question *question = &inquiry->questions[i];
        if (question->answered || (chosen && !chosen[i])) continue;
        if (question->fitness == LEAT__STALE && inquiry->global)
            leat__worker_wake(&inquiry->node->global_reader);
        else if (question->fitness == LEAT__STALE)
            leat__node_hurry_probe(inquiry->node);
        hopeful |= question->fitness == LEAT__STALE || question->fitness == LEAT__EARLY;
    }
    return hopeful;
}

leat_error *leat__inquiry_wait_here(leat__inquiry *inquiry, const bool *chosen, int64_t until_ms)
{
    leat__news *news = &inquiry->node->news;
    for (;;) {
        uint64_t seen = news->count;
        leat_error *error = leat__inquiry_ask_here(inquiry, chosen);
        int64_t left_ms = until_ms - leat__system_now_ms();
        if (error || left_ms <= 0 || !leat__inquiry_hopeful(inquiry, chosen)) return error;
        leat__news_wait(news, seen, left_ms < LOOK_INTERVAL_MS ? left_ms : LOOK_INTERVAL_MS);
    }
}
