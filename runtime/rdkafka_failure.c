/* How a transaction has failed, for the writers of both transports. */
#include "runtime/rdkafka_platform.h"
#include <stdio.h>

leat__outcome leat__kafka_outcome(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION:
    case RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS: return LEAT__ILLEGAL_GENERATION;
    case RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID:
    case RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID: return LEAT__UNKNOWN_MEMBER;
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_ID_MAPPING: /* The id has expired. */
    case RD_KAFKA_RESP_ERR_INVALID_TXN_STATE: /* The broker has aborted it. */ return LEAT__FENCED;
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP:
    case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
    case RD_KAFKA_RESP_ERR_OFFSET_METADATA_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_COMMIT_OFFSET_SIZE:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_FOR_MESSAGE_FORMAT:
    case RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR__INVALID_ARG: return LEAT__REFUSED;
    default: return LEAT__FAILED;
    }
}

leat__outcome leat__failure_note(leat__failure *failure, leat__kafka *kafka,
                                 rd_kafka_resp_err_t code, const char *detail, const char *name,
                                 int32_t topic, int32_t partition)
{
    if (failure->outcome != LEAT__DONE) return failure->outcome;
    leat__outcome outcome = leat__kafka_outcome(code);
    leat_error *error = leat__kafka_error(kafka, code, detail);
    if (name && outcome != LEAT__REFUSED)
        error = leat_error_wrap(error, "writing to the topic '%s', partition %d", name, partition);
    (void)snprintf(failure->reason, sizeof failure->reason, "%s", leat_error_message(error));
    leat_error_free(error);
    failure->topic = topic;
    failure->partition = partition;
    failure->outcome = outcome;
    return outcome;
}

const char *leat__failure_tell(const leat__failure *failure, int32_t *topic, int32_t *partition)
{
    leat__outcome outcome = failure->outcome;
    if (topic) *topic = outcome == LEAT__REFUSED ? failure->topic : -1;
    if (partition) *partition = outcome == LEAT__REFUSED ? failure->partition : -1;
    return outcome ? failure->reason : "";
}
