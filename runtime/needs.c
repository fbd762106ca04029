/* leat_kafka_plan(). Where the inputs' partition counts are not given, the layout is resolved for
 * two made-up counts, and the topics that follow both are those whose count stays open. */
#include "runtime/needs.h"

#include "base/buf.h"
#include "base/options.h"
#include "base/text.h"
#include "topology/graph.h"
#include <leat/kafka.h>
#include <leat/lake_source.h>

/* More than any topic has. */
#define MANY_PARTITIONS (1 << 24)

leat_error *leat__needs_layout(leat_topology *topology, const leat_settings *settings,
                               leat__layout **out)
{
    if (!settings) return leat_error_new(LEAT_ERR_ARGUMENT, "settings are needed");
    leat_error *error = leat_topology_finish(topology, settings);
    if (error) return error;
    leat__config config = leat__config_read(settings);
    if (config.by_retention && config.retention_ms < 0)
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING,
                                             "with topics.trimmed.by=retention and "
                                             "changelog.retention.ms=-1, changelogs grow for ever"),
                              "give them a finite retention");
    return leat__layout_new(topology, settings, out);
}

static bool is_made_by_others(const leat__topic *topic)
{
    return leat__topic_is_input(topic) && !(topic->written && topic->partitions);
}

static leat_error *take_count(leat__layout *layout, const char *text, int32_t *others,
                              leat_arena *arena)
{
    const char *equals = strchr(text, '=');
    int64_t count = 0;
    if (!leat__whole_number(leat_text(equals ? equals + 1 : text), &count) || count < 1 ||
        count >= MANY_PARTITIONS)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "'%s' is no number of partitions", text),
            "give N or TOPIC=N, with N from 1 to %d", MANY_PARTITIONS - 1);
    if (!equals) {
        *others = (int32_t)count;
        return NULL;
    }
    const char *name = leat_arena_printf(arena, "%.*s", (int)(equals - text), text).data;
    if (!name) return leat_error_no_memory();
    int32_t index = leat__layout_topic(layout, name);
    if (index < 0 || !leat__topic_is_input(&layout->topics[index]))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "the topic '%s' is not an input", name),
            "give the partitions of inputs only; the other topics' follow from them");
    layout->topics[index].partitions = (int32_t)count;
    return NULL;
}

static leat_error *ask_for_count(const char *topic)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "the plan depends on how many partitions '%s' has", topic),
        "say so with --partitions %s=N", topic);
}

static bool may_stay_open(const leat__topic *topic)
{
    return leat__topic_is_input(topic) && !topic->partitions;
}

/* Resolves `layout` as if every input whose count is unknown had `count` partitions. */
static leat_error *resolve_with(leat__layout *layout, int32_t count)
{
    for (size_t i = 0; i < layout->topic_count; i++)
        if (may_stay_open(&layout->topics[i])) layout->topics[i].partitions = count;
    return leat__layout_resolve(layout);
}

/* False unless each count is either fixed or that of the inputs. */
static bool resolve_openly(leat__layout *layout, leat_arena *arena)
{
    size_t bytes = layout->topic_count * sizeof *layout->topics;
    leat__topic *before = leat__arena_array(arena, 1, bytes);
    leat__topic *few = leat__arena_array(arena, 1, bytes);
    if (!before || !few) return false;
    memcpy(before, layout->topics, bytes);
    leat_error *error = resolve_with(layout, 1);
    memcpy(few, layout->topics, bytes);
    memcpy(layout->topics, before, bytes);
    if (!error) error = resolve_with(layout, MANY_PARTITIONS);
    bool clear = !error;
    leat_error_free(error);
    for (size_t i = 0; i < layout->topic_count; i++) {
        int32_t count = layout->topics[i].partitions;
        clear &= few[i].partitions == (count == MANY_PARTITIONS ? 1 : count);
    }
    return clear;
}

static leat_error *count_partitions(leat__layout *layout, const char *const *given,
                                    leat_arena *arena)
{
    int32_t others = 0;
    for (const char *const *text = given; text && *text; text++) {
        leat_error *error = take_count(layout, *text, &others, arena);
        if (error) return error;
    }
    if (others) return resolve_with(layout, others);
    for (size_t i = 0; i < layout->topic_count; i++) {
        const leat__topic *topic = &layout->topics[i];
        if (topic->kind != LEAT__TOPIC_SOURCE || topic->partitions) continue;
        return resolve_openly(layout, arena) ? NULL : ask_for_count(topic->name);
    }
    return resolve_with(layout, MANY_PARTITIONS); /* Nothing follows from a global table's. */
}

static const char *role_of(const leat__topic *topic, const char *events)
{
    switch (topic->kind) {
    case LEAT__TOPIC_SOURCE: return "input";
    case LEAT__TOPIC_GLOBAL: return "global table";
    case LEAT__TOPIC_REPARTITION: return "repartition";
    case LEAT__TOPIC_CHANGELOG: return "changelog";
    case LEAT__TOPIC_DEAD_LETTERS: return "dead letters";
    case LEAT__TOPIC_PLAN: return "plan";
    case LEAT__TOPIC_STATUS: return "status";
    case LEAT__TOPIC_SINK: break;
    }
    return events && strcmp(topic->name, events) == 0 ? "lake events" : "output";
}

