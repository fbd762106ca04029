/** A lake sink's steps, and what they share.
 *
 *      checker.c ─► [topic ─► resolver.c] ─► topic ─► writer.c ─► topic ─► publisher.c
 *
 *  The checker runs in the user's task, so a bad row is that task's dead letter. The resolver is
 *  there only if a row's fate depends on more than readers can settle by its ordering value. */
#ifndef LEAT_LAKE_SINK_SINK_H
#define LEAT_LAKE_SINK_SINK_H

#include "lake/rows/intake.h"
#include <leat/two_phase.h>

/** Of envelopes, slices, receipts, the resolver's entries and the table's owner file. */
#define LEAT__LAKE_FORMAT 1

#define LEAT__PRIVATE_FOLDER ".hoodie/.leat/"
#define LEAT__STAGING_FOLDER ".hoodie/.temp/leat/"

/** It lies in the topology's arena, and never changes once that is finished. */
typedef struct leat__lake {
    leat__table_spec spec;
    leat_stream *input;
    const char *name; /**< Begins the names of its steps and stores. */
    const char *url;
    const char *application;
    const char *events_topic;    /**< NULL: none. */
    const char *layout;          /**< In words, all that a table cannot change. */
    const char *declared_schema; /**< NULL if only a registry knows. */
    const char *spill_folder;
    const char *checker_store, *resolver_store, *writer_store;
    int64_t retention_ms, staleness_ms;
    int64_t oldest_ms;   /**< No commit is retained for much longer, so that erased rows go. */
    int64_t interval_ms; /**< In whole seconds. */
    uint64_t file_bytes;
    size_t cluster_files; /**< 0: no clustering in the background. */
    unsigned mirrors;     /**< Any of leat__mirror_format. */
    size_t buffer_bytes;
    bool resolves;
    bool is_imported; /**< It carries on in a table that `leat lake import` made. */
} leat__lake;

static inline bool leat__lake_merges_on_read(const leat__lake *lake)
{
    return lake->spec.options.type == LEAT_LAKE_MERGE_ON_READ;
}

/** Whether files must remember deletes. A resolver does that in its store. */
static inline bool leat__lake_keeps_tombstones(const leat__lake *lake)
{
    return lake->spec.options.ordering && !lake->resolves;
}

/** A lake's `layout`; and that less its writers, which mean nothing to a table that has no sink.
 *  NULL if memory ran out, or for NULL. */
const char *leat__describe_layout(const leat__table_spec *spec, leat_arena *arena);
const char *leat__layout_less_writers(const char *layout, leat_arena *arena);

/** A new handle on the table's folder. `retry_ms` is as in leat_objects_options. */
leat_error *leat__lake_open_storage(const leat__lake *lake, int64_t retry_ms, leat_objects **out);

/** Names the table in `error`, which may be NULL. */
leat_error *leat__lake_error(const leat__lake *lake, leat_error *error);

/** For stored bytes of `what` in another format than ours. */
leat_error *leat__lake_format_error(const char *what, uint64_t format);

leat_stream *leat__add_checker(leat_stream *stream, leat__lake *lake);
leat_stream *leat__add_resolver(leat_stream *stream, leat__lake *lake);

/* These fill in their callbacks, whose `user` is the lake. */
void leat__describe_writer(leat_two_phase *sink);
void leat__describe_publisher(leat_two_phase *sink);

#endif
