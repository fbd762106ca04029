/* The source's retention protects queries by the source's clock. A copy that catches up would clean
 * within moments what its readers have just begun on, so it keeps a clock of its own: empty objects
 * named seen-COMMIT-MILLISECONDS. No query that began after that time reads an earlier commit. */
#include "lake/replica/pass.h"

#include "base/clock.h"
#include "base/text.h"
#include <inttypes.h>

#define SIGHTING LEAT__REPLICA_FOLDER "seen-"
#define SIGHTINGS_PER_GRACE 4

static bool read_sighting(const char *name, char commit[LEAT__INSTANT_BYTES], int64_t *time_ms)
{
    if (!leat__starts_with(name, SIGHTING)) return false;
    name += strlen(SIGHTING);
    size_t size = leat__instant_take(name, commit);
    return size && name[size] == '-' && leat__whole_number(leat_text(name + size + 1), time_ms);
}

leat_error *leat__grace_read(leat__replica *self)
{
    int64_t seen_ms = 0, due_ms = leat__clock_ms(CLOCK_REALTIME) - self->options.grace_ms;
    char commit[LEAT__INSTANT_BYTES];
    leat_error *error = NULL;
    bool is_found = !self->options.grace_ms;
    self->unread = is_found ? NULL : "";
    for (size_t i = self->staged.count; i-- && !error;) {
        const char *name = self->staged.objects[i].name;
        if (!read_sighting(name, commit, &seen_ms)) continue;
        if (is_found) {
            error = leat_objects_delete(self->options.target, name);
        } else if ((is_found = seen_ms <= due_ms)) {
            self->unread = leat__arena_string(&self->arena, commit);
            if (!self->unread) error = leat_error_no_memory();
        }
    }
    return error;
}

leat_error *leat__grace_note(leat__replica *self)
{
    int64_t seen_ms = 0, now_ms = leat__clock_ms(CLOCK_REALTIME);
    const char *latest = leat__replica_latest(self);
    char commit[LEAT__INSTANT_BYTES];
    if (!self->options.grace_ms) return NULL;
    for (size_t i = 0; i < self->staged.count; i++)
        if (read_sighting(self->staged.objects[i].name, commit, &seen_ms) && seen_ms <= now_ms &&
            (strcmp(commit, latest) == 0 ||
             now_ms - seen_ms < self->options.grace_ms / SIGHTINGS_PER_GRACE))
            return NULL;
    const char *name = leat_arena_printf(&self->arena, SIGHTING "%s-%" PRId64, latest, now_ms).data;
    if (!name) return leat_error_no_memory();
    return leat_objects_put(self->options.target, name, LEAT_LITERAL(""));
}
