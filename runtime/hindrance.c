#include "runtime/hindrance.h"

#include "base/error.h"
#include "runtime/node.h"
#include <inttypes.h>

#define ROUTINE_MS 2000

void leat__hindrance_note(leat_node *node, leat__copy *copy, leat_error *reason)
{
    leat__hindrance *hindrance = &copy->hindrance;
    int64_t patience_ms = 2 * leat_settings_get_int(node->settings, "transaction.timeout.ms");
    int64_t now_ms = leat__now_ms(node);
    leat__lock(node);
    if (!hindrance->reason || hindrance->grant != copy->grant) {
        leat__hindrance_clear(copy);
        *hindrance = (leat__hindrance){.grant = copy->grant, .since_ms = now_ms};
    }
    leat_error_free(hindrance->reason);
    hindrance->reason = leat__error_copy(reason);
    int64_t waited_ms = now_ms - hindrance->since_ms;
    bool news = !hindrance->logged && waited_ms >= patience_ms;
    hindrance->logged |= news;
    leat__unlock(node);
    if (news)
        leat__log_printf(&node->log, LEAT_LOG_WARNING,
                         "task %s has waited %" PRId64 " s to start: %s", copy->name,
                         waited_ms / 1000, leat_error_message(reason));
    leat_error_free(reason);
}

void leat__hindrance_clear(leat__copy *copy)
{
    leat_error_free(copy->hindrance.reason);
    copy->hindrance.reason = NULL;
}

const char *leat__hindrance_reason(const leat_node *node, const leat__copy *copy)
{
    const leat__hindrance *hindrance = &copy->hindrance;
    bool lasts = hindrance->reason && hindrance->grant == copy->grant &&
                 leat__now_ms(node) - hindrance->since_ms >= ROUTINE_MS;
    return lasts ? leat_error_message(hindrance->reason) : NULL;
}
