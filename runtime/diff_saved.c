/* A build's description, which is made with no Kafka:
 *
 *   {"format":1, "application":…, "tables":[{"name":…, "layout":…, "schema":…}],
 *    "subtopologies":[{"name":…, "partitions":…, "inputs":[…], "stores":[{"name":…, …}]}]}
 *
 * `partitions` is 0 where the count follows that of a source. */
#include "runtime/diff.h"

#include "base/error.h"
#include "lake/json.h"
#include "lake/sink/fit.h"
#include "topology/layout_private.h"

#define FORMAT 1

static leat_error *make_shapes(leat__diff *diff)
{
    const leat__layout *layout = diff->layout;
    if (!(diff->ours = leat__shapes_of(layout, &diff->arena))) return leat_error_no_memory();
    for (const leat__node *node = layout->topology->nodes; node; node = node->next) {
        if (node->kind != LEAT__NODE_PACK) continue;
        Leat__Shape *reader = diff->ours[node->next->subtopology];
        if ((uint32_t)node->partitions > reader->partitions &&
            !leat__layout_reads_sources(layout, node->next->subtopology))
            reader->partitions = (uint32_t)node->partitions;
    }
    return NULL;
}

static void put_shape(leat_buf *out, const Leat__Shape *shape)
{
    leat_json_begin_object(out, NULL);
    leat__json_put_text(out, "name", shape->name);
    leat__json_put_count(out, "partitions", shape->partitions);
    leat_json_begin_array(out, "inputs");
    for (size_t i = 0; i < shape->n_inputs; i++)
        leat__json_put_text(out, NULL, shape->inputs[i]);
    leat_json_end_array(out);
    leat_json_begin_array(out, "stores");
    for (size_t i = 0; i < shape->n_stores; i++) {
        const Leat__StoreShape *store = shape->stores[i];
        leat_json_begin_object(out, NULL);
        leat__json_put_text(out, "name", store->name);
        leat__json_put_text(out, "kind", leat__kind_name(store->kind));
        leat__json_put_text(out, "key_format", store->key_format);
        leat__json_put_text(out, "value_format", store->value_format);
        leat__json_put_text(out, "partitioner", store->partitioner);
        leat__json_put_count(out, "value_version", store->value_version);
        leat__json_put_count(out, "reads_up_to", store->reads_up_to);
        leat_json_end_object(out);
    }
    leat_json_end_array(out);
    leat_json_end_object(out);
}

leat_error *leat__diff_describe(leat__diff *diff, leat_buf *out)
{
    leat_error *error = make_shapes(diff);
    if (error) return error;
    leat_buf json = leat_arena_buf(&diff->arena);
    leat_json_begin_object(&json, NULL);
    leat__json_put_count(&json, "format", FORMAT);
    leat__json_put_text(&json, "application", diff->layout->application);
    leat_json_begin_array(&json, "subtopologies");
    for (size_t i = 0; i < diff->layout->subtopology_count; i++)
        put_shape(&json, diff->ours[i]);
    leat_json_end_array(&json);
    leat_json_begin_array(&json, "tables");
    for (const leat__sink *sink = diff->layout->topology->sinks; sink; sink = sink->next) {
        if (!leat__is_lake_sink(&sink->calls)) continue;
        const leat__lake *lake = sink->user;
        leat_json_begin_object(&json, NULL);
        leat__json_put_text(&json, "name", lake->spec.name);
        leat__json_put_text(&json, "layout", lake->layout);
        leat__json_put_text(&json, "schema", lake->declared_schema);
        leat_json_end_object(&json);
    }
    leat_json_end_array(&json);
    leat_json_end_object(&json);
    leat_buf_append(out, leat_buf_bytes(&json));
    return json.failed || out->failed ? leat_error_no_memory() : NULL;
}

static char *text_in(leat_json object, const char *name, leat_arena *arena)
{
    return (char *)leat__json_text(leat_json_field(object, name), arena);
}

static uint32_t count_in(leat_json object, const char *name)
{
    return (uint32_t)leat__json_count(leat_json_field(object, name));
}

/* Room for a pointer to each item. */
static void *room_for(leat_json array, leat_arena *arena)
{
    size_t count = 1;
    leat_json item;
    for (size_t cursor = 0; leat_json_next(array, &cursor, NULL, &item);)
        count++;
    return array.type == LEAT_JSON_ARRAY ? leat__arena_array(arena, count, sizeof(void *)) : NULL;
}

static Leat__StoreShape *read_store(leat_json json, leat_arena *arena)
{
    Leat__StoreShape *store = leat__arena_array(arena, 1, sizeof *store);
    if (!store) return NULL;
    leat__store_shape__init(store);
    store->name = text_in(json, "name", arena);
    store->key_format = text_in(json, "key_format", arena);
    store->value_format = text_in(json, "value_format", arena);
    store->partitioner = text_in(json, "partitioner", arena);
    store->value_version = count_in(json, "value_version");
    store->reads_up_to = count_in(json, "reads_up_to");
    const char *kind = text_in(json, "kind", arena);
    while (store->kind <= LEAT_STORE_VERSIONS && strcmp(kind, leat__kind_name(store->kind)) != 0)
        store->kind++;
    return *store->name && store->kind <= LEAT_STORE_VERSIONS ? store : NULL;
}

