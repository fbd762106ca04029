/* From a bound, as it was asked for, to offsets. */
#include "runtime/bounds.h"

#include "base/options.h"
#include "base/text.h"
#include "runtime/read_through.h"
#include <inttypes.h>

typedef struct listed {
    leat_bytes topic;
    int64_t partition, offset;
} listed;

/* Takes one off the front. */
static bool take_listed(leat_bytes *rest, listed *out)
{
    leat_bytes item = leat__next_field(rest, ',');
    out->topic = leat__next_field(&item, ':');
    return out->topic.size && leat__whole_number(leat__next_field(&item, ':'), &out->partition) &&
           leat__whole_number(item, &out->offset) && out->partition >= 0 && out->offset >= 0;
}

const char *leat__bound_text(const leat_bound *bound, leat_arena *arena)
{
    static const char *const words[] = {"end", "earliest", "committed"};
    if (bound->kind == LEAT_BOUND_TIME)
        return leat_arena_printf(arena, "%" PRId64, bound->time_ms).data;
    return bound->kind == LEAT_BOUND_OFFSETS ? bound->offsets : words[bound->kind];
}

leat_error *leat__bound_read(const leat_bound *given, bool is_end, leat_arena *arena,
                             leat_bound *out)
{
    leat_error *error = LEAT__OPTIONS_READ(leat_bound, out, given);
    if (error) return error;
    if (out->kind < 0 || out->kind > LEAT_BOUND_OFFSETS || out->time_ms < 0)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a bound has an unknown kind or a negative time");
    if (out->kind == (is_end ? LEAT_BOUND_EARLIEST : LEAT_BOUND_COMMITTED))
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "a run cannot %s at '%s'",
                                             is_end ? "end" : "begin",
                                             leat__bound_text(out, arena)),
                              "give a time, offsets or %s", is_end ? "'end'" : "'earliest'");
    if (out->kind != LEAT_BOUND_OFFSETS) return NULL;
    leat_bytes rest = leat_text(out->offsets);
    listed item;
    do {
        if (!take_listed(&rest, &item))
            return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "'%.200s' is no list of offsets",
                                                 out->offsets ? out->offsets : ""),
                                  "write TOPIC:PARTITION:OFFSET, with commas between");
    } while (rest.size);
    return (out->offsets = leat__arena_string(arena, out->offsets)) ? NULL : leat_error_no_memory();
}

leat_error *leat__bound_check(const leat_bound *bound, const leat__layout *layout)
{
    const leat__topic *end = layout->topics + layout->topic_count;
    listed item;
    for (leat_bytes rest = leat_text(bound->offsets);
         bound->kind == LEAT_BOUND_OFFSETS && rest.size && take_listed(&rest, &item);) {
        const leat__topic *topic = layout->topics;
        while (topic < end && !leat_bytes_equal(item.topic, leat_text(topic->name)))
            topic++;
        if (topic == end || !leat__topic_is_bounded(topic) || item.partition >= topic->partitions)
            return leat_error_fix(leat_error_new(LEAT_ERR_SETTING,
                                                 "partition %" PRId64 " of '%.*s' is no input",
                                                 item.partition, LEAT_FORMAT(item.topic)),
                                  "name only topics that the topology reads and does not write");
    }
    return NULL;
}

/* `ends` are the high watermarks. */
static leat_error *take_list(const leat_bound *bound, const leat__topic *topic,
                             const leat__place *ends, leat__place *places)
{
    for (int32_t i = 0; i < topic->partitions; i++)
        places[i].offset = -1;
    listed item;
    for (leat_bytes rest = leat_text(bound->offsets); rest.size && take_listed(&rest, &item);) {
        if (!leat_bytes_equal(item.topic, leat_text(topic->name))) continue;
        if (item.offset > ends[item.partition].offset)
            return leat_error_fix(leat_error_new(LEAT_ERR_SETTING,
                                                 "partition %" PRId64 " of '%s' ends at %" PRId64
                                                 ", before %" PRId64,
                                                 item.partition, topic->name,
                                                 ends[item.partition].offset, item.offset),
                                  "give an offset that it has reached");
        places[item.partition].offset = item.offset;
    }
    return NULL;
}

/* A place is left at -1 where the bound says nothing. */
static leat_error *find_places(const leat_bound *bound, leat__platform *platform,
                               const leat__topic *topic, const leat__place *ends,
                               leat__place *places)
{
    size_t count = (size_t)topic->partitions;
    switch (bound->kind) {
    case LEAT_BOUND_EARLIEST:
        return platform->list_offsets(platform, LEAT__LOG_START, places, count);
    case LEAT_BOUND_COMMITTED: return platform->stable_offsets(platform, places, count);
    case LEAT_BOUND_OFFSETS: return take_list(bound, topic, ends, places);
    case LEAT_BOUND_TIME: break;
    default: return NULL;
    }
    if (bound->time_ms > platform->wall_ms(platform))
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "a bound's time is yet to come"),
                              "give one that has passed, or 'end'");
    leat_error *error = platform->list_offsets(platform, bound->time_ms, places, count);
    for (size_t i = 0; i < count; i++)
        if (places[i].offset < 0) places[i].offset = ends[i].offset;
    return error;
}

/* The ends come first, so that a record which arrives meanwhile is not taken for an early one. */
leat_error *leat__bound_offsets(const leat_bound *bound, leat__platform *platform,
                                const leat__topic *topic, leat_arena *arena, int64_t **offsets)
{
    size_t count = (size_t)topic->partitions;
    leat__place *ends = NULL, *places = leat__arena_array(arena, count, sizeof *places);
    if (!places || !(*offsets = leat__arena_array(arena, count, sizeof **offsets)))
        return leat_error_no_memory();
    leat_error *error = leat__topic_offsets(platform, topic->name, topic->partitions,
                                            LEAT__HIGH_WATERMARK, arena, &ends);
    if (error) return error;
    memcpy(places, ends, count * sizeof *places);
    if ((error = find_places(bound, platform, topic, ends, places))) return error;
    for (size_t i = 0; i < count; i++)
        (*offsets)[i] = places[i].offset;
    return NULL;
}
