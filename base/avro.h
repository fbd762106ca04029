/** The inside of the Avro codec.
 *
 *      text --avro_parse--> types --avro_plan--> steps, where two schemas differ
 *      bytes --avro_decode--> values --avro_encode--> bytes
 *      JSON --avro_from_json--> values --avro_to_json--> JSON
 */
#ifndef LEAT_BASE_AVRO_H
#define LEAT_BASE_AVRO_H

#include <leat/avro.h>

#include "base/arena.h"
#include "base/binary.h"
#include "base/fault.h"

#define LEAT__AVRO_NONE SIZE_MAX

typedef struct leat__avro_child {
    const char *name; /**< A branch has its type's. */
    const leat_avro_type *type;
    const char **aliases; /**< NULL, or ends with NULL. */
    leat_bytes default_json;
    /** Encoded, so that each record gets a copy of its own to change. */
    leat_bytes default_bytes;
} leat__avro_child;

struct leat_avro_type {
    leat_avro_kind kind;
    leat_avro_logical logical;
    size_t count;
    leat__avro_child *children;
    const char *name;
    const char **aliases;
    size_t size;
    size_t default_symbol;
    int precision, scale;
    const char *connect_name; /**< What Kafka Connect calls it, if the schema says so. */
};

struct leat_avro_schema {
    leat_arena arena;
    const leat_avro_type *root;
    const char *text;
    const leat_avro_type **named; /**< Those of its references, then its own. */
    size_t named_count;
    leat_serde serde;
};

/* Schemas. */

/** Fills in `root` and `named`. A `lenient` schema may have any names, and loses the defaults that
 *  do not fit: registries hold such schemas, and their records can be read all the same. */
leat_error *leat__avro_parse(leat_avro_schema *schema, const leat_avro_schema *const *references,
                             bool lenient);
leat_error *leat__avro_schema_new(leat_bytes text, const leat_avro_schema *const *references,
                                  bool lenient, leat_avro_schema **out);

const char *leat__avro_kind_name(leat_avro_kind kind);

static inline bool leat__avro_is_named(const leat_avro_type *type)
{
    return type->kind == LEAT_AVRO_RECORD || type->kind == LEAT_AVRO_ENUM ||
           type->kind == LEAT_AVRO_FIXED;
}

/** The child of that name, or LEAT__AVRO_NONE. The search begins at `guess`. */
size_t leat__avro_find(const leat_avro_type *type, leat_bytes name, size_t guess);

/** The type itself or its branch of that kind; or NULL. */
const leat_avro_type *leat__avro_branch(const leat_avro_type *type, leat_avro_kind kind);

/* Resolution. */

/** How to read a writer's type as a reader's. NULL stands for "as it is". */
typedef struct leat__avro_step {
    const leat_avro_type *writer;
    const leat_avro_type *reader; /**< The branch that was chosen, if it is a union. */
    const char *problem;          /**< Why it cannot be read, if so. */
    /* For each of the writer's children: its step, and the reader's field or symbol for it. */
    struct leat__avro_step **children;
    size_t *slots;
    size_t *defaulted; /**< The reader's fields that the writer lacks. */
    size_t defaulted_count;
    struct leat__avro_step *next_record;
    bool inspected;
} leat__avro_step;

/** Fails only if memory runs out: a mismatch becomes a step's `problem`. */
leat_error *leat__avro_plan(const leat_avro_type *writer, const leat_avro_type *reader,
                            leat_arena *arena, leat__avro_step **out);

/* Values. */

/** The state of one pass over a value. */
typedef struct leat__avro_walk {
    leat_arena *arena;
    leat__binary wire;
    size_t budget; /**< Values may take no bytes, so their number needs a limit of its own. */
    int depth;
    leat__fault fault;
} leat__avro_walk;

#define LEAT__AVRO_FREE_VALUES 100000
#define LEAT__AVRO_VALUES_PER_BYTE 8

static inline leat__avro_walk leat__avro_walk_over(leat_bytes input, leat_arena *arena)
{
    size_t budget = LEAT__AVRO_FREE_VALUES + LEAT__AVRO_VALUES_PER_BYTE * input.size;
    return (leat__avro_walk){arena, leat__binary_of(input),
                             .budget = budget < UINT32_MAX ? budget : UINT32_MAX};
}

static inline bool leat__avro_spend(leat__avro_walk *walk, uint64_t values)
{
    bool enough = values <= walk->budget;
    walk->budget = enough ? walk->budget - values : 0;
    return enough ||
           LEAT__FAULT(&walk->fault, "it has more values than the limit of %d and %d a byte",
                       LEAT__AVRO_FREE_VALUES, LEAT__AVRO_VALUES_PER_BYTE);
}

static inline bool leat__avro_too_deep(leat__fault *fault)
{
    return LEAT__FAULT(fault, "values are nested over %d deep", LEAT_AVRO_MAX_DEPTH);
}

/** With no `value` it only checks, and needs no arena. */
leat_error *leat__avro_decode(const leat_avro_type *writer, const leat__avro_step *plan,
                              leat_bytes bytes, leat_arena *arena, leat_avro *value);

/* One thing at a time, for those that walk a value themselves. With no `out`, a value is skipped.
 */
bool leat__avro_read(leat__avro_walk *walk, const leat_avro_type *type, leat_avro *out);
bool leat__avro_read_branch(leat__avro_walk *walk, const leat_avro_type *choices,
                            const leat_avro_type **out);
bool leat__avro_read_block_count(leat__avro_walk *walk, size_t *out);
bool leat__avro_read_default(leat__avro_walk *walk, const leat__avro_child *field, leat_avro *out);

/** Appends the value. It fails once `out` has grown beyond `most_bytes`. */
leat_error *leat__avro_write(const leat_avro_type *type, const leat_avro *value, size_t most_bytes,
                             leat_buf *out);
#define LEAT__AVRO_MOST_BYTES ((size_t)1 << 30)

/** A default is JSON of another dialect: bytes are characters, and logical types play no part. */
bool leat__avro_read_json(leat__avro_walk *walk, const leat_avro_type *type, leat_json json,
                          bool is_default, leat_avro *out);

/** A key as a person types it: JSON, or a string without its quotes. */
leat_error *leat__avro_from_text(const leat_avro_schema *schema, leat_bytes text, leat_arena *arena,
                                 leat_avro *value);

/** Reads, and appends JSON. */
leat_error *leat__avro_show(const leat_avro_type *writer, const leat__avro_step *plan,
                            leat_bytes bytes, leat_buf *out);

#endif
