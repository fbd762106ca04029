#include "runtime/transport_checks.h"

/* To Kafka a negative offset means none. librdkafka would drop it silently, and the broker might
 * never be asked who we are. */
const char *leat__offsets_fault(const leat__place *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (places[i].offset < 0) return "an offset to commit is negative";
    return NULL;
}

leat_error *leat__assignment_check(leat__kafka *kafka, const leat__place *place, bool taken)
{
    if (place->partition < 0 || (place->offset < 0 && place->offset != LEAT__LOG_START))
        return leat__assignment_error(kafka, place, RD_KAFKA_RESP_ERR__INVALID_ARG);
    return taken ? leat__assignment_error(kafka, place, RD_KAFKA_RESP_ERR__CONFLICT) : NULL;
}

leat_error *leat__assignment_error(leat__kafka *kafka, const leat__place *place,
                                   rd_kafka_resp_err_t code)
{
    if (!code) return NULL;
    return leat_error_wrap(leat__kafka_error(kafka, code, NULL),
                           "reading the topic '%s', partition %d", place->topic, place->partition);
}
