#include "runtime/read_through.h"

#include "base/arena.h"
#include <inttypes.h>

#define PREFETCH_BYTES ((size_t)16 << 20)
#define PATIENCE_MS 60000
#define WAIT_MS 200

typedef struct pass {
    int64_t end;
    bool done;
    leat__message_visitor *visit;
    void *user;
} pass;

static leat_error *take(pass *self, const leat__fetch *fetch)
{
    switch (fetch->kind) {
    case LEAT__FETCH_MESSAGES: break;
    case LEAT__FETCH_END: self->done = fetch->offset >= self->end; return NULL;
    case LEAT__FETCH_GONE:
        return leat_error_new(LEAT_ERR_DATA_LOSS, "offset %" PRId64 " was deleted meanwhile",
                              fetch->offset);
    case LEAT__FETCH_ERROR: return leat_error_new(LEAT_ERR_KAFKA, "%s", fetch->reason);
    }
    for (size_t i = 0; i < fetch->message_count && !self->done; i++) {
        const leat__message *message = &fetch->messages[i];
        leat_error *error = message->offset < self->end ? self->visit(message, self->user) : NULL;
        if (error) return leat_error_wrap(error, "offset %" PRId64, message->offset);
        self->done = message->offset + 1 >= self->end;
    }
    return NULL;
}

static leat_error *read_all(leat__read_through *reading, pass *self)
{
    leat__platform *platform = reading->platform;
    leat_error *error = NULL;
    for (int64_t heard_ms = platform->now_ms(platform); !error && !self->done;) {
        leat__batch *batch = NULL;
        if ((error = platform->reader_poll(reading->reader, &batch))) break;
        if (!batch && platform->now_ms(platform) - heard_ms > PATIENCE_MS)
            return leat_error_new(LEAT_ERR_UNAVAILABLE, "Kafka has sent nothing for %d s",
                                  PATIENCE_MS / 1000);
        if (!batch) {
            platform->bell_wait(platform, reading->bell, WAIT_MS);
            continue;
        }
        for (size_t i = 0; i < batch->fetch_count && !error && !self->done; i++)
            error = take(self, &batch->fetches[i]);
        platform->reader_release(reading->reader, batch);
        heard_ms = platform->now_ms(platform);
    }
    return error;
}

leat_error *leat__read_through_to(leat__read_through *reading, leat__place from, int64_t end,
                                  leat__message_visitor *visit, void *user)
{
    leat__platform *platform = reading->platform;
    if (end <= 0 || end <= from.offset) return NULL;
    if (!reading->bell && !(reading->bell = platform->bell_new(platform)))
        return leat_error_no_memory();
    leat_error *error = NULL;
    if (!reading->reader)
        error = platform->reader_open(platform, PREFETCH_BYTES, reading->bell, &reading->reader);
    if (error || (error = platform->reader_assign(reading->reader, 0, &from))) return error;
    error = read_all(reading, &(pass){.end = end, .visit = visit, .user = user});
    platform->reader_unassign(reading->reader, 0, from.partition);
    return leat_error_wrap(error, "topic '%s', partition %" PRId32, from.topic, from.partition);
}

void leat__read_through_close(leat__read_through *reading)
{
    if (reading->reader) reading->platform->reader_close(reading->reader);
    if (reading->bell) reading->platform->bell_close(reading->platform, reading->bell);
    *reading = (leat__read_through){.platform = reading->platform};
}

leat_error *leat__topic_offsets(leat__platform *platform, const char *topic, int32_t partitions,
                                int64_t which, leat_arena *arena, leat__place **places)
{
    leat__place *found = leat__arena_array(arena, (size_t)partitions + 1, sizeof *found);
    if (!found) return leat_error_no_memory();
    for (int32_t i = 0; i < partitions; i++)
        found[i] = (leat__place){.topic = topic, .partition = i};
    *places = found;
    return platform->list_offsets(platform, which, found, (size_t)partitions);
}
