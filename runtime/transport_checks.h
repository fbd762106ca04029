/** What both transports refuse of their callers. */
#ifndef LEAT_RUNTIME_TRANSPORT_CHECKS_H
#define LEAT_RUNTIME_TRANSPORT_CHECKS_H

#include "runtime/rdkafka_platform.h"

/** Why these offsets must not be committed, or NULL. */
const char *leat__offsets_fault(const leat__place *places, size_t count);

/** Whether a reader may start at `place`. `taken`: it reads that partition under another tag. */
leat_error *leat__assignment_check(leat__kafka *kafka, const leat__place *place, bool taken);

/** For an assignment that has failed with `code`. NULL if that is 0. */
leat_error *leat__assignment_error(leat__kafka *kafka, const leat__place *place,
                                   rd_kafka_resp_err_t code);

#endif
