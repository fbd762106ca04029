/* A redirect says which plan chose its target (`leat_plan`), and that target's rank among the
 * task's holders (`leat_rank`). A node redirects again only with a later plan, or to a later rank
 * of the same, so redirects cannot loop.
 *
 * The first redirect to the owner in a settled plan needs neither. That owner has read its grant,
 * so it is either still the owner or knows a later plan. */
#include "queryserver/redirect.h"

#include "base/text.h"
#include "base/url.h"
#include "queryserver/gather.h"
#include <inttypes.h>

static char put_parameter(leat_buf *location, char joint, leat__parameter parameter)
{
    leat_buf_printf(location, "%c", joint);
    leat__percent_encode(parameter.name, "", location);
    leat_buf_append(location, LEAT_LITERAL("="));
    leat__percent_encode(parameter.value, ":,", location);
    return '&';
}

/* Returns what joins the next parameter. Clients take "." and ".." for folders however they are
 * escaped, so those keys go in the query. */
static char put_target(const leat__exchange *exchange, const char *store, leat_bytes key,
                       leat_buf *location)
{
    char joint = '?';
    leat_buf_printf(location, "/v1/stores/%s/keys/", store);
    if (leat_bytes_equal(key, LEAT_LITERAL(".")) || leat_bytes_equal(key, LEAT_LITERAL("..")))
        joint = put_parameter(location, joint, (leat__parameter){LEAT_LITERAL("key"), key});
    else
        leat__percent_encode(key, "", location);
    for (size_t i = 0; i < exchange->parameter_count; i++) {
        leat__parameter parameter = exchange->parameters[i];
        if (strcmp(parameter.name.data, "key") != 0 &&
            !leat__starts_with(parameter.name.data, "leat_"))
            joint = put_parameter(location, joint, parameter);
    }
    return joint;
}

/* The first rank that may still be tried under `plan`; SIZE_MAX if none may. */
static size_t first_rank(const leat__exchange *exchange, const Leat__Plan *plan, bool *first_hand)
{
    int64_t version = 0, rank = 0;
    *first_hand = !leat__whole_number(leat__exchange_parameter(exchange, "leat_plan"), &version);
    leat__whole_number(leat__exchange_parameter(exchange, "leat_rank"), &rank);
    if (*first_hand || plan->version > (uint64_t)version) return 0;
    return plan->version == (uint64_t)version ? (size_t)rank + 1 : SIZE_MAX;
}

bool leat__redirect(leat__exchange *exchange, const leat__inquiry *inquiry, const leat__plan *plan,
                    leat_bytes spelled)
{
    const leat__question *question = inquiry->questions;
    /* No copy is ahead of an active one that is current. */
    if (!plan || (question->fitness == LEAT__EARLY && question->standing.role == LEAT_ROLE_ACTIVE))
        return false;
    bool first_hand;
    const Leat__Member *holder = NULL;
    size_t rank = first_rank(exchange, plan->body, &first_hand);
    for (;; rank++) {
        if ((rank > 0 && inquiry->demands.active_only) ||
            !leat__holder_at(plan, inquiry->subtopology, question->partition, rank, &holder))
            return false;
        if (holder && holder->url[0] && strcmp(holder->url, exchange->node->url) != 0) break;
    }
    leat_buf location = leat_arena_buf(exchange->arena);
    leat_buf_printf(&location, "%s", holder->url);
    char joint = put_target(exchange, inquiry->store->name, spelled, &location);
    if (!first_hand || rank > 0 || !plan->body->settled)
        leat_buf_printf(&location, "%cleat_plan=%" PRIu64 "&leat_rank=%zu", joint,
                        plan->body->version, rank);
    leat__exchange_header(exchange, "Location", location.failed ? NULL : location.data);
    leat__exchange_problem(exchange, 307, "Ask another node", "%s has task %s-%" PRId32,
                           holder->url, inquiry->subtopology->name, question->partition);
    return true;
}
