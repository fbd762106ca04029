/* A clone is a seeding from another application's tasks, one for one. Its changelogs are new, so
 * entries come back from the archive, and the clone shares no object with its original.
 *
 * All that can be checked without the state comes first, so that a refusal has written nothing. */
#include "runtime/clone_private.h"

#include "base/options.h"
#include "runtime/carry.h"
#include "state/ledger.h"
#include "topology/graph.h"
#include "topology/home.h"
#include "topology/layout_private.h"
#include "topology/progress.pb-c.h"
#include <inttypes.h>

typedef struct copier {
    leat__cloning *cloning;
    bool writes;
    leat__stopped_task task;
    size_t subtopology;
    const leat__store_layout *store;
    leat__store_layout *ledgers; /* By sub-topology. */
    uint64_t *counts;            /* By store. */
} copier;

static bool begins_anew(const leat__cloning *self, const leat__store_layout *store)
{
    return self->options.sinks == LEAT_CLONE_FRESH_SINKS && leat__is_of_sink(self->layout, store);
}

/* Whether the original's tasks have anything for the clone's. */
static bool is_copied(const leat__cloning *self, size_t subtopology)
{
    const leat__layout *layout = self->layout;
    if (!self->remains && !self->original.layout->subtopologies[subtopology].partitions)
        return false;
    size_t stores = 0, anew = 0;
    for (const leat__store_layout *store = layout->stores;
         store < layout->stores + layout->store_count; store++) {
        stores += store->subtopology == subtopology;
        anew += store->subtopology == subtopology && begins_anew(self, store);
    }
    return !anew || anew < stores || leat__layout_reads_sources(layout, subtopology);
}

static leat_error *put(copier *self, const leat__store_layout *store, leat_bytes key,
                       const leat__value *value)
{
    if (!self->writes) return NULL;
    return leat__seeder_put(self->cloning->seeder, store, self->task.partition, key, value);
}

static leat_error *put_entry(leat_bytes key, const leat__value *value, void *user)
{
    copier *self = user;
    self->counts[self->store - self->cloning->layout->stores]++;
    return put(self, self->store, key, value);
}

static leat_error *put_in_ledger(leat_bytes key, const leat__value *value, void *user)
{
    copier *self = user;
    return put(self, &self->ledgers[self->subtopology], key, value);
}

static leat_error *copy_store(copier *self)
{
    const leat__store_layout *store = self->store;
    if (begins_anew(self->cloning, store) ||
        leat__home_of(self->cloning->layout, store).kind == LEAT__HOME_DERIVED)
        return NULL;
    leat__expiry expiry = LEAT__NO_EXPIRY;
    leat__carry_raise_expiry(self->task.state, store->name, &expiry);
    leat_error *error = leat__carry_store(self->task.state, store, put_entry, self);
    if (!error) error = leat__carry_expiry(store->name, expiry, put_in_ledger, self);
    return leat_error_wrap(error, "the store '%s'", store->name);
}

static leat_error *copy_times(copier *self)
{
    leat__cloning *cloning = self->cloning;
    const leat__progress *progress = &self->task.progress;
    size_t task =
        cloning->layout->subtopologies[self->subtopology].first_task + (size_t)self->task.partition;
    leat_error *error =
        leat__seeder_set_time(cloning->seeder, task, NULL, progress->stream_time_ms);
    for (size_t i = 0; i < progress->time_count && !error; i++)
        error = leat__seeder_set_time(cloning->seeder, task, progress->times[i].step,
                                      progress->times[i].time_ms);
    if (error || !progress->watermarks) return error;
    uint8_t *bytes = leat__arena_bytes(
        &self->task.arena, leat__stored__watermarks__get_packed_size(progress->watermarks) + 1);
    if (!bytes) return leat_error_no_memory();
    ProtobufCAllocator allocator = leat__arena_allocator(&cloning->arena);
    Leat__Stored__Watermarks *kept = leat__stored__watermarks__unpack(
        &allocator, leat__stored__watermarks__pack(progress->watermarks, bytes), bytes);
    leat__seeder_set_watermarks(cloning->seeder, task, kept);
    return kept ? NULL : leat_error_no_memory();
}

static leat_error *check_task(copier *self)
{
    leat_error *error = leat__clone_load(self->cloning, &self->task, false);
    return error ? error : leat__clone_place_inputs(self->cloning, &self->task);
}

static leat_error *copy_task(copier *self)
{
    const leat__layout *layout = self->cloning->layout;
    leat_error *error = leat__clone_load(self->cloning, &self->task, true);
    for (self->store = layout->stores; self->store < layout->stores + layout->store_count && !error;
         self->store++)
        if (self->store->subtopology == self->subtopology) error = copy_store(self);
    return error ? error : copy_times(self);
}

static leat_error *visit_tasks(copier *self, leat_error *(*visit)(copier *self))
{
    leat__cloning *cloning = self->cloning;
    leat_error *error = NULL;
    for (size_t i = 0; i < cloning->layout->subtopology_count && !error; i++) {
        int32_t count = is_copied(cloning, i) ? cloning->layout->subtopologies[i].partitions : 0;
        self->subtopology = i;
        self->ledgers[i] = (leat__store_layout){.name = LEAT__LEDGER, .subtopology = i};
        self->task.subtopology = &cloning->original.layout->subtopologies[i];
        for (self->task.partition = 0; self->task.partition < count && !error;
             self->task.partition++) {
            error = visit(self);
            leat__clone_unload(cloning, &self->task);
        }
    }
    return error;
}

