/* Sub-topologies, stores and inputs are matched by name. The cluster's shapes hold everything that
 * any build has had, so a build that lacks something differs in nothing: only what both sides name
 * is compared. */
#include "runtime/shape.h"

#include <stdarg.h>

#include "base/arena.h"
#include "base/buf.h"
#include "runtime/plan.h"
#include "state/upgrade.h"

static Leat__StoreShape *store_shape_of(const leat__store_layout *store, leat_arena *arena)
{
    Leat__StoreShape *shape = leat__arena_array(arena, 1, sizeof *shape);
    if (!shape) return NULL;
    leat__store_shape__init(shape);
    shape->name = leat__arena_string(arena, store->name);
    shape->key_format = leat__arena_string(arena, store->key->name);
    shape->value_format = leat__arena_string(arena, store->value->name);
    shape->partitioner = leat__arena_string(arena, store->partitioner->name);
    shape->kind = store->kind;
    shape->value_version = leat__writes_version(store->value_version);
    shape->reads_up_to = leat__reads_version(store->value_version);
    bool whole = shape->name && shape->key_format && shape->value_format && shape->partitioner;
    return whole ? shape : NULL;
}

static Leat__Shape *shape_of(const leat__layout *layout, size_t index, leat_arena *arena)
{
    const leat__subtopology *subtopology = &layout->subtopologies[index];
    Leat__Shape *shape = leat__arena_array(arena, 1, sizeof *shape);
    if (!shape) return NULL;
    leat__shape__init(shape);
    shape->name = leat__arena_string(arena, subtopology->name);
    shape->partitions = (uint32_t)subtopology->partitions;
    shape->inputs = leat__arena_array(arena, subtopology->input_count, sizeof *shape->inputs);
    shape->stores = leat__arena_array(arena, layout->store_count, sizeof *shape->stores);
    if (!shape->name || !shape->inputs || !shape->stores) return NULL;

    for (size_t i = 0; i < subtopology->input_count; i++) {
        char *input = leat__arena_string(arena, layout->topics[subtopology->inputs[i]].name);
        if (!input) return NULL;
        shape->inputs[shape->n_inputs++] = input;
    }
    for (size_t i = 0; i < layout->store_count; i++) {
        if (layout->stores[i].subtopology != index) continue;
        Leat__StoreShape *store = store_shape_of(&layout->stores[i], arena);
        if (!store) return NULL;
        shape->stores[shape->n_stores++] = store;
    }

    if (subtopology->changelog < 0) return shape;
    leat__topic_id id = layout->topics[subtopology->changelog].id;
    if (leat__topic_id_equal(id, (leat__topic_id){{0}})) return shape;
    uint8_t *bytes = leat__arena_bytes(arena, sizeof id.bytes);
    if (!bytes) return NULL;
    memcpy(bytes, id.bytes, sizeof id.bytes);
    shape->changelog_id = (ProtobufCBinaryData){sizeof id.bytes, bytes};
    return shape;
}

Leat__Shape **leat__shapes_of(const leat__layout *layout, leat_arena *arena)
{
    Leat__Shape **shapes = leat__arena_array(arena, layout->subtopology_count, sizeof *shapes);
    for (size_t i = 0; shapes && i < layout->subtopology_count; i++)
        if (!(shapes[i] = shape_of(layout, i, arena))) return NULL;
    return shapes;
}

const char *leat__kind_name(uint32_t kind)
{
    static const char *const names[] = {"plain", "windows", "sessions", "versions"};
    return kind < sizeof names / sizeof *names ? names[kind] : "unknown";
}

size_t leat__shape_index(Leat__Shape *const *shapes, size_t count, const char *name, size_t hint)
{
    if (hint < count && !strcmp(shapes[hint]->name, name)) return hint;
    size_t index = 0;
    while (index < count && strcmp(shapes[index]->name, name))
        index++;
    return index;
}

Leat__StoreShape *leat__shape_store(const Leat__Shape *shape, const char *name)
{
    for (size_t i = 0; i < shape->n_stores; i++)
        if (!strcmp(shape->stores[i]->name, name)) return shape->stores[i];
    return NULL;
}

bool leat__shape_reads(const Leat__Shape *shape, const char *topic)
{
    for (size_t i = 0; i < shape->n_inputs; i++)
        if (!strcmp(shape->inputs[i], topic)) return true;
    return false;
}

size_t leat__shape_lasting_inputs(const Leat__Shape *shape)
{
    return shape->passing_inputs < shape->n_inputs ? shape->n_inputs - shape->passing_inputs : 0;
}

