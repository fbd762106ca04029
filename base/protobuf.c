/* Reads protobuf into protobuf-c's structs, in one pass. With no message to fill, the same walk is
 * the check.
 *
 * protobuf-c's own unpacking does not suit records from a topic: it recurses without limit, gives
 * no reason for a failure, and where a message field occurs twice it loses proto3 numbers and takes
 * quadratic room in an arena. Packing is protobuf-c's. */
#include "base/protobuf.h"

#include "base/arena.h"
#include "base/fault.h"
#include "base/hints.h"
#include "base/text.h"

#define MEMBER LEAT__PROTOBUF_MEMBER
#define LARGEST_NUMBER ((1U << 29) - 1)
#define NOTED_FIELDS 64

typedef struct reader {
    leat_arena *arena;
    int depth;
    const uint8_t *culprit; /* The start of the innermost field that failed. */
    leat__fault fault;
} reader;

LEAT__INLINE bool read_bits(leat__binary *wire, ProtobufCWireType type, uint64_t *bits)
{
    if (type == PROTOBUF_C_WIRE_TYPE_32BIT) return leat__binary_word(wire, 4, bits);
    if (type == PROTOBUF_C_WIRE_TYPE_64BIT) return leat__binary_word(wire, 8, bits);
    return leat__binary_varint(wire, bits);
}

LEAT__INLINE const char *next_item(leat__binary *wire, leat__protobuf_item *item)
{
    uint64_t tag;
    if (!leat__binary_varint(wire, &tag) || tag < 8 || tag >> 3 > LARGEST_NUMBER)
        return "there is no field number";
    *item = (leat__protobuf_item){(uint32_t)(tag >> 3), (ProtobufCWireType)(tag & 7),
                                  .after_tag = wire->at};
    if ((tag & 7) == 3 || (tag & 7) == 4) return "it is a group, which protobuf-c cannot hold";
    if ((tag & 7) > 5) return "there is no such wire type";
    if (!read_bits(wire, item->wire_type, &item->bits)) return "a number is cut short or too long";
    if (item->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) return NULL;
    return leat__binary_take(wire, item->bits, &item->content) ? NULL : "its length passes the end";
}

const char *leat__protobuf_next(leat__binary *wire, leat__protobuf_item *item)
{
    return next_item(wire, item);
}

LEAT__INLINE ProtobufCWireType wire_type_of(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_SFIXED32:
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_FLOAT: return PROTOBUF_C_WIRE_TYPE_32BIT;
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE: return PROTOBUF_C_WIRE_TYPE_64BIT;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE: return PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    default: return PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

size_t leat__protobuf_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE: return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
    default: return sizeof(uint32_t);
    }
}

/* The array with room for one more. Its capacity is the next power of two, so none is stored. */
static void *with_room(reader *r, void *items, size_t count, size_t size)
{
    if (count & (count - 1)) return items;
    void *larger = leat__arena_aligned(r->arena, (count ? 2 * count : 1) * size);
    if (!larger) leat__fault_no_memory(&r->fault);
    return larger && count ? memcpy(larger, items, count * size) : larger;
}

/* Marks the field as present, and returns where its next value goes; NULL if memory ran out. */
LEAT__INLINE void *place_of(reader *r, ProtobufCMessage *message,
                            const ProtobufCFieldDescriptor *field)
{
    void *member = MEMBER(char, message, field->offset);
    if (!field->quantifier_offset) return member;
    size_t size = leat__protobuf_size(field->type);
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t *count = MEMBER(size_t, message, field->quantifier_offset);
        char *items;
        memcpy(&items, member, sizeof items);
        if (!(items = with_room(r, items, *count, size))) return NULL;
        memcpy(member, &items, sizeof items);
        return memset(items + (*count)++ * size, 0, size);
    }
    uint32_t *presence = MEMBER(uint32_t, message, field->quantifier_offset);
    bool oneof = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
    if (oneof && *presence != field->id) memset(member, 0, size);
    *presence = oneof ? field->id : 1;
    return member;
}

LEAT__INLINE void store_number(ProtobufCType type, uint64_t bits, void *to)
{
    if (type == PROTOBUF_C_TYPE_SINT32) bits = (uint64_t)leat__binary_unzigzag((uint32_t)bits);
    if (type == PROTOBUF_C_TYPE_SINT64) bits = (uint64_t)leat__binary_unzigzag(bits);
    uint32_t half = type == PROTOBUF_C_TYPE_BOOL ? bits != 0 : (uint32_t)bits;
    if (leat__protobuf_size(type) == sizeof half)
        memcpy(to, &half, sizeof half);
    else
        memcpy(to, &bits, sizeof bits);
}

