/* Questions to the group's coordinator: who is a member, and what has been committed.
 *
 * They go through a consumer that never joins. It cannot be the admin producer, which librdkafka
 * crashes when an OffsetFetch meets a coordinator that has moved. Nor does librdkafka ever forget a
 * coordinator that it keeps asking, so after a failure the client is replaced. Calls that still use
 * the old one keep it alive. */
#include "base/arena.h"
#include "runtime/foreign_group.h"
#include "runtime/rdkafka_platform.h"
#include "runtime/trials.h"

#define UNSTABLE_PATIENCE_MS 1000
#define LONGEST_STRING INT16_MAX

typedef struct group_call {
    leat__kafka *kafka;
    leat_arena *arena;
    leat__listing *listing;
    uint32_t denied;
    bool told;
    leat__place *places;
    size_t count;
    const char **metadata; /* Unless NULL, it gets that of each place in full. */
    bool stable_only;
    bool unstable;   /* The coordinator answered, but a transaction has offsets pending. */
    bool unknown;    /* It knows no such group of consumers. */
    leat_bytes sent; /* The metadata of a probe. */
    bool occupied, taken;
} group_call;

static leat_error *open_client(leat__kafka *kafka)
{
    /* It looks for the coordinator three times, and then not for a second. */
    static const leat__property tuning[] = {{"retry.backoff.ms", NULL, 100}, {NULL, NULL, 0}};
    const leat__property fixed[] = {
        {"group.id", kafka->group, 0}, {"enable.auto.commit", "false", 0}, {NULL, NULL, 0}};
    rd_kafka_conf_t *config = NULL;
    leat_error *error = leat__config_new(kafka, tuning, fixed, &config);
    if (error) return error;
    error = leat__client_open(kafka, RD_KAFKA_CONSUMER, config, (leat__client_hooks){0},
                              &kafka->group_client);
    if (!error) kafka->group_client->users = 1; /* The platform's own share. */
    return error;
}

static leat_error *borrow_client(leat__kafka *kafka, leat__client **out)
{
    pthread_mutex_lock(&kafka->lock);
    leat_error *error = kafka->group_client ? NULL : open_client(kafka);
    if (!error) {
        *out = kafka->group_client;
        kafka->group_client->users++;
    }
    pthread_mutex_unlock(&kafka->lock);
    return error;
}

static void return_client(leat__client *client, bool doubtful)
{
    leat__kafka *kafka = client->kafka;
    rd_kafka_poll(client->handle, 0); /* Or its errors would pile up. */
    pthread_mutex_lock(&kafka->lock);
    if (doubtful && kafka->group_client == client) {
        kafka->group_client = NULL;
        client->users--;
    }
    bool last = --client->users == 0;
    pthread_mutex_unlock(&kafka->lock);
    if (last) leat__client_close(client);
}

static leat_error *ask_coordinator(const leat__request *request)
{
    group_call *call = request->user;
    leat__deadline deadline = leat__deadline_in(call->kafka, call->kafka->patience_ms);
    leat__deadline patience = leat__deadline_in(call->kafka, UNSTABLE_PATIENCE_MS);
    leat_error *error;
    int pause_ms = 0;
    do {
        leat__client *client = NULL;
        if ((error = borrow_client(call->kafka, &client))) return error;
        call->unstable = false;
        error = leat__request_once(client, request, &deadline);
        bool doubtful = leat_error_get_code(error) == LEAT_ERR_UNAVAILABLE && !call->unstable;
        return_client(client, doubtful);
        if (doubtful) pause_ms = 2 * LEAT__WAIT_SLICE_MS; /* A new client costs connections. */
    } while (leat__request_again(error, call->unstable ? &patience : &deadline, &pause_ms));
    return error;
}

static void send_describe(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                          rd_kafka_queue_t *queue)
{
    const group_call *call = user;
    const char *group = call->kafka->group;
    rd_kafka_error_destroy(rd_kafka_AdminOptions_set_include_authorized_operations(options, 1));
    rd_kafka_DescribeConsumerGroups(handle, &group, 1, options, queue);
}

