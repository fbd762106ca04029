/** Avro's object container files, and spelling their schemas. */
#ifndef LEAT_LAKE_HUDI_CONTAINER_H
#define LEAT_LAKE_HUDI_CONTAINER_H

#include "base/binary.h"
#include <leat/arena.h>
#include <leat/error.h>

/* Hudi resolves a file's schema against its own by name, so ours have only the fields we fill. */
#define AVRO_HUDI_RECORD(name, fields)                                                             \
    "{\"type\":\"record\",\"namespace\":\"org.apache.hudi.avro.model\",\"name\":\"" name           \
    "\",\"fields\":[" fields "]}"
#define AVRO_FIELD(name, type) "{\"name\":\"" name "\",\"type\":" type "}"
#define AVRO_AND(name, type) "," AVRO_FIELD(name, type)
#define AVRO_TEXT "\"string\""
#define AVRO_MAYBE(type) "[\"null\"," type "]"
#define AVRO_LIST(type) "{\"type\":\"array\",\"items\":" type "}"
#define AVRO_MAP(type) "{\"type\":\"map\",\"values\":" type "}"
#define AVRO_HUDI_VERSION AVRO_AND("version", "[\"int\",\"null\"]")

/** Appends a file of `count` encoded records, with no compression. `metadata` is NULL, or keys and
 *  values in turn. */
void leat__container_put(leat_buf *out, const char *schema, const char *const *metadata,
                         leat_bytes records, size_t count);

/** A file of the one record that `json` holds, in the arena of that buffer. */
leat_error *leat__container_of_json(const char *schema, const leat_buf *json, leat_bytes *out);

/** A file's header and its first block, if it has one. It borrows from the file. */
typedef struct leat__container {
    leat_bytes schema, codec, records;
    uint64_t count;
} leat__container;

/** Whether it begins as one. */
bool leat__is_container(leat_bytes file);

/** False if it is damaged. */
bool leat__container_take(leat_bytes file, leat__container *out);

/** A string or bytes. */
bool leat__take_sized(leat__binary *wire, leat_bytes *out);

#endif
