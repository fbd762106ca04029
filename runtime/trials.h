/** Harmless ways to find out what Kafka allows. They take the real platform. */
#ifndef LEAT_RUNTIME_TRIALS_H
#define LEAT_RUNTIME_TRIALS_H

#include "runtime/platform.h"

/** Whether the error is Kafka's refusal for want of an ACL. */
bool leat__kafka_forbade(const leat_error *error);

/** Has the controller validate the topic's creation, and make nothing. */
leat_error *leat__kafka_try_create(leat__platform *platform, const char *topic, int32_t partitions,
                                   const char *const *config);

/** The operations on the platform's group that the broker says it would refuse, as in
 *  leat__topic_info. */
leat_error *leat__kafka_group_denials(leat__platform *platform, uint32_t *denied, bool *told);

#endif