static leat_error *read_describe(void *user, rd_kafka_event_t *answer)
{
    group_call *call = user;
    size_t count = 0;
    const rd_kafka_ConsumerGroupDescription_t **groups =
        rd_kafka_DescribeConsumerGroups_result_groups(
            rd_kafka_event_DescribeConsumerGroups_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);

    const rd_kafka_error_t *failure = rd_kafka_ConsumerGroupDescription_error(groups[0]);
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    call->unknown = code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND ||
                    (!code && rd_kafka_ConsumerGroupDescription_state(groups[0]) ==
                                  RD_KAFKA_CONSUMER_GROUP_STATE_DEAD);
    if (code == RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND) {
        *call->listing = (leat__listing){0};
        return NULL;
    }
    if (code) return leat__kafka_error(call->kafka, code, rd_kafka_error_string(failure));

    const rd_kafka_AclOperation_t *allowed =
        rd_kafka_ConsumerGroupDescription_authorized_operations(groups[0], &count);
    call->told = leat__kafka_denials(allowed, count, &call->denied);
    count = rd_kafka_ConsumerGroupDescription_member_count(groups[0]);
    const char **ids = leat__arena_array(call->arena, count + 1, sizeof *ids);
    if (!ids) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        const rd_kafka_MemberDescription_t *member =
            rd_kafka_ConsumerGroupDescription_member(groups[0], i);
        ids[i] = leat__arena_string(call->arena, rd_kafka_MemberDescription_consumer_id(member));
        if (!ids[i]) return leat_error_no_memory();
    }
    bool stable =
        rd_kafka_ConsumerGroupDescription_state(groups[0]) == RD_KAFKA_CONSUMER_GROUP_STATE_STABLE;
    *call->listing = (leat__listing){stable, ids, count};
    return NULL;
}

static leat_error *describe_group(leat__platform *platform, leat_arena *arena,
                                  leat__listing *listing)
{
    group_call call = {.kafka = leat__kafka_of(platform), .arena = arena, .listing = listing};
    leat__request request = {RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS, send_describe, read_describe,
                             &call};
    return leat_error_wrap(ask_coordinator(&request), "listing the members of the group '%s'",
                           call.kafka->group);
}

leat_error *leat__kafka_group_denials(leat__platform *platform, uint32_t *denied, bool *told)
{
    leat_arena arena = {0};
    group_call call = {
        .kafka = leat__kafka_of(platform), .arena = &arena, .listing = &(leat__listing){0}};
    leat_error *error = ask_coordinator(&(leat__request){RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS,
                                                         send_describe, read_describe, &call});
    leat__arena_release(&arena);
    *denied = call.denied;
    *told = call.told;
    return error;
}

static void send_offsets(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                         rd_kafka_queue_t *queue)
{
    const group_call *call = user;
    rd_kafka_topic_partition_list_t *partitions =
        rd_kafka_topic_partition_list_new((int)call->count);
    for (const leat__place *place = call->places; place < call->places + call->count; place++)
        if (!rd_kafka_topic_partition_list_find(partitions, place->topic, place->partition))
            rd_kafka_topic_partition_list_add(partitions, place->topic, place->partition);
    rd_kafka_ListConsumerGroupOffsets_t *query =
        rd_kafka_ListConsumerGroupOffsets_new(call->kafka->group, partitions);
    rd_kafka_error_destroy(
        rd_kafka_AdminOptions_set_require_stable_offsets(options, call->stable_only));
    rd_kafka_ListConsumerGroupOffsets(handle, &query, 1, options, queue);
    rd_kafka_ListConsumerGroupOffsets_destroy(query);
    rd_kafka_topic_partition_list_destroy(partitions);
}

static leat_error *read_place(group_call *call, const rd_kafka_topic_partition_list_t *results,
                              leat__place *place)
{
    const rd_kafka_topic_partition_t *found =
        results ? rd_kafka_topic_partition_list_find(results, place->topic, place->partition)
                : NULL;
    if (!found) return leat_error_new(LEAT_ERR_UNAVAILABLE, "the answer leaves it out");
    call->unstable = found->err == RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT;
    if (call->unstable)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_UNAVAILABLE, "an open transaction has an offset pending"),
            LEAT__OPEN_TRANSACTION_FIX);
    if (found->err) return leat__kafka_error(call->kafka, found->err, NULL);

    size_t size = found->metadata ? found->metadata_size : 0;
    if (call->metadata && size) {
        const char **whole = &call->metadata[place - call->places];
        *whole = leat_arena_printf(call->arena, "%.*s", (int)size, (char *)found->metadata).data;
        if (!*whole) return leat_error_no_memory();
    }
    if (size >= sizeof place->metadata) size = sizeof place->metadata - 1;
    if (size) memcpy(place->metadata, found->metadata, size);
    place->metadata[size] = '\0';
    place->offset = found->offset < 0 ? -1 : found->offset;
    return NULL;
}

static leat_error *read_offsets(void *user, rd_kafka_event_t *answer)
{
    group_call *call = user;
    size_t count = 0;
    const rd_kafka_group_result_t **groups = rd_kafka_ListConsumerGroupOffsets_result_groups(
        rd_kafka_event_ListConsumerGroupOffsets_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);
    const rd_kafka_error_t *failure = rd_kafka_group_result_error(groups[0]);
    if (failure)
        return leat__kafka_error(call->kafka, rd_kafka_error_code(failure),
                                 rd_kafka_error_string(failure));
    for (leat__place *place = call->places; place < call->places + call->count; place++) {
        leat_error *error = read_place(call, rd_kafka_group_result_partitions(groups[0]), place);
        if (error)
            return leat_error_wrap(error, "topic '%s', partition %d", place->topic,
                                   place->partition);
    }
    return NULL;
}

