/** Reading an options struct from a caller that was compiled against another release. */
#ifndef LEAT_BASE_OPTIONS_H
#define LEAT_BASE_OPTIONS_H

#include <leat/error.h>
#include <stddef.h>

/** Zeroes `ours`, then copies the caller's `struct_size` bytes over it. `theirs` may be NULL.
 *  Bytes beyond `size` must be zero. `type` names the struct in errors. */
leat_error *leat__options_read(void *ours, size_t size, const void *theirs, const char *type);

#define LEAT__OPTIONS_READ(type, ours, theirs) leat__options_read(ours, sizeof(type), theirs, #type)

#endif
