/** All that an application needs of Kafka, worked out with no broker. */
#ifndef LEAT_RUNTIME_NEEDS_H
#define LEAT_RUNTIME_NEEDS_H

#include "base/arena.h"
#include "runtime/topic_rules.h"

/* Kinds of resource, spelt as the options of kafka-acls. */
#define LEAT__TOPIC_RESOURCE "topic"
#define LEAT__GROUP_RESOURCE "group"
#define LEAT__ID_RESOURCE "transactional-id"

typedef struct leat__needed_topic {
    const char *name;
    const char *role;
    int32_t partitions;          /**< 0: as many as the inputs, which was not said. */
    const char *const *settings; /**< NULL: it is an input that someone else makes. */
} leat__needed_topic;

typedef struct leat__acl {
    const char *resource;
    const char *name;
    uint32_t rights;
    bool prefixed;
} leat__acl;

/** The nodes, or some of the operators' commands. */
typedef struct leat__party {
    const char *commands; /**< NULL for the nodes. */
    const char *note;     /**< May be NULL. */
    leat__needed_topic *topics;
    size_t topic_count;
    leat__acl *acls;
    size_t acl_count;
} leat__party;

typedef struct leat__needs {
    const char *application;
    const char *id_prefix;
    const char *bootstrap;
    const char *principal; /**< NULL: unknown. */
    int64_t replicas;      /**< -1: the broker's default. */
    bool by_retention;
    bool has_open_counts;
    leat__party nodes;
    leat__party *operators;
    size_t operator_count;
} leat__needs;

/** What every transactional id of the application begins with. */
static inline const char *leat__id_prefix(const leat__layout *layout, leat_arena *arena)
{
    return leat_arena_printf(arena, "%s-leat-", layout->application).data;
}

/** Finishes `topology`, checks the settings, and makes a layout that is not resolved yet. */
leat_error *leat__needs_layout(leat_topology *topology, const leat_settings *settings,
                               leat__layout **out);

/** Fills in `operators`. `events` is the lake's topic, or NULL. Failure shows in the arena. */
void leat__needs_add_operators(leat__needs *needs, const leat__layout *layout, const char *events,
                               leat_arena *arena);

void leat__needs_write_text(const leat__needs *needs, leat_buf *out);
void leat__needs_write_json(const leat__needs *needs, leat_buf *out);
void leat__needs_write_commands(const leat__needs *needs, leat_buf *out);

#endif
