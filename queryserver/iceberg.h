/** A read-only Iceberg REST catalog, on the query server's settings for listening, TLS and tokens.
 */
#ifndef LEAT_QUERYSERVER_ICEBERG_H
#define LEAT_QUERYSERVER_ICEBERG_H

#include "base/log.h"
#include <leat/settings.h>

typedef struct leat__catalog leat__catalog;

typedef struct leat__catalog_lake {
    const char *name; /**< Of its namespace. */
    const char *url;
} leat__catalog_lake;

/** It serves on threads of its own. The arguments outlive it. */
leat_error *leat__catalog_start(const leat_settings *settings, leat__log log,
                                const leat__catalog_lake *lakes, size_t count, leat__catalog **out);
const char *leat__catalog_url(const leat__catalog *catalog);
void leat__catalog_stop(leat__catalog *catalog);

#endif
