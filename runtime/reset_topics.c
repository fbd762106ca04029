/* Which topics are an application's inputs, and which are its own to delete.
 *
 * A name alone proves nothing: a sink, or a topic of the application "shop-leat-changelog-2", may
 * begin like a changelog of "shop". So a topic is deleted only if the plan names it as a
 * sub-topology's own, or if it also has the settings that leat gives such topics and no longer id
 * could account for its name. */
#include "base/text.h"
#include "runtime/offline.h"
#include "runtime/reset_private.h"
#include "runtime/shape.h"
#include "topology/graph.h"
#include <stdlib.h>

static bool has(leat__names names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0) return true;
    return false;
}

static void add(leat__names *names, const char *name)
{
    if (!has(*names, name)) names->items[names->count++] = name;
}

/* What follows the application's id and `infix` in the name of `topic`; else NULL. */
static const char *own_part(const leat__reset *reset, const char *topic, const char *infix)
{
    if (!leat__starts_with(topic, reset->options.application)) return NULL;
    topic += strlen(reset->options.application);
    return leat__starts_with(topic, infix) ? topic + strlen(infix) : NULL;
}

static bool is_subtopology(const leat__reset *reset, const char *name)
{
    if (!reset->plan) return false;
    const Leat__Plan *plan = reset->plan->body;
    return leat__shape_index(plan->shapes, plan->n_shapes, name, 0) < plan->n_shapes;
}

/* `part` follows a '-', which may be where the other id ends. */
static bool fits_longer_id(const char *part)
{
    return strstr(part - 1, "-leat-") || strstr(part - 1, "-dead-letters");
}

/* As topic_rules.c has a repartition topic, or a changelog, whose segments last a day at most. */
static bool has_own_config(const char *retention_ms, const char *segment_bytes,
                           const char *segment_ms)
{
    if (!retention_ms || !segment_bytes || !segment_ms) return false;
    bool is_repartition = strcmp(segment_bytes, "67108864") == 0;
    if (is_repartition && strcmp(retention_ms, "-1") == 0) return true;
    return (is_repartition || strcmp(segment_bytes, "16777216") == 0) &&
           strtoll(segment_ms, NULL, 10) <= 86400000;
}

static leat_error *is_own(leat__reset *reset, const char *topic, const char *part, bool *own)
{
    static const char *const keys[] = {"retention.ms", "segment.bytes", "segment.ms", NULL};
    const char *values[3] = {0};
    *own = is_subtopology(reset, part);
    if (*own || fits_longer_id(part)) return NULL;
    leat_error *error =
        reset->platform->topic_config(reset->platform, topic, keys, &reset->arena, values);
    *own = has_own_config(values[0], values[1], values[2]);
    return error;
}

static bool is_given(const leat__reset *reset, const char *topic)
{
    for (size_t i = 0; i < reset->options.input_count; i++)
        if (strcmp(reset->options.inputs[i], topic) == 0) return true;
    return false;
}

static bool is_read(const leat__reset *reset, const char *topic)
{
    for (size_t i = 0; reset->plan && i < reset->plan->body->n_shapes; i++)
        if (leat__shape_reads(reset->plan->body->shapes[i], topic)) return true;
    return false;
}

static leat_error *sort_topic(leat__reset *reset, const char *topic)
{
    const char *changelog = own_part(reset, topic, LEAT__CHANGELOG_INFIX);
    const char *part = changelog ? changelog : own_part(reset, topic, LEAT__REPARTITION_INFIX);
    if (!part || is_given(reset, topic) || (changelog && is_read(reset, topic))) return NULL;
    bool own = false;
    leat_error *error = is_own(reset, topic, part, &own);
    if (error) return error;
    /* Deleting an input would lose its records, and rewinding a repartition would double them. */
    if (!own && is_read(reset, topic))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY,
                           "cannot tell whether '%s' is an input or a repartition topic", topic),
            "name it with --input if it is an input, and otherwise delete it first");
    if (!own)
        add(&reset->doubtful, topic);
    else
        add(changelog ? &reset->changelogs : &reset->others, topic);
    return NULL;
}

typedef struct input_list {
    leat__reset_input *items;
    size_t count;
} input_list;

static void add_input(input_list *inputs, const char *topic, const char *changelog)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (strcmp(inputs->items[i].topic, topic) == 0) return;
    inputs->items[inputs->count++] = (leat__reset_input){topic, changelog};
}