static leat_error *fetch_offsets(leat__platform *platform, leat__place *places, size_t count,
                                 group_call call)
{
    if (!count) return NULL;
    call.kafka = leat__kafka_of(platform);
    call.places = places;
    call.count = count;
    leat__request request = {RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS, send_offsets, read_offsets,
                             &call};
    return leat_error_wrap(ask_coordinator(&request), "reading the offsets of the group '%s'",
                           call.kafka->group);
}

static leat_error *stable_offsets(leat__platform *platform, leat__place *places, size_t count)
{
    return fetch_offsets(platform, places, count, (group_call){.stable_only = true});
}

static leat_error *committed_offsets(leat__platform *platform, leat__place *places, size_t count)
{
    return fetch_offsets(platform, places, count, (group_call){0});
}

leat_error *leat__kafka_offsets_in_full(leat__platform *platform, leat__place *places, size_t count,
                                        bool stable, leat_arena *arena, const char **metadata)
{
    return fetch_offsets(platform, places, count,
                         (group_call){.arena = arena, .metadata = metadata, .stable_only = stable});
}

/* Kafka takes a commit from outside only while a group is empty. It checks that before the size of
 * the metadata, so a commit with too much asks the question and changes nothing. */
static void send_probe(void *user, rd_kafka_t *handle, rd_kafka_AdminOptions_t *options,
                       rd_kafka_queue_t *queue)
{
    const group_call *call = user;
    rd_kafka_topic_partition_list_t *partitions = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_t *partition =
        rd_kafka_topic_partition_list_add(partitions, call->places->topic, call->places->partition);
    partition->offset = call->places->offset;
    partition->metadata = rd_kafka_mem_malloc(NULL, call->sent.size + 1); /* Never NULL. */
    partition->metadata_size = call->sent.size;
    memcpy(partition->metadata, call->sent.data, call->sent.size);
    rd_kafka_AlterConsumerGroupOffsets_t *commit =
        rd_kafka_AlterConsumerGroupOffsets_new(call->kafka->group, partitions);
    rd_kafka_AlterConsumerGroupOffsets(handle, &commit, 1, options, queue);
    rd_kafka_AlterConsumerGroupOffsets_destroy(commit);
    rd_kafka_topic_partition_list_destroy(partitions);
}

static leat_error *read_probe(void *user, rd_kafka_event_t *answer)
{
    group_call *call = user;
    size_t count = 0;
    const rd_kafka_group_result_t **groups = rd_kafka_AlterConsumerGroupOffsets_result_groups(
        rd_kafka_event_AlterConsumerGroupOffsets_result(answer), &count);
    if (count != 1) return leat__kafka_error(call->kafka, RD_KAFKA_RESP_ERR__BAD_MSG, NULL);
    rd_kafka_resp_err_t code = rd_kafka_error_code(rd_kafka_group_result_error(groups[0]));
    const rd_kafka_topic_partition_list_t *results = rd_kafka_group_result_partitions(groups[0]);
    if (!code && results && results->cnt) code = results->elems[0].err;
    call->taken = !code;
    call->occupied = code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID;
    if (!code || call->occupied || code == RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE) return NULL;
    return leat__kafka_error(call->kafka, code, NULL);
}

leat_error *leat__kafka_has_hidden_members(leat__platform *platform, leat__place place,
                                           const char *metadata, leat_arena *arena, bool *has)
{
    group_call call = {.kafka = leat__kafka_of(platform),
                       .arena = arena,
                       .listing = &(leat__listing){0},
                       .places = &place,
                       .sent = leat_arena_printf(arena, "%*s", LONGEST_STRING, "")};
    if (!call.sent.data) return leat_error_no_memory();
    leat__request probe = {RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS, send_probe, read_probe,
                           &call};
    leat_error *error = ask_coordinator(&(leat__request){RD_KAFKA_ADMIN_OP_DESCRIBECONSUMERGROUPS,
                                                         send_describe, read_describe, &call});
    if (!error && call.unknown) error = ask_coordinator(&probe);
    if (!error && call.taken) { /* The broker's offset.metadata.max.bytes allows any size. */
        call.sent = leat_text(metadata ? metadata : "");
        error = ask_coordinator(&probe);
    }
    *has = call.occupied;
    return leat_error_wrap(error, "asking whether the group '%s' has members", call.kafka->group);
}

void leat__group_install(leat__platform *platform)
{
    platform->describe_group = describe_group;
    platform->stable_offsets = stable_offsets;
    platform->committed_offsets = committed_offsets;
}
