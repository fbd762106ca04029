/* Administration of topics: their shape, their settings and their offsets. */
#include "base/arena.h"
#include "base/error.h"
#include "runtime/rdkafka_platform.h"
#include "runtime/trials.h"
#include <stdlib.h>

typedef struct description {
    leat__kafka *kafka;
    const char *topic;
    bool needs_leaders;
    leat__topic_info info;
} description;

static void send_describe(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                          rd_kafka_queue_t *queue)
{
    description *call = user;
    rd_kafka_TopicCollection_t *topics = rd_kafka_TopicCollection_of_topic_names(&call->topic, 1);
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_include_authorized_operations(options, 1));
    rd_kafka_DescribeTopics(handle, topics, options, queue);
    rd_kafka_TopicCollection_destroy(topics);
}

static leat__topic_id to_topic_id(const rd_kafka_Uuid_t *uuid)
{
    uint64_t high = (uint64_t)rd_kafka_Uuid_most_significant_bits(uuid);
    uint64_t low = (uint64_t)rd_kafka_Uuid_least_significant_bits(uuid);
    leat__topic_id id;
    for (int i = 0; i < 8; i++) {
        id.bytes[i] = (uint8_t)(high >> (56 - 8 * i));
        id.bytes[8 + i] = (uint8_t)(low >> (56 - 8 * i));
    }
    return id;
}

static leat_error *read_describe(void *user, rd_kafka_event_t *answer)
{
    description *call = user;
    size_t count = 0;
    const rd_kafka_TopicDescription_t **topics =
        rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);

    const rd_kafka_error_t *failure = rd_kafka_TopicDescription_error(topics[0]);
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    call->info = (leat__topic_info){0};
    if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return call->needs_leaders ? leat_error_new(LEAT_ERR_UNAVAILABLE, "it is not visible yet")
                                   : NULL;
    if (code) return leat__kafka_error(call->kafka, code, rd_kafka_error_string(failure));

    const rd_kafka_TopicPartitionInfo_t **partitions =
        rd_kafka_TopicDescription_partitions(topics[0], &count);
    for (size_t i = 0; call->needs_leaders && i < count; i++)
        if (!rd_kafka_TopicPartitionInfo_leader(partitions[i]))
            return leat_error_new(LEAT_ERR_UNAVAILABLE, "partition %zu has no leader yet", i);
    call->info.partitions = (int32_t)count;
    call->info.id = to_topic_id(rd_kafka_TopicDescription_topic_id(topics[0]));
    const rd_kafka_AclOperation_t *allowed =
        rd_kafka_TopicDescription_authorized_operations(topics[0], &count);
    call->info.told = leat__kafka_denials(allowed, count, &call->info.denied);
    return NULL;
}

static leat_error *describe(description *call)
{
    leat__request request = {RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, send_describe, read_describe, call};
    return leat__request_run(call->kafka->admin, &request);
}

static leat_error *describe_topic(leat__platform *platform, const char *topic,
                                  leat__topic_info *info)
{
    description call = {.kafka = leat__kafka_of(platform), .topic = topic};
    leat_error *error = describe(&call);
    if (!error) *info = call.info;
    return leat_error_wrap(error, "looking up the topic '%s'", topic);
}

typedef struct creation {
    leat__kafka *kafka;
    rd_kafka_NewTopic_t *topic;
    bool is_trial;
} creation;

static void send_create(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                        rd_kafka_queue_t *queue)
{
    creation *call = user;
    rd_kafka_AdminOptions_set_operation_timeout(options, LEAT__REQUEST_TIMEOUT_MS, NULL, 0);
    rd_kafka_AdminOptions_set_validate_only(options, call->is_trial, NULL, 0);
    rd_kafka_CreateTopics(handle, &call->topic, 1, options, queue);
}

static leat_error *read_create(void *user, rd_kafka_event_t *answer)
{
    const creation *call = user;
    size_t count = 0;
    const rd_kafka_topic_result_t **results =
        rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);
    rd_kafka_resp_err_t code = rd_kafka_topic_result_error(results[0]);
    if (!code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) return NULL;
    return leat__kafka_error(call->kafka, code, rd_kafka_topic_result_error_string(results[0]));
}

