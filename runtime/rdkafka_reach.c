/* What leat says when Kafka fails.
 *
 * Every client reports its answers and failures here. Kafka is out of reach once there have been
 * only failures for a second, so one broker of several going away says nothing. librdkafka's own
 * log goes to the debug level, and lends the cause to the one warning.
 *
 * A login that is refused before Kafka has ever answered is a mistake in the settings, and an
 * error. A later one is an outage like any other, since credentials may be in the middle of a
 * change. */
#include "runtime/rdkafka_platform.h"
#include "runtime/trials.h"
#include <stdio.h>
#include <syslog.h>

#define PATIENCE_MS 1000
/* Failures further apart than this are idle connections being closed, not an outage. */
#define UNRELATED_MS 30000
#define NOTICE_INTERVAL_MS 30000

static const char *fix_for(const char *cause)
{
    if (strstr(cause, "token"))
        return "check where the OAuth token comes from, and the broker's log for what it expects";
    if (strstr(cause, "alert"))
        return "check the TLS settings: the broker may want a client certificate, in "
               "kafka.ssl.certificate.location and kafka.ssl.key.location";
    if (strcasestr(cause, "SASL") || strcasestr(cause, "authenticat"))
        return "check the authentication settings: kafka.security.protocol, kafka.sasl.mechanism "
               "and the credentials";
    if (strstr(cause, "SSL") || strstr(cause, "certificate"))
        return "check the TLS settings: kafka.security.protocol, kafka.ssl.ca.location and the "
               "broker's host name";
    if (strstr(cause, "security.protocol"))
        return "check that the port is Kafka's, and that kafka.security.protocol matches it";
    return "start Kafka, or check 'bootstrap.servers' and the addresses that the brokers advertise";
}

bool leat__reach_denied(const leat__kafka *kafka)
{
    int64_t since_ms = kafka->reach.accepted ? 0 : kafka->reach.refused_since_ms;
    return since_ms && leat__system_now_ms() - since_ms >= PATIENCE_MS;
}

static leat_error *describe_outage(const leat__kafka *kafka)
{
    const leat__reach *reach = &kafka->reach;
    if (reach->refused_since_ms)
        return leat_error_fix(
            leat_error_new(leat__reach_denied(kafka) ? LEAT_ERR_DENIED : LEAT_ERR_UNAVAILABLE,
                           "cannot log in to Kafka at %s: %s", kafka->bootstrap, reach->refusal),
            "%s", fix_for(reach->refusal));
    const char *cause = reach->cause[0] ? reach->cause : "it does not answer";
    return leat_error_fix(leat_error_new(LEAT_ERR_UNAVAILABLE, "Kafka at %s is out of reach: %s",
                                         kafka->bootstrap, cause),
                          "%s", fix_for(cause));
}

leat_error *leat__reach_error(leat__kafka *kafka)
{
    pthread_mutex_lock(&kafka->reach.lock);
    leat_error *error = describe_outage(kafka);
    pthread_mutex_unlock(&kafka->reach.lock);
    return error;
}

void leat__reach_answered(leat__kafka *kafka)
{
    leat__reach *reach = &kafka->reach;
    if (!atomic_load_explicit(&reach->failing_since_ms, memory_order_relaxed) && reach->accepted &&
        !reach->refused_since_ms)
        return;
    pthread_mutex_lock(&reach->lock);
    if (reach->warned)
        leat__log_printf(&kafka->log, LEAT_LOG_INFO, "Kafka at %s is back, after %.1f s",
                         kafka->bootstrap,
                         (double)(leat__system_now_ms() - reach->failing_since_ms) / 1000);
    if (reach->warned) reach->cause[0] = '\0';
    reach->warned = false;
    reach->accepted = true;
    reach->failing_since_ms = reach->refused_since_ms = 0;
    pthread_mutex_unlock(&reach->lock);
}

