/** What the registry's client shares with its codecs. */
#ifndef LEAT_BASE_REGISTRY_H
#define LEAT_BASE_REGISTRY_H

#include <leat/registry.h>

/** "AVRO", "PROTOBUF" or "JSON", as the registry has it. */
const char *leat__registry_format_name(int64_t format);

leat_error *leat__registry_check_subject(const char *subject);
leat_error *leat__registry_check_references(const leat_registry_reference *references,
                                            size_t count);

#endif
