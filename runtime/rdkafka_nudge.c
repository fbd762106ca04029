/* Gets rd_kafka_send_offsets_to_transaction() out of a wait with no end.
 *
 * While the group's coordinator is down, librdkafka looks for a new one only when some connection
 * comes up or fails, and meanwhile ignores the call's timeout (its issues 5456 and 5511). Once the
 * dead broker has left the cluster's metadata nothing tries to reach it, so no such event comes.
 *
 * So while that call is overdue, the idle connection to the transaction coordinator is cut once a
 * second. librdkafka always opens it again at once, and that is the event. */
#include "runtime/rdkafka_platform.h"
#include <sys/socket.h>
#include <unistd.h>

#define OVERDUE_MS 1000

static bool is_coordinator(const char *broker)
{
    static const char name[] = "TxnCoordinator";
    return strncmp(broker, name, sizeof name - 1) == 0;
}

/* Under the lock, so that a number which the system has given to another file is never cut. */
static int close_socket(int socket, void *opaque)
{
    leat__nudge *nudge = &((leat__client *)opaque)->nudge;
    pthread_mutex_lock(&nudge->lock);
    if (nudge->socket == socket) nudge->socket = -1;
    pthread_mutex_unlock(&nudge->lock);
    return close(socket);
}

void leat__nudge_wire(rd_kafka_conf_t *config)
{
    rd_kafka_conf_set_closesocket_cb(config, close_socket);
    /* Statistics are the only timer that librdkafka lends. */
    rd_kafka_conf_set(config, "statistics.interval.ms", "1000", NULL, 0);
}

void leat__nudge_sent(leat__nudge *nudge, const char *broker, int socket)
{
    if (!is_coordinator(broker)) return;
    pthread_mutex_lock(&nudge->lock);
    nudge->socket = socket;
    nudge->idle = false;
    pthread_mutex_unlock(&nudge->lock);
}

void leat__nudge_answered(leat__nudge *nudge, const char *broker)
{
    if (is_coordinator(broker)) nudge->idle = true;
}

void leat__nudge_tick(leat__nudge *nudge)
{
    int64_t since_ms = nudge->sending_since_ms;
    if (!since_ms || leat__system_now_ms() - since_ms < OVERDUE_MS) return;
    pthread_mutex_lock(&nudge->lock);
    if (nudge->socket >= 0 && nudge->idle) shutdown(nudge->socket, SHUT_RDWR);
    pthread_mutex_unlock(&nudge->lock);
}
