/* The routes that pause, resume and skip. Each answers with the node's status. */
#include "queryserver/routes.h"

/* False if the exchange is answered, or must run again. `*copy` stays NULL for every task. */
static bool find_task(leat__exchange *exchange, leat__copy **copy)
{
    if (!leat__exchange_may_wait(exchange)) return false;
    if (!exchange->node->ready) {
        leat__exchange_problem(exchange, 503, "Unavailable", "the node is starting");
        return false;
    }
    leat_bytes name = exchange->captures[0];
    if (!name.data || (*copy = leat__levers_find(exchange->node, name))) return true;
    leat__exchange_problem(exchange, 404, "No such task", "there is no task '%.*s'",
                           LEAT_FORMAT(name));
    return false;
}

void leat__route_pause(leat__exchange *exchange)
{
    leat__copy *copy = NULL;
    if (!find_task(exchange, &copy)) return;
    bool paused = strcmp(exchange->method, "PUT") == 0;
    if (!leat__exchange_fail(exchange, leat__levers_pause(exchange->node, copy, paused)))
        leat__route_status(exchange);
}

void leat__route_skip(leat__exchange *exchange)
{
    leat__copy *copy = NULL;
    if (!find_task(exchange, &copy)) return;
    leat_bytes at = leat__exchange_parameter(exchange, "at");
    leat_bytes place = at.data ? at : leat__exchange_parameter(exchange, "to");
    if (!place.data || exchange->parameter_count != 1)
        leat__exchange_problem(exchange, 400, "Bad request",
                               "this route takes one position, as either at or to");
    else if (!leat__exchange_fail(exchange,
                                  leat__levers_skip(exchange->node, copy, place, at.data != NULL)))
        leat__route_status(exchange);
}
