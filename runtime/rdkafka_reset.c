/* The requests that only a reset makes. */
#include "runtime/rdkafka_platform.h"
#include "runtime/reset_private.h"
#include <stdlib.h>

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static leat_error *copy_names(const rd_kafka_metadata_t *metadata, leat_arena *arena,
                              leat__names *out)
{
    size_t count = (size_t)metadata->topic_cnt;
    const char **names = leat__arena_array(arena, count + 1, sizeof *names);
    for (size_t i = 0; names && i < count; i++)
        names[i] = leat__arena_string(arena, metadata->topics[i].topic);
    if (!names || arena->failed) return leat_error_no_memory();
    qsort(names, count, sizeof *names, by_name);
    *out = (leat__names){names, count};
    return NULL;
}

leat_error *leat__kafka_list_topics(leat__platform *platform, leat_arena *arena, leat__names *out)
{
    leat__kafka *kafka = leat__kafka_of(platform);
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(kafka->admin->handle, 1, NULL, &metadata, LEAT__RESET_PATIENCE_MS);
    if (code) return leat_error_wrap(leat__kafka_error(kafka, code, NULL), "listing the topics");
    leat_error *error = copy_names(metadata, arena, out);
    rd_kafka_metadata_destroy(metadata);
    return error;
}

typedef struct deletion {
    leat__kafka *kafka;
    const char *topic;
} deletion;

static void send_delete(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                        rd_kafka_queue_t *queue)
{
    const deletion *call = user;
    rd_kafka_DeleteTopic_t *topic = rd_kafka_DeleteTopic_new(call->topic);
    rd_kafka_AdminOptions_set_operation_timeout(options, LEAT__REQUEST_TIMEOUT_MS, NULL, 0);
    rd_kafka_DeleteTopics(handle, &topic, 1, options, queue);
    rd_kafka_DeleteTopic_destroy(topic);
}

static leat_error *read_delete(void *user, rd_kafka_event_t *answer)
{
    const deletion *call = user;
    size_t count = 0;
    const rd_kafka_topic_result_t **results =
        rd_kafka_DeleteTopics_result_topics(rd_kafka_event_DeleteTopics_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);
    rd_kafka_resp_err_t code = rd_kafka_topic_result_error(results[0]);
    if (!code || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return NULL;
    return leat__kafka_error(call->kafka, code, rd_kafka_topic_result_error_string(results[0]));
}

leat_error *leat__kafka_delete_topic(leat__platform *platform, const char *topic)
{
    deletion call = {leat__kafka_of(platform), topic};
    leat__request request = {RD_KAFKA_ADMIN_OP_DELETETOPICS, send_delete, read_delete, &call};
    return leat__request_run(call.kafka->admin, &request);
}

typedef struct alteration {
    leat__kafka *kafka;
    rd_kafka_topic_partition_list_t *partitions;
} alteration;

static void send_offsets(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                         rd_kafka_queue_t *queue)
{
    const alteration *call = user;
    rd_kafka_AlterConsumerGroupOffsets_t *offsets =
        rd_kafka_AlterConsumerGroupOffsets_new(call->kafka->group, call->partitions);
    rd_kafka_AlterConsumerGroupOffsets(handle, &offsets, 1, options, queue);
    rd_kafka_AlterConsumerGroupOffsets_destroy(offsets);
}

static leat_error *read_offsets(void *user, rd_kafka_event_t *answer)
{
    const alteration *call = user;
    size_t count = 0;
    const rd_kafka_group_result_t **groups = rd_kafka_AlterConsumerGroupOffsets_result_groups(
        rd_kafka_event_AlterConsumerGroupOffsets_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);
    const rd_kafka_error_t *failure = rd_kafka_group_result_error(groups[0]);
    if (failure)
        return leat__kafka_error(call->kafka, rd_kafka_error_code(failure),
                                 rd_kafka_error_string(failure));
    const rd_kafka_topic_partition_list_t *results = rd_kafka_group_result_partitions(groups[0]);
    for (int i = 0; results && i < results->cnt; i++) {
        const rd_kafka_topic_partition_t *result = &results->elems[i];
        if (result->err == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID)
            return leat_error_new(LEAT_ERR_KAFKA, "a node has joined the group");
        if (result->err)
            return leat_error_wrap(leat__kafka_error(call->kafka, result->err, NULL),
                                   "topic '%s', partition %d", result->topic, result->partition);
    }
    return NULL;
}

/* Through a consumer, since the admin producer is not safe with a coordinator that moves. */
static leat_error *alter(alteration *call)
{
    const leat__property fixed[] = {
        {"group.id", call->kafka->group, 0}, {"enable.auto.commit", "false", 0}, {NULL, NULL, 0}};
    leat__request request = {RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS, send_offsets,
                             read_offsets, call};
    rd_kafka_conf_t *config = NULL;
    leat__client *client = NULL;
    leat_error *error = leat__config_new(call->kafka, NULL, fixed, &config);
    if (error) return error;
    error =
        leat__client_open(call->kafka, RD_KAFKA_CONSUMER, config, (leat__client_hooks){0}, &client);
    if (!error) error = leat__request_run(client, &request);
    leat__client_close(client);
    return error;
}

leat_error *leat__kafka_set_offsets(leat__platform *platform, const leat__place *places,
                                    size_t count)
{
    if (count == 0) return NULL;
    alteration call = {leat__kafka_of(platform), rd_kafka_topic_partition_list_new((int)count)};
    for (const leat__place *place = places; place < places + count; place++) {
        rd_kafka_topic_partition_t *partition =
            rd_kafka_topic_partition_list_add(call.partitions, place->topic, place->partition);
        partition->offset = place->offset;
        size_t size = strlen(place->metadata);
        if (size == 0) continue;
        partition->metadata = rd_kafka_mem_malloc(NULL, size); /* It never returns NULL. */
        partition->metadata_size = size;
        memcpy(partition->metadata, place->metadata, size);
    }
    leat_error *error = alter(&call);
    rd_kafka_topic_partition_list_destroy(call.partitions);
    return error;
}
