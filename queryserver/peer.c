#include "queryserver/peer.h"

#include "queryserver/peer.pb-c.h"
#include "state/upgrade.h"
#include "topology/graph.h"

#define FORMAT 1

typedef Leat__Peer__Ask ask_message;
typedef Leat__Peer__Reply reply_message;
typedef Leat__Peer__Row row_message;

static ProtobufCBinaryData wire(leat_bytes bytes)
{
    return (ProtobufCBinaryData){bytes.size, (uint8_t *)bytes.data};
}

/* protobuf-c gives empty bytes as null. */
static leat_bytes unwire(ProtobufCBinaryData bytes)
{
    return bytes.len ? (leat_bytes){bytes.data, bytes.len} : LEAT_LITERAL("");
}

static row_message *wire_row(leat__placed_row row, leat_arena *arena)
{
    row_message *message = row.key.data ? leat_arena_alloc(arena, sizeof *message) : NULL;
    if (!message) return NULL;
    leat__peer__row__init(message);
    message->key = wire(row.key);
    message->partition = (uint32_t)row.partition;
    message->value = wire(row.value);
    message->timestamp_ms = row.timestamp_ms;
    return message;
}

static leat__placed_row unwire_row(const row_message *row)
{
    if (!row) return (leat__placed_row){0};
    return (leat__placed_row){unwire(row->key), unwire(row->value), (int32_t)row->partition,
                              row->timestamp_ms};
}

static void pack(const ProtobufCMessage *message, leat_buf *out)
{
    char *room = leat_buf_reserve(out, protobuf_c_message_get_packed_size(message));
    if (room) out->size += protobuf_c_message_pack(message, (uint8_t *)room);
}

static Leat__Peer__Span *wire_span(const leat__span *span, leat_arena *arena)
{
    Leat__Peer__Span *message = leat_arena_alloc(arena, sizeof *message);
    if (!message) return NULL;
    leat__peer__span__init(message);
    message->has_key = span->key.data != NULL;
    message->key = wire(span->key);
    message->from_ms = span->from_ms;
    message->to_ms = span->to_ms;
    return message;
}

static void describe_range(const leat__inquiry *inquiry, Leat__Peer__Range *range)
{
    const leat__window *window = &inquiry->window;
    leat__placed_row to = {0};
    leat_bytes from;
    leat__window_bounds(window, 0, inquiry->arena, &from, &to.key); /* The widest end. */
    range->from = wire_row(window->from, inquiry->arena);
    range->to = wire_row(to, inquiry->arena);
    range->limit = (uint32_t)window->limit;
    range->lenient = inquiry->lenient;
    if (inquiry->store->kind != LEAT_STORE_PLAIN)
        range->span = wire_span(&inquiry->span, inquiry->arena);
}

leat_bytes leat__peer_write_ask(const leat__inquiry *inquiry, const size_t *chosen, size_t count)
{
    leat_arena *arena = inquiry->arena;
    const leat__demands *demands = &inquiry->demands;
    ask_message ask = LEAT__PEER__ASK__INIT;
    Leat__Peer__Range range = LEAT__PEER__RANGE__INIT;
    ask.format = FORMAT;
    ask.application = (char *)inquiry->node->layout->application;
    ask.store = (char *)inquiry->store->name;
    ask.partitions = (uint32_t)inquiry->subtopology->partitions;
    ask.active_only = demands->active_only;
    ask.max_staleness_ms = (uint64_t)demands->max_staleness_ms;
    if (demands->min_position) ask.min_position = (char *)demands->min_position;
    ask.wait_ms = (uint32_t)demands->wait_ms;
    if (inquiry->scans) describe_range(inquiry, ask.range = &range);

    Leat__Peer__Question *questions = leat__arena_array(arena, count, sizeof *questions);
    ask.questions = leat__arena_array(arena, count, sizeof(Leat__Peer__Question *));
    if (!questions || !ask.questions || arena->failed) return LEAT_NULL;
    for (size_t i = 0; i < count; i++) {
        leat__peer__question__init(&questions[i]);
        questions[i].partition = (uint32_t)inquiry->questions[chosen[i]].partition;
        questions[i].key = wire(inquiry->questions[chosen[i]].key);
        ask.questions[ask.n_questions++] = &questions[i];
    }
    leat_buf out = leat_arena_buf(arena);
    pack(&ask.base, &out);
    return leat_buf_bytes(&out);
}