void leat__reach_failed(leat__kafka *kafka)
{
    leat__reach *reach = &kafka->reach;
    int64_t now_ms = leat__system_now_ms();
    pthread_mutex_lock(&reach->lock);
    if (!reach->warned) {
        if (!reach->failing_since_ms || now_ms - reach->last_failure_ms > UNRELATED_MS)
            reach->failing_since_ms = now_ms;
        reach->warned = now_ms - reach->failing_since_ms >= PATIENCE_MS && !kafka->interrupted;
        if (reach->warned) {
            leat_error *error = describe_outage(kafka);
            leat__log_printf(&kafka->log, LEAT_LOG_WARNING, "%s", leat_error_message(error));
            leat_error_free(error);
        }
    }
    reach->last_failure_ms = now_ms;
    pthread_mutex_unlock(&reach->lock);
}

void leat__reach_blame(leat__kafka *kafka, const char *cause)
{
    pthread_mutex_lock(&kafka->reach.lock);
    (void)snprintf(kafka->reach.cause, sizeof kafka->reach.cause, "%s", cause);
    pthread_mutex_unlock(&kafka->reach.lock);
}

/* One side has said no to the other. A connection that merely breaks proves nothing. */
static bool is_refusal(const char *cause)
{
    if (strstr(cause, "Local: ")) return false;
    return strstr(cause, "SASL authentication error") ||
           strstr(cause, "mechanism handshake failed") ||
           strstr(cause, "certificate verify failed") || strstr(cause, "alert bad certificate") ||
           strstr(cause, "alert certificate") || strstr(cause, "alert unknown ca");
}

/* Lines look like "[thrd:NAME]: BROKER: what happened (after 0ms in state CONNECT)". */
static void keep_cause(leat__reach *reach, const char *line)
{
    const char *start = strstr(line, "]: ");
    start = start && line[0] == '[' ? start + 3 : line;
    const char *after_broker = strstr(start, ": ");
    if (after_broker) start = after_broker + 2;
    const char *end = strstr(start, " (after ");
    int size = (int)(end ? (size_t)(end - start) : strlen(start));
    (void)snprintf(reach->cause, sizeof reach->cause, "%.*s", size, start);
    if (!is_refusal(reach->cause)) return;
    memcpy(reach->refusal, reach->cause, sizeof reach->refusal);
    if (!reach->refused_since_ms) reach->refused_since_ms = leat__system_now_ms();
}

/* Trouble that reaches leat by no other way than the log. */
static bool deserves_notice(int level, const char *facility)
{
    if (level > LOG_WARNING) return false;
    return strncmp(facility, "PROTO", 5) == 0 || strncmp(facility, "SASL", 4) == 0 ||
           strcmp(facility, "OIDC") == 0 || strcmp(facility, "SSL") == 0 ||
           strcmp(facility, "BROKER") == 0 || strcmp(facility, "THREAD") == 0;
}

void leat__reach_log(leat__kafka *kafka, int level, const char *facility, const char *line)
{
    /* `kafka.*` goes to producers and consumers alike, and each warns of the other's properties. */
    if (strcmp(facility, "CONFWARN") == 0) return;

    leat__reach *reach = &kafka->reach;
    leat_log_level ours = LEAT_LOG_DEBUG;
    pthread_mutex_lock(&reach->lock);
    if (level <= LOG_INFO && strcmp(facility, "FAIL") == 0) keep_cause(reach, line);
    const char *no_token = strstr(line, "Failed to retrieve OIDC token");
    if (no_token) (void)snprintf(reach->cause, sizeof reach->cause, "%s", no_token);
    if (deserves_notice(level, facility) && leat__system_now_ms() >= reach->next_notice_ms) {
        reach->next_notice_ms = leat__system_now_ms() + NOTICE_INTERVAL_MS;
        ours = LEAT_LOG_WARNING;
    }
    pthread_mutex_unlock(&reach->lock);
    leat__log_printf(&kafka->log, ours, "librdkafka %s: %s", facility, line);
}

static bool is_silence(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE ||
           code == RD_KAFKA_RESP_ERR__MSG_TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT ||
           code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || code == RD_KAFKA_RESP_ERR__RESOLVE ||
           code == RD_KAFKA_RESP_ERR__SSL || code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
}