uint32_t leat__held_version(const Leat__Shape *planned, Leat__Assignment *const *tasks,
                            const char *store)
{
    uint32_t held = 0;
    for (size_t i = 0; i < planned->n_stores; i++) {
        if (strcmp(planned->stores[i]->name, store) != 0) continue;
        for (size_t p = 0; p < planned->partitions; p++)
            if (leat__task_version(tasks[p], i) > held) held = leat__task_version(tasks[p], i);
    }
    return held;
}

const char *leat__unreadable_store(const Leat__Shape *planned, const Leat__Assignment *task,
                                   const Leat__Shape *ours)
{
    for (size_t i = 0; i < planned->n_stores && i < task->n_value_versions; i++) {
        const Leat__StoreShape *store =
            task->value_versions[i] ? leat__shape_store(ours, planned->stores[i]->name) : NULL;
        if (store && store->reads_up_to < task->value_versions[i]) return store->name;
    }
    return NULL;
}

leat_error *leat__shapes_check_versions(const Leat__Plan *plan, Leat__Shape *const *ours,
                                        size_t our_count)
{
    for (size_t i = 0; i < our_count; i++) {
        const Leat__Shape *planned = NULL;
        Leat__Assignment *const *tasks = leat__plan_tasks(plan, ours[i]->name, &planned);
        const char *store = NULL;
        for (size_t p = 0; tasks && p < planned->partitions; p++)
            if (!(store = leat__unreadable_store(planned, tasks[p], ours[i]))) break;
        if (store)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_TOPOLOGY,
                               "this node could run no task of sub-topology '%s': store '%s' has "
                               "values of a later version than it reads",
                               ours[i]->name, store),
                "run the later build, or give this one a `value_version` with a higher "
                "`reads_up_to`");
    }
    return NULL;
}

typedef enum difference {
    CHANGELOG_LOST,
    PARTITIONS_CHANGED,
    STORE_MOVED,
    STORE_RETYPED,
    STORE_OF_OTHER_KIND,
    INPUT_MOVED,
    INPUTS_REPLACED,
    DIFFERENCE_KINDS
} difference;

static const char *const fixes[DIFFERENCE_KINDS] = {
    [CHANGELOG_LOST] = "check that bootstrap.servers names the Kafka cluster with the changelog",
    [PARTITIONS_CHANGED] = "read topics with the partition counts that the cluster began with",
    [STORE_MOVED] = "leave the store where it was, or give it a new name to start it empty",
    [STORE_RETYPED] =
        ("keep the store's serdes, or raise its `value_version` to change its values', or "
         "give it a new name to start it empty"),
    [STORE_OF_OTHER_KIND] = "keep the store's kind, or give it a new name to start it empty",
    [INPUT_MOVED] = "read the topic in the sub-topology that read it before",
    [INPUTS_REPLACED] = "go on reading that topic, even if it gets no more records",
};

typedef struct comparison {
    Leat__Shape *const *cluster;
    size_t cluster_count;
    const char *place;
    void (*visit)(const leat__conflict *conflict, void *user); /* NULL: `text` gathers them all. */
    void *user;
    leat_buf text;
    bool found[DIFFERENCE_KINDS];
} comparison;

LEAT_PRINTF(3, 4) static void differ(comparison *compared, difference kind, const char *format, ...)
{
    if (compared->text.size) leat_buf_printf(&compared->text, "; ");
    va_list arguments;
    va_start(arguments, format);
    leat__buf_vprintf(&compared->text, format, arguments);
    va_end(arguments);
    compared->found[kind] = true;
    const char *what = compared->visit ? leat__buf_string(&compared->text) : NULL;
    if (!what) return;
    compared->visit(&(leat__conflict){what, fixes[kind], kind == PARTITIONS_CHANGED},
                    compared->user);
    leat_buf_clear(&compared->text);
}

static void compare_topics(comparison *compared, const Leat__Shape *theirs, const Leat__Shape *ours)
{
    if (theirs->partitions != ours->partitions)
        differ(compared, PARTITIONS_CHANGED, "sub-topology '%s' has %u partitions here and %u %s",
               ours->name, ours->partitions, theirs->partitions, compared->place);

    ProtobufCBinaryData known = theirs->changelog_id, seen = ours->changelog_id;
    if (!known.len) return;
    if (!seen.len)
        differ(compared, CHANGELOG_LOST, "the changelog of sub-topology '%s' is gone", ours->name);
    else if (seen.len != known.len || memcmp(seen.data, known.data, known.len))
        differ(compared, CHANGELOG_LOST,
               "the changelog of sub-topology '%s' was deleted and made again", ours->name);
}

static void compare_format(comparison *compared, const char *store, const char *part,
                           const char *theirs, const char *ours)
{
    if (!strcmp(theirs, ours)) return;
    differ(compared, STORE_RETYPED, "store '%s' has %s of format '%s' here and '%s' %s", store,
           part, ours, theirs, compared->place);
}

