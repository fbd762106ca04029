/* Where a reset puts each offset, and with what metadata. start.c has what nodes make of it. */
#include "runtime/reset_private.h"
#include "runtime/stamp.h"

static leat__place *places_of(leat_arena *arena, const char *topic, size_t count)
{
    leat__place *places = leat__arena_array(arena, count + 1, sizeof *places);
    for (size_t i = 0; places && i < count; i++)
        places[i] = (leat__place){.topic = topic, .partition = (int32_t)i};
    return places;
}

/* A node refuses an operator's offset for a task that has never committed, as it would another
 * application's. Such a task has no state to keep, so it gets the stamp of one that starts empty.
 */
static leat_error *stamp_unused_tasks(leat__reset *reset, const char *changelog,
                                      leat__reset_move *moves, size_t count)
{
    leat__platform *platform = reset->platform;
    leat__topic_info info = {0};
    leat_error *error = platform->describe_topic(platform, changelog, &info);
    if (error) return error;
    if (count > (size_t)info.partitions) count = (size_t)info.partitions;
    leat__place *ends = places_of(&reset->arena, changelog, count);
    if (!ends) return leat_error_no_memory();
    if ((error = platform->list_offsets(platform, LEAT__HIGH_WATERMARK, ends, count))) return error;
    for (size_t i = 0; i < count; i++)
        if (ends[i].offset == 0) leat__stamp_write((leat__stamp){0}, &moves[i].to);
    return NULL;
}

static leat_error *find_moves(leat__reset *reset, leat__reset_input input, leat__reset_move *moves,
                              size_t count)
{
    leat__platform *platform = reset->platform;
    leat__place *present = places_of(&reset->arena, input.topic, count);
    leat__place *ends = places_of(&reset->arena, input.topic, count);
    leat__place *wanted = places_of(&reset->arena, input.topic, count);
    if (!present || !ends || !wanted) return leat_error_no_memory();

    leat_error *error = platform->committed_offsets(platform, present, count);
    /* The ends come first, so that a record which arrives between the two is not passed over. */
    if (!error) error = platform->list_offsets(platform, LEAT__HIGH_WATERMARK, ends, count);
    if (!error) error = platform->list_offsets(platform, reset->options.to, wanted, count);
    if (error) return error;
    for (size_t i = 0; i < count; i++) {
        bool past_all = wanted[i].offset < 0;
        moves[i] = (leat__reset_move){past_all ? ends[i] : wanted[i], present[i].offset, past_all};
        if (!reset->options.keep_state) leat__stamp_write((leat__stamp){0}, &moves[i].to);
    }
    if (!reset->options.keep_state || !input.changelog) return NULL;
    return stamp_unused_tasks(reset, input.changelog, moves, count);
}

leat_error *leat__reset_find_moves(leat__reset *reset, const leat__reset_input *inputs,
                                   size_t count)
{
    leat__topic_info *infos = leat__arena_array(&reset->arena, count + 1, sizeof *infos);
    if (!infos) return leat_error_no_memory();
    leat_error *error = NULL;
    size_t room = 1;
    for (size_t i = 0; i < count && !error; i++) {
        error = reset->platform->describe_topic(reset->platform, inputs[i].topic, &infos[i]);
        room += (size_t)infos[i].partitions;
    }
    if (error) return error;
    if (!(reset->moves = leat__arena_array(&reset->arena, room, sizeof *reset->moves)))
        return leat_error_no_memory();
    for (size_t i = 0; i < count && !error; i++) {
        size_t partitions = (size_t)infos[i].partitions;
        error = find_moves(reset, inputs[i], reset->moves + reset->move_count, partitions);
        reset->move_count += partitions;
    }
    return error;
}
