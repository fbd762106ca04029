/** Thrift's compact protocol, in which Parquet writes its footer and its page headers. */
#ifndef LEAT_LAKE_PARQUET_THRIFT_H
#define LEAT_LAKE_PARQUET_THRIFT_H

#include "lake/parquet/format.h"

enum {
    THRIFT_TRUE = 1,
    THRIFT_FALSE,
    THRIFT_I8,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID
};

/** One struct that is being written. Each field's id is 1 to 15 more than the last. */
typedef struct leat__thrift_out {
    leat_buf *buf;
    int id;
} leat__thrift_out;

void leat__thrift_put_bool(leat__thrift_out *out, int id, bool value);
void leat__thrift_put_i32(leat__thrift_out *out, int id, int32_t value);
void leat__thrift_put_i64(leat__thrift_out *out, int id, int64_t value);
void leat__thrift_put_binary(leat__thrift_out *out, int id, leat_bytes value);

/** The items follow, with no field headers. */
void leat__thrift_put_list(leat__thrift_out *out, int id, int type, size_t count);

/** Returns the inner struct, which must end before `out` goes on. */
leat__thrift_out leat__thrift_put_struct(leat__thrift_out *out, int id);
void leat__thrift_put_empty(leat__thrift_out *out, int id);
void leat__thrift_end(leat__thrift_out *out);

/** After the first fault every call gives zero or false, so `failed` is checked once. */
typedef struct leat__thrift_in {
    leat__binary wire;
    bool failed;
} leat__thrift_in;

/** A place in one struct. The caller takes or skips each field's value. */
typedef struct leat__thrift_field {
    leat__thrift_in *in;
    int id, type;
} leat__thrift_field;

/** Moves to the next field. False at the struct's end. */
bool leat__thrift_next(leat__thrift_field *field);

bool leat__thrift_bool(const leat__thrift_field *field);
int32_t leat__thrift_i32(const leat__thrift_field *field);
leat_bytes leat__thrift_binary(const leat__thrift_field *field);

/** An integer that must not be negative. */
uint64_t leat__thrift_size(const leat__thrift_field *field);

/** The place before the inner struct's first field. */
leat__thrift_field leat__thrift_struct(const leat__thrift_field *field);

/** The length of a list of structs, each of which takes `least_bytes` or more. */
size_t leat__thrift_structs(const leat__thrift_field *field, size_t least_bytes);

void leat__thrift_skip(const leat__thrift_field *field);

#endif