/* `namesake` is the cluster's shape with the name of `ours`, or NULL. */
static void compare_store(comparison *compared, const Leat__Shape *namesake,
                          const Leat__Shape *ours, const Leat__StoreShape *store)
{
    const Leat__StoreShape *theirs = namesake ? leat__shape_store(namesake, store->name) : NULL;
    for (size_t i = 0; !theirs && i < compared->cluster_count; i++) {
        if (!(theirs = leat__shape_store(compared->cluster[i], store->name))) continue;
        differ(compared, STORE_MOVED, "store '%s' is in sub-topology '%s' here and in '%s' %s",
               store->name, ours->name, compared->cluster[i]->name, compared->place);
    }
    if (!theirs) return;
    if (theirs->kind != store->kind)
        differ(compared, STORE_OF_OTHER_KIND, "store '%s' is of the kind '%s' here and '%s' %s",
               store->name, leat__kind_name(store->kind), leat__kind_name(theirs->kind),
               compared->place);
    compare_format(compared, store->name, "keys", theirs->key_format, store->key_format);
    if (theirs->value_version == store->value_version)
        compare_format(compared, store->name, "values", theirs->value_format, store->value_format);
}

static void compare_input(comparison *compared, const Leat__Shape *namesake,
                          const Leat__Shape *ours, const char *topic)
{
    if (namesake && leat__shape_reads(namesake, topic)) return;
    for (size_t i = 0; i < compared->cluster_count; i++) {
        if (!leat__shape_reads(compared->cluster[i], topic)) continue;
        differ(compared, INPUT_MOVED, "topic '%s' is read by sub-topology '%s' here and by '%s' %s",
               topic, ours->name, compared->cluster[i]->name, compared->place);
        return;
    }
}

/* Epochs are named in the inputs' offsets. Builds with no input in common could each continue from
 * an epoch of their own. */
static void compare_lasting(comparison *compared, const Leat__Shape *theirs,
                            const Leat__Shape *ours)
{
    size_t count = leat__shape_lasting_inputs(theirs);
    for (size_t i = 0; i < count; i++)
        if (leat__shape_reads(ours, theirs->inputs[i])) return;
    if (count)
        differ(compared, INPUTS_REPLACED,
               "sub-topology '%s' reads no topic that all its earlier builds did, such as '%s'",
               ours->name, theirs->inputs[0]);
}

static leat_error *verdict(comparison *compared)
{
    if (!compared->text.size && !compared->text.failed) return NULL;
    leat_buf fix = {0};
    for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++)
        if (compared->found[kind]) leat_buf_printf(&fix, "%s; ", fixes[kind]);
    leat_buf_printf(&fix, "or start afresh, with `leat reset` or another application.id");

    const char *what = leat__buf_string(&compared->text), *how = leat__buf_string(&fix);
    leat_error_code code = compared->found[CHANGELOG_LOST] ? LEAT_ERR_DATA_LOSS : LEAT_ERR_TOPOLOGY;
    leat_error *error =
        what && how ? leat_error_new(code, "this node cannot share the cluster's state: %s", what)
                    : leat_error_no_memory();
    if (what && how) error = leat_error_fix(error, "%s", how);
    leat_buf_free(&fix);
    return error;
}

static void compare(comparison *compared, Leat__Shape *const *ours, size_t our_count)
{
    for (size_t i = 0; i < our_count; i++) {
        const Leat__Shape *shape = ours[i];
        size_t index =
            leat__shape_index(compared->cluster, compared->cluster_count, shape->name, i);
        const Leat__Shape *namesake =
            index < compared->cluster_count ? compared->cluster[index] : NULL;
        if (namesake) compare_topics(compared, namesake, shape);
        for (size_t j = 0; j < shape->n_stores; j++)
            compare_store(compared, namesake, shape, shape->stores[j]);
        for (size_t j = 0; j < shape->n_inputs; j++)
            compare_input(compared, namesake, shape, shape->inputs[j]);
        if (namesake) compare_lasting(compared, namesake, shape);
    }
}

leat_error *leat__shapes_check(Leat__Shape *const *cluster, size_t cluster_count,
                               Leat__Shape *const *ours, size_t our_count)
{
    comparison compared = {cluster, cluster_count, .place = "in the cluster"};
    compare(&compared, ours, our_count);
    leat_error *error = verdict(&compared);
    leat_buf_free(&compared.text);
    return error;
}

bool leat__shapes_conflicts(Leat__Shape *const *theirs, size_t their_count,
                            Leat__Shape *const *ours, size_t our_count, const char *place,
                            void (*visit)(const leat__conflict *conflict, void *user), void *user)
{
    comparison compared = {theirs, their_count, place, visit, .user = user};
    compare(&compared, ours, our_count);
    bool failed = compared.text.failed;
    leat_buf_free(&compared.text);
    return !failed;
}
