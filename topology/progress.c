/* Between leat__progress and the message of progress.proto. */
#include "topology/progress.h"

#include "base/arena.h"
#include "base/repack.h"
#include "topology/progress.pb-c.h"

enum {
    PROGRESS_VERSION = 1
};

typedef Leat__Stored__Progress stored_progress;
typedef Leat__Stored__ProgressInput stored_input;
typedef Leat__Stored__ProgressTime stored_time;
typedef Leat__Stored__ProgressStore stored_check;

static bool describe_stores(const leat__progress *progress, leat_arena *arena,
                            stored_progress *message)
{
    stored_check *checks = leat__arena_array(arena, progress->store_count, sizeof *checks);
    message->stores = leat__arena_array(arena, progress->store_count, sizeof(stored_check *));
    if (arena->failed) return false;
    for (size_t i = 0; i < progress->store_count; i++) {
        leat__stored__progress_store__init(&checks[i]);
        checks[i].store = (char *)progress->stores[i].store;
        checks[i].partitioner = (char *)progress->stores[i].partitioner;
        checks[i].misplaced = progress->stores[i].misplaced;
        checks[i].oldest_version = progress->stores[i].oldest_version;
        checks[i].newest_version = progress->stores[i].newest_version;
        message->stores[message->n_stores++] = &checks[i];
    }
    return true;
}

static bool describe(const leat__progress *progress, leat_arena *arena, stored_progress *message)
{
    size_t input_count = progress->input_count + progress->dormant_count;
    stored_input *inputs = leat__arena_array(arena, input_count, sizeof *inputs);
    stored_time *times = leat__arena_array(arena, progress->time_count, sizeof *times);
    message->inputs = leat__arena_array(arena, input_count, sizeof(stored_input *));
    message->times = leat__arena_array(arena, progress->time_count, sizeof(stored_time *));
    if (arena->failed) return false;

    message->version = PROGRESS_VERSION;
    message->partitions = progress->partitions;
    message->watermarks = progress->watermarks;
    message->stream_time_ms = progress->stream_time_ms;
    for (size_t i = 0; i < input_count; i++) {
        leat__input_progress *input = &progress->inputs[i];
        leat__stored__progress_input__init(&inputs[i]);
        inputs[i].topic = (char *)input->topic;
        inputs[i].topic_id = (ProtobufCBinaryData){sizeof input->id.bytes, input->id.bytes};
        inputs[i].offset = input->next.offset;
        inputs[i].index = input->next.index;
        inputs[i].dormant = i >= progress->input_count;
        message->inputs[message->n_inputs++] = &inputs[i];
    }
    for (size_t i = 0; i < progress->time_count; i++) {
        leat__stored__progress_time__init(&times[i]);
        times[i].step = (char *)progress->times[i].step;
        times[i].time_ms = progress->times[i].time_ms;
        message->times[message->n_times++] = &times[i];
    }
    return describe_stores(progress, arena, message);
}

void leat__progress_encode(const leat__progress *progress, leat_buf *out)
{
    leat_arena arena = {0};
    stored_progress message = LEAT__STORED__PROGRESS__INIT;
    if (describe(progress, &arena, &message)) {
        char *room = leat_buf_reserve(out, leat__stored__progress__get_packed_size(&message));
        if (room) out->size += leat__stored__progress__pack(&message, (uint8_t *)room);
    } else {
        out->failed = 1;
    }
    leat__arena_release(&arena);
}

static leat_error *damaged(const char *why)
{
    return leat_error_new(LEAT_ERR_CORRUPT, "a task's progress is damaged: %s", why);
}

static leat_error *convert(const stored_progress *message, leat_arena *arena, leat__progress *out)
{
    out->partitions = message->partitions;
    out->watermarks = message->watermarks;
    out->stream_time_ms = message->stream_time_ms;
    out->stores = leat__arena_array(arena, message->n_stores, sizeof *out->stores);
    out->inputs = leat__arena_array(arena, message->n_inputs, sizeof *out->inputs);
    out->times = leat__arena_array(arena, message->n_times, sizeof *out->times);
    if (arena->failed) return leat_error_no_memory();
    if (out->stream_time_ms < -1) return damaged("its stream time is negative");
    if (message->watermarks && !leat__can_repack(&message->watermarks->base))
        return damaged("its watermarks cannot be decoded");

    for (size_t i = 0; i < message->n_inputs; i++) {
        const stored_input *stored = message->inputs[i];
        leat__input_progress *input = &out->inputs[i];
        if (stored->dormant || out->dormant_count)
            out->dormant_count++;
        else
            out->input_count++;
        if (stored->topic_id.len != sizeof input->id.bytes)
            return damaged("a topic id has the wrong size");
        if (stored->offset < -1 || stored->index < 0) return damaged("an offset is negative");
        input->topic = stored->topic;
        input->next = (leat__offset){stored->offset, stored->index};
        memcpy(input->id.bytes, stored->topic_id.data, sizeof input->id.bytes);
    }
    for (size_t i = 0; i < message->n_times; i++) {
        const stored_time *stored = message->times[i];
        if (stored->time_ms < -1) return damaged("a step's time is negative");
        out->times[out->time_count++] = (leat__step_time){stored->step, stored->time_ms};
    }
    for (size_t i = 0; i < message->n_stores; i++) {
        const stored_check *stored = message->stores[i];
        out->stores[out->store_count++] =
            (leat__store_check){stored->store, stored->partitioner, stored->misplaced,
                                stored->oldest_version, stored->newest_version};
    }
    return NULL;
}

leat_error *leat__progress_decode(leat_bytes bytes, leat_arena *arena, leat__progress *progress)
{
    leat__progress decoded = {.stream_time_ms = -1};
    if (bytes.size > 0) {
        ProtobufCAllocator allocator = leat__arena_allocator(arena);
        stored_progress *message =
            leat__stored__progress__unpack(&allocator, bytes.size, bytes.data);
        if (arena->failed) return leat_error_no_memory();
        if (!message || message->version == 0) return damaged("it cannot be decoded");
        if (message->version > PROGRESS_VERSION)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_VERSION,
                               "a task's progress has format %u, and this release reads up to %d",
                               message->version, PROGRESS_VERSION),
                "run the release of leat that wrote it, or a later one");
        leat_error *error = convert(message, arena, &decoded);
        if (error) return error;
    }
    *progress = decoded;
    return NULL;
}

const leat__input_progress *leat__progress_input(const leat__progress *progress, const char *topic)
{
    for (size_t i = 0; i < progress->input_count + progress->dormant_count; i++)
        if (strcmp(progress->inputs[i].topic, topic) == 0) return &progress->inputs[i];
    return NULL;
}

const leat__store_check *leat__progress_store(const leat__progress *progress, const char *store)
{
    for (size_t i = 0; i < progress->store_count; i++)
        if (strcmp(progress->stores[i].store, store) == 0) return &progress->stores[i];
    return NULL;
}

bool leat__progress_scatters(const leat__progress *progress, const char *store,
                             const char *partitioner)
{
    const leat__store_check *check = leat__progress_store(progress, store);
    return check && (check->misplaced || strcmp(check->partitioner, partitioner) != 0);
}
