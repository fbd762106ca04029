/** What deploying a topology would mean, found beforehand by the checks that its nodes make. It
 *  changes nothing. docs/upgrades.md lists the differences. */
#ifndef LEAT_DIFF_H
#define LEAT_DIFF_H

#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

typedef enum leat_diff_verdict {
    LEAT_DIFF_ROLLING = 0,   /**< Restart one node at a time, and roll back likewise. */
    LEAT_DIFF_MIGRATION = 1, /**< It takes a step of its own, or cannot simply be undone. */
    LEAT_DIFF_REFUSAL = 2    /**< Nodes would exit, or could not run some task. */
} leat_diff_verdict;

/** The library makes these, and they may gain fields. They last until the visitor returns. */
typedef struct leat_difference {
    int64_t verdict; /**< A leat_diff_verdict. */
    const char *what;
    const char *advice; /**< What follows from it, or what to do. */
} leat_difference;

typedef struct leat_diff_options {
    size_t struct_size;
    /** What leat_diff_save() gave for another build. Null: the application that is deployed, which
     *  may be running or stopped. */
    leat_bytes saved;
    /** May be NULL. Called on this thread, with the gravest differences first. */
    void (*visit)(const leat_difference *difference, void *user);
    void *user;
} leat_diff_options;
#define LEAT_DIFF(...) LEAT_OPTIONS(leat_diff_options, __VA_ARGS__)

/** Finishes `topology`, and sets `*verdict` to the gravest of its differences.
 *  Errors: LEAT_ERR_NOT_FOUND for a missing input topic; LEAT_ERR_ARGUMENT or LEAT_ERR_VERSION for
 *  `saved`; those of Kafka and of <leat/objects.h>. */
LEAT_API LEAT_NODISCARD leat_error *leat_diff(leat_topology *topology,
                                              const leat_settings *settings,
                                              const leat_diff_options *options,
                                              leat_diff_verdict *verdict);

/** Appends a JSON description of all that a later build must agree with. It needs no Kafka. */
LEAT_API LEAT_NODISCARD leat_error *leat_diff_save(leat_topology *topology,
                                                   const leat_settings *settings, leat_buf *out);

LEAT_END
#endif
