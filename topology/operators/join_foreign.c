/* Joining each left row with the right row that it points to, which is in another task.
 *
 *     left ─► ask ─NAME.asks─► note ─┬─NAME.answers─► resolve ─► result
 *              │     right ─► tell ──┘                  ▲
 *              └────────────────────────────────────────┘
 *
 * A message is:  flags: 1 byte | hash of the left row | the left key, or the right value
 * The right task keeps:  size of its key: 2 bytes | its key | left key  ->  that hash
 *
 * Answers from different tasks may overtake one another, so one counts only while its hash is that
 * of the left row. Every ask that stays is answered, so the row's last value always gets one.
 *
 * Half of the hash is of the row's value, and half of the key that it points to. An upgrade changes
 * a value with no ask, so a left table that has a value version goes by the second half. */
#include "topology/operators/join.h"

#include "base/text.h"
#include <xxhash.h>

enum {
    LEAVES = 1,  /* An ask: the row points here no longer. */
    SILENT = 2,  /* An ask that wants no answer. */
    QUIET = 4,   /* The answer is no update, if there neither is a result nor was one. */
    HAS_ROW = 8, /* An answer. */
    KNOWN_FLAGS = 15,

    ROWS_PER_TIMER = 256
};

typedef struct hash {
    XXH64_canonical_t of_value, of_target;
} hash;

typedef struct message {
    uint8_t flags;
    hash of_left;
    leat_bytes rest;
} message;

static XXH64_canonical_t hash_of(leat_bytes bytes)
{
    XXH64_canonical_t made = {{0}};
    if (bytes.data) XXH64_canonicalFromHash(&made, XXH3_64bits(bytes.data, bytes.size));
    return made;
}

static void post(leat_context *context, size_t output, leat_bytes key, int64_t time_ms,
                 const message *posted)
{
    leat_buf value = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&value, (leat_bytes){&posted->flags, 1});
    leat_buf_append(&value, (leat_bytes){&posted->of_left, sizeof(hash)});
    leat_buf_append(&value, posted->rest);
    leat_record record = {.key = key, .value = leat_buf_bytes(&value), .timestamp_ms = time_ms};
    leat_forward_to(context, output, &record);
}

static bool read_message(leat_context *context, const leat_record *record, message *read)
{
    const uint8_t *bytes = record->value.data;
    size_t head = 1 + sizeof(hash);
    if (!record->key.data || !bytes || record->value.size < head || *bytes & ~KNOWN_FLAGS) {
        leat_reject(context, "the record is no message of a foreign-key join");
        return false;
    }
    *read = (message){.flags = *bytes, .rest = {bytes + head, record->value.size - head}};
    memcpy(&read->of_left, bytes + 1, sizeof(hash));
    return true;
}

static leat_bytes foreign_key(leat_context *context, const leat__tables_join *join,
                              const leat_record *record, leat_bytes value)
{
    leat_record row = *record;
    row.value = value;
    leat_bytes key = value.data ? join->options.key(context, &row, join->options.user) : LEAT_NULL;
    /* No right row has so long a key, and the pointer to it could not be stored. */
    return key.size + record->key.size + 2 > LEAT_MAX_KEY_BYTES ? LEAT_NULL : key;
}

static void ask(leat_context *context, const leat_record *record, void *user)
{
    const leat__tables_join *join = user;
    const leat__change *change = (const leat__change *)record;
    if (change->superseded) return;
    if (!record->value.data && !change->old.data) {
        /* An old answer may have met a row that came and went within the commit. */
        post(context, 1, record->key, record->timestamp_ms, &(message){.flags = QUIET});
        return;
    }
    leat_bytes from = foreign_key(context, join, record, change->old);
    leat_bytes to = foreign_key(context, join, record, record->value);
    bool inner = join->options.type == LEAT_JOIN_INNER;
    bool leaves = from.data && !leat_bytes_equal(from, to);
    bool hears_of_leaving = leaves && inner && !to.data;

    message asked = {hears_of_leaving ? LEAVES : LEAVES | SILENT,
                     {hash_of(record->value), hash_of(to)},
                     record->key};
    if (leaves) post(context, 0, from, record->timestamp_ms, &asked);
    asked.flags = inner && !leaves ? QUIET : 0;
    if (to.data) post(context, 0, to, record->timestamp_ms, &asked);
    asked.rest = LEAT_NULL;
    if (!to.data && !hears_of_leaving) post(context, 1, record->key, record->timestamp_ms, &asked);
}

static leat_bytes pointer_key(leat_context *context, leat_bytes right, leat_bytes left)
{
    leat_buf key = leat_arena_buf(leat_scratch(context));
    leat_buf_append(&key, (leat_bytes){&(uint16_t){htobe16((uint16_t)right.size)}, 2});
    leat_buf_append(&key, right);
    leat_buf_append(&key, left);
    return leat_buf_bytes(&key);
}

static void note(leat_context *context, const leat_record *record, void *user)
{
    const leat__tables_join *join = user;
    message asked;
    if (!read_message(context, record, &asked)) return;
    leat_store_put(leat_context_store(context, join->pointers),
                   pointer_key(context, record->key, asked.rest),
                   asked.flags & LEAVES ? LEAT_NULL : (leat_bytes){&asked.of_left, sizeof(hash)});
    if (asked.flags & SILENT) return;

    leat_entry row = leat__table_row(context, join->right, record->key);
    message answer = {asked.flags & QUIET, asked.of_left, LEAT_NULL};
    if (row.value.data && !(asked.flags & LEAVES)) {
        answer.flags |= HAS_ROW;
        answer.rest = row.value;
    }
    post(context, 0, asked.rest,
         leat__later(record->timestamp_ms, row.value.data ? row.timestamp_ms : 0), &answer);
}

