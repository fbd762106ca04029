/* Which sub-topologies a rescale replaces, and whether it may. */
#include "runtime/rescale_private.h"

#include "runtime/shape.h"
#include "topology/home.h"
#include "topology/layout_private.h"
#include <inttypes.h>

static bool is_listed(const char *const *list, const char *name)
{
    for (; list && *list; list++)
        if (strcmp(*list, name) == 0) return true;
    return false;
}

bool leat__rescale_drops(const leat__rescaling *self, const char *store)
{
    return is_listed(self->options.dropped_stores, store);
}

size_t leat__rescale_subtopology(const leat__layout *layout, const Leat__RescaleMove *move)
{
    size_t index = 0;
    while (index < layout->subtopology_count &&
           strcmp(layout->subtopologies[index].name, move->subtopology) != 0)
        index++;
    return index;
}

leat_error *leat__rescale_want(leat__rescaling *self)
{
    const leat__layout *old = self->old.layout;
    const char *const *inputs = self->options.inputs;
    for (const char *const *name = inputs; name && *name; name++) {
        int32_t topic = leat__layout_topic(old, *name);
        if (topic < 0 || old->topics[topic].kind != LEAT__TOPIC_SOURCE)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_NOT_FOUND, "the topology has no source '%s'", *name),
                "name a topic that it reads, as `describe` shows them");
    }
    leat_error *error = leat__layout_new(old->topology, self->old.settings, &self->wanted);
    for (size_t i = 0; !error && i < old->topic_count; i++) {
        const leat__topic *topic = &old->topics[i];
        bool chosen = topic->kind == LEAT__TOPIC_SOURCE && self->options.partitions &&
                      (!inputs || !*inputs || is_listed(inputs, topic->name));
        if (leat__topic_is_input(topic))
            self->wanted->topics[i].partitions =
                chosen ? (int32_t)self->options.partitions : topic->partitions;
    }
    return error ? error : leat__layout_resolve(self->wanted);
}

/* With no store, inputs may differ in width, and one may change while the widest does not. */
static bool changes(const leat__rescaling *self, size_t index)
{
    const leat__subtopology *old = &self->old.layout->subtopologies[index];
    bool differs = old->partitions != self->wanted->subtopologies[index].partitions;
    for (size_t i = 0; i < old->input_count; i++) {
        int32_t has = self->old.layout->topics[old->inputs[i]].partitions;
        differs |= has && has != self->wanted->topics[old->inputs[i]].partitions;
    }
    return old->partitions > 0 && differs;
}

static leat_error *check_sinks(const leat__rescaling *self, size_t index)
{
    const leat__subtopology *old = &self->old.layout->subtopologies[index];
    if (!old->writes) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY,
                       "the sink '%s' has %" PRId32 " writers, and cannot change to %" PRId32,
                       old->writes->name, old->partitions,
                       self->wanted->subtopologies[index].partitions),
        "set its `writers` to %" PRId32 ", so that it no longer follows its input",
        old->partitions);
}

static leat_error *check_stores(leat__rescaling *self)
{
    const leat__layout *layout = self->wanted;
    leat_buf names = leat_arena_buf(&self->old.arena);
    for (const leat__store_layout *store = layout->stores;
         store < layout->stores + layout->store_count; store++)
        if (changes(self, store->subtopology) && !leat__rescale_drops(self, store->name) &&
            leat__home_of(layout, store).kind == LEAT__HOME_UNKNOWN)
            leat_buf_printf(&names, "%s'%s'", names.size ? ", " : "", store->name);
    if (names.failed) return leat_error_no_memory();
    if (!names.size) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY,
                       "no partitioner says where the keys of these stores go: %s", names.data),
        "give each a `partitioner`, or set input.partitioner; or add --drop STORE, and it starts "
        "empty");
}

/* The plan knows the stores of earlier builds too. */
static bool is_moved(const leat__rescaling *self, const char *name)
{
    const Leat__Plan *plan = self->old.plan->body;
    const leat__store_layout *store = leat__layout_store(self->wanted, name);
    if (store) return changes(self, store->subtopology);
    for (size_t i = 0; i < self->record.n_moves; i++) {
        size_t index =
            leat__shape_index(plan->shapes, plan->n_shapes, self->record.moves[i]->subtopology, 0);
        if (index < plan->n_shapes && leat__shape_store(plan->shapes[index], name)) return true;
    }
    return false;
}

