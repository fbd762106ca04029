/* Declaring stores and global tables. */
#include "topology/graph.h"

#include "base/options.h"
#include <inttypes.h>

leat_error *leat__check_store_name(const leat_topology *topology, const char *name)
{
    leat_error *error = leat__check_name(name, "store");
    if (error) return error;
    bool taken = leat__graph_store(topology, name);
    for (const leat_global *global = topology->globals; global; global = global->next)
        taken |= strcmp(global->name, name) == 0;
    if (taken)
        return LEAT__MISTAKE("give each its own name; a table declares the store of its name",
                             "two stores are named '%s'", name);
    if (topology->store_count + topology->global_count == LEAT__MAX_STORES)
        return LEAT__MISTAKE("keep several kinds of key in one store, under prefixes",
                             "the topology has more than %d stores", LEAT__MAX_STORES);
    return NULL;
}

static leat_error *copy_serdes(leat_arena *arena, const leat_serde **key, const leat_serde **value)
{
    if (!*key) *key = leat_serde_string();
    if (!*value) *value = leat_serde_bytes();
    leat_error *error = leat__copy_serde(arena, key);
    return error ? error : leat__copy_serde(arena, value);
}

static leat_error *check_times(const leat__declared_store *store)
{
    const leat_store_options *options = &store->options;
    if (options->kind < LEAT_STORE_PLAIN || options->kind > LEAT_STORE_VERSIONS)
        return LEAT__MISTAKE("use a leat_store_kind", "`kind` cannot be %" PRId64, options->kind);
    if (options->retention_ms < LEAT_ZERO_MS || options->retention_ms > INT64_MAX / 2)
        return LEAT__MISTAKE("give a number of milliseconds, or leave it out",
                             "`retention_ms` cannot be %" PRId64, options->retention_ms);
    if (options->length_ms < LEAT_ZERO_MS ||
        (options->length_ms && options->kind != LEAT_STORE_WINDOWS))
        return LEAT__MISTAKE("give a number of milliseconds, and only to a store of windows",
                             "`length_ms` cannot be %" PRId64, options->length_ms);
    if (options->kind == LEAT_STORE_VERSIONS && (store->policy.ttl_ms || store->policy.compact))
        return LEAT__MISTAKE("let its history remove old versions",
                             "a store of versions can have no TTL and no compactor");
    return NULL;
}

static leat_error *describe_store(leat_topology *topology, const leat_store_options *given,
                                  leat__declared_store *store)
{
    leat_arena *arena = &topology->arena;
    leat_store_options *options = &store->options;
    leat_error *error = LEAT__OPTIONS_READ(leat_store_options, options, given);
    if (error || (error = leat__read_policy(options->policy, &store->policy))) return error;
    options->policy = &store->policy;
    size_t count = 0;
    if ((error = check_times(store)) || (error = leat__read_value_version(store))) return error;
    if ((error = copy_serdes(arena, &options->key, &options->value))) return error;
    if ((error = leat__copy_list(arena, NULL, &options->timed_by, &count))) return error;
    if (!count) options->timed_by = NULL;
    return leat__copy_partitioner(arena, &options->partitioner);
}

static leat__declared_store *declare(leat_topology *topology, const char *name,
                                     const leat_store_options *options)
{
    const char *call = "leat_declare_store";
    if (!leat__graph_open(topology, call)) return NULL;
    if (!leat__graph_check(topology, call, leat__check_store_name(topology, name))) return NULL;

    leat__declared_store *store = leat__arena_array(&topology->arena, 1, sizeof *store);
    const char *copy = leat__arena_string(&topology->arena, name);
    const char *where = leat_arena_printf(&topology->arena, "store '%s'", name).data;
    if (!leat__graph_check(topology, call, NULL)) return NULL;

    store->name = copy;
    if (!leat__graph_check(topology, where, describe_store(topology, options, store))) return NULL;
    store->index = topology->store_count++;
    *(topology->last_store ? &topology->last_store->next : &topology->stores) = store;
    topology->last_store = store;
    return store;
}

void leat_declare_store(leat_topology *topology, const char *name,
                        const leat_store_options *options)
{
    leat__declared_store *store = declare(topology, name, options);
    if (!store || !store->options.retention_ms) return;
    store->agenda = declare(topology, leat_arena_printf(&topology->arena, "%s.expiry", name).data,
                            LEAT_STORE(.key = LEAT_SERDE(.name = "leat-expiry-1"),
                                       .partitioner = leat_partitioner_none()));
}

leat_error *leat__check_stores(const leat_topology *topology)
{
    for (const leat__declared_store *store = topology->stores; store; store = store->next) {
        for (const char *const *name = store->options.timed_by; name && *name; name++) {
            const leat__node *step = leat__graph_step(topology, *name);
            if (!step || step->subtopology != store->user->subtopology)
                return LEAT__MISTAKE("name steps that run in the store's task",
                                     "the store '%s' cannot be timed by '%.120s'", store->name,
                                     *name);
        }
    }
    return NULL;
}

static leat_error *describe_global(leat_topology *topology, const char *topic, const char *name,
                                   const leat_global_options *given, leat_global *global)
{
    leat_global_options options;
    leat_error *error = LEAT__OPTIONS_READ(leat_global_options, &options, given);
    if (error || (error = leat__check_topic(topic))) return error;
    if ((error = leat__check_store_name(topology, name))) return error;
    *global = (leat_global){.topology = topology,
                            .name = leat__arena_string(&topology->arena, name),
                            .topic = leat__arena_string(&topology->arena, topic),
                            .key = options.key,
                            .value = options.value,
                            .index = topology->global_count,
                            .next = topology->globals};
    return copy_serdes(&topology->arena, &global->key, &global->value);
}

leat_global *leat_global_table(leat_topology *topology, const char *topic, const char *name,
                               const leat_global_options *options)
{
    const char *call = "leat_global_table";
    if (!leat__graph_open(topology, call)) return NULL;
    leat_global *global = leat__arena_array(&topology->arena, 1, sizeof *global);
    leat_error *error = global ? describe_global(topology, topic, name, options, global) : NULL;
    if (!leat__graph_check(topology, call, error)) return NULL;
    topology->global_count++;
    return topology->globals = global;
}
