#include "base/repack.h"

static const void *member_at(const ProtobufCMessage *message, size_t offset)
{
    return (const char *)message + offset;
}

static bool children_can_repack(const ProtobufCMessage *message,
                                const ProtobufCFieldDescriptor *field)
{
    const void *quantifier = member_at(message, field->quantifier_offset);
    ProtobufCMessage *const *children = member_at(message, field->offset);
    size_t count = 1;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        children = *(ProtobufCMessage *const *const *)member_at(message, field->offset);
        count = *(const size_t *)quantifier;
    } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        count = *(const uint32_t *)quantifier == field->id;
    }
    for (size_t i = 0; i < count; i++)
        if (!leat__can_repack(children[i])) return false;
    return true;
}

bool leat__can_repack(const ProtobufCMessage *message)
{
    if (!message) return true;
    for (unsigned i = 0; i < message->n_unknown_fields; i++)
        if (message->unknown_fields[i].tag == 0) return false;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && !children_can_repack(message, field))
            return false;
    }
    return true;
}
