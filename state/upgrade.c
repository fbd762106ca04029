#include "state/upgrade.h"

#include <inttypes.h>

leat_error *leat__check_version(const leat_value_version *build, const char *store,
                                uint32_t version)
{
    if (version <= leat__reads_version(build)) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_VERSION,
                                         "the store '%s' has values of version %" PRIu32
                                         ", and this build reads up to %" PRIu32,
                                         store, version, leat__reads_version(build)),
                          "run the later build, or give this one a `value_version` with "
                          "`reads_up_to` %" PRIu32,
                          version);
}

leat_error *leat__upgrade(const leat_value_version *build, const char *store, uint32_t from,
                          leat_arena *arena, leat_bytes *content)
{
    if (!content->data || from == leat__writes_version(build)) return NULL;
    leat_error *error = leat__check_version(build, store, from);
    if (error) return error;
    leat_buf out = leat_arena_buf(arena);
    leat_error *failure = build->upgrade(*content, from, &out, build->user);
    if (!failure && out.size > LEAT_MAX_VALUE_BYTES)
        failure =
            leat_error_new(LEAT_ERR_TOO_LARGE, "it grows past %d bytes", LEAT_MAX_VALUE_BYTES);
    if (!failure && out.failed) return leat_error_no_memory();
    if (!failure) {
        *content = leat_buf_bytes(&out);
        return NULL;
    }
    /* Under its own code, it could make a dead letter of the record that read the value. */
    error = leat_error_new(LEAT_ERR_CALLBACK,
                           "upgrading a value of the store '%s' from version %" PRIu32
                           " to %" PRId64 ": %s",
                           store, from, build->number, leat_error_message(failure));
    leat_error_free(failure);
    return error;
}

bool leat__value_set_version(leat__value *value, uint32_t version, leat_arena *arena)
{
    if (!version || !value->bytes.data) return true;
    size_t size = value->bytes.size;
    unsigned char *bytes = leat__arena_bytes(arena, size + LEAT__VERSION_BYTES);
    if (!bytes) return false;
    memcpy(bytes, value->bytes.data, size);
    bytes[size] = (unsigned char)version;
    bytes[size + 1] = (unsigned char)(version >> 8);
    value->bytes = (leat_bytes){bytes, size + LEAT__VERSION_BYTES};
    value->marks = LEAT__MARK_VERSION;
    return true;
}
