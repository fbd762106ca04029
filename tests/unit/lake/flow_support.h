/** A lake sink in the driver, whose table "rows" lies in memory, for tests of what follows it. */
#ifndef LEAT_TESTS_LAKE_FLOW_SUPPORT_H
#define LEAT_TESTS_LAKE_FLOW_SUPPORT_H

#include "tests/sim/memory_objects.h"
#include "tests/unit/base/support.h"
#include <leat/leat.h>

#define START_MS INT64_C(1700000000000)
#define EVENTS "shop-lake-events"

typedef struct app {
    leat_topology *topology;
    leat_driver *driver;
} app;

/** One handle's view of the storage. */
typedef struct outage {
    int64_t countdown; /**< Requests until one fails; negative: none does. */
    bool lasts;        /**< All later ones fail too. */
} outage;

extern memory_objects flow_objects;
extern app shop; /**< It reads the topic "rows". */
extern outage shop_outage;

/** A leat_lake_storage, whose `user` is an outage. */
leat_error *flow_storage(const char *table, leat_objects **out, void *user);

/** `settings` are "key=value". */
void app_open(app *self, leat_topology *topology, const char *const *settings);
void app_close(app *self);

/** Adds the sink. Rows have `id`, `seq`, and perhaps `part` and `note`. The note "delete" deletes.
 */
leat_topology *shop_topology(leat_lake_options options);
/** Single quotes stand for double ones. */
void shop_send(const char *format, ...) LEAT_PRINTF(1, 2);
/** Sends the rows, and commits. */
#define COMMIT(...) shop_commit(LEAT_LIST(__VA_ARGS__))
void shop_commit(const char *const *rows);

/** Text that lasts until flow_end(). "~" for null. */
const char *flow_text(leat_bytes bytes);
/** A field of a JSON object as it is written, or a string's content. */
const char *flow_field(leat_bytes object, const char *name);
leat_arena *flow_arena(void);
void flow_end(void);

#endif
