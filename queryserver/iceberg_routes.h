/** The inside of a catalog, between iceberg.c, which starts it, and its routes. */
#ifndef LEAT_QUERYSERVER_ICEBERG_ROUTES_H
#define LEAT_QUERYSERVER_ICEBERG_ROUTES_H

#include "lake/catalog/shelf.h"
#include "queryserver/iceberg.h"
#include "queryserver/server.h"

typedef struct leat__namespace {
    const char *name;
    leat__shelf *shelf;
    leat__errands *errands;
} leat__namespace;

struct leat__catalog {
    leat_server server;
    leat__platform platform; /**< Only its clock and threads. */
    leat__log log;
    size_t count;
    leat__namespace namespaces[]; /**< By name. */
};

/** Gives the service the routes, and the form of errors, of Iceberg's REST specification. */
void leat__catalog_routes_install(leat__service *service);

#endif
