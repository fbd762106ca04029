/** A node's copy of a global table. One thread owns it and feeds it the topic's records; tasks and
 *  queries read its committed state. The topic is its changelog, so what it seals is thrown away.
 */
#ifndef LEAT_TOPOLOGY_GLOBAL_H
#define LEAT_TOPOLOGY_GLOBAL_H

#include "topology/task.h"
#include <leat/driver.h>

typedef struct leat__global leat__global;

/** Opens the copy of the resolved layout's table `index`. One on the disk that is damaged, or comes
 *  from another topic, is replaced by an empty one. */
leat_error *leat__global_open(const leat__layout *layout, size_t index, leat__storage *storage,
                              leat__log log, leat__global **out);

/** Replaces the copy, which no other thread may be reading, with an empty one. After an error it
 * can only be closed. */
leat_error *leat__global_empty(leat__global *global, leat__storage *storage);

/** Drops whatever has not been flushed. */
void leat__global_close(leat__global *global);

/** It has one store, under the table's name. Flushing and tidying it are the owner's job. */
leat__state *leat__global_state(const leat__global *global);

/** The next offset to read; -1 if nothing has been read of that partition. */
int64_t leat__global_offset(const leat__global *global, int32_t partition);

/** A record that cannot be a row is logged and passed over. After an error it can only be closed.
 */
leat_error *leat__global_apply(leat__global *global, int32_t partition,
                               const leat__message *messages, size_t count);

/** There is nothing more to read before `offset`. */
void leat__global_skip_to(leat__global *global, int32_t partition, int64_t offset);

/** Visits every row in key order, until `visit` fails. */
leat_error *leat__global_visit(leat__global *global, leat_entry_visitor *visit, void *user);

/** Shows readers what has been applied. */
leat_error *leat__global_commit(leat__global *global, int64_t wall_ms);

#endif