bool leat__kafka_passing(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR__DESTROY:
    case RD_KAFKA_RESP_ERR__DESTROY_BROKER:
    case RD_KAFKA_RESP_ERR__WAIT_COORD:
    case RD_KAFKA_RESP_ERR__WAIT_CACHE:
    case RD_KAFKA_RESP_ERR__UNKNOWN_BROKER:
    case RD_KAFKA_RESP_ERR__OUTDATED:
    case RD_KAFKA_RESP_ERR__RETRY:
    case RD_KAFKA_RESP_ERR__QUEUE_FULL:
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
    case RD_KAFKA_RESP_ERR__PURGE_INFLIGHT:
    case RD_KAFKA_RESP_ERR__NOENT: /* No leader was found. */
    case RD_KAFKA_RESP_ERR_UNKNOWN:
    case RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION:
    case RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT:
    case RD_KAFKA_RESP_ERR_BROKER_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_REPLICA_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NETWORK_EXCEPTION:
    case RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_NOT_COORDINATOR:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS:
    case RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS:
    case RD_KAFKA_RESP_ERR_NOT_CONTROLLER:
    case RD_KAFKA_RESP_ERR_CONCURRENT_TRANSACTIONS:
    case RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR:
    case RD_KAFKA_RESP_ERR_FENCED_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_UNKNOWN_LEADER_EPOCH:
    case RD_KAFKA_RESP_ERR_OFFSET_NOT_AVAILABLE:
    case RD_KAFKA_RESP_ERR_UNSTABLE_OFFSET_COMMIT:
    case RD_KAFKA_RESP_ERR_THROTTLING_QUOTA_EXCEEDED: return true;
    default: return is_silence(code);
    }
}

leat_error *leat__kafka_error(leat__kafka *kafka, rd_kafka_resp_err_t code, const char *detail)
{
    if ((is_silence(code) && kafka->reach.failing_since_ms) ||
        (leat__kafka_passing(code) && leat__reach_denied(kafka)))
        return leat__reach_error(kafka);
    leat_error *error = leat_error_new(
        leat__kafka_passing(code) ? LEAT_ERR_UNAVAILABLE : LEAT_ERR_KAFKA, "%s (%s)",
        detail && *detail ? detail : rd_kafka_err2str(code), rd_kafka_err2name(code));
    switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_TRANSACTIONAL_ID_AUTHORIZATION_FAILED:
        return leat_error_fix(error, LEAT__ACL_FIX);
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
        return leat_error_fix(error, "set 'replication.factor' to at most the number of brokers");
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
        return leat_error_fix(error, "set 'session.timeout.ms' between the broker's "
                                     "group.min.session.timeout.ms and its maximum");
    case RD_KAFKA_RESP_ERR_INVALID_TRANSACTION_TIMEOUT:
        return leat_error_fix(error, "set 'transaction.timeout.ms' to at most the broker's "
                                     "transaction.max.timeout.ms");
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
        return leat_error_fix(error, "stop the other program that uses this group, or choose "
                                     "another 'application.id'");
    default: return error;
    }
}

/* Errors of admin calls end with the name of Kafka's code, and those of fetches with its text. */
bool leat__kafka_forbade(const leat_error *error)
{
    const char *text = leat_error_message(error);
    return leat_error_get_code(error) == LEAT_ERR_KAFKA &&
           (strstr(text, "_AUTHORIZATION_FAILED)") || strstr(text, "Topic authorization failed"));
}

bool leat__kafka_denials(const rd_kafka_AclOperation_t *allowed, size_t count, uint32_t *denied)
{
    uint32_t bits = 0;
    for (size_t i = 0; allowed && i < count; i++)
        bits |= 1u << allowed[i];
    /* The answer itself took Describe, so a list that lacks it means nothing. */
    bool told = bits & 1u << RD_KAFKA_ACL_OPERATION_DESCRIBE;
    *denied = told ? ~bits : 0;
    return told;
}
