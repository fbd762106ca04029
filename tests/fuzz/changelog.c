/* Feeds a copy arbitrary changelog records. A fuzzer would never find a checksum, so the input is
 * also tried as an epoch's body, inside sound envelopes. */
#include "state/changelog.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void must(leat_error *error)
{
    if (error) abort();
}

/** A record is refused as damaged, or not at all, and a refused one changes nothing. */
static void apply(leat__state *state, leat_bytes record)
{
    uint64_t before = leat__state_position(state, NULL).sequence;
    leat_error *error = leat__state_apply(state, 0, record);
    leat_error_code code = leat_error_get_code(error);
    if (error && code != LEAT_ERR_CORRUPT && code != LEAT_ERR_VERSION && code != LEAT_ERR_DATA_LOSS)
        abort();
    if (error && leat__state_position(state, NULL).sequence != before) abort();
    if (leat__state_open_bytes(state)) abort();
    leat_error_free(error);
}

static void apply_as_body(leat__state *state, leat_bytes body)
{
    leat__changelog_writer writer = {0};
    leat__sealed sealed = {0};
    leat_buf_append(&writer.body, body);
    must(leat__changelog_finish(&writer, leat__state_position(state, NULL).sequence + 1, 1,
                                LEAT__ENVELOPE_BYTES + 100, &sealed));
    for (size_t i = 0; i < sealed.part_count; i++)
        apply(state, sealed.parts[i]);
    leat__changelog_writer_free(&writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat__storage *storage = NULL;
    leat__state *state = NULL;
    must(leat__storage_open(&(leat__storage_options){0}, &storage));
    must(leat__state_open(storage, "fuzz", (leat__topic_id){{0}}, &state));
    apply(state, (leat_bytes){data, size});
    for (int round = 0; size && round < 2; round++)
        apply_as_body(state, (leat_bytes){data, size});
    leat__state_close(state);
    leat__storage_close(storage);
    return 0;
}