static void tell(const leat__cloning *self, const uint64_t *counts)
{
    const leat__layout *layout = self->layout;
    for (size_t i = 0; i < layout->store_count; i++)
        if (leat__home_of(layout, &layout->stores[i]).kind != LEAT__HOME_DERIVED)
            leat__log_printf(&self->log, LEAT_LOG_INFO, "%s: %" PRIu64 " entries",
                             layout->stores[i].name, counts[i]);
    for (size_t i = 0; i < layout->topic_count; i++) {
        const leat__topic *topic = &layout->topics[i];
        if (topic->written && !leat__topic_id_equal(topic->id, (leat__topic_id){{0}}) &&
            leat__topic_id_equal(topic->id, self->original.layout->topics[i].id))
            leat__log_printf(&self->log, LEAT_LOG_WARNING,
                             "the clone writes to the topic '%s', as the original does",
                             topic->name);
    }
}

static leat_error *copy_all(leat__cloning *self)
{
    const leat__layout *layout = self->layout;
    copier copying = {
        .cloning = self,
        .writes = self->options.flags & LEAT_CLONE_APPLY,
        .ledgers =
            leat__arena_array(&self->arena, layout->subtopology_count, sizeof *copying.ledgers),
        .counts = leat__arena_array(&self->arena, layout->store_count + 1, sizeof(uint64_t))};
    if (self->arena.failed) return leat_error_no_memory();
    leat_error *error = visit_tasks(&copying, check_task);
    if (!error && copying.writes) error = leat__seeder_begin(self->seeder);
    if (!error) error = visit_tasks(&copying, copy_task);
    if (!error && !self->remains) error = leat__stopped_check_still(&self->original);
    if (!error && copying.writes) error = leat__seeder_finish(self->seeder);
    if (error) return error;
    tell(self, copying.counts);
    if (copying.writes) leat__log_printf(&self->log, LEAT_LOG_INFO, "cloned: the nodes can start");
    return NULL;
}

static const char *id_of(const leat_topology *topology, const leat_settings *settings)
{
    const char *id = leat_settings_get(settings, "application.id");
    return id ? id : topology->name;
}

static leat_error *check_identities(const leat_clone_options *options,
                                    const leat_topology *topology, const leat_settings *settings)
{
    bool has_same_id = strcmp(options->from, id_of(topology, settings)) == 0;
    if (has_same_id && !(options->flags & LEAT_CLONE_SNAPSHOTS_ONLY) &&
        strcmp(leat_settings_get(settings, "bootstrap.servers"),
               leat_settings_get(options->from_settings, "bootstrap.servers")) == 0)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_ARGUMENT, "'%s' cannot be a clone of itself", options->from),
            "give the clone another application.id, or other bootstrap.servers");
    if (!topology->sinks) return NULL;
    if (options->sinks == LEAT_CLONE_NO_SINKS)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_TOPOLOGY, "the sink '%s' can have only one owner",
                           topology->sinks->name),
            "add --sinks fresh, and give the clone a place of its own, such as another lake.url; "
            "or --sinks keep, if it replaces the original for good");
    if (options->sinks == LEAT_CLONE_KEEP_SINKS && !has_same_id)
        return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, "the sink '%s' belongs to '%s'",
                                             topology->sinks->name, options->from),
                              "give the clone that application.id, or use --sinks fresh");
    return NULL;
}

static leat_error *check_options(const leat_clone_options *options)
{
    const uint64_t known = LEAT_CLONE_APPLY | LEAT_CLONE_SNAPSHOTS_ONLY | LEAT_CLONE_ASSUME_DRAINED;
    if (options->flags & ~known)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a clone's flag is no leat_clone_flag");
    if (options->offsets < 0 || options->offsets > LEAT_CLONE_FROM_GROUP)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a clone's offsets are no leat_clone_offsets");
    if (options->sinks < 0 || options->sinks > LEAT_CLONE_KEEP_SINKS)
        return leat_error_new(LEAT_ERR_ARGUMENT, "a clone's sinks are no leat_clone_sinks");
    return NULL;
}

static leat_error *run(leat__cloning *self, leat_topology *topology, const leat_settings *settings)
{
    leat_clone_options *options = &self->options;
    if (!options->from_settings) options->from_settings = settings;
    if (!options->from) options->from = id_of(topology, options->from_settings);
    leat_error *error = check_identities(options, topology, settings);
    if (!error) error = leat__seeder_open(topology, settings, (leat__log){0}, &self->seeder);
    if (error) return leat_error_wrap(error, "the clone");
    self->layout = leat__seeder_layout(self->seeder);
    if (leat__seeder_found(self->seeder) == LEAT__SEEDING_FINISHED) {
        leat__log_printf(&self->log, LEAT_LOG_INFO,
                         "'%s' has been given its state already: the nodes can start",
                         self->layout->application);
        return NULL;
    }
    error = leat__clone_open_original(self, topology, options->from_settings);
    return error ? error : copy_all(self);
}

leat_error *leat_clone(leat_topology *topology, const leat_settings *settings,
                       const leat_clone_options *options)
{
    if (!settings) return leat_error_new(LEAT_ERR_ARGUMENT, "a clone needs settings");
    leat__cloning self = {0};
    leat_error *error = LEAT__OPTIONS_READ(leat_clone_options, &self.options, options);
    self.log = (leat__log){self.options.log, self.options.log_user, LEAT_LOG_INFO};
    if (!error) error = check_options(&self.options);
    if (!error) error = leat_topology_finish(topology, settings);
    if (!error) error = run(&self, topology, settings);
    leat__seeder_close(self.seeder);
    leat__remains_close(self.remains);
    leat__stopped_close(&self.original);
    leat__arena_release(&self.arena);
    return error;
}
