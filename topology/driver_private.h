/** The inside of the test driver, which stands in for Kafka around the real tasks.
 *
 *  Between calls no message is waiting: a commit goes on until every output that some task reads
 *  has been read. So the driver needs no topics, only offsets, and queues that last for a commit.
 */
#ifndef LEAT_TOPOLOGY_DRIVER_PRIVATE_H
#define LEAT_TOPOLOGY_DRIVER_PRIVATE_H

#include "base/arena.h"
#include "topology/global.h"
#include "topology/task.h"
#include <leat/driver.h>

/** A record that owns its bytes, which follow it in the same allocation. */
typedef struct leat__kept {
    struct leat__kept *next;
    leat__message message;
    leat_header headers[];
} leat__kept;

typedef struct leat__queue {
    leat__kept *first;
    leat__kept *last;
} leat__queue;

/** One partition of one input. */
typedef struct leat__feed {
    leat__queue waiting;
    int64_t end_offset;
} leat__feed;

typedef struct leat__driven {
    size_t subtopology;
    int32_t partition;
    leat__state *state;
    leat__task *task;
    leat__feed *feeds; /**< One per input. */
    leat__queue changelog;
    int64_t changelog_end;
    bool fed; /**< Some feed has messages waiting. */
} leat__driven;

typedef struct leat__driver_topic {
    const leat__subtopology *reader; /**< NULL if the topology does not read it. */
    size_t input;
    leat__queue outputs;
    int64_t end_offset; /**< Of a global table's topic. */
} leat__driver_topic;

struct leat_driver {
    leat_arena arena;
    leat_settings *settings;
    leat__layout *layout;
    leat__layout *first_layout; /**< Kept for the global tables, once another has replaced it. */
    leat__storage *storage;
    leat__driven *tasks;
    leat__driver_topic *topics;
    leat__global **globals; /**< These two go by the layout's global tables. */
    leat__state **global_states;
    leat__inbox *inboxes; /**< Enough for any task. Empty between calls. */
    uint64_t flags;
    int64_t partitions; /**< As in its options. */
    int64_t wall_ms;
    /** The clock that rounds go by. It follows `wall_ms` once all input has reached the writers. */
    int64_t round_ms;
    bool leaving; /**< Writers give up what they hold, ahead of a restart. */
    uint64_t grant;
    uint32_t unkeyed;     /**< Records sent so far that no key could place. */
    uint64_t uncommitted; /**< Records sent since the last commit. */
    int32_t last_topic;
    bool cyclic; /**< Some sink writes to a source, so records may go round for ever. */
    bool scanning;
    bool clock_has_moved; /**< Since the last commit. */
    leat_error *failure;  /**< Of a commit or a restart; nothing can go on after one. */
    leat__kept *received;
    leat__reading reading;
    leat_arena key_arena;
};

/** An epoch is committed once it is this large. */
#define LEAT__DRIVER_EPOCH_BYTES ((size_t)8 << 20)

/* driver_queue.c */

/** Appends a copy. False if memory ran out. */
bool leat__queue_push(leat__queue *queue, const leat_record *record, int64_t offset);
/** The oldest, for the caller to free; NULL if there is none. */
leat__kept *leat__queue_pop(leat__queue *queue);
void leat__queue_clear(leat__queue *queue);

/* driver_sinks.c */

/** Lets the task's two-phase sinks go on. */
leat_error *leat__driver_turn_sinks(const leat_driver *driver, const leat__driven *driven);

/* driver.c */

/** Why the driver cannot process anything now, or NULL. */
leat_error *leat__driver_ready(const leat_driver *driver);

#endif
