/* Choosing the next record: the one with the lowest timestamp among the heads of the inputs.
 *
 * The head of a repartition is a record inside a pack. A pack is checked whole when it is first
 * met, so a damaged one has no effect but its dead letter. The place within it is kept as a number
 * of bytes, which stays true when the same message comes again at another address. */
#include "topology/task_private.h"

#include "base/error.h"
#include "topology/pack.h"
#include "topology/times.h"
#include "topology/watermarks.h"

static inline void finish_message(leat__input *input, leat__inbox *inbox)
{
    input->next = (leat__offset){inbox->next->offset + 1, 0};
    inbox->next++;
}

static inline void prefetch(const leat__input *input, leat_bytes key)
{
    for (size_t i = 0; i < input->keyed_store_count; i++)
        leat__store_prefetch(input->keyed_stores[i], key);
    if (input->window_store) leat__store_prefetch_alike(input->window_store, key, LEAT__TIME_BYTES);
}

static inline void prefetch_packed(leat__input *input, leat_bytes pack)
{
    leat_record ahead;
    if (input->prefetch_position)
        input->prefetch_position = leat__pack_read(pack, input->prefetch_position, NULL, &ahead);
    prefetch(input, input->prefetch_position ? ahead.key : LEAT_NULL);
}

/* No record comes far enough before these to hint at them. */
static void prefetch_first(const leat__input *input, const leat__inbox *inbox)
{
    if (input->packed || inbox->next == inbox->end) return;
    for (ptrdiff_t i = 0; i < LEAT__PREFETCH_DISTANCE && i < inbox->end - inbox->next; i++)
        prefetch(input, inbox->next[i].record.key);
}

/* Leaves `pack_count` at 0 for a damaged pack. */
static void open_pack(leat__input *input, const leat__message *message)
{
    leat_bytes pack = message->record.value;
    input->pack_offset = message->offset;
    input->pack_position = LEAT__PACK_HEAD_BYTES;
    input->pack_count = 0;
    leat_error_free(leat__pack_check(pack, &input->pack_count));

    int32_t done = message->offset == input->next.offset ? input->next.index : 0;
    for (int32_t i = 0; i < done && i < input->pack_count; i++) {
        leat_record passed;
        input->pack_position = leat__pack_read(pack, input->pack_position, NULL, &passed);
    }
    input->prefetch_position =
        (input->keyed_store_count || input->window_store) && input->pack_count
            ? input->pack_position
            : 0;
    for (int i = 0; i < LEAT__PREFETCH_DISTANCE; i++)
        prefetch_packed(input, pack);
}

/* Moves the inbox to the input's next record. False if it holds none. */
static inline bool find_head(leat__task *task, leat__input *input, leat__inbox *inbox)
{
    while (inbox->next != inbox->end) {
        const leat__message *message = inbox->next;
        if (message->offset < input->next.offset) {
            inbox->next++;
            continue;
        }
        if (!input->packed || input->pack_offset == message->offset) return true;
        if (!leat__watermarks_take(task, input, &message->record)) {
            open_pack(input, message);
            if (input->sender_count) leat__skew_meet(task, input, message->record.key);
            if (message->offset > input->next.offset || input->pack_count == 0 ||
                input->next.index < input->pack_count)
                return true;
        }
        finish_message(input, inbox);
        task->dirty = true;
    }
    return false;
}

/* A head that is bad anyway goes first, lest a time far ahead hold its input back. */
static int64_t head_time(leat__task *task, leat__input *input, const leat__inbox *inbox)
{
    const leat_record *head = &inbox->next->record;
    int64_t time_ms = head->timestamp_ms;
    if (input->packed)
        time_ms = input->pack_count ? leat__pack_timestamp(head->value, input->pack_position) : -1;
    else if (input->timestamper)
        time_ms = leat__peek_time(task, input, inbox->next);
    return time_ms < 0 || time_ms > task->input_limit_ms ? -1 : time_ms;
}

/* False if there is nothing to take, or the merge must wait. */
static bool choose_input(leat__task *task, leat__inbox *inboxes, size_t *chosen)
{
    bool found = false;
    int64_t lowest_ms = 0;
    for (size_t i = 0; i < task->input_count; i++) {
        leat__input *input = &task->inputs[i];
        if (input->next.offset < 0) continue;
        if (!find_head(task, input, &inboxes[i])) {
            if (inboxes[i].more) return false;
            continue;
        }
        int64_t time_ms = head_time(task, input, &inboxes[i]);
        if (found && time_ms >= lowest_ms) continue;
        found = true;
        lowest_ms = time_ms;
        *chosen = i;
    }
    return found;
}

static leat_error *take_damaged_pack(leat__task *task, leat__input *input, leat__inbox *inbox)
{
    int32_t count = 0;
    leat_error *damage = leat__pack_check(inbox->next->record.value, &count);
    if (!damage) damage = leat_error_no_memory();
    leat_error *error = leat__unit_input(task, input, &inbox->next->record, damage);
    if (!error) finish_message(input, inbox);
    return error;
}

static inline leat_error *take_packed(leat__task *task, leat__input *input, leat__inbox *inbox)
{
    leat_record record;
    leat_bytes pack = inbox->next->record.value;
    size_t after = input->pack_count
                       ? leat__pack_read(pack, input->pack_position, &task->scratch, &record)
                       : 0;
    if (LEAT__UNLIKELY(!after)) return take_damaged_pack(task, input, inbox);

    prefetch_packed(input, pack);
    leat_error *error = leat__unit_input(task, input, &record, NULL);
    if (error) return error;
    input->pack_position = after;
    if (++input->next.index == input->pack_count) finish_message(input, inbox);
    return NULL;
}

