/** For a message of leat's own schemas that protobuf-c has unpacked, and that may be packed again.
 */
#ifndef LEAT_BASE_REPACK_H
#define LEAT_BASE_REPACK_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/** False if it has a field numbered 0, at any depth. protobuf-c keeps one whose tag is padded, and
 *  then writes it in a form that it refuses to read. `message` may be NULL. */
bool leat__can_repack(const ProtobufCMessage *message);

#endif
