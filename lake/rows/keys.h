/** Hudi's record keys, and the buckets that its Java gives them. */
#ifndef LEAT_LAKE_ROWS_KEYS_H
#define LEAT_LAKE_ROWS_KEYS_H

#include "lake/rows/layout.h"

#define LEAT__INTEGER_TEXT_BYTES 20

/* In a key of several fields. */
#define LEAT__NULL_STAND_IN "__null__"
#define LEAT__EMPTY_STAND_IN "__empty__"

leat_bytes leat__integer_text(char room[LEAT__INTEGER_TEXT_BYTES], int64_t value);

/** Sets the edit's key and bucket from the cells at hand. */
leat_error *leat__key_of_cells(leat__layout *layout, leat__edit *edit);

/** The same from a record's key, with the text in `scratch`. `layout` may be NULL. */
leat_error *leat__key_of_record(const leat__table_spec *spec, const leat__layout *layout,
                                leat_bytes key, leat_arena *scratch, leat__edit *edit);

#endif
