/* Reads a watch's server-sent events, as leat's server writes them: "event:" and one "data:" line.
 */
#include "queryserver/client.h"

#include "base/options.h"
#include "base/text.h"
#include "runtime/system.h"

enum {
    IDLE_MS = 1000,
    SILENCE_MS = 10000, /* The server writes something every three seconds. */
    AGAIN_MS = 100
};

typedef struct watch {
    leat_watch_handler *handle;
    void *user;
    bool as_json;
    bool ready;   /* On any connection so far. */
    bool stopped; /* By the handler, or by `failure`. */
    leat_error *failure;
    int64_t told_ms;

    /* Of this connection. */
    bool connected;
    int64_t heard_ms;
    leat_buf line;
    leat_watch_event event; /* That the next data belongs to; 0 if it is unknown. */
    leat_arena arena;
} watch;

static void tell(watch *stream, leat_watch_event event, const leat_row *row)
{
    stream->told_ms = leat__system_now_ms();
    if (!stream->stopped) stream->stopped = !stream->handle(event, row, stream->user);
}

static void take_change(watch *stream, leat_bytes data)
{
    leat_json entry = {0};
    leat_row row;
    leat_arena_reset(&stream->arena);
    stream->failure = leat_json_parse(data, &entry);
    if (!stream->failure)
        stream->failure = leat__row_read(entry, stream->as_json, &stream->arena, &row);
    stream->stopped |= stream->failure != NULL;
    tell(stream, LEAT_WATCH_CHANGE, &row);
}

static void take_line(watch *stream, leat_bytes line)
{
    leat_bytes field = leat__next_field(&line, ' ');
    if (leat_bytes_equal(field, LEAT_LITERAL("event:"))) {
        stream->event = 0;
        if (leat_bytes_equal(line, LEAT_LITERAL("ready"))) stream->event = LEAT_WATCH_READY;
        if (leat_bytes_equal(line, LEAT_LITERAL("change"))) stream->event = LEAT_WATCH_CHANGE;
        if (leat_bytes_equal(line, LEAT_LITERAL("missed"))) stream->event = LEAT_WATCH_MISSED;
    }
    if (!leat_bytes_equal(field, LEAT_LITERAL("data:")) || !stream->event) return;
    if (stream->event == LEAT_WATCH_CHANGE) {
        take_change(stream, line);
    } else if (stream->event == LEAT_WATCH_READY) { /* On a later connection, after a hole. */
        tell(stream, stream->ready ? LEAT_WATCH_MISSED : LEAT_WATCH_READY, NULL);
        stream->ready = true;
    } else {
        tell(stream, stream->event, NULL);
    }
}

static bool take_chunk(leat_bytes chunk, void *user)
{
    watch *stream = user;
    bool heard = chunk.data != NULL;
    stream->connected |= heard;
    while (chunk.size && !stream->stopped) {
        size_t before = chunk.size;
        leat_bytes part = leat__next_field(&chunk, '\n');
        leat_buf_append(&stream->line, part);
        if (stream->line.failed || stream->line.size > LEAT__CLIENT_BODY_BYTES) {
            stream->failure = leat_error_new(LEAT_ERR_TOO_LARGE, "an event is too large to hold");
            stream->stopped = true;
        } else if (part.size < before) {
            take_line(stream, leat_buf_bytes(&stream->line));
            leat_buf_clear(&stream->line);
        }
    }
    bool idle = leat__system_now_ms() - stream->told_ms >= IDLE_MS;
    int64_t began_ms = leat__system_now_ms();
    if (idle) tell(stream, LEAT_WATCH_IDLE, NULL);
    /* The handler's own time is no silence of the server's. */
    int64_t now_ms = leat__system_now_ms();
    stream->heard_ms = heard || !stream->heard_ms ? now_ms : stream->heard_ms + now_ms - began_ms;
    return !stream->stopped && now_ms - stream->heard_ms < SILENCE_MS;
}

/* Giving up on a silent node looks like the end of a stream, which would start the timeout anew. */
static leat_error *check_connected(leat__request *request)
{
    watch *stream = request->call.user;
    stream->heard_ms = 0;
    if (stream->connected || stream->stopped) return NULL;
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "no stream of changes has begun");
}

static leat_error *follow(leat_client *client, const char *target, watch *stream)
{
    leat_error *error = NULL;
    while (!error && !stream->stopped) {
        leat__request request = {.target = target,
                                 .call = {.method = "GET", .stream = take_chunk, .user = stream},
                                 .check = check_connected};
        stream->connected = false;
        stream->heard_ms = 0;
        stream->event = 0;
        leat_buf_clear(&stream->line);
        error = leat__client_ask(client, &request);
        leat__http_release(&request.call);
        client->outdated = true;
        if (!error && !stream->stopped) leat__system_sleep(AGAIN_MS);
    }
    return error ? error : stream->failure;
}

leat_error *leat_client_watch(leat_client *client, const char *store,
                              const leat_watch_options *options, leat_watch_handler *handle,
                              void *user)
{
    leat_watch_options ours;
    leat_error *error = LEAT__OPTIONS_READ(leat_watch_options, &ours, options);
    if (error) return error;
    if (!handle || (ours.flags & ~(uint64_t)(LEAT_READ_TEXT_KEYS | LEAT_READ_JSON)))
        return leat_error_new(LEAT_ERR_ARGUMENT, "a watch has no handler, or flags that it cannot");
    leat_arena arena = {0};
    leat_buf target = leat_arena_buf(&arena);
    watch stream = {handle, user, ours.flags & LEAT_READ_JSON, .told_ms = leat__system_now_ms()};
    if (!(error = leat__target_begin(client, store, "watch", &target))) {
        leat__target_add(&target, "key", ours.key);
        leat__target_add(&target, "prefix", ours.prefix);
        leat__target_add_formats(&target, ours.flags);
        error = target.failed ? leat_error_no_memory() : follow(client, target.data, &stream);
    }
    leat_buf_free(&stream.line);
    leat__arena_release(&stream.arena);
    leat__arena_release(&arena);
    return error;
}
