/** JSON for the record path: reading allocates nothing, and writing goes to a `leat_buf`.
 *  Text is RFC 8259 in UTF-8, nested at most LEAT_JSON_MAX_DEPTH deep. Any thread may call. */
#ifndef LEAT_JSON_H
#define LEAT_JSON_H

#include <leat/arena.h>
#include <leat/error.h>
#include <stdint.h>

LEAT_BEGIN

#define LEAT_JSON_MAX_DEPTH 256

typedef enum leat_json_type {
    LEAT_JSON_ABSENT = 0, /**< A field that the object does not have. */
    LEAT_JSON_NULL = 1,
    LEAT_JSON_BOOL = 2,
    LEAT_JSON_NUMBER = 3,
    LEAT_JSON_STRING = 4,
    LEAT_JSON_ARRAY = 5,
    LEAT_JSON_OBJECT = 6
} leat_json_type;

/** A checked value inside a document, which it borrows. */
typedef struct leat_json {
    leat_bytes text; /**< As written, quotes and brackets included. */
    leat_json_type type;
    uint32_t flags; /**< Private. */
} leat_json;

/* Reading. Errors are LEAT_ERR_BAD_RECORD, and name the byte at which the text went wrong. */

/** Checks a whole document. */
LEAT_API LEAT_NODISCARD leat_error *leat_json_parse(leat_bytes document, leat_json *value);

/** Checks that `document` is an object and, in the same pass, sets `values[i]` to the field
 *  `names[i]`. `names` ends with NULL. Of repeated fields the last counts. */
LEAT_API LEAT_NODISCARD leat_error *leat_json_pick(leat_bytes document, const char *const *names,
                                                   leat_json *values);

/** One field of an object. Absent if there is none, or if `object` is no object. */
LEAT_API leat_json leat_json_field(leat_json object, const char *name);

/** Steps through an array or an object. `*cursor` starts at 0. `name` may be NULL. */
LEAT_API bool leat_json_next(leat_json container, size_t *cursor, leat_json *name,
                             leat_json *value);

/* Each of these is false if the value has another type or does not fit exactly. */
LEAT_API bool leat_json_to_bool(leat_json value, bool *out);
LEAT_API bool leat_json_to_int64(leat_json value, int64_t *out);
LEAT_API bool leat_json_to_double(leat_json value, double *out);
/** The number times 10^`scale`, without rounding: 2.55 at scale 3 is 2550. */
LEAT_API bool leat_json_to_decimal(leat_json value, int scale, int64_t *out);
/** Borrows from the document, unless the string has escapes, which are resolved in `arena`. */
LEAT_API bool leat_json_to_string(leat_json value, leat_arena *arena, leat_bytes *out);

/* Writing. `out` holds one document, and commas are put in as needed. `name` is the field's name
 * inside an object, and NULL elsewhere. Bytes that are not UTF-8 become U+FFFD. */

LEAT_API void leat_json_begin_object(leat_buf *out, const char *name);
LEAT_API void leat_json_end_object(leat_buf *out);
LEAT_API void leat_json_begin_array(leat_buf *out, const char *name);
LEAT_API void leat_json_end_array(leat_buf *out);
/** Starts a field whose name is not a C string. Its value follows, with a NULL name. */
LEAT_API void leat_json_put_name(leat_buf *out, leat_bytes name);
LEAT_API void leat_json_put_null(leat_buf *out, const char *name);
LEAT_API void leat_json_put_bool(leat_buf *out, const char *name, bool value);
LEAT_API void leat_json_put_int64(leat_buf *out, const char *name, int64_t value);
/** Text that reads back as the same double. Infinities and NaN become null. */
LEAT_API void leat_json_put_double(leat_buf *out, const char *name, double value);
/** `value` divided by 10^`scale`, exactly and without trailing zeros. */
LEAT_API void leat_json_put_decimal(leat_buf *out, const char *name, int64_t value, int scale);
/** Null gives JSON's null. */
LEAT_API void leat_json_put_string(leat_buf *out, const char *name, leat_bytes value);
/** Text that is JSON already, such as a `leat_json`'s. */
LEAT_API void leat_json_put_raw(leat_buf *out, const char *name, leat_bytes json);

/** Editing: begins an object with every field of `object`, byte for byte, except those in `without`
 *  (which ends with NULL). Put the new fields, then call leat_json_end_object(). */
LEAT_API void leat_json_begin_edit(leat_buf *out, const char *name, leat_json object,
                                   const char *const *without);

LEAT_END
#endif
