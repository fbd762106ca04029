/* Requests that stand alone. Each may be lost on its way there, or take effect and lose its reply.
 */
#include "client.h"
#include "group.h"
#include <inttypes.h>

static bool request(leat__platform *platform, const char *call)
{
    client_enter(client_of(platform), call);
    return client_travel(client_of(platform));
}

static leat_error *reply(leat__platform *platform)
{
    return client_travel(client_of(platform)) ? NULL : client_unavailable();
}

static broker_log *log_at(const leat__place *place)
{
    broker_log *log = broker_log_of(place->topic, place->partition);
    SIM_CHECK(log, "a node asked about '%s' before making it", place->topic);
    return log;
}

static leat_error *describe_topic(leat__platform *platform, const char *topic,
                                  leat__topic_info *info)
{
    if (!request(platform, __func__)) return client_unavailable();
    const broker_topic *found = broker_find(topic);
    *info = found ? found->info : (leat__topic_info){0};
    return reply(platform);
}

static leat_error *create_topic(leat__platform *platform, const char *topic, int32_t partitions,
                                const char *const *config)
{
    if (!request(platform, __func__)) return client_unavailable();
    broker_topic *made = broker_create(topic, partitions);
    for (; *config; config++)
        made->append_time |= strcmp(*config, "message.timestamp.type=LogAppendTime") == 0;
    return reply(platform);
}

static leat_error *topic_config(leat__platform *platform, const char *topic,
                                const char *const *keys, leat_arena *arena, const char **values)
{
    if (!request(platform, __func__)) return client_unavailable();
    const sim_network *network = client_of(platform)->network;
    for (size_t i = 0; keys[i]; i++) {
        values[i] = strcmp(keys[i], "segment.ms") == 0 ? "100" : NULL;
        if (!strstr(topic, "changelog")) continue;
        if (strcmp(keys[i], "max.message.bytes") == 0)
            values[i] = leat_arena_printf(arena, "%zu", network->record_bytes).data;
        if (strcmp(keys[i], "retention.ms") == 0 && network->retention_ms)
            values[i] = leat_arena_printf(arena, "%" PRId64, network->retention_ms).data;
    }
    return reply(platform);
}

static leat_error *list_offsets(leat__platform *platform, int64_t which, leat__place *places,
                                size_t count)
{
    if (!request(platform, __func__)) return client_unavailable();
    SIM_CHECK(which < 0, "the model cannot look offsets up by time");
    for (size_t i = 0; i < count; i++) {
        const broker_log *log = log_at(&places[i]);
        places[i].offset = which == LEAT__LOG_START ? log->start : log->end;
        if (which == LEAT__LAST_STABLE) places[i].offset = log->stable;
    }
    return reply(platform);
}

static leat_error *delete_records(leat__platform *platform, const leat__place *places, size_t count)
{
    if (!request(platform, __func__)) return client_unavailable();
    for (size_t i = 0; i < count; i++) {
        broker_log *log = log_at(&places[i]);
        SIM_CHECK(places[i].offset <= log->stable, "'%s' is purged past its end", places[i].topic);
        if (places[i].offset <= log->start) continue;
        sim_note("%s:%d is trimmed to %" PRId64, places[i].topic, places[i].partition,
                 places[i].offset);
        log->start = places[i].offset;
    }
    return reply(platform);
}

static leat_error *describe_group(leat__platform *platform, leat_arena *arena,
                                  leat__listing *listing)
{
    if (!request(platform, __func__)) return client_unavailable();
    group_describe(arena, listing);
    return reply(platform);
}

static leat_error *fetch_offsets(leat__platform *platform, leat__place *places, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const broker_offset *committed = &log_at(&places[i])->committed;
        places[i].offset = committed->offset;
        memcpy(places[i].metadata, committed->metadata, sizeof places[i].metadata);
    }
    return reply(platform);
}

static const broker_log *first_unstable(const leat__place *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (log_at(&places[i])->pending_offsets) return log_at(&places[i]);
    return NULL;
}

static leat_error *stable_offsets(leat__platform *platform, leat__place *places, size_t count)
{
    if (!request(platform, __func__)) return client_unavailable();
    for (const broker_log *log; (log = first_unstable(places, count));)
        if (!client_await_none(client_of(platform), &log->pending_offsets))
            return client_unavailable();
    return fetch_offsets(platform, places, count);
}

static leat_error *committed_offsets(leat__platform *platform, leat__place *places, size_t count)
{
    if (!request(platform, __func__)) return client_unavailable();
    return fetch_offsets(platform, places, count);
}

static leat_error *fence(leat__platform *platform, const char *const *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!request(platform, __func__)) return client_unavailable();
        broker_fence(broker_producer_of(ids[i]));
    }
    return reply(platform);
}

static leat_error *publish(leat__platform *platform, const char *topic, leat_bytes key,
                           leat_bytes value)
{
    if (!request(platform, __func__)) return client_unavailable();
    broker_append(log_at(&(leat__place){.topic = topic}), NULL,
                  &(leat_record){.key = key, .value = value});
    return reply(platform);
}

void client_install_admin(leat__platform *platform)
{
    platform->describe_topic = describe_topic;
    platform->create_topic = create_topic;
    platform->topic_config = topic_config;
    platform->list_offsets = list_offsets;
    platform->delete_records = delete_records;
    platform->describe_group = describe_group;
    platform->stable_offsets = stable_offsets;
    platform->committed_offsets = committed_offsets;
    platform->fence = fence;
    platform->publish = publish;
}