static bool read_packed(reader *r, ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                        leat_bytes content)
{
    for (leat__binary wire = leat__binary_of(content); wire.at < wire.end;) {
        uint64_t bits;
        if (!read_bits(&wire, wire_type_of(field->type), &bits))
            return LEAT__FAULT(&r->fault, "a packed number is cut short or too long");
        if (!message) continue;
        void *to = place_of(r, message, field);
        if (!to) return false;
        store_number(field->type, bits, to);
    }
    return true;
}

static bool read_string(reader *r, const ProtobufCFieldDescriptor *field, leat_bytes text, void *to)
{
    /* Only proto3 promises UTF-8, and only its strings have this default. */
    if (field->default_value == protobuf_c_empty_string && leat__utf8_prefix(text) != text.size)
        return LEAT__FAULT(&r->fault, "the string is not UTF-8");
    if (memchr(text.data, 0, text.size)) {
        LEAT__FAULT(&r->fault, "the string holds a NUL, where protobuf-c would cut it");
        return leat__fault_set(&r->fault, leat_error_fix(r->fault.error, "declare it as bytes"));
    }
    if (!to) return true;
    char *copy = leat__arena_bytes(r->arena, text.size + 1);
    if (!copy) return leat__fault_no_memory(&r->fault);
    *(char *)mempcpy(copy, text.data, text.size) = '\0';
    memcpy(to, &copy, sizeof copy);
    return true;
}

static bool read_bytes(reader *r, leat_bytes content, ProtobufCBinaryData *to)
{
    leat_bytes copy = leat_arena_copy(r->arena, content);
    *to = (ProtobufCBinaryData){copy.size, (uint8_t *)copy.data};
    return copy.data || leat__fault_no_memory(&r->fault);
}

static bool keep_unknown(reader *r, ProtobufCMessage *message, const leat__protobuf_item *item,
                         const uint8_t *end)
{
    ProtobufCMessageUnknownField *fields =
        with_room(r, message->unknown_fields, message->n_unknown_fields, sizeof *fields);
    ProtobufCBinaryData copy;
    leat_bytes raw = {item->after_tag, (size_t)(end - item->after_tag)};
    if (!fields || !read_bytes(r, raw, &copy)) return false;
    message->unknown_fields = fields;
    fields[message->n_unknown_fields++] =
        (ProtobufCMessageUnknownField){item->number, item->wire_type, copy.len, copy.data};
    return true;
}

static bool read_message(reader *r, const ProtobufCMessageDescriptor *descriptor, leat_bytes bytes,
                         void *to);

LEAT__INLINE bool read_field(reader *r, ProtobufCMessage *message,
                             const ProtobufCFieldDescriptor *field, const leat__protobuf_item *item)
{
    ProtobufCWireType expected = wire_type_of(field->type);
    if (item->wire_type != expected) {
        if (field->label == PROTOBUF_C_LABEL_REPEATED && item->content.data)
            return read_packed(r, message, field, item->content);
        return LEAT__FAULT(&r->fault, "it has wire type %d, but is declared with %d",
                           (int)item->wire_type, (int)expected);
    }
    void *to = message ? place_of(r, message, field) : NULL;
    if (message && !to) return false;
    if (!item->content.data) {
        if (to) store_number(field->type, item->bits, to);
        return true;
    }
    if (field->type == PROTOBUF_C_TYPE_STRING) return read_string(r, field, item->content, to);
    if (field->type == PROTOBUF_C_TYPE_BYTES) return !to || read_bytes(r, item->content, to);
    return read_message(r, field->descriptor, item->content, to);
}

static bool has_field(leat_bytes checked, uint32_t number)
{
    leat__protobuf_item item;
    for (leat__binary wire = leat__binary_of(checked); !leat__protobuf_next(&wire, &item);)
        if (item.number == number) return true;
    return false;
}

/* `seen` has a bit for each of the first fields. */
LEAT__INLINE bool check_required(reader *r, const ProtobufCMessageDescriptor *descriptor,
                                 leat_bytes bytes, uint64_t seen)
{
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        if (field->label != PROTOBUF_C_LABEL_REQUIRED) continue;
        if (i < NOTED_FIELDS ? seen >> i & 1 : has_field(bytes, field->id)) continue;
        LEAT__FAULT(&r->fault, "it is required, and missing");
        return leat__fault_in_field(&r->fault, leat_text(field->name));
    }
    return true;
}

