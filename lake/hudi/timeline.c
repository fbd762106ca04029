/* Only names that begin like a year are listed, which leaves out the folders beside them: staged
 * files, the archive, and Spark's metadata table. */
#include "lake/hudi/timeline.h"

#include "base/arena.h"
#include "base/calendar.h"
#include "base/text.h"
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct listing {
    size_t folder_size;
    leat_arena *arena;
    leat_buf files; /* A leat__instant for each. */
} listing;

size_t leat__instant_take(const char *text, char out[LEAT__INSTANT_BYTES])
{
    size_t size = strspn(text, "0123456789");
    if (size != 14 && size != 17) return 0;
    memcpy(out, text, size);
    out[size] = '\0';
    return size;
}

static leat__instant_action action_of(leat_bytes word)
{
    for (leat__instant_action action = 0; action < LEAT__ACTION_OTHER; action++)
        if (leat_bytes_equal(word, leat_text(leat__action_name(action)))) return action;
    return leat_bytes_equal(word, LEAT_LITERAL("clustering")) ? LEAT__ACTION_REPLACECOMMIT
                                                              : LEAT__ACTION_OTHER;
}

/* TIME[_COMPLETION].ACTION[.STATE], or TIME.inflight. */
static bool parse_name(const char *name, leat__instant *instant)
{
    size_t size = leat__instant_take(name, instant->time);
    if (!size) return false;
    name += size;
    if (*name == '_') name += 1 + leat__instant_take(name + 1, instant->completion);
    if (*name++ != '.') return false;
    if (strcmp(name, "inflight") == 0) name = "commit.inflight";
    size = strspn(name, "abcdefghijklmnopqrstuvwxyz");
    instant->action = action_of((leat_bytes){name, size});
    if (strcmp(name + size, ".requested") == 0)
        instant->state = LEAT__INSTANT_REQUESTED;
    else if (strcmp(name + size, ".inflight") == 0)
        instant->state = LEAT__INSTANT_INFLIGHT;
    else if (size && !name[size])
        instant->state = LEAT__INSTANT_COMPLETED;
    else
        return false;
    return true;
}

static leat_error *visit(const char *name, uint64_t size, void *user)
{
    (void)size;
    listing *found = user;
    leat__instant file = {0};
    if (!parse_name(name + found->folder_size, &file)) return NULL;
    file.files[file.state] = leat__arena_string(found->arena, name);
    leat_buf_append(&found->files, (leat_bytes){&file, sizeof file});
    return found->files.failed || !file.files[file.state] ? leat_error_no_memory() : NULL;
}

/* An action may change its name as it completes, but only a savepoint shares another's time. */
static int compare_instants(const leat__instant *a, const leat__instant *b)
{
    int order = strcmp(a->time, b->time);
    if (order) return order;
    return (a->action == LEAT__ACTION_SAVEPOINT) - (b->action == LEAT__ACTION_SAVEPOINT);
}

static int compare_files(const void *left, const void *right)
{
    const leat__instant *a = left, *b = right;
    int order = compare_instants(a, b);
    return order ? order : (int)a->state - (int)b->state;
}

/* Folds the files of each instant into one item, and returns how many there are. */
static size_t fold(leat__instant *files, size_t count)
{
    size_t kept = 0;
    if (count) qsort(files, count, sizeof *files, compare_files);
    for (size_t i = 0; i < count; i++) {
        leat__instant file = files[i];
        if (kept && compare_instants(&files[kept - 1], &file) == 0) {
            kept--;
            for (leat__instant_state state = 0; state < file.state; state++)
                file.files[state] = files[kept].files[state];
        }
        files[kept++] = file;
    }
    return kept;
}

leat_error *leat__timeline_load(leat_objects *table, int table_version, leat_arena *arena,
                                leat__timeline *out)
{
    const char *folder = table_version >= 8 ? ".hoodie/timeline/" : ".hoodie/";
    listing found = {.folder_size = strlen(folder), .arena = arena};
    leat_error *error = NULL;
    for (int millennium = 1; millennium <= 2 && !error; millennium++) {
        char prefix[32];
        snprintf(prefix, sizeof prefix, "%s%d", folder, millennium);
        error = leat_objects_list(table, prefix, visit, &found);
    }
    if (!error) {
        size_t count = fold((void *)found.files.data, found.files.size / sizeof(leat__instant));
        leat__instant *instants = leat__arena_array(arena, count + 1, sizeof *instants);
        if (instants && count) memcpy(instants, found.files.data, count * sizeof *instants);
        if (instants)
            *out = (leat__timeline){instants, count};
        else
            error = leat_error_no_memory();
    }
    leat_buf_free(&found.files);
    return leat_error_wrap(error, "listing the timeline");
}

const leat__instant *leat__timeline_find(const leat__timeline *timeline, const char *time)
{
    const leat__instant *instants = timeline->instants;
    size_t low = 0, high = timeline->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(instants[middle].time, time) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == timeline->count || strcmp(instants[low].time, time) != 0) return NULL;
    return instants[low].action == LEAT__ACTION_SAVEPOINT ? NULL : &instants[low];
}

const char *leat__action_name(leat__instant_action action)
{
    static const char *const names[] = {"commit", "deltacommit", "replacecommit", "compaction",
                                        "clean",  "rollback",    "savepoint",     "other"};
    return names[action];
}

void leat__instant_format(int64_t time_ms, char out[LEAT__INSTANT_BYTES])
{
    const int64_t last_ms = 253402300799999; /* Of the year 9999. */
    time_t seconds = (time_t)((time_ms < 0 ? 0 : time_ms > last_ms ? last_ms : time_ms) / 1000);
    struct tm parts;
    strftime(out, LEAT__INSTANT_BYTES, "%Y%m%d%H%M%S", gmtime_r(&seconds, &parts));
}

bool leat__instant_parse(const char *instant, int64_t *time_ms)
{
    char at[LEAT__INSTANT_BYTES], text[LEAT__CALENDAR_BYTES];
    size_t size = leat__instant_take(instant, at);
    if (!size || instant[size]) return false;
    snprintf(text, sizeof text, "%.4s-%.2s-%.2sT%.2s:%.2s:%.2s.%.3s", at, at + 4, at + 6, at + 8,
             at + 10, at + 12, size == 17 ? at + 14 : "000");
    leat__moment moment;
    if (!leat__calendar_parse(leat_text(text), LEAT__CALENDAR_DATE | LEAT__CALENDAR_TIME, &moment))
        return false;
    *time_ms = moment.seconds * 1000 + moment.nanos / 1000000;
    return true;
}
