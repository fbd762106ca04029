/** Control records as bytes, and the plan that a node's threads share. */
#ifndef LEAT_RUNTIME_PLAN_H
#define LEAT_RUNTIME_PLAN_H

#include "base/arena.h"
#include "runtime/control.pb-c.h"
#include "topology/layout.h"
#include <stdatomic.h>

/** Sets the format, and appends the record's bytes. */
void leat__control_encode(Leat__Control *control, leat_buf *out);

/** The result lives in `arena`. Errors: LEAT_ERR_CORRUPT, LEAT_ERR_VERSION. */
leat_error *leat__control_decode(leat_bytes bytes, leat_arena *arena, Leat__Control **out);

/** A decoded plan, in which every index has been checked. It never changes. */
typedef struct leat__plan {
    Leat__Plan *body;
    leat_arena arena;
    atomic_size_t users;
} leat__plan;

/** Appends the control record that holds `plan`. */
leat_error *leat__plan_encode(const Leat__Plan *plan, leat_buf *out);

/** From a control record's `plan` field. The caller is its first user. */
leat_error *leat__plan_decode(ProtobufCBinaryData compressed, leat__plan **out);

/** LEAT_ERR_TOPOLOGY while a rescale is under way. */
leat_error *leat__plan_check_open(const Leat__Plan *plan);

/** Both accept NULL. */
leat__plan *leat__plan_retain(leat__plan *plan);
void leat__plan_release(leat__plan *plan);

/** The assignments of the sub-topology `name`, by partition; NULL if the plan lacks it. */
Leat__Assignment *const *leat__plan_tasks(const Leat__Plan *plan, const char *name,
                                          const Leat__Shape **shape);

/** The index of a member among the plan's nodes, or -1. */
int32_t leat__plan_node(const Leat__Plan *plan, const char *member_id);

/** A member's transactional id for one lane. */
void leat__transactional_id(const char *application, const char *member_id, uint32_t lane,
                            leat_buf *out);

#endif