/* Tells so many of the left rows from `first` on. A timer that is due at once has the rest:
 * the right key  ->  timestamp | the next left key */
static void tell_some(leat_context *context, const leat__tables_join *join, const leat_record *row,
                      leat_bytes first)
{
    leat_bytes prefix = pointer_key(context, row->key, LEAT_NULL);
    leat_iterator *pointers = leat_store_range(leat_context_store(context, join->pointers),
                                               pointer_key(context, row->key, first),
                                               leat__beyond_prefix(leat_scratch(context), prefix));
    message answer = {.flags = row->value.data ? HAS_ROW : 0, .rest = row->value};
    leat_entry pointer;
    for (size_t told = 0; prefix.data && leat_iterator_next(pointers, &pointer); told++) {
        leat_bytes left = {(const char *)pointer.key.data + prefix.size,
                           pointer.key.size - prefix.size};
        if (told == ROWS_PER_TIMER) {
            leat_buf rest = leat_arena_buf(leat_scratch(context));
            leat_buf_append(&rest, leat_int64_encode(leat_scratch(context), row->timestamp_ms));
            leat_buf_append(&rest, left);
            leat_timer_set(context, LEAT_STREAM_TIME,
                           &(leat_record){.key = row->key, .value = leat_buf_bytes(&rest)});
            return;
        }
        if (pointer.value.size == sizeof(hash))
            memcpy(&answer.of_left, pointer.value.data, sizeof(hash));
        post(context, 0, left, row->timestamp_ms, &answer);
    }
}

static void tell(leat_context *context, const leat_record *record, void *user)
{
    if (!((const leat__change *)record)->superseded) tell_some(context, user, record, LEAT_NULL);
}

static void tell_more(leat_context *context, const leat_record *timer, void *user)
{
    const leat__tables_join *join = user;
    if (timer->value.size < LEAT__TIME_BYTES) return;
    leat_record row = {.key = timer->key,
                       .value = leat__table_row(context, join->right, timer->key).value,
                       .timestamp_ms = leat__time_at(timer->value, 0)};
    tell_some(context, join, &row,
              (leat_bytes){(const char *)timer->value.data + LEAT__TIME_BYTES,
                           timer->value.size - LEAT__TIME_BYTES});
}

static bool is_current(leat_context *context, const leat__tables_join *join,
                       const leat_record *record, leat_bytes left, const hash *answered)
{
    XXH64_canonical_t current = hash_of(left);
    if (!memcmp(&current, &answered->of_value, sizeof current)) return true;
    const leat_table *stored = join->left;
    while (stored->parent)
        stored = stored->parent;
    if (!stored->value_version.number && !stored->value_version.reads_up_to) return false;
    current = hash_of(foreign_key(context, join, record, left));
    return !memcmp(&current, &answered->of_target, sizeof current);
}

static void resolve(leat_context *context, const leat_record *record, void *user)
{
    const leat__table_part *part = user;
    const leat__tables_join *join = part->description;
    message answer;
    if (!read_message(context, record, &answer)) return;
    leat_bytes left = leat__table_row(context, join->left, record->key).value;
    if (!is_current(context, join, record, left, &answer.of_left)) return;

    leat_bytes right = answer.flags & HAS_ROW ? answer.rest : LEAT_NULL;
    leat__change change = {.record = {.key = record->key, .timestamp_ms = record->timestamp_ms},
                           .old = leat_store_get(part->rows, record->key)};
    if (left.data && (right.data || join->options.type == LEAT_JOIN_LEFT))
        change.record.value = leat__join(context, &join->options, record->key, left, right);
    else if (answer.flags & QUIET && !change.old.data)
        return;
    leat__table_write(context, part, &change);
}

leat_table *leat__join_foreign(leat__tables_join *join, leat_table *result)
{
    leat_topology *topology = result->topology;
    const char *name = result->name;
    join->pointers = leat__part_name(topology, name, "pointers");
    leat__declare_aid(topology, join->pointers, "leat-pointers-1",
                      (leat_store_options){.partitioner = leat_partitioner_none()});
    const char *const *stores = leat__table_stores(join->right, NULL, join->pointers);

    leat_stream *asks = leat_process(leat__table_watch(join->left, true), NULL,
                                     LEAT_PROCESSOR(.process = ask, .kind = "ask"), join);
    leat_stream *noted = leat_process(
        leat__gather(asks, leat__part_name(topology, name, "asks"), join->right->partitioner), NULL,
        LEAT_PROCESSOR(.process = note, .stores = stores, .kind = "note"), join);
    leat_stream *told = leat_process(
        leat__table_watch(join->right, false), leat__part_name(topology, name, "tell"),
        LEAT_PROCESSOR(.process = tell, .on_timer = tell_more, .stores = stores, .kind = "tell"),
        join);
    leat_stream *answers =
        leat__gather(leat_merge(noted, told), leat__part_name(topology, name, "answers"),
                     join->left->partitioner);
    /* Answers that need no other task keep their keys, though the step's other output does not. */
    leat_processor processor = {.process = resolve,
                                .stores = leat__table_stores(join->left, NULL, NULL),
                                .flags = LEAT_PLACES_KEYS,
                                .kind = "join"};
    return leat__table_finish(result, leat_merge(leat_output(asks, 1), answers), processor,
                              (leat__table_writer){.description = join});
}