static leat_error *malformed(leat_error_code code)
{
    return leat_error_new(code, "the message is not one of leat's, or is of a later release");
}

static leat_error *read_questions(const ask_message *ask, leat__inquiry *inquiry)
{
    inquiry->questions =
        leat__arena_array(inquiry->arena, ask->n_questions, sizeof *inquiry->questions);
    if (!inquiry->questions) return leat_error_no_memory();
    for (size_t i = 0; i < ask->n_questions; i++) {
        if (ask->questions[i]->partition >= ask->partitions) return malformed(LEAT_ERR_ARGUMENT);
        inquiry->questions[inquiry->count++] =
            (leat__question){.partition = (int32_t)ask->questions[i]->partition,
                             .key = unwire(ask->questions[i]->key)};
    }
    const Leat__Peer__Range *range = ask->range;
    if (!range) return NULL;
    if (!range->from || range->limit < 1 || range->limit > LEAT_MAX_PAGE_ROWS ||
        ask->n_questions > ask->partitions)
        return malformed(LEAT_ERR_ARGUMENT);
    inquiry->scans = true;
    inquiry->lenient = range->lenient;
    const Leat__Peer__Span *span = range->span;
    inquiry->span = span ? (leat__span){span->has_key ? unwire(span->key) : LEAT_NULL,
                                        span->from_ms, span->to_ms}
                         : (leat__span){.to_ms = LEAT_FOREVER};
    inquiry->window = (leat__window){
        .from = unwire_row(range->from), .to = unwire_row(range->to).key, .limit = range->limit};
    return NULL;
}

leat_error *leat__peer_read_ask(leat_bytes bytes, leat_node *node, int64_t asked_ms,
                                leat_arena *arena, leat__inquiry *inquiry)
{
    ProtobufCAllocator allocator = leat__arena_allocator(arena);
    const ask_message *ask = leat__peer__ask__unpack(&allocator, bytes.size, bytes.data);
    if (!ask || ask->format != FORMAT || ask->max_staleness_ms > INT64_MAX ||
        ask->wait_ms > LEAT_MAX_WAIT_MS)
        return malformed(LEAT_ERR_ARGUMENT);
    leat_error *error = leat__inquiry_begin(inquiry, node, leat_text(ask->store), asked_ms, arena);
    if (error) return error;
    /* As when a dead node's address has gone to a node of some other cluster. */
    if (strcmp(ask->application, node->layout->application) != 0 ||
        ask->partitions != (uint32_t)inquiry->subtopology->partitions)
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "this node belongs to another application");
    inquiry->demands.active_only = ask->active_only;
    inquiry->demands.max_staleness_ms = (int64_t)ask->max_staleness_ms;
    inquiry->demands.wait_ms = ask->wait_ms;
    error =
        leat__demands_set_position(&inquiry->demands, node->layout, inquiry->subtopology,
                                   leat_text(*ask->min_position ? ask->min_position : NULL), arena);
    return error ? error : read_questions(ask, inquiry);
}

