/** What the excerpts of C in the docs take for granted. It is only ever compiled, never linked. */
#ifndef LEAT_TESTS_CHECKS_EXCERPTS_H
#define LEAT_TESTS_CHECKS_EXCERPTS_H

#include <assert.h>
#include <inttypes.h>
#include <leat/leat.h>
#include <protobuf-c/protobuf-c.h>
#include <stdio.h>

/* In main(). */
extern int argc;
extern char **argv;
void check(leat_error *error);
leat_topology *shop_topology(void);

/* While building. */
extern leat_topology *topology;
extern leat_stream *clicks, *events, *lines, *orders, *sales;
extern leat_registry *registry;
extern leat_objects *objects;
extern const char *columns, *key, *secret;
extern const leat_avro_schema *sale_schema, *priced_schema;

/* In a callback. */
extern leat_context *context;
extern const leat_record *record;
extern leat_record output;
extern leat_arena *arena;
extern leat_json sale;
extern int64_t quantity, price_milli;

/* The reader's own callbacks. */
leat_predicate is_paid;
leat_mapper country_of, customer_of;
leat_aggregator add_order;
leat_upgrader downgrade;
void *new_writer(leat_context *context, void *user);
void free_writer(void *writer);

/* A vault, for tokens and as a backend of objects. */
extern void *vault;
void *vault_open(void);
const char *vault_token(void *vault, leat_arena *arena);
leat_error *put(const char *name, leat_bytes content, bool *created, void *user);
leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *user);
leat_error *erase(const char *name, void *user);
leat_error *list(const char *prefix, leat_object_visitor *visit, void *visit_user, void *user);
void release(void *user);

/* As protoc-c generates it. */
typedef struct {
    ProtobufCMessage base;
    int32_t stock;
} Shop__Item;
extern const ProtobufCMessageDescriptor shop__item__descriptor;

#endif