LEAT__INLINE const ProtobufCFieldDescriptor *
find_field(const ProtobufCMessageDescriptor *descriptor, uint32_t number)
{
    if (number <= descriptor->n_fields && descriptor->fields[number - 1].id == number)
        return &descriptor->fields[number - 1];
    return protobuf_c_message_descriptor_get_field(descriptor, number);
}

static bool read_fields(reader *r, const ProtobufCMessageDescriptor *descriptor, leat_bytes bytes,
                        ProtobufCMessage *message)
{
    uint64_t seen = 0;
    for (leat__binary wire = leat__binary_of(bytes); wire.at < wire.end;) {
        const uint8_t *start = wire.at;
        leat__protobuf_item item = {0};
        const char *problem = next_item(&wire, &item);
        const ProtobufCFieldDescriptor *field =
            item.number ? find_field(descriptor, item.number) : NULL;
        bool good = problem ? LEAT__FAULT(&r->fault, "%s", problem)
                    : field ? read_field(r, message, field, &item)
                            : !message || keep_unknown(r, message, &item, wire.at);
        if (!good) {
            if (!r->culprit) r->culprit = start;
            return field && leat__fault_in_field(&r->fault, leat_text(field->name));
        }
        if (field && field - descriptor->fields < NOTED_FIELDS)
            seen |= (uint64_t)1 << (field - descriptor->fields);
    }
    return check_required(r, descriptor, bytes, seen);
}

/* `to`, unless NULL, points to a message pointer. A message that is there already is merged into.
 */
static bool read_message(reader *r, const ProtobufCMessageDescriptor *descriptor, leat_bytes bytes,
                         void *to)
{
    if (r->depth == LEAT_PROTOBUF_MAX_DEPTH)
        return LEAT__FAULT(&r->fault, "messages are nested over %d deep", LEAT_PROTOBUF_MAX_DEPTH);
    ProtobufCMessage *message = NULL;
    if (to) memcpy(&message, to, sizeof message);
    if (to && !message) {
        if (!(message = leat__arena_aligned(r->arena, descriptor->sizeof_message)))
            return leat__fault_no_memory(&r->fault);
        if (descriptor->message_init)
            descriptor->message_init(message);
        else
            return leat__fault_set(
                &r->fault,
                leat_error_new(LEAT_ERR_ARGUMENT, "its code was generated with no init helpers"));
        memcpy(to, &message, sizeof message);
    }
    r->depth++;
    bool good = read_fields(r, descriptor, bytes, message);
    r->depth--;
    return good;
}

static leat_error *read_all(const ProtobufCMessageDescriptor *descriptor, leat_bytes bytes,
                            leat_arena *arena, ProtobufCMessage **message)
{
    reader r = {.arena = arena};
    if (bytes.data ? read_message(&r, descriptor, bytes, message)
                   : LEAT__FAULT(&r.fault, "it is null"))
        return NULL;
    const char *name = descriptor->name ? descriptor->name : "the message";
    leat_error *error = leat__fault_take(&r.fault);
    if (!r.culprit) return leat_error_wrap(error, "cannot read %s", name);
    return leat_error_wrap(error, "cannot read %s at byte %td", name,
                           r.culprit - (const uint8_t *)bytes.data);
}

leat_error *leat_protobuf_decode(const ProtobufCMessageDescriptor *descriptor, leat_bytes bytes,
                                 leat_arena *arena, void *message)
{
    ProtobufCMessage *decoded = NULL;
    leat_error *error = read_all(descriptor, bytes, arena, &decoded);
    if (!error) memcpy(message, &decoded, sizeof decoded);
    return error;
}

leat_error *leat_protobuf_check(leat_bytes bytes, void *descriptor)
{
    return read_all(descriptor, bytes, NULL, NULL);
}

leat_bytes leat_protobuf_encode(leat_arena *arena, const ProtobufCMessage *message)
{
    uint8_t *bytes = leat__arena_bytes(arena, protobuf_c_message_get_packed_size(message));
    return bytes ? (leat_bytes){bytes, protobuf_c_message_pack(message, bytes)} : LEAT_NULL;
}