static leat_error *configure(rd_kafka_NewTopic_t *topic, const char *const *config)
{
    for (; config && *config; config++) {
        const char *equals = strchr(*config, '=');
        if (!equals)
            return leat_error_new(LEAT_ERR_SETTING, "'%s' is not of the form key=value", *config);
        char *key = strndup(*config, (size_t)(equals - *config));
        if (!key) return leat_error_no_memory();
        rd_kafka_NewTopic_set_config(topic, key, equals + 1);
        free(key);
    }
    return NULL;
}

static leat_error *create(leat__platform *platform, const char *topic, int32_t partitions,
                          const char *const *config, bool is_trial)
{
    leat__kafka *kafka = leat__kafka_of(platform);
    int64_t replicas = leat_settings_get_int(kafka->settings, "replication.factor");
    char reason[LEAT__REASON_BYTES];
    creation call = {kafka,
                     rd_kafka_NewTopic_new(topic, partitions, replicas > 0 ? (int)replicas : -1,
                                           reason, sizeof reason),
                     is_trial};
    leat__request request = {RD_KAFKA_ADMIN_OP_CREATETOPICS, send_create, read_create, &call};
    leat_error *error =
        call.topic ? configure(call.topic, config) : leat_error_new(LEAT_ERR_SETTING, "%s", reason);
    if (!error) error = leat__request_run(kafka->admin, &request);
    if (!error && !is_trial) error = describe(&(description){kafka, topic, .needs_leaders = true});
    if (call.topic) rd_kafka_NewTopic_destroy(call.topic);
    return leat_error_wrap(error, "creating the topic '%s'", topic);
}

static leat_error *create_topic(leat__platform *platform, const char *topic, int32_t partitions,
                                const char *const *config)
{
    return create(platform, topic, partitions, config, false);
}

leat_error *leat__kafka_try_create(leat__platform *platform, const char *topic, int32_t partitions,
                                   const char *const *config)
{
    return create(platform, topic, partitions, config, true);
}

static leat_error *topic_error(leat__kafka *kafka, rd_kafka_resp_err_t code, const char *detail,
                               int64_t started_ms)
{
    leat_error *error = leat__kafka_error(kafka, code, detail);
    bool unknown = code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
                   code == RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC ||
                   code == RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
    if (unknown && leat__system_now_ms() - started_ms < LEAT__PROPAGATION_MS)
        return leat__error_recode(error, LEAT_ERR_UNAVAILABLE);
    return error;
}

typedef struct config_query {
    leat__kafka *kafka;
    const char *topic;
    const char *const *keys;
    leat_arena *arena;
    const char **values;
    int64_t started_ms;
} config_query;

static void send_config(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                        rd_kafka_queue_t *queue)
{
    const config_query *call = user;
    rd_kafka_ConfigResource_t *resource =
        rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, call->topic);
    rd_kafka_DescribeConfigs(handle, &resource, 1, options, queue);
    rd_kafka_ConfigResource_destroy(resource);
}

static const char *find_value(const rd_kafka_ConfigResource_t *resource, const char *key)
{
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    for (size_t i = 0; i < count; i++)
        if (strcmp(rd_kafka_ConfigEntry_name(entries[i]), key) == 0)
            return rd_kafka_ConfigEntry_value(entries[i]);
    return NULL;
}

static leat_error *read_config(void *user, rd_kafka_event_t *answer)
{
    const config_query *call = user;
    size_t count = 0;
    const rd_kafka_ConfigResource_t **resources = rd_kafka_DescribeConfigs_result_resources(
        rd_kafka_event_DescribeConfigs_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);
    rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(resources[0]);
    if (code)
        return topic_error(call->kafka, code, rd_kafka_ConfigResource_error_string(resources[0]),
                           call->started_ms);
    for (size_t i = 0; call->keys[i]; i++) {
        const char *value = find_value(resources[0], call->keys[i]);
        call->values[i] = leat__arena_string(call->arena, value);
        if (value && !call->values[i]) return leat_error_no_memory();
    }
    return NULL;
}

