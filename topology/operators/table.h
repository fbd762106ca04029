/** The inside of a table: a stream of changes, and a way to look a row up. */
#ifndef LEAT_TOPOLOGY_OPERATORS_TABLE_H
#define LEAT_TOPOLOGY_OPERATORS_TABLE_H

#include "topology/operators/building.h"
#include <leat/upgrade.h>

/** What a table's step forwards. The steps that read it cast their record back to this. */
typedef struct leat__change {
    leat_record record;
    leat_bytes old;  /**< The row that it replaces, if the table `tells_old`. */
    bool superseded; /**< It is a version that a later one has replaced already. */
} leat__change;

/** The output for deletions of rows that were never emitted. */
enum {
    LEAT__UNSEEN_OUTPUT = 2
};

/** The row that held at `time_ms`, where there is a history; else the current one. */
typedef leat_entry leat__row_finder(leat_context *context, const leat_table *table, leat_bytes key,
                                    int64_t time_ms);

struct leat_table {
    leat_topology *topology;
    const char *name;   /**< Of its store; NULL for a view. */
    leat_table *parent; /**< That `find` asks, or NULL. */
    leat__row_finder *find;
    leat_stream *changes; /**< A view's step is made once something reads it. */
    leat_stream *late;
    leat_handler *show; /**< A view's `process`. */
    leat_emit emit;
    bool observed;
    bool tells_old;
    bool versioned;
    bool windowed;
    leat_window window; /**< With its defaults. */
    const leat_partitioner *partitioner;
    leat_value_version value_version; /**< Of its store; zero if it has none. */

    /* Of a view. */
    leat_predicate *keep;
    leat_mapper *map;
    void *user;
};

/** What a task has opened of the step that writes a table. */
typedef struct leat__table_part {
    const leat_table *table;
    leat_store *rows;
    leat_store *aid; /**< A second store, if the step has one. */
    const void *description;
} leat__table_part;

/** The `user` of such a step, until it is opened. */
typedef struct leat__table_writer {
    const leat_table *table;
    const char *aid; /**< May be NULL. */
    const void *description;
} leat__table_writer;

/** What an operator allows in its leat_table_options. */
enum {
    LEAT__TAKES_WINDOW = 1,
    LEAT__TAKES_HISTORY = 2
};

/** Checks `given`, and fills `options`. NULL after a mistake. The store is not yet declared. */
leat_table *leat__table_new(leat_topology *topology, const char *name,
                            const leat_table_options *given, unsigned takes,
                            leat_table_options *options);

void leat__table_declare(const leat_table *table, const leat_table_options *options,
                         const char *const *timed_by);

/** Adds a step that is given a leat__table_part, and uses the table's store, the writer's aid and
 *  the stores of `processor`. */
leat_stream *leat__table_step(leat_stream *input, const char *name, leat_processor processor,
                              leat__table_writer writer);

/** The same for the table's own step, which has its name and emits its changes. */
leat_table *leat__table_finish(leat_table *table, leat_stream *input, leat_processor processor,
                               leat__table_writer writer);

/** The table that a step writes, if leat__table_step() added it; otherwise NULL. */
const leat_table *leat__table_of_step(const leat_processor *processor, const void *user);

/** Stores a row, or its deletion, and emits it if every update is wanted. */
static inline void leat__table_write(leat_context *context, const leat__table_part *part,
                                     const leat__change *change)
{
    const leat_record *record = &change->record;
    leat_store_put_entry(part->rows,
                         &(leat_entry){record->key, record->value, record->timestamp_ms});
    if (part->table->emit == LEAT_EMIT_EVERY) leat_forward(context, record);
}

/** Counts a late record, and sends it to leat_late(). */
void leat__table_late(leat_context *context, const leat_table *table, const leat_record *record);

/** Its stream of leat__change. */
leat_stream *leat__table_observe(leat_table *table, bool wants_old);

/** The same for a join. That may have looked up a row which came and went within one commit, so it
 *  also gets the deletions that are no change to anyone else. */
leat_stream *leat__table_watch(leat_table *table, bool wants_old);

/** The stores that a step needs to find rows of the two tables, and then `more`. Any may be NULL.
 */
const char *const *leat__table_stores(const leat_table *first, const leat_table *second,
                                      const char *more);

static inline leat_entry leat__table_row(leat_context *context, const leat_table *table,
                                         leat_bytes key)
{
    return table->find(context, table, key, LEAT_FOREVER);
}

/** window_keys.c: checks `given`, and fills in its defaults. */
leat_error *leat__window_read(const leat_window *given, leat_window *window);

/** The last stream time at which a window with this end is open. */
static inline int64_t leat__open_until_ms(const leat_window *window, int64_t end_ms)
{
    return end_ms + window->gap_ms + window->grace_ms - (window->kind == LEAT_WINDOW_HOPPING);
}

#endif
