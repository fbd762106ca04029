/* Joining two tables by their keys. The result is stored, so its old row is always known, even when
 * both sides have changed within one commit. */
#include "topology/operators/join.h"

typedef struct sided {
    leat__change change;
    bool right;
} sided;

static void mark_left(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_forward(context, &(&(sided){*(const leat__change *)record, false})->change.record);
}

static void mark_right(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_forward(context, &(&(sided){*(const leat__change *)record, true})->change.record);
}

static void join_rows(leat_context *context, const leat_record *record, void *user)
{
    const leat__table_part *part = user;
    const leat__tables_join *join = part->description;
    const sided *update = (const sided *)record;
    if (update->change.superseded) return;
    leat_entry other =
        leat__table_row(context, update->right ? join->left : join->right, record->key);
    leat_bytes left = update->right ? other.value : record->value;
    leat_bytes right = update->right ? record->value : other.value;
    int64_t type = join->options.type;
    bool joins = (left.data && (right.data || type != LEAT_JOIN_INNER)) ||
                 (right.data && type == LEAT_JOIN_OUTER);

    leat__change change = {.record = *record, .old = leat_store_get(part->rows, record->key)};
    if (!joins && !other.value.data && !change.old.data) return;
    change.record.value =
        joins ? leat__join(context, &join->options, record->key, left, right) : LEAT_NULL;
    if (other.value.data)
        change.record.timestamp_ms = leat__later(record->timestamp_ms, other.timestamp_ms);
    leat__table_write(context, part, &change);
}

static leat_stream *add_side(leat_table *table, leat_handler *mark)
{
    return leat_process(leat__table_watch(table, false), NULL,
                        LEAT_PROCESSOR(.process = mark, .flags = LEAT_KEEPS_KEYS, .kind = "side"),
                        NULL);
}

leat_table *leat_join_tables(leat_table *left, leat_table *right, const char *name,
                             const leat_join_options *options)
{
    leat_topology *topology = left ? left->topology : NULL;
    leat__tables_join shape = {.left = left, .right = right};
    if (!leat__join_read(topology, right ? right->topology : NULL, name, options,
                         LEAT__JOINS_OUTER | LEAT__JOINS_BY_KEY | LEAT__JOINS_TO_TABLE,
                         &shape.options) ||
        !left || !right)
        return NULL;
    leat_error *error = leat__join_check_table(left);
    if (leat__refuse(topology, "join", name, error ? error : leat__join_check_table(right)))
        return NULL;

    leat_table_options read;
    leat_table *result = leat__table_new(topology, name, shape.options.table, 0, &read);
    leat__tables_join *join = leat__keep(topology, &shape, sizeof shape);
    if (!result || !join) return NULL;
    if (!read.partitioner) read.partitioner = result->partitioner = left->partitioner;
    leat__table_declare(result, &read, NULL);
    if (join->options.key) return leat__join_foreign(join, result);

    leat_stream *lefts = add_side(left, mark_left);
    leat_processor processor = {
        .process = join_rows, .stores = leat__table_stores(left, right, NULL), .kind = "join"};
    return leat__table_finish(result, leat_merge(lefts, add_side(right, mark_right)), processor,
                              (leat__table_writer){.description = join});
}
