/** What reads of committed state ask for and give, in a node (node.h) or from afar (client.h).
 *  The library makes rows and pages, and they may gain fields: hold them by pointer. */
#ifndef LEAT_QUERY_H
#define LEAT_QUERY_H

#include <leat/arena.h>
#include <leat/error.h>
#include <stdint.h>

LEAT_BEGIN

#define LEAT_MAX_PAGE_ROWS 10000
#define LEAT_MAX_BATCH_KEYS 1000
#define LEAT_MAX_WAIT_MS 10000

/** What the copy that answered is. */
typedef enum leat_role {
    LEAT_ROLE_ACTIVE = 1,
    LEAT_ROLE_STANDBY = 2,
    LEAT_ROLE_RESTORING = 3 /**< It has not caught up, so it never calls a key absent. */
} leat_role;

typedef enum leat_read_flag {
    LEAT_READ_ACTIVE = 1,    /**< Only the active copy may answer. */
    LEAT_READ_TEXT_KEYS = 2, /**< Keys and bounds are as a person types them, not as stored. */
    LEAT_READ_JSON = 4,      /**< Rows hold the serdes' JSON, not the stored bytes. */
    LEAT_READ_PARTIAL = 8    /**< A scan lists the partitions that it lacks, instead of failing. */
} leat_read_flag;

typedef struct leat_read_options {
    size_t struct_size;
    int64_t max_staleness_ms; /**< 0: 30,000. It may be LEAT_ZERO_MS. */
    /** Input records that must have been applied, as "topic:partition:offset" with commas between.
     *  leat_producer_write() and rows give these. */
    const char *min_position;
    int64_t wait_ms; /**< For a copy to meet the two above. 0: 1,000. It may be LEAT_ZERO_MS. */
    uint64_t flags;  /**< Any of leat_read_flag. */
} leat_read_options;
#define LEAT_READ(...) LEAT_OPTIONS(leat_read_options, __VA_ARGS__)

typedef struct leat_row {
    /** A window's or a session's ends with its times, as leat_window_key_encode() writes them,
     * except with LEAT_READ_JSON. */
    leat_bytes key;
    leat_bytes value; /**< Null if the key is absent, or the version is a deletion. */
    /* Of the copy that answered a get. A scan's rows have 0, 0 and "". */
    int64_t role; /**< A leat_role. */
    int64_t staleness_ms;
    const char *position; /**< The last input records that it had applied. */
    /* From a client with LEAT_READ_JSON: the stored bytes of a part that its serde could not show
     * faithfully, in a batch, a scan or a watch. Otherwise null. */
    leat_bytes stored_key, stored_value;
    /* In a scan or a watch: the times of a window or a session. In a scan also when a version
     * began, and was replaced. Each is -1 where there is none, as at the end of a key's newest
     * version. That is not LEAT_ZERO_MS: a row's time of zero is 0. */
    int64_t start_ms, end_ms;
} leat_row;

typedef struct leat_scan_options {
    size_t struct_size;
    /* In the byte order of stored keys. Each is left out by being null. */
    leat_bytes from;
    leat_bytes to; /**< The first key that is left out. */
    leat_bytes prefix;
    const char *after; /**< The `next` of the page before. */
    int64_t limit;     /**< 0: 100 rows. */
    const leat_read_options *read;

    /* For stores of windows, sessions and versions. */
    leat_bytes key; /**< Without times, and in place of a range: this key's rows, oldest first. */
    /** Windows that start between these, both included; sessions that overlap them; and versions
     *  that held at some time between them. 0 leaves an end open, and either may be LEAT_ZERO_MS.
     *  With neither these nor `key`, a store of versions gives only its current rows. */
    int64_t from_ms, to_ms;
} leat_scan_options;
#define LEAT_SCAN(...) LEAT_OPTIONS(leat_scan_options, __VA_ARGS__)

typedef struct leat_page {
    const leat_row *const *rows;
    size_t count;
    /** NULL on the last page. Only this tells: a page may be short, or even empty, before that. */
    const char *next;
    const int32_t *missing; /**< Partitions whose rows may be lacking; see LEAT_READ_PARTIAL. */
    size_t missing_count;
    int64_t staleness_ms; /**< Of the stalest copy that was read. */
} leat_page;

LEAT_END
#endif
