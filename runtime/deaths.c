#include "runtime/deaths.h"

#include <inttypes.h>

#define PLACES_MOST 16

/* A death outside a record has no offset to tell it from the next, so it is told by time. */
#define REMEMBER_MS ((int64_t)3600 * 1000)

leat_error *leat__deaths_note(leat_node *node, const Leat__Deaths *deaths)
{
    leat__copy *copy = NULL;
    for (size_t i = 0; i < node->layout->subtopology_count; i++) {
        const leat__subtopology *subtopology = &node->layout->subtopologies[i];
        if (strcmp(subtopology->name, deaths->subtopology) == 0 &&
            deaths->partition < (uint32_t)subtopology->partitions)
            copy = &node->copies[subtopology->first_task + deaths->partition];
    }
    if (!copy) return NULL;

    leat_buf packed = {0};
    uint8_t *bytes = (uint8_t *)leat_buf_reserve(&packed, leat__deaths__get_packed_size(deaths));
    Leat__Deaths *kept =
        bytes ? leat__deaths__unpack(NULL, leat__deaths__pack(deaths, bytes), bytes) : NULL;
    leat_buf_free(&packed);
    if (!kept) return leat_error_no_memory();
    leat__lock(node);
    if (copy->deaths) leat__deaths__free_unpacked(copy->deaths, NULL);
    copy->deaths = kept;
    leat__unlock(node);
    return NULL;
}

static leat_bytes topic_id_of(const Leat__Death *death)
{
    return (leat_bytes){death->topic_id.data, death->topic_id.len};
}

static bool same_place(const Leat__Death *earlier, const Leat__Death *death)
{
    if (strcmp(earlier->topic, death->topic) != 0 ||
        leat_bytes_compare(topic_id_of(earlier), topic_id_of(death)) != 0)
        return false;
    if (death->topic[0]) return earlier->offset == death->offset && earlier->index == death->index;
    return strcmp(earlier->step, death->step) == 0 &&
           death->last_ms - earlier->last_ms < REMEMBER_MS;
}

static const char *describe(const Leat__Death *death, int32_t partition, leat_arena *arena)
{
    leat_buf text = leat_arena_buf(arena);
    leat_buf_printf(&text, "step '%s' %s", death->step, death->cause);
    if (death->topic[0])
        leat_buf_printf(&text,
                        " on the record at topic '%s', partition %" PRId32 ", offset %" PRId64,
                        death->topic, partition, death->offset);
    else
        leat_buf_printf(&text, " while its task was opening, committing or closing");
    if (death->index) leat_buf_printf(&text, ", index %" PRIu32, death->index);
    leat_buf_printf(&text, " (death %" PRIu32 " there)", death->count);
    return text.failed ? death->cause : text.data;
}

/* Only the control thread changes `copy->deaths`, and this runs on it. */
static leat_error *publish(leat_node *node, const leat__copy *copy, Leat__Death *death,
                           leat_arena *arena)
{
    Leat__Death *places[PLACES_MOST] = {death};
    Leat__Deaths deaths = LEAT__DEATHS__INIT;
    deaths.subtopology = (char *)copy->subtopology->name;
    deaths.partition = (uint32_t)copy->partition;
    deaths.places = places;
    deaths.n_places = 1;
    for (size_t i = 0; copy->deaths && i < copy->deaths->n_places; i++) {
        Leat__Death *earlier = copy->deaths->places[i];
        if (same_place(earlier, death))
            death->count += earlier->count;
        else if (deaths.n_places < PLACES_MOST)
            places[deaths.n_places++] = earlier;
    }
    Leat__Control control = LEAT__CONTROL__INIT;
    control.body_case = LEAT__CONTROL__BODY_DEATHS;
    control.deaths = &deaths;
    leat_buf value = leat_arena_buf(arena);
    leat__control_encode(&control, &value);
    leat_bytes key = leat_arena_printf(arena, "deaths/%s", copy->name);
    if (arena->failed) return leat_error_no_memory();
    return node->platform->publish(node->platform, node->topic_names[node->layout->plan], key,
                                   leat_buf_bytes(&value));
}

leat_error *leat__deaths_report(leat_node *node, leat__lane *lane, const char *cause)
{
    const char *step = lane->trace.step;
    const leat__copy *copy = lane->traced;
    if (!step || !copy) return NULL;
    int32_t input = lane->trace.input;
    Leat__Death death = LEAT__DEATH__INIT;
    death.step = (char *)step;
    death.cause = (char *)cause;
    death.count = 1;
    death.last_ms = leat__wall_ms(node);
    if (input >= 0) {
        leat__topic *topic = &node->layout->topics[copy->subtopology->inputs[input]];
        death.topic = (char *)node->topic_names[copy->subtopology->inputs[input]];
        death.topic_id = (ProtobufCBinaryData){sizeof topic->id.bytes, topic->id.bytes};
        death.offset = lane->trace.offset;
        death.index = (uint32_t)lane->trace.index;
    }
    leat_arena arena = {0};
    int64_t logged_ms = 0;
    leat__node_setback(node, publish(node, copy, &death, &arena), "telling the cluster",
                       &logged_ms);
    leat_error *error = leat_error_new(LEAT_ERR_CALLBACK, "task %s: %s", copy->name,
                                       describe(&death, copy->partition, &arena));
    leat__arena_release(&arena);
    return error;
}

/* A topic that has been made again has other records at the same offsets. */
static int32_t input_of(const leat_node *node, const leat__copy *copy, const Leat__Death *death)
{
    for (size_t i = 0; i < copy->subtopology->input_count; i++) {
        const leat__topic *topic = &node->layout->topics[copy->subtopology->inputs[i]];
        if (strcmp(topic->name, death->topic) == 0 &&
            leat_bytes_equal(topic_id_of(death), (leat_bytes){&topic->id, sizeof topic->id}))
            return (int32_t)i;
    }
    return -1;
}

leat_error *leat__deaths_poisons(const leat_node *node, const leat__copy *copy, leat_arena *arena,
                                 leat__task_options *options)
{
    size_t count = copy->deaths ? copy->deaths->n_places : 0;
    if (count == 0) return NULL;
    leat__poison *poisons = leat__arena_array(arena, count, sizeof *poisons);
    options->poisons = poisons;
    for (size_t i = 0; poisons && i < count; i++) {
        const Leat__Death *death = copy->deaths->places[i];
        if (death->count < node->config.poison_max_deaths) continue;
        const char *reason = describe(death, copy->partition, arena);
        if (!death->topic[0] && options->wall_ms - death->last_ms < REMEMBER_MS)
            return leat_error_fix(leat_error_new(LEAT_ERR_CALLBACK, "%s", reason),
                                  "mend the code, and run it with a higher poison.max.deaths");
        int32_t input = input_of(node, copy, death);
        if (input < 0) continue;
        if (node->config.park_poison)
            reason = leat_arena_printf(arena,
                                       "%s. To fix: mend the code and run it with a higher "
                                       "poison.max.deaths, or set on.poison.record=dead-letter",
                                       reason)
                         .data;
        poisons[options->poison_count++] = (leat__poison){
            input, {death->offset, (int32_t)death->index}, reason, node->config.park_poison};
    }
    return arena->failed ? leat_error_no_memory() : NULL;
}
