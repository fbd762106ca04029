/* Which steps a backfill's target needs, and cutting the others off. Their tasks still run, with no
 * records, so the scratch application has the real one's sub-topologies and partitions. */
#include "runtime/backfill_private.h"

#include "base/text.h"
#include "topology/layout_private.h"

#define WRONG_TARGET(fix, ...) leat_error_fix(leat_error_new(LEAT_ERR_SETTING, __VA_ARGS__), fix)

static bool uses(const leat__node *node, const char *store)
{
    for (size_t i = 0; i < node->store_count; i++)
        if (strcmp(node->processor.stores[i], store) == 0) return true;
    return false;
}

static void copy_store(leat__backfill *self, const char *name)
{
    const leat__layout *layout = self->real.layout;
    self->copied[leat__layout_store(layout, name) - layout->stores] = true;
}

/* Its agenda, and the timers of its steps, are of a piece with it. */
static leat_error *aim_at_store(leat__backfill *self, const char *name)
{
    const leat__store_layout *store = leat__layout_store(self->real.layout, name);
    if (!store || leat__starts_with(name, "lake."))
        return WRONG_TARGET("`describe` lists them", "'%.200s' is none of the topology's stores",
                            name);
    copy_store(self, name);
    if (store->declared->agenda) copy_store(self, store->declared->agenda->name);
    for (const leat__node *node = self->topology->nodes; node; node = node->next) {
        if (!uses(node, name)) continue;
        self->needed[node->index] = true;
        if (node->processor.on_timer)
            copy_store(self, node->processor.stores[node->store_count - 1]);
    }
    return NULL;
}

static leat_error *aim_at_table(leat__backfill *self)
{
    const char *name = self->options.table, *const *patterns = self->options.partitions;
    for (const leat__sink *sink = self->topology->sinks; sink; sink = sink->next) {
        struct leat__lake *lake = leat__lake_of(&sink->calls, sink->user);
        if (!lake || strcmp(leat__lake_outline_of(lake).table, name) != 0) continue;
        self->sink = sink;
        self->lake = lake;
    }
    if (!self->sink)
        return WRONG_TARGET("give the name that its sink has, and set `lake.url`",
                            "the topology writes no lake table '%.200s'", name);
    leat__lake_outline outline = leat__lake_outline_of(self->lake);
    if (outline.has_own_storage)
        return WRONG_TARGET("give its sink a `url`", "the table '%s' has a `storage`", name);
    if (!patterns || !patterns[0])
        return WRONG_TARGET("name them, as in month=2011-03 or 'month=2011-*'; '*' is all",
                            "no partitions of '%s' are named", name);
    if (outline.is_keyed && (patterns[1] || strcmp(patterns[0], "*") != 0))
        return WRONG_TARGET("name the partitions '*'",
                            "the table '%s' has a key, so it is overwritten whole", name);
    if (outline.is_keyed && outline.is_imported)
        return WRONG_TARGET("use `leat reset --lake overwrite`, if its imported rows may go",
                            "the table '%s' has a key, and was imported", name);
    if (outline.keys_store) copy_store(self, outline.keys_store);
    self->needed[self->sink->publisher->index] = true;
    return NULL;
}

static bool leads_to_needed(const leat__backfill *self, const leat__node *node)
{
    if (node->kind == LEAT__NODE_PACK) return self->needed[node->next->index];
    for (size_t i = 0; i < node->output_count; i++)
        for (const leat__edge *edge = node->outputs[i] ? node->outputs[i]->readers : NULL; edge;
             edge = edge->next)
            if (self->needed[edge->node->index]) return true;
    for (const leat__node *other = self->topology->nodes; other && node->store_count;
         other = other->next)
        for (size_t i = 0; self->needed[other->index] && i < other->store_count; i++)
            if (uses(node, other->processor.stores[i])) return true;
    return false;
}

static leat_error *find_needed(leat__backfill *self)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (const leat__node *node = self->topology->nodes; node; node = node->next)
            if (!self->needed[node->index] && leads_to_needed(self, node))
                grew = self->needed[node->index] = true;
    }
    for (const leat__sink *sink = self->topology->sinks; sink; sink = sink->next)
        if (sink != self->sink && self->needed[sink->writer->index])
            return WRONG_TARGET("choose a target before that sink",
                                "%s follows the sink '%s', which would publish again",
                                self->purpose, sink->name);
    for (const leat__node *node = self->topology->nodes; node; node = node->next)
        if (self->needed[node->index] && node->name &&
            leat__starts_with(node->name, "lake-source."))
            return WRONG_TARGET("give the source another name, and it reads its table again",
                                "%s follows a lake source, which has no offsets to end at",
                                self->purpose);
    return NULL;
}

