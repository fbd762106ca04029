/** The shortcut through a JSON object that nearly every field can take. */
#ifndef LEAT_LAKE_ROWS_USUAL_JSON_H
#define LEAT_LAKE_ROWS_USUAL_JSON_H

#include "lake/rows/layout.h"

/** Appends the cells of the fields at `*cursor`, which is leat_json_next()'s, for as long as they
 *  are the struct's children from `next` on and have usual values. Sets their spans, and returns
 *  the child after the last. It finds no fault: it just stops before whatever is not usual. */
const leat__rule *leat__put_usual_fields(const leat__rule *parent, const leat__rule *next,
                                         leat_bytes object, size_t *cursor, leat_buf *out,
                                         leat__span *spans);

#endif
