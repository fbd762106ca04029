/** Protobuf's wire format, and where protobuf-c's structs keep a field. */
#ifndef LEAT_BASE_PROTOBUF_H
#define LEAT_BASE_PROTOBUF_H

#include <leat/protobuf.h>
#include <protobuf-c/protobuf-c.h>

#include "base/binary.h"

/** One field as it lies in the bytes. */
typedef struct leat__protobuf_item {
    uint32_t number;
    ProtobufCWireType wire_type;
    uint64_t bits;
    leat_bytes content; /**< Of one that has a length. */
    const uint8_t *after_tag;
} leat__protobuf_item;

/** Reads the next field. Returns NULL, or what is wrong with it. */
const char *leat__protobuf_next(leat__binary *wire, leat__protobuf_item *item);

/** The size of one value of the type in a struct. */
size_t leat__protobuf_size(ProtobufCType type);

#define LEAT__PROTOBUF_MEMBER(type, message, offset) ((type *)((char *)(message) + (offset)))

/** What a member that is a pointer of any type points to. */
static inline const void *leat__protobuf_pointer(const void *member)
{
    const void *pointer;
    memcpy(&pointer, member, sizeof pointer);
    return pointer;
}

/** Whether the field would be written. */
bool leat__protobuf_is_present(const ProtobufCMessage *message,
                               const ProtobufCFieldDescriptor *field);

/** Of a repeated field. */
bool leat__protobuf_is_map(const ProtobufCMessageDescriptor *parent,
                           const ProtobufCFieldDescriptor *field);

#define LEAT__PROTOBUF_NUMBER_BYTES 24

/** A boolean, an integer, a string or bytes, as a map's key is written between quotes. */
leat_bytes leat__protobuf_text(char text[LEAT__PROTOBUF_NUMBER_BYTES], ProtobufCType type,
                               const void *member);

#endif