/* Before the layout is resolved, while it still shows which inputs the topology makes. */
static leat_error *list_topics(leat__needs *needs, const leat__layout *layout,
                               const leat__config *config, const char *events, leat_arena *arena)
{
    leat__party *nodes = &needs->nodes;
    size_t count = layout->topic_count;
    leat__topic_settings *rooms = leat__arena_array(arena, count, sizeof *rooms);
    nodes->topics = leat__arena_array(arena, count, sizeof *nodes->topics);
    nodes->acls = leat__arena_array(arena, count + 2, sizeof *nodes->acls);
    if (arena->failed) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        const leat__topic *topic = &layout->topics[i];
        nodes->topics[i] = (leat__needed_topic){topic->name, role_of(topic, events), 0, NULL};
        if (!is_made_by_others(topic))
            nodes->topics[i].settings = leat__topic_settings_of(topic, config, &rooms[i]);
        nodes->acls[i] = (leat__acl){LEAT__TOPIC_RESOURCE, topic->name,
                                     leat__topic_rights(topic, config), false};
    }
    nodes->acls[count] = (leat__acl){LEAT__GROUP_RESOURCE, needs->application, LEAT__READ, false};
    nodes->acls[count + 1] = (leat__acl){LEAT__ID_RESOURCE, needs->id_prefix, LEAT__WRITE, true};
    nodes->topic_count = count;
    nodes->acl_count = count + 2;
    return NULL;
}

static leat_error *choose_principal(leat__needs *needs, const leat_settings *settings,
                                    const char *given, leat_arena *arena)
{
    const char *user = leat_settings_get(settings, "kafka.sasl.username");
    needs->principal = given;
    if (!given && user && *user) needs->principal = leat_arena_printf(arena, "User:%s", user).data;
    const char *colon = needs->principal ? strchr(needs->principal, ':') : NULL;
    if (!needs->principal || (colon && colon > needs->principal && colon[1])) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_SETTING, "'%s' is no principal", needs->principal),
        "give its type too, as in User:shop");
}

static leat_error *gather(leat__needs *needs, leat_topology *topology, leat__layout *layout,
                          const leat_settings *settings, const leat_kafka_plan_options *options,
                          leat_arena *arena)
{
    leat__config config = leat__config_read(settings);
    *needs = (leat__needs){.application = layout->application,
                           .id_prefix = leat__id_prefix(layout, arena),
                           .bootstrap = leat_settings_get(settings, "bootstrap.servers"),
                           .replicas = leat_settings_get_int(settings, "replication.factor"),
                           .by_retention = config.by_retention};
    /* Those that its builders saw, which always name the application. */
    const char *events = leat_lake_events_topic(topology, topology->settings);
    int32_t index = leat__layout_topic(layout, events);
    if (index < 0 || !layout->topics[index].written) events = NULL;

    leat_error *error = choose_principal(needs, settings, options->principal, arena);
    if (!error) error = list_topics(needs, layout, &config, events, arena);
    if (!error) error = count_partitions(layout, options->partitions, arena);
    if (error) return error;
    for (size_t i = 0; i < layout->topic_count; i++) {
        leat__needed_topic *topic = &needs->nodes.topics[i];
        bool open = layout->topics[i].partitions == MANY_PARTITIONS;
        topic->partitions = open ? 0 : layout->topics[i].partitions;
        needs->has_open_counts |= open && topic->settings;
    }
    leat__needs_add_operators(needs, layout, events, arena);
    return arena->failed ? leat_error_no_memory() : NULL;
}

leat_error *leat_kafka_plan(leat_topology *topology, const leat_settings *settings,
                            const leat_kafka_plan_options *given, leat_buf *out)
{
    static void (*const writers[])(const leat__needs *, leat_buf *) = {
        [LEAT_KAFKA_PLAN_TEXT] = leat__needs_write_text,
        [LEAT_KAFKA_PLAN_JSON] = leat__needs_write_json,
        [LEAT_KAFKA_PLAN_COMMANDS] = leat__needs_write_commands};
    leat_kafka_plan_options options;
    leat_error *error = LEAT__OPTIONS_READ(leat_kafka_plan_options, &options, given);
    if (error) return error;
    if (options.format < 0 || options.format > LEAT_KAFKA_PLAN_COMMANDS || !out)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a plan needs a known `format`, and a buffer");

    leat_arena arena = {0};
    leat__layout *layout = NULL;
    leat__needs needs;
    leat_buf text = leat_arena_buf(&arena);
    if ((error = leat__needs_layout(topology, settings, &layout)) || !layout) goto done;
    if ((error = gather(&needs, topology, layout, settings, &options, &arena))) goto done;
    writers[options.format](&needs, &text);
    if (!text.failed) leat_buf_append(out, leat_buf_bytes(&text));
    if (text.failed || !leat__buf_string(out)) error = leat_error_no_memory();
done:
    leat__layout_free(layout);
    leat__arena_release(&arena);
    return error;
}