leat_error *leat__backfill_aim(leat__backfill *self)
{
    const char *const *stores = self->options.stores, *table = self->options.table;
    if ((stores && *stores) == (table != NULL) || (!table && self->options.partitions))
        return WRONG_TARGET("name stores, or one table and its partitions",
                            "a backfill has one kind of target");
    self->needed = leat__arena_array(&self->arena, self->topology->node_count, sizeof(bool));
    self->copied =
        leat__arena_array(&self->arena, self->real.layout->store_count + 1, sizeof(bool));
    /* A repeat compares these words with the stored ones, so no release may change them. */
    leat_buf purpose = leat_arena_buf(&self->arena);
    if (table) leat_buf_printf(&purpose, "the table %s", table);
    for (size_t i = 0; !table && stores[i]; i++)
        leat_buf_printf(&purpose, "%s%s",
                        i           ? ", "
                        : stores[1] ? "the stores "
                                    : "the store ",
                        stores[i]);
    if (self->arena.failed) return leat_error_no_memory();
    self->purpose = purpose.data;
    leat_error *error = table ? aim_at_table(self) : NULL;
    for (size_t i = 0; !table && stores[i] && !error; i++)
        error = aim_at_store(self, stores[i]);
    return error ? error : find_needed(self);
}

int32_t leat__backfill_input(const leat__backfill *self, const leat__node *node, size_t index)
{
    const leat__layout *layout = self->real.layout;
    if (!self->needed[node->index]) return -1;
    if (node->kind == LEAT__NODE_UNPACK) return index ? -1 : layout->own->routes[node->index].topic;
    bool reads = node->kind == LEAT__NODE_SOURCE && index < node->topic_count;
    return reads ? leat__layout_topic(layout, node->topics[index]) : -1;
}

static void write_nothing(leat_context *context, const leat_record *record, void *user)
{
    (void)context;
    (void)record;
    (void)user;
}

static leat_error *prepare_nothing(const leat_round *round, leat_buf *receipt, void *user)
{
    (void)round;
    (void)receipt;
    (void)user;
    return NULL;
}

static leat_error *publish_nothing(const leat_publication *publication, void *user)
{
    (void)publication;
    (void)user;
    return NULL;
}

/* A part of the topology as it was. */
typedef struct saved {
    void *place;
    leat_bytes content;
    struct saved *next;
} saved;

static bool save(leat_arena *arena, saved **list, void *place, size_t size)
{
    saved *item = leat__arena_array(arena, 1, sizeof *item);
    leat_bytes content = leat_arena_copy(arena, (leat_bytes){place, size});
    if (!item || !content.data) return false;
    *item = (saved){place, content, *list};
    *list = item;
    return true;
}

static bool cut_stream(leat__backfill *self, leat_stream *stream, saved **list)
{
    leat__edge *edges = leat__arena_array(&self->arena, stream->reader_count + 1, sizeof *edges);
    if (!edges || !save(&self->arena, list, stream, sizeof *stream)) return false;
    size_t count = 0;
    for (const leat__edge *edge = stream->readers; edge; edge = edge->next)
        if (self->needed[edge->node->index]) edges[count++].node = edge->node;
    for (size_t i = 1; i < count; i++)
        edges[i - 1].next = &edges[i];
    stream->readers = count ? edges : NULL;
    stream->reader_count = count;
    return true;
}

/* Writers go on reporting, or their publisher would never be done. The builders have run, and
 * would object to the scratch application's settings. */
static bool narrow(leat__backfill *self, saved **list)
{
    leat_topology *topology = self->topology;
    if (!save(&self->arena, list, &topology->builders, sizeof(void *))) return false;
    topology->builders = NULL;
    for (leat__node *node = topology->nodes; node; node = node->next) {
        bool reports = false;
        for (const leat__sink *sink = topology->sinks; sink; sink = sink->next)
            reports |= node == sink->writer || node->next == sink->publisher;
        for (size_t i = 0; !reports && i < node->output_count; i++)
            if (node->outputs[i] && !cut_stream(self, node->outputs[i], list)) return false;
    }
    for (leat__sink *sink = topology->sinks; sink; sink = sink->next) {
        if (sink == self->sink) continue;
        if (!save(&self->arena, list, &sink->calls, sizeof sink->calls)) return false;
        sink->calls =
            *LEAT_TWO_PHASE(.interval_ms = sink->calls.interval_ms, .write = write_nothing,
                            .prepare = prepare_nothing, .publish = publish_nothing);
    }
    return true;
}

leat_error *leat__backfill_narrowed(leat__backfill *self, leat_error *(*run)(leat__backfill *))
{
    saved *list = NULL;
    const char *application = leat_settings_get(self->scratch_settings, "application.id");
    const struct leat__lake *lake =
        self->lake ? leat__lake_divert(self->lake, application, &self->arena) : NULL;
    leat_error *error =
        (lake || !self->lake) && narrow(self, &list) ? run(self) : leat_error_no_memory();
    for (; list; list = list->next)
        memcpy(list->place, list->content.data, list->content.size);
    if (lake) leat__lake_restore(self->lake, lake);
    return error;
}