static inline leat_error *take_plain(leat__task *task, leat__input *input, leat__inbox *inbox)
{
    bool far = inbox->end - inbox->next > LEAT__PREFETCH_DISTANCE;
    prefetch(input, far ? inbox->next[LEAT__PREFETCH_DISTANCE].record.key : LEAT_NULL);
    const leat_record *record = &inbox->next->record;
    leat_error *error = LEAT__UNLIKELY(leat__is_replayed(record))
                            ? leat__unit_replayed(task, input, record)
                            : leat__unit_input(task, input, record, NULL);
    if (!error) finish_message(input, inbox);
    return error;
}

static inline leat_error *take_head(leat__task *task, leat__input *input, leat__inbox *inbox)
{
    leat__offset before = input->next;
    if (!input->packed || inbox->next->offset != before.offset)
        input->next = (leat__offset){inbox->next->offset, 0};

    leat_error *error =
        input->packed ? take_packed(task, input, inbox) : take_plain(task, input, inbox);
    if (LEAT__UNLIKELY(error)) {
        task->head = (leat__head){true, (int32_t)(input - task->inputs), input->next};
        input->next = before;
        return error;
    }
    task->counts.records++;
    task->dirty = task->took_input = true;
    return NULL;
}

/* An epoch always takes one record, so that no limit can stall the task. */
static inline bool has_room(const leat__task *task)
{
    return !task->took_input || leat__task_open_bytes(task) < task->limit_bytes;
}

/* Of the record that find_head() has found. */
static leat__offset head_place(const leat__input *input, const leat__inbox *inbox)
{
    int64_t offset = inbox->next->offset;
    return offset == input->next.offset ? input->next : (leat__offset){offset, 0};
}

/* A paused task takes only what it is told to skip. False, with its head noted, at anything else.
 */
static bool choose_skipped(leat__task *task, leat__inbox *inboxes, size_t *chosen)
{
    *chosen = (size_t)task->skip.input;
    leat__input *input = &task->inputs[*chosen];
    if (input->next.offset >= 0 && find_head(task, input, &inboxes[*chosen])) {
        leat__offset at = head_place(input, &inboxes[*chosen]);
        if (leat__skip_holds(&task->skip, task->skip.input, at)) return true;
        leat__task_skip_to(task, *chosen, at.offset); /* The skip may end among commit markers. */
    }
    if (choose_input(task, inboxes, chosen))
        task->head = (leat__head){true, (int32_t)*chosen,
                                  head_place(&task->inputs[*chosen], &inboxes[*chosen])};
    return false;
}

leat_error *leat__task_process(leat__task *task, leat__inbox *inboxes, int64_t wall_ms,
                               size_t limit_bytes)
{
    if (task->failure) return leat__error_copy(task->failure);
    leat__task_set_clock(task, wall_ms);

    leat_error *error = NULL;
    const atomic_bool *yield = &task->trace->yield;
    uint64_t records_before = task->counts.records;
    task->limit_bytes = limit_bytes;
    task->head.known = false;
    task->access.may_stall = true;
    task->stalled = leat__task_awaits(task);
    if (task->input_count == 1) prefetch_first(task->inputs, inboxes);
    for (bool awaits = task->stalled || task->between_rounds;
         !awaits && !error && has_room(task);) {
        size_t chosen = 0;
        if (LEAT__UNLIKELY(atomic_load_explicit(yield, memory_order_relaxed))) break;
        if (LEAT__UNLIKELY(task->overdue | task->paused)) {
            if (!task->paused) {
                error = leat__catch_up(task);
                continue;
            }
            if (!choose_skipped(task, inboxes, &chosen)) break;
        } else if (task->input_count == 1) {
            if (task->inputs->next.offset < 0 || !find_head(task, task->inputs, inboxes)) break;
        } else if (!choose_input(task, inboxes, &chosen)) {
            break;
        }
        error = take_head(task, &task->inputs[chosen], &inboxes[chosen]);
    }
    task->access.may_stall = false;
    task->input_stalled = task->stalled;
    if (task->counts.records != records_before) task->busy_ms = task->drifted_ms = wall_ms;
    for (size_t i = 0; task->stalled && i < task->input_count; i++)
        leat__fetch_ahead(&task->inputs[i], &inboxes[i]);
    if (task->stalled)
        leat_error_free(error);
    else
        task->failure = leat__task_error(task, error);
    return leat__error_copy(task->failure);
}

bool leat__task_stalled(const leat__task *task)
{
    return task->input_stalled;
}

bool leat__task_awaits(const leat__task *task)
{
    return task->stalled && leat__state_awaits_blocks(task->state);
}

size_t leat__task_open_bytes(const leat__task *task)
{
    size_t state_bytes = leat__state_open_bytes(task->state);
    return task->open->bytes + 2 * task->staged.size + task->state_copies * state_bytes +
           task->poison_bytes;
}

void leat__task_skip_to(leat__task *task, size_t input, int64_t offset)
{
    leat__offset *next = &task->inputs[input].next;
    if (task->failure || next->offset < 0 || offset <= next->offset) return;
    *next = (leat__offset){offset, 0};
    task->dirty = true;
}

leat__offset leat__task_offset(const leat__task *task, size_t input)
{
    return task->inputs[input].next;
}
