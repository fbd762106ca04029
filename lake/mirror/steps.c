#include "lake/mirror/steps.h"

#include "lake/json.h"
#include "lake/upkeep/checkpoint.h"
#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#define INSTANT_KEY "leat.instant"
#define WATERMARK_KEY "leat.watermark"
#define FILES_KEY "leat.files-hash"
#define SCHEMA_KEY "leat.schema-hash"

static void put_hash(leat_buf *out, const char *name, uint64_t hash)
{
    char text[17];
    snprintf(text, sizeof text, "%016" PRIx64, hash);
    leat__json_put_text(out, name, text);
}

void leat__mark_put(leat_buf *out, leat__mark mark)
{
    leat__json_put_text(out, INSTANT_KEY, mark.instant);
    if (*mark.watermark) leat__json_put_text(out, WATERMARK_KEY, mark.watermark);
    put_hash(out, FILES_KEY, mark.files);
    put_hash(out, SCHEMA_KEY, mark.schema);
}

leat__mark leat__mark_of(leat_json object, leat_arena *arena)
{
    leat__mark mark = {leat__json_text(leat_json_field(object, INSTANT_KEY), arena),
                       leat__json_text(leat_json_field(object, WATERMARK_KEY), arena),
                       leat__stock_checksum_of(leat_json_field(object, FILES_KEY)),
                       leat__stock_checksum_of(leat_json_field(object, SCHEMA_KEY))};
    int64_t time_ms;
    return leat__instant_parse(mark.instant, &time_ms) ? mark : LEAT__NO_MARK;
}

int64_t leat__instant_number(const char *instant)
{
    int64_t number = 0;
    for (size_t i = 0; i < LEAT__INSTANT_BYTES - 1; i++)
        number = number * 10 + (*instant ? *instant++ - '0' : 0);
    return number;
}

static uint64_t hash_of(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

bool leat__mark_is_known(const leat__inventory *inventory, leat__mark mark)
{
    for (size_t i = 0; i < inventory->file_count; i++)
        if (leat__shows(&inventory->files[i], mark.instant))
            mark.files -= hash_of(inventory->files[i].path);
    return !mark.files;
}

static leat__step step_to(const leat__inventory *inventory, leat__mark from,
                          const leat__kept_commit *commit)
{
    leat__step step = {
        commit, from,
        .to = {commit->time, commit->notes.watermark, 0, hash_of(commit->notes.schema)}};
    leat__instant_parse(commit->time, &step.time_ms);
    bool alone = *from.instant; /* No earlier commit's change comes with it. */
    for (const leat__stock *file = inventory->files, *end = file + inventory->file_count;
         file < end; file++) {
        if (leat__step_removes(&step, file)) {
            step.removed++;
            alone &= strcmp(file->removed, commit->time) == 0;
        }
        if (!leat__shows(file, commit->time)) continue;
        step.file_count++;
        step.bytes += file->bytes;
        step.to.files += hash_of(file->path);
        if (!leat__step_adds(&step, file)) continue;
        step.added++;
        alone &= strcmp(file->added, commit->time) == 0;
    }
    step.rewrites = alone && commit->effect == LEAT__EFFECT_CLUSTER;
    return step;
}

/* A sink that takes its schema from its rows has none at first. */
static bool is_reachable(const leat__inventory *inventory, const leat__kept_commit *commit)
{
    return *commit->notes.schema &&
           strcmp(commit->time, leat__inventory_latest(inventory)->notes.earliest) >= 0;
}

leat__step leat__step_after(const leat__inventory *inventory, leat__mark mark)
{
    for (size_t i = 0; i < inventory->commit_count; i++) {
        const leat__kept_commit *commit = &inventory->commits[i];
        if (strcmp(commit->time, mark.instant) <= 0 || !is_reachable(inventory, commit)) continue;
        leat__step step = step_to(inventory, mark, commit);
        if (step.added || step.removed || step.to.schema != mark.schema ||
            strcmp(step.to.watermark, mark.watermark) != 0)
            return step;
    }
    return (leat__step){0};
}

leat__step leat__step_across(const leat__inventory *inventory, leat__mark mark)
{
    for (size_t i = 0; i < inventory->commit_count; i++) {
        const leat__kept_commit *commit = &inventory->commits[i];
        if (strcmp(commit->time, mark.instant) < 0 || !is_reachable(inventory, commit)) continue;
        leat__step step = step_to(inventory, mark, commit);
        step.rewrites = false;
        return step;
    }
    return (leat__step){0};
}
