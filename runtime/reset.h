/** Resetting an application that is not running. A survey finds out what there is to do and changes
 *  nothing, so that it can be shown first. */
#ifndef LEAT_RUNTIME_RESET_H
#define LEAT_RUNTIME_RESET_H

#include "runtime/plan.h"
#include "runtime/platform.h"
#include "state/inventory.h"

typedef struct leat__reset_options {
    const char *application;
    const char *const *inputs; /**< Beside those that the plan names. */
    size_t input_count;
    int64_t to; /**< A time in milliseconds, or LEAT__LOG_START. */
    bool keep_state;
    /** What becomes of lake tables: "MODE" for all, or "TABLE=MODE". */
    const char *const *lake_modes;
    size_t lake_mode_count;
    const char *const *lake_urls; /**< "TABLE=URL", for one that is not below `lake.url`. */
    size_t lake_url_count;
    bool ignores_lake; /**< The caller removes the tables. */
} leat__reset_options;

/** A list in an arena. */
typedef struct leat__names {
    const char **items;
    size_t count;
} leat__names;

/** One partition of an input. */
typedef struct leat__reset_move {
    leat__place to;
    int64_t from;  /**< -1: the group has no offset. */
    bool past_all; /**< No record is as late as the time, so it goes to the end. */
} leat__reset_move;

typedef enum leat__lake_mode {
    LEAT__LAKE_UNDECIDED,
    LEAT__LAKE_ROLLBACK,
    LEAT__LAKE_OVERWRITE,
    LEAT__LAKE_APPEND
} leat__lake_mode;

typedef struct leat__reset_table {
    const char *name;
    leat__lake_mode mode;
    const char *url;               /**< These two are NULL for one that is appended to, */
    struct leat__release *release; /**< and this one if there is no table there. */
} leat__reset_table;

typedef struct leat__reset {
    leat__reset_options options;
    leat__names changelogs;  /**< To delete. */
    leat__names others;      /**< To delete: the repartition topics and the status topic. */
    const char *plan_topic;  /**< To delete, unless NULL. */
    leat__names doubtful;    /**< Named like its own, but with no other sign of it. They stay. */
    leat__names gone_inputs; /**< In the plan, but not in Kafka. */
    leat__reset_move *moves;
    size_t move_count;
    leat__reset_table *tables;
    size_t table_count;
    const char *folder; /**< The application's on this machine. NULL: none, or it is to be kept. */
    bool folder_in_use; /**< A node has it locked, so it stays. */
    leat_objects *archive;    /**< NULL: none, or it is to be kept. */
    leat__inventory archived; /**< To delete. */

    const leat_settings *settings;
    leat__platform *platform;
    leat__plan *plan;
    int lock;
    leat_arena arena;
} leat__reset;

/** Refuses while the group has members. It locks the local folder until the reset is freed.
 *  `settings`, and what `options` points to, outlive the reset. */
leat_error *leat__reset_survey(const leat_settings *settings, leat__reset_options options,
                               leat__reset **out);

/** Carries it out. After a failure, a new survey finds what is left to do. */
leat_error *leat__reset_apply(leat__reset *reset);

void leat__reset_free(leat__reset *reset);

#endif