/* A description may come from a run under another application.id. */
static char *read_input(leat__diff *diff, leat_json json, const char *application)
{
    const char *topic = leat__json_text(json, &diff->arena);
    size_t size = strlen(application);
    if (strncmp(topic, application, size) != 0 ||
        strncmp(topic + size, LEAT__REPARTITION_INFIX, strlen(LEAT__REPARTITION_INFIX)) != 0)
        return *topic ? (char *)topic : NULL;
    return (char *)leat_arena_printf(&diff->arena, "%s%s", diff->layout->application, topic + size)
        .data;
}

static Leat__Shape *read_shape(leat__diff *diff, leat_json json, const char *application)
{
    leat_arena *arena = &diff->arena;
    leat_json inputs = leat_json_field(json, "inputs"), stores = leat_json_field(json, "stores");
    Leat__Shape *shape = leat__arena_array(arena, 1, sizeof *shape);
    if (!shape) return NULL;
    leat__shape__init(shape);
    shape->name = text_in(json, "name", arena);
    shape->partitions = count_in(json, "partitions");
    if (!(shape->inputs = room_for(inputs, arena)) || !(shape->stores = room_for(stores, arena)))
        return NULL;
    leat_json item;
    for (size_t cursor = 0; leat_json_next(inputs, &cursor, NULL, &item);)
        if (!(shape->inputs[shape->n_inputs++] = read_input(diff, item, application))) return NULL;
    for (size_t cursor = 0; leat_json_next(stores, &cursor, NULL, &item);)
        if (!(shape->stores[shape->n_stores++] = read_store(item, arena))) return NULL;
    return *shape->name ? shape : NULL;
}

static bool read_shapes(leat__diff *diff, leat_json root)
{
    const char *application = text_in(root, "application", &diff->arena);
    leat_json item, shapes = leat_json_field(root, "subtopologies");
    if (!*application || !(diff->theirs = room_for(shapes, &diff->arena))) return false;
    for (size_t cursor = 0; leat_json_next(shapes, &cursor, NULL, &item);)
        if (!(diff->theirs[diff->their_count++] = read_shape(diff, item, application)))
            return false;
    return true;
}

static void note_unknown_counts(leat__diff *diff)
{
    for (size_t i = 0; i < diff->layout->subtopology_count; i++) {
        Leat__Shape *ours = diff->ours[i];
        size_t index = leat__shape_index(diff->theirs, diff->their_count, ours->name, i);
        if (index == diff->their_count || !ours->partitions == !diff->theirs[index]->partitions)
            continue;
        leat__diff_note(diff, LEAT_DIFF_MIGRATION,
                        "unless the two are equal it takes `rescale`; compare with the deployed "
                        "application to know",
                        "sub-topology '%s' has %u partitions in one build, and its source's count "
                        "in the other",
                        ours->name, ours->partitions + diff->theirs[index]->partitions);
        ours->partitions = diff->theirs[index]->partitions;
    }
}

static leat_error *compare_table(leat__diff *diff, leat_json table)
{
    const char *name = text_in(table, "name", &diff->arena);
    for (const leat__sink *sink = diff->layout->topology->sinks; sink; sink = sink->next) {
        const leat__lake *lake = sink->user;
        if (!leat__is_lake_sink(&sink->calls) || strcmp(lake->spec.name, name) != 0) continue;
        return leat__diff_refuse(
            diff, leat__lake_fits(lake, leat_text(text_in(table, "layout", &diff->arena)),
                                  leat_text(text_in(table, "schema", &diff->arena))));
    }
    return NULL;
}

#define NO_DESCRIPTION "it is no build's description"

static leat_error *refuse(leat_error *error)
{
    return leat_error_fix(error, "make one with the earlier build's `diff --save`");
}

leat_error *leat__diff_saved(leat__diff *diff, leat_bytes saved)
{
    leat_json table, root = {0};
    leat_error *error = leat__error_recode(leat_json_parse(saved, &root), LEAT_ERR_ARGUMENT);
    if (error) return refuse(leat_error_wrap(error, NO_DESCRIPTION));
    uint32_t format = count_in(root, "format");
    if (format > FORMAT)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_VERSION, "the description has format %u", format),
            "run the release of leat that wrote it, or a later one");
    if (!format || !read_shapes(diff, root))
        return diff->arena.failed
                   ? leat_error_no_memory()
                   : refuse(leat_error_new(LEAT_ERR_ARGUMENT, NO_DESCRIPTION
                                           ": a field is missing, or of another type"));
    diff->place = "in the description";
    if (!(error = make_shapes(diff))) note_unknown_counts(diff);
    leat_json tables = leat_json_field(root, "tables");
    for (size_t cursor = 0; !error && leat_json_next(tables, &cursor, NULL, &table);)
        error = compare_table(diff, table);
    return error;
}
