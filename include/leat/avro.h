/** Avro's binary encoding. Any thread may call, and all memory comes from the arena that is given.
 *  Errors are LEAT_ERR_BAD_RECORD, and name the field. */
#ifndef LEAT_AVRO_H
#define LEAT_AVRO_H

#include <leat/avro_schema.h>
#include <leat/json.h>

LEAT_BEGIN

/** Records, arrays and maps within each other. */
#define LEAT_AVRO_MAX_DEPTH 200

/** A value, of fixed layout. It borrows from the arena, the schemas and the bytes it came from. */
typedef struct leat_avro {
    leat_avro_kind kind;
    /** A record's fields, an array's items, a map's entries; the index of an enum's symbol. */
    uint32_t count;
    /** NULL in a value made by hand, unless you set it to choose a union's branch. */
    const leat_avro_type *type;
    union {
        int64_t integer;  /**< A boolean, an int or a long. */
        double real;      /**< A float or a double. */
        leat_bytes bytes; /**< A string, bytes, a fixed, or an enum's symbol. */
        /** Fields in the schema's order, or items. A map has a key, its value, the next key... */
        struct leat_avro *items;
        const struct leat_avro_member *members;
    };
} leat_avro;

/* Reading. */

/** All of `bytes` must be one value. Null is an error. */
LEAT_API LEAT_NODISCARD leat_error *leat_avro_decode(const leat_avro_schema *schema,
                                                     leat_bytes bytes, leat_arena *arena,
                                                     leat_avro *value);

/** A record's field or a map's value. Absent if there is none, or for any other kind. */
LEAT_API leat_avro leat_avro_field(leat_avro value, const char *name);

/* Each of these is false if the value has another kind, null included, or does not fit exactly. */
LEAT_API bool leat_avro_to_bool(leat_avro value, bool *out);
/** Dates and times come in the unit of their type. */
LEAT_API bool leat_avro_to_int64(leat_avro value, int64_t *out);
/** Takes ints and longs too, and rounds them. */
LEAT_API bool leat_avro_to_double(leat_avro value, double *out);
/** A decimal, int or long times 10^`scale`, without rounding. */
LEAT_API bool leat_avro_to_decimal(leat_avro value, int scale, int64_t *out);
/** A string, bytes, a fixed, or an enum's symbol. */
LEAT_API bool leat_avro_to_bytes(leat_avro value, leat_bytes *out);

/* Reading with another schema than the bytes were written with. */

typedef struct leat_avro_resolver leat_avro_resolver;

/** Both schemas must outlive it. LEAT_ERR_SETTING if they do not match. A branch of the writer's
 *  union or a symbol of its enum that the reader lacks fails only the records that use it. */
LEAT_API LEAT_NODISCARD leat_error *leat_avro_resolver_new(const leat_avro_schema *writer,
                                                           const leat_avro_schema *reader,
                                                           leat_avro_resolver **out);
LEAT_API void leat_avro_resolver_free(leat_avro_resolver *resolver);

/** Reads the writer's bytes as a value of the reader's types. */
LEAT_API LEAT_NODISCARD leat_error *leat_avro_resolve(const leat_avro_resolver *resolver,
                                                      leat_bytes bytes, leat_arena *arena,
                                                      leat_avro *value);

/* Writing. A value takes the type that the schema asks for, if it fits:
 *
 *     leat_avro sale = LEAT_AVRO_OBJECT({"sku", leat_avro_string(sku)},
 *                                       {"price", leat_avro_decimal(2550, 3)});
 */

typedef struct leat_avro_member { /* Its layout is fixed for good. */
    const char *name;
    leat_avro value;
} leat_avro_member;

LEAT_API leat_avro leat_avro_null(void);
LEAT_API leat_avro leat_avro_bool(bool value);
LEAT_API leat_avro leat_avro_int64(int64_t value);
LEAT_API leat_avro leat_avro_double(double value);
/** `value` divided by 10^`scale`. */
LEAT_API leat_avro leat_avro_decimal(int64_t value, int scale);
/** Also for an enum's symbol. Null gives Avro's null, here and for bytes. */
LEAT_API leat_avro leat_avro_string(leat_bytes text);
/** Also for a fixed. */
LEAT_API leat_avro leat_avro_bytes(leat_bytes bytes);
LEAT_API leat_avro leat_avro_array(leat_avro *items, uint32_t count);
/** A record or a map. A field that is left out gets its default, or null if it may be null. */
LEAT_API leat_avro leat_avro_object(const leat_avro_member *members, uint32_t count);

/** Alive until the end of the enclosing block. Each argument is evaluated once. */
#define LEAT_AVRO_OBJECT(...)                                                                      \
    leat_avro_object((const leat_avro_member[]){__VA_ARGS__},                                      \
                     sizeof((leat_avro_member[]){__VA_ARGS__}) / sizeof(leat_avro_member))

/** Replaces a field of a record that was read. False if it has no such field. */
LEAT_API LEAT_NODISCARD bool leat_avro_set(leat_avro record, const char *name, leat_avro value);

/** A record that was read with another schema gives the fields that this one has, by name. */
LEAT_API LEAT_NODISCARD leat_error *leat_avro_encode(const leat_avro_schema *schema,
                                                     leat_avro value, leat_arena *arena,
                                                     leat_bytes *bytes);

/* Plain JSON: a union is its branch's value, bytes are base64, decimals are numbers, and dates and
 * times are ISO 8601. */

/** Appends the value, as the writers of json.h do. */
LEAT_API void leat_avro_put_json(leat_buf *out, const char *name, leat_avro value);

/** A union takes its first branch that fits, or the one named as in `{"long": 5}`. */
LEAT_API LEAT_NODISCARD leat_error *leat_avro_from_json(const leat_avro_schema *schema,
                                                        leat_json json, leat_arena *arena,
                                                        leat_avro *value);

LEAT_END
#endif