static leat_error *topic_config(leat__platform *platform, const char *topic,
                                const char *const *keys, leat_arena *arena, const char **values)
{
    if (!*topic) return leat_error_new(LEAT_ERR_KAFKA, "a topic's name cannot be empty");
    leat__kafka *kafka = leat__kafka_of(platform);
    config_query call = {kafka, topic, keys, arena, values, leat__system_now_ms()};
    leat__request request = {RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS, send_config, read_config, &call};
    return leat_error_wrap(leat__request_run(kafka->admin, &request),
                           "reading the settings of the topic '%s'", topic);
}

typedef struct alteration {
    leat__kafka *kafka;
    rd_kafka_ConfigResource_t *resource;
} alteration;

static void send_alter(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                       rd_kafka_queue_t *queue)
{
    rd_kafka_IncrementalAlterConfigs(handle, &((alteration *)user)->resource, 1, options, queue);
}

static leat_error *read_alter(void *user, rd_kafka_event_t *answer)
{
    const alteration *call = user;
    size_t count = 0;
    const rd_kafka_ConfigResource_t **resources = rd_kafka_IncrementalAlterConfigs_result_resources(
        rd_kafka_event_IncrementalAlterConfigs_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);
    rd_kafka_resp_err_t code = rd_kafka_ConfigResource_error(resources[0]);
    if (!code) return NULL;
    return leat__kafka_error(call->kafka, code, rd_kafka_ConfigResource_error_string(resources[0]));
}

static leat_error *alter_topic(leat__platform *platform, const char *topic,
                               const char *const *config)
{
    alteration call = {leat__kafka_of(platform),
                       rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic)};
    leat_error *error = NULL;
    for (; *config && !error; config++) {
        size_t size = strcspn(*config, "=");
        char *key = strndup(*config, size);
        if (key)
            rd_kafka_error_destroy(rd_kafka_ConfigResource_add_incremental_config(
                call.resource, key, RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET, *config + size + 1));
        else
            error = leat_error_no_memory();
        free(key);
    }
    leat__request request = {RD_KAFKA_ADMIN_OP_INCREMENTALALTERCONFIGS, send_alter, read_alter,
                             &call};
    if (!error) error = leat__request_run(call.kafka->admin, &request);
    rd_kafka_ConfigResource_destroy(call.resource);
    return leat_error_wrap(error, "changing the settings of the topic '%s'", topic);
}

/* A request that goes to the leaders of some partitions. */
typedef struct leader_call {
    leat__kafka *kafka;
    rd_kafka_topic_partition_list_t *partitions;
    rd_kafka_IsolationLevel_t isolation;
    leat__place *places;
    size_t count;
    int64_t started_ms;
} leader_call;

/* librdkafka keeps the leaders that it once found, and does not doubt them when they refuse. */
static void refresh_leaders(const leader_call *call)
{
    const char *last = "";
    for (int i = 0; i < call->partitions->cnt; i++) {
        const char *name = call->partitions->elems[i].topic;
        if (strcmp(name, last) == 0) continue;
        rd_kafka_topic_t *topic = leat__client_topic(call->kafka->admin, name);
        if (topic) rd_kafka_topic_destroy(topic);
        if (call->kafka->reach.failing_since_ms) return;
        last = name;
    }
}

static leat_error *ask_leaders(const leat__request *request)
{
    const leader_call *call = request->user;
    leat__deadline deadline = leat__deadline_in(call->kafka, call->kafka->patience_ms);
    leat_error *error;
    int pause_ms = 0;
    do {
        error = leat__request_once(call->kafka->admin, request, &deadline);
        if (error) refresh_leaders(call);
    } while (leat__request_again(error, &deadline, &pause_ms));
    return error;
}

static leat_error *partition_error(const leader_call *call,
                                   const rd_kafka_topic_partition_t *partition)
{
    return leat_error_wrap(topic_error(call->kafka, partition->err, NULL, call->started_ms),
                           "topic '%s', partition %d", partition->topic, partition->partition);
}

