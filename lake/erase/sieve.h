/** Telling the rows that a request to erase means. One thread at a time. */
#ifndef LEAT_LAKE_ERASE_SIEVE_H
#define LEAT_LAKE_ERASE_SIEVE_H

#include "lake/erase/request.h"

typedef struct leat__sieve {
    const leat__erasure *erasure;
    const leat__schema *schema;
    size_t column; /**< SIZE_MAX if the schema lacks it. */
    leat_bytes *cells;
    leat_buf blank, text;
    struct leat__sieve *next; /**< Another, whose rows are meant too; or NULL. */
} leat__sieve;

/** For rows of `schema`. It lies in `arena`, whose `failed` also tells if it has misjudged a row.
 */
leat__sieve *leat__sieve_new(const leat__erasure *erasure, const leat__schema *schema,
                             leat_arena *arena);

/** A delete's row has blanks for most columns, and those are no values. */
bool leat__sieve_catches(leat__sieve *sieve, leat_bytes row, bool is_delete);

/** A hash of all that a row could be caught by, which stays the same when its schema is widened.
 *  `cells` has room for each column. False if the row is damaged. */
bool leat__row_digest(const leat__schema *schema, leat_bytes row, leat_bytes *cells, uint64_t *out);

/** Fills in the request's column and values from what a user wrote. LEAT_ERR_SETTING. */
leat_error *leat__erasure_define(leat__erasure *erasure, const leat__schema *schema,
                                 const char *column, const char *const *values, size_t count,
                                 leat_arena *arena);

#endif
