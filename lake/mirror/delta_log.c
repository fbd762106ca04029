#include "lake/mirror/delta_log.h"

#include "base/text.h"
#include "lake/json.h"
#include <inttypes.h>

#define VERSION_DIGITS 20
#define MOST_NOTE_BYTES 4096

int64_t leat__delta_version_of(const char *name, const char *ending)
{
    int64_t version = -1;
    if (!leat__starts_with(name, LEAT__DELTA_FOLDER "00")) return -1;
    name += strlen(LEAT__DELTA_FOLDER);
    if (strcspn(name, ".") == VERSION_DIGITS &&
        (!ending || strcmp(name + VERSION_DIGITS, ending) == 0))
        leat__whole_number((leat_bytes){name + 2, VERSION_DIGITS - 2}, &version);
    return version;
}

const char *leat__delta_name(leat_arena *arena, int64_t version, const char *ending)
{
    return leat_arena_printf(arena, LEAT__DELTA_FOLDER "%020" PRId64 "%s", version, ending).data;
}

/* A listing is no snapshot, so it may have missed an entry that was being written. */
static leat_error *confirm_gap(leat__look *look, int64_t version)
{
    const char *name = leat__delta_name(look->arena, version, LEAT__DELTA_ENTRY);
    if (!name) return leat_error_no_memory();
    leat_buf byte = leat_arena_buf(look->arena);
    leat_error *error = leat_objects_get(look->table, name, 0, 1, &byte);
    if (leat__is_absence(&error) || error) return error;
    return leat_error_new(LEAT_ERR_NOT_FOUND, "%s exists, but is not listed", name);
}

leat_error *leat__delta_list(leat__look *look, leat__delta_log *out)
{
    *out = (leat__delta_log){.oldest = -1, .newest = -1};
    leat_error *error = leat__list(look->table, LEAT__DELTA_FOLDER, look->arena, &out->listing);
    if (error) return error;
    int64_t first = -1, run = -1, checkpoint = -1; /* `run` is where the last gap ends. */
    for (size_t i = 0; i < out->listing.count; i++) {
        const char *name = out->listing.objects[i].name;
        int64_t version = leat__delta_version_of(name, LEAT__DELTA_ENTRY);
        if (leat__delta_version_of(name, LEAT__DELTA_CHECKPOINT) >= 0)
            checkpoint = leat__delta_version_of(name, NULL);
        if (version < 0) continue;
        if (first < 0) first = version;
        if (run < 0 || version != out->newest + 1) {
            run = version;
            out->oldest = -1;
        }
        if (out->oldest < 0 && (!version || version == checkpoint)) out->oldest = version;
        out->newest = version;
    }
    look->version = out->newest;
    if (run > first && (error = confirm_gap(look, run - 1))) return error;
    if (out->oldest >= 0 || (out->newest < 0 && checkpoint < 0)) return NULL;
    return leat_error_new(LEAT_ERR_NOT_FOUND, "the version %" PRId64 " is missing",
                          run < 0 ? checkpoint : run - 1);
}

int64_t leat__delta_checkpoint_before(const leat__delta_log *log, int64_t version)
{
    for (size_t i = log->listing.count; i-- > 0;) {
        int64_t found =
            leat__delta_version_of(log->listing.objects[i].name, LEAT__DELTA_CHECKPOINT);
        if (found >= log->oldest && found <= version) return found;
    }
    return -1;
}

leat_error *leat__delta_read_note(leat__look *look, int64_t version, leat__delta_note *out)
{
    const char *name = leat__delta_name(look->arena, version, LEAT__DELTA_ENTRY);
    if (!name) return leat_error_no_memory();
    leat_buf start = leat_arena_buf(look->arena);
    leat_error *error = leat_objects_get(look->table, name, 0, MOST_NOTE_BYTES, &start);
    if (error) return error;
    leat_bytes rest = leat_buf_bytes(&start);
    leat_json line = {0};
    leat_error_free(leat_json_parse(leat__next_field(&rest, '\n'), &line));
    leat_json info = leat_json_field(line, "commitInfo");
    uint64_t format = leat__json_count(leat_json_field(info, "leat.format"));
    if (format > LEAT__LAKE_FORMAT || (!line.type && start.size < MOST_NOTE_BYTES))
        return leat__lake_format_error(name, format);
    *out = (leat__delta_note){leat__mark_of(info, look->arena),
                              leat__json_text(leat_json_field(info, "leat.table"), look->arena),
                              leat__json_count(leat_json_field(info, "leat.files"))};
    return *out->mark.instant ? NULL : leat__foreign_metadata(look->table, name);
}