static void send_list(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                      rd_kafka_queue_t *queue)
{
    const leader_call *call = user;
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_isolation_level(options, call->isolation));
    rd_kafka_ListOffsets(handle, call->partitions, options, queue);
}

static leat_error *read_list(void *user, rd_kafka_event_t *answer)
{
    const leader_call *call = user;
    size_t count = 0;
    const rd_kafka_ListOffsetsResultInfo_t **results =
        rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(answer), &count);
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_topic_partition_t *found =
            rd_kafka_ListOffsetsResultInfo_topic_partition(results[i]);
        if (found->err) return partition_error(call, found);
        /* No leader filled it in. */
        if (found->offset == RD_KAFKA_OFFSET_INVALID)
            return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, NULL);
        for (leat__place *place = call->places; place < call->places + call->count; place++)
            if (place->partition == found->partition && strcmp(place->topic, found->topic) == 0)
                place->offset = found->offset;
    }
    return NULL;
}

static leat_error *list_offsets(leat__platform *platform, int64_t which, leat__place *places,
                                size_t count)
{
    if (!count) return NULL;
    leader_call call = {leat__kafka_of(platform),
                        rd_kafka_topic_partition_list_new((int)count),
                        which == LEAT__LAST_STABLE ? RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED
                                                   : RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED,
                        places,
                        count,
                        leat__system_now_ms()};
    int64_t query = which >= 0 ? which : RD_KAFKA_OFFSET_SPEC_LATEST;
    if (which == LEAT__LOG_START) query = RD_KAFKA_OFFSET_SPEC_EARLIEST;
    for (const leat__place *place = places; place < places + count; place++)
        if (!rd_kafka_topic_partition_list_find(call.partitions, place->topic, place->partition))
            rd_kafka_topic_partition_list_add(call.partitions, place->topic, place->partition)
                ->offset = query;

    leat_error *error =
        ask_leaders(&(leat__request){RD_KAFKA_ADMIN_OP_LISTOFFSETS, send_list, read_list, &call});
    rd_kafka_topic_partition_list_destroy(call.partitions);
    return leat_error_wrap(error, "listing offsets");
}

static void send_delete(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                        rd_kafka_queue_t *queue)
{
    const leader_call *call = user;
    rd_kafka_DeleteRecords_t *deletion = rd_kafka_DeleteRecords_new(call->partitions);
    rd_kafka_AdminOptions_set_operation_timeout(options, LEAT__REQUEST_TIMEOUT_MS, NULL, 0);
    rd_kafka_DeleteRecords(handle, &deletion, 1, options, queue);
    rd_kafka_DeleteRecords_destroy(deletion);
}

static leat_error *read_delete(void *user, rd_kafka_event_t *answer)
{
    const rd_kafka_topic_partition_list_t *results =
        rd_kafka_DeleteRecords_result_offsets(rd_kafka_event_DeleteRecords_result(answer));
    for (int i = 0; i < results->cnt; i++)
        if (results->elems[i].err) return partition_error(user, &results->elems[i]);
    return NULL;
}

static leat_error *delete_records(leat__platform *platform, const leat__place *places, size_t count)
{
    leader_call call = {.kafka = leat__kafka_of(platform),
                        .partitions = rd_kafka_topic_partition_list_new((int)count),
                        .started_ms = leat__system_now_ms()};
    /* To Kafka, -1 would mean every record. */
    for (const leat__place *place = places; place < places + count; place++)
        if (place->offset > 0)
            rd_kafka_topic_partition_list_add(call.partitions, place->topic, place->partition)
                ->offset = place->offset;

    leat__request request = {RD_KAFKA_ADMIN_OP_DELETERECORDS, send_delete, read_delete, &call};
    leat_error *error = call.partitions->cnt ? ask_leaders(&request) : NULL;
    rd_kafka_topic_partition_list_destroy(call.partitions);
    return leat_error_wrap(error, "deleting records");
}

void leat__topics_install(leat__platform *platform)
{
    platform->describe_topic = describe_topic;
    platform->create_topic = create_topic;
    platform->topic_config = topic_config;
    platform->alter_topic = alter_topic;
    platform->list_offsets = list_offsets;
    platform->delete_records = delete_records;
}