void leat__peer_write_reply(const leat__inquiry *inquiry, leat_buf *out)
{
    leat_arena *arena = inquiry->arena;
    const leat__window *window = &inquiry->window;
    reply_message reply = LEAT__PEER__REPLY__INIT;
    reply.format = FORMAT;
    reply.value_version = leat__writes_version(inquiry->store->value_version);
    Leat__Peer__Answer *answers = leat__arena_array(arena, inquiry->count, sizeof *answers);
    reply.answers = leat__arena_array(arena, inquiry->count, sizeof(Leat__Peer__Answer *));
    reply.rows = leat__arena_array(arena, window->count, sizeof(row_message *));
    for (size_t i = 0; answers && reply.answers && i < inquiry->count; i++) {
        const leat__question *question = &inquiry->questions[i];
        leat__peer__answer__init(&answers[i]);
        reply.answers[reply.n_answers++] = &answers[i];
        if (!question->answered) continue;
        answers[i].role = question->standing.role;
        answers[i].staleness_ms = (uint64_t)question->standing.staleness_ms;
        answers[i].position = (char *)question->position;
        answers[i].found = question->value.data != NULL;
        answers[i].value = wire(question->value);
    }
    for (size_t i = 0; reply.rows && i < window->count; i++)
        reply.rows[reply.n_rows++] = wire_row(window->rows[i], arena);
    reply.next = wire_row(window->next, arena);
    if (!arena->failed) pack(&reply.base, out);
}

/* A position goes into a header. */
static bool is_sound(const Leat__Peer__Answer *answer)
{
    for (const char *at = answer->position; *at; at++)
        if (*at <= ' ' || *at > '~') return false;
    return answer->role <= LEAT_ROLE_RESTORING && answer->staleness_ms <= INT64_MAX;
}

static leat_error *take_rows(leat__inquiry *inquiry, const reply_message *reply)
{
    leat__placed_row *rows = leat__arena_array(inquiry->arena, reply->n_rows, sizeof *rows);
    if (!rows) return leat_error_no_memory();
    const leat__store_layout *store = inquiry->store;
    for (size_t i = 0; i < reply->n_rows; i++) {
        rows[i] = unwire_row(reply->rows[i]);
        leat_error *error = leat__upgrade(store->value_version, store->name, reply->value_version,
                                          inquiry->arena, &rows[i].value);
        if (error) return error;
    }
    return leat__window_merge(&inquiry->window, rows, reply->n_rows, unwire_row(reply->next),
                              inquiry->arena);
}

/* Unlike a row's, an answer's value is not as the store holds it. */
static leat_error *take_value(leat__inquiry *inquiry, leat__question *question, leat_bytes value,
                              uint32_t version)
{
    const leat__store_layout *store = inquiry->store;
    const leat_value_version *build = store->value_version ? &store->declared->value_version : NULL;
    leat_error *error = leat__upgrade(build, store->name, version, inquiry->arena, &value);
    return error ? error : leat__inquiry_take_value(inquiry, question, value);
}

leat_error *leat__peer_read_reply(leat__inquiry *inquiry, const size_t *chosen, size_t count,
                                  leat_bytes bytes)
{
    ProtobufCAllocator allocator = leat__arena_allocator(inquiry->arena);
    const reply_message *reply = leat__peer__reply__unpack(&allocator, bytes.size, bytes.data);
    if (!reply || reply->format != FORMAT || reply->n_answers != count)
        return malformed(LEAT_ERR_CORRUPT);
    for (size_t i = 0; i < count; i++)
        if (!is_sound(reply->answers[i])) return malformed(LEAT_ERR_CORRUPT);

    leat_error *error = inquiry->scans ? take_rows(inquiry, reply) : NULL;
    for (size_t i = 0; i < count && !error; i++) {
        const Leat__Peer__Answer *answer = reply->answers[i];
        leat__question *question = &inquiry->questions[chosen[i]];
        if (!answer->role || question->answered) continue;
        question->standing =
            (leat__standing){(leat_role)answer->role, (int64_t)answer->staleness_ms};
        question->position = answer->position;
        error = take_value(inquiry, question, answer->found ? unwire(answer->value) : LEAT_NULL,
                           reply->value_version);
    }
    return error;
}
