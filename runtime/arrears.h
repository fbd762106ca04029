/** How far a task is behind, and why. Nothing here is measured per record.
 *
 *  How far: the control thread notes when it first saw each end of the task's inputs, so the
 *  records' own timestamps play no part. Why: it looks at each lane twenty times a second, and a
 *  lane looks at a few keys of a batch four times a second. */
#ifndef LEAT_RUNTIME_ARREARS_H
#define LEAT_RUNTIME_ARREARS_H

#include "runtime/platform.h"
#include <leat/node.h>

enum {
    LEAT__SIGHTINGS = 16,
    LEAT__GLIMPSES = 64,
    LEAT__KEY_SAMPLES = 64,
    LEAT__HOT_KEY_BYTES = 96
};

struct leat__copy;

typedef enum leat__cause {
    LEAT__NOT_BEHIND,
    /* What a lane is seen doing. */
    LEAT__BEHIND_CALLBACK,
    LEAT__BEHIND_COMMIT,
    LEAT__BEHIND_DISK,
    LEAT__BEHIND_INPUT,
    /* The rest. */
    LEAT__BEHIND_HOT_KEY,
    LEAT__BEHIND_ARCHIVE,
    LEAT__BEHIND_RESTORE,
    LEAT__BEHIND_PAUSED,
    LEAT__BEHIND_PARKED
} leat__cause;

const char *leat__cause_name(leat__cause cause);

/** When the ends of a task's inputs, added up, were first seen. The oldest is first. */
typedef struct leat__sightings {
    struct {
        int64_t at_ms, end;
    } items[LEAT__SIGHTINGS];
    size_t count;
} leat__sightings;

/** Forgets the ends that `next` has reached, and notes `end`. */
void leat__sightings_note(leat__sightings *seen, int64_t now_ms, int64_t next, int64_t end);

/** The latest keys sampled from a task's input. */
typedef struct leat__key_samples {
    uint32_t hashes[LEAT__KEY_SAMPLES];
    size_t count; /**< Ever. */
    uint32_t hot_hash;
    size_t hot_size; /**< Of the whole key. */
    char hot_key[LEAT__HOT_KEY_BYTES];
} leat__key_samples;

void leat__key_samples_add(leat__key_samples *samples, leat_bytes key);

/** The share of `hot_key` in percent; 0 unless it has over half of enough samples. */
int leat__key_samples_share(const leat__key_samples *samples);

/** Part of a copy, under the node's lock. */
typedef struct leat__arrears {
    leat__sightings sightings;
    leat__key_samples keys;
    _Atomic int64_t stalled_ms; /**< When its input last waited for the archive, by the wall. */
} leat__arrears;

/** One look at a lane. */
typedef struct leat__glimpse {
    leat__cause cause;
    const char *step; /**< Only to be compared, since it may have gone with its task. */
    const struct leat__copy *copy;
} leat__glimpse;

/** Part of a lane, under the node's lock. */
typedef struct leat__glimpses {
    leat__glimpse items[LEAT__GLIMPSES];
    size_t count; /**< Ever. */
} leat__glimpses;

/** The commonest cause. Within it, the commonest step if any, and the task most seen in that. */
leat__glimpse leat__glimpses_verdict(const leat__glimpses *glimpses);

/** On the control thread, at every turn. */
void leat__arrears_look(leat_node *node, int64_t now_ms);

/** On the copy's lane. It takes the lock. */
void leat__arrears_sample(leat_node *node, struct leat__copy *copy, const leat__fetch *fetch);

typedef struct leat__behind {
    leat__cause cause;
    int64_t by_ms;
    const char *step; /**< These may be NULL. */
    const char *key;  /**< Percent-encoded, and cut short if it is long. */
    const char *detail;
} leat__behind;

/** With the lock held. The texts live in `arena`. */
leat__behind leat__arrears_explain(const leat_node *node, const struct leat__copy *copy,
                                   leat_arena *arena);

#endif