static leat_error *check_dropped(const leat__rescaling *self)
{
    for (const char *const *name = self->options.dropped_stores; name && *name; name++)
        if (self->record.n_moves && !is_moved(self, *name))
            return leat_error_fix(
                leat_error_new(LEAT_ERR_NOT_FOUND, "the rescale moves no store '%s'", *name),
                "drop only stores of the sub-topologies that change; `describe` shows them");
    return NULL;
}

leat_error *leat__rescale_list_moves(leat__rescaling *self)
{
    const leat__layout *old = self->old.layout;
    leat_arena *arena = &self->old.arena;
    Leat__RescaleMove *moves = leat__arena_array(arena, old->subtopology_count, sizeof *moves);
    leat__rescale__init(&self->record);
    self->record.moves =
        leat__arena_array(arena, old->subtopology_count, sizeof(Leat__RescaleMove *));
    for (size_t i = 0; i < old->subtopology_count && !arena->failed; i++) {
        const leat__subtopology *subtopology = &old->subtopologies[i];
        if (!changes(self, i)) continue;
        leat_error *error = check_sinks(self, i);
        if (error) return error;
        leat__rescale_move__init(&moves[i]);
        moves[i].subtopology = (char *)subtopology->name;
        moves[i].from = subtopology->partitions;
        moves[i].to = self->wanted->subtopologies[i].partitions;
        moves[i].changelog_id = leat__keep_topic_id(arena, old->topics[subtopology->changelog].id);
        self->record.moves[self->record.n_moves++] = &moves[i];
    }
    leat_error *error = arena->failed ? leat_error_no_memory() : check_dropped(self);
    return error ? error : check_stores(self);
}

leat_error *leat__rescale_check_moves(const leat__rescaling *self)
{
    const leat__layout *wanted = self->wanted;
    size_t unexplained = 0;
    for (size_t i = 0; i < wanted->subtopology_count; i++)
        unexplained += changes(self, i);
    for (size_t i = 0; i < self->record.n_moves; i++) {
        const Leat__RescaleMove *move = self->record.moves[i];
        size_t index = leat__rescale_subtopology(wanted, move);
        if (index == wanted->subtopology_count ||
            wanted->subtopologies[index].partitions != move->to)
            return leat_error_fix(
                leat_error_new(LEAT_ERR_TOPOLOGY,
                               "a rescale of '%s' from %" PRId32 " to %" PRId32
                               " partitions has begun",
                               move->subtopology, move->from, move->to),
                "give its inputs that many and run it again as before, or cancel it");
        unexplained -= changes(self, index);
        leat__log_printf(&self->log, LEAT_LOG_INFO,
                         "%s: the state is ready to go from %" PRId32 " to %" PRId32 " partitions",
                         move->subtopology, move->from, move->to);
    }
    if (!unexplained) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "the rescale that has begun is of fewer inputs"),
        "run it again as before, or cancel it");
}

/* A topic that has grown already may have had records since, each where its key now belongs. */
leat_error *leat__rescale_check_read(leat__rescaling *self, const Leat__RescaleInput *input,
                                     size_t partition)
{
    leat__platform *platform = self->old.platform;
    leat__topic_info info = {0};
    leat_error *error = platform->describe_topic(platform, input->topic, &info);
    if (error || !leat__is_topic_id(input->topic_id, info.id)) return error;
    int32_t index = leat__layout_topic(self->wanted, input->topic);
    bool is_ready = index >= 0 && self->wanted->topics[index].kind == LEAT__TOPIC_SOURCE &&
                    self->wanted->topics[index].partitions == info.partitions;
    leat__place from = {input->topic, (int32_t)partition, input->offsets[partition], ""};
    return leat__stopped_check_read(
        &self->old, from, is_ready ? self->wanted->own->input_partitioner : NULL, info.partitions);
}