static void add_shape_inputs(leat__reset *reset, const Leat__Shape *shape, leat__names all,
                             input_list *inputs)
{
    const char *changelog = NULL;
    for (size_t i = 0; i < reset->changelogs.count; i++) {
        const char *part = own_part(reset, reset->changelogs.items[i], LEAT__CHANGELOG_INFIX);
        if (part && strcmp(part, shape->name) == 0) changelog = reset->changelogs.items[i];
    }
    for (size_t i = 0; i < shape->n_inputs; i++) {
        const char *topic = shape->inputs[i];
        if (own_part(reset, topic, LEAT__REPARTITION_INFIX)) continue;
        if (has(all, topic))
            add_input(inputs, topic, changelog);
        else
            add(&reset->gone_inputs, topic);
    }
}

static leat_error *list_inputs(leat__reset *reset, leat__names all, input_list *inputs)
{
    const Leat__Plan *plan = reset->plan ? reset->plan->body : NULL;
    size_t room = reset->options.input_count;
    for (size_t i = 0; plan && i < plan->n_shapes; i++)
        room += plan->shapes[i]->n_inputs;
    inputs->items = leat__arena_array(&reset->arena, room + 1, sizeof *inputs->items);
    reset->gone_inputs.items = leat__arena_array(&reset->arena, room + 1, sizeof(char *));
    if (!inputs->items || !reset->gone_inputs.items) return leat_error_no_memory();

    for (size_t i = 0; plan && i < plan->n_shapes; i++)
        add_shape_inputs(reset, plan->shapes[i], all, inputs);
    for (size_t i = 0; i < reset->options.input_count; i++) {
        const char *topic = reset->options.inputs[i];
        if (!has(all, topic))
            return leat_error_fix(
                leat_error_new(LEAT_ERR_NOT_FOUND, "the input topic '%s' does not exist", topic),
                "check --input and bootstrap.servers");
        add_input(inputs, topic, NULL);
    }
    return NULL;
}

static leat_error *refuse_unknown(const leat__reset *reset, const char *plan_topic)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_NOT_FOUND, "there is no plan on '%s' to name the inputs of '%s'",
                       plan_topic, reset->options.application),
        "check the application's id and bootstrap.servers; if it has never run or has just been "
        "reset, name each input with --input TOPIC");
}

static leat_error *keep_topics(leat__reset *reset)
{
    if (reset->changelogs.count == 0)
        return leat_error_fix(leat_error_new(LEAT_ERR_NOT_FOUND,
                                             "'%s' has no changelog, and so no state to keep",
                                             reset->options.application),
                              "leave out --keep-state");
    reset->changelogs.count = reset->others.count = reset->doubtful.count = 0;
    reset->plan_topic = NULL;
    return NULL;
}

leat_error *leat__reset_find_topics(leat__reset *reset, leat__reset_input **inputs, size_t *count)
{
    leat_arena *arena = &reset->arena;
    leat__names all = {0};
    leat_error *error = leat__kafka_list_topics(reset->platform, arena, &all);
    if (error) return error;
    const char *plan = leat_arena_printf(arena, "%s-leat-plan", reset->options.application).data;
    const char *status =
        leat_arena_printf(arena, "%s-leat-status", reset->options.application).data;
    reset->changelogs.items = leat__arena_array(arena, all.count + 1, sizeof(char *));
    reset->others.items = leat__arena_array(arena, all.count + 1, sizeof(char *));
    reset->doubtful.items = leat__arena_array(arena, all.count + 1, sizeof(char *));
    const char *staging =
        leat_arena_printf(arena, "%s" LEAT__RESCALE_SUFFIX, reset->options.application).data;
    if (arena->failed) return leat_error_no_memory();

    if (has(all, plan)) reset->plan_topic = plan;
    if (reset->plan_topic && (error = leat__offline_read_plan(reset->platform, plan, &reset->plan)))
        return error;
    if (!reset->plan && reset->options.input_count == 0) return refuse_unknown(reset, plan);
    for (size_t i = 0; i < all.count && !error; i++)
        error = sort_topic(reset, all.items[i]);
    if (has(all, status)) add(&reset->others, status);
    if (reset->plan && reset->plan->body->rescale.len && has(all, staging))
        add(&reset->others, staging);

    input_list found = {0};
    if (!error) error = list_inputs(reset, all, &found);
    if (!error && reset->options.keep_state) error = keep_topics(reset);
    if (error) return error;
    *inputs = found.items;
    *count = found.count;
    return NULL;
}
