/** The real lake sink behind the workload's results. A row is a function of its record's id: its
 *  key, its partition, its ordering value, and whether it is a delete.
 *
 *  lake.c adds the sink, client_lake.c is its storage, and lake_audit.c reads the table. */
#ifndef LEAT_SIM_LAKE_H
#define LEAT_SIM_LAKE_H

#include "client.h"
#include <leat/lake.h>

#define LAKE_WRITERS_MOST 2

typedef struct lake_options {
    int64_t writers; /**< 0: the run has no lake table. */
    uint64_t keys;   /**< 0: it is append-only. */
    leat_lake_type type;
    bool partitioned;
    bool sorted; /**< As it is clustered, if it is append-only. */
} lake_options;

/** A table of any kind, at random. */
lake_options lake_choose(void);

/** The values of `stream` begin with an id. */
void lake_add(leat_stream *stream, lake_options options);

/** Sets what the topology and every node must agree on. A deadline of 0 is the usual one. */
void lake_configure(leat_settings *settings, int64_t erase_deadline_ms);

typedef struct lake_row {
    uint64_t key;  /**< Below RECORDS_MOST. */
    int64_t order; /**< Positive, and no other record has it. */
    int64_t part;
    bool deletes;
} lake_row;

lake_row lake_row_of(uint64_t id);

void lake_audit_open(lake_options options, memory_objects *objects);

/* Each follows a change to the table's folder, and now and then reads the table. */

/** `from` is NULL unless it was copied. */
void lake_audit_write(const char *name, const char *from);
void lake_audit_removal(const char *name);

/** Reads a snapshot, and checks that it follows from the last one by whole commits. */
void lake_audit_read(void);

typedef struct lake_progress {
    int64_t committed_ms; /**< The newest commit's time. 0: none. */
    int64_t swept_ms;     /**< That of the last one whose file has left the staging folder. */
    int64_t trimmed_ms;   /**< That of the last one that has left the timeline. */
    size_t carried_logs;  /**< Some of those that were published again, on a compacted slice. */
    size_t clusterings;
} lake_progress;

lake_progress lake_audit_progress(void);

/** Whether the table has exactly the rows that the results come to. */
bool lake_is_exact(void);
bool lake_staging_is_empty(void);

#endif
