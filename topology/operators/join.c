#include "topology/operators/join.h"

#include <inttypes.h>

static leat_error *check_unused(const leat_join_options *options, unsigned takes)
{
    const char *field = NULL;
    if (options->key && !(takes & LEAT__JOINS_BY_KEY)) field = "`key`";
    if ((options->before_ms || options->after_ms) && !(takes & LEAT__JOINS_WITHIN))
        field = "`before_ms` or `after_ms`";
    if (options->grace_ms && !(takes & LEAT__JOINS_WITH_GRACE)) field = "`grace_ms`";
    if (options->table && !(takes & LEAT__JOINS_TO_TABLE)) field = "`table`";
    return field ? LEAT__MISUSE("leave it out", "this kind of join takes no %s", field) : NULL;
}

static leat_error *check(leat_join_options *options, unsigned takes)
{
    if (options->type < LEAT_JOIN_INNER || options->type > LEAT_JOIN_OUTER)
        return LEAT__MISUSE("use a leat_join_type", "`type` cannot be %" PRId64, options->type);
    if (options->type == LEAT_JOIN_OUTER && (!(takes & LEAT__JOINS_OUTER) || options->key))
        return LEAT__MISUSE("use LEAT_JOIN_INNER or LEAT_JOIN_LEFT",
                            "this kind of join cannot be outer");
    options->grace_ms = leat__duration_ms(options->grace_ms);
    leat_error *error = leat__need_callback(options->join, "`join`");
    if (!error) error = leat__need_duration("before_ms", options->before_ms, 0);
    if (!error) error = leat__need_duration("after_ms", options->after_ms, 0);
    if (!error) error = leat__need_duration("grace_ms", options->grace_ms, 0);
    return error ? error : check_unused(options, takes);
}

bool leat__join_read(leat_topology *left, leat_topology *right, const char *name,
                     const leat_join_options *given, unsigned takes, leat_join_options *options)
{
    if (left != right) {
        for (size_t side = 0; side < 2; side++)
            leat__refuse(side ? right : left, "join", name,
                         LEAT__MISUSE("pass two sides of one topology",
                                      "a side is NULL, or belongs to another topology"));
        return false;
    }
    leat_error *error = LEAT__OPTIONS_READ(leat_join_options, options, given);
    return !leat__refuse(left, "join", name, error ? error : check(options, takes));
}

leat_error *leat__join_check_table(const leat_table *table)
{
    if (!table->windowed) return NULL;
    return LEAT__MISUSE("join leat_to_table() of its changes, with a TTL",
                        "a windowed table cannot be joined");
}
