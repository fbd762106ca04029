/* A reader of the lake table. A commit that showed in part would give itself away by the rest: rows
 * that change while the commit stays, or that come later under a commit that has been read. */
#include "lake.h"

#include "base/arena.h"
#include "base/calendar.h"
#include "base/text.h"
#include "lake/hudi/timeline.h"
#include "lake/sink/commit.h"
#include "workload.h"
#include <inttypes.h>
#include <leat/json.h>
#include <leat/lake_reader.h>
#include <stdio.h>

#define TIMELINE ".hoodie/"
#define READ_PERCENT 4
#define NO_ROW (-1)

static struct {
    lake_options options;
    memory_objects *objects;
    lake_progress progress;
    char carried[256]; /* The last log that was staged again. */
    bool changed;      /* Since it was read. */

    /* The last snapshot, by key. */
    int64_t read_ms, watermark_ms;
    int64_t ids[RECORDS_MOST];
    int64_t floors[RECORDS_MOST]; /* A row of a lower ordering value has been overruled. */
} table;

static void clear_ids(int64_t *ids)
{
    for (size_t key = 0; key < RECORDS_MOST; key++)
        ids[key] = NO_ROW;
}

void lake_audit_open(lake_options options, memory_objects *objects)
{
    memset(&table, 0, sizeof table);
    table.options = options;
    table.objects = objects;
    clear_ids(table.ids);
}

/* Of the instant that `text` begins with. 0: there is none. */
static int64_t time_in(const char *text)
{
    char instant[LEAT__INSTANT_BYTES];
    int64_t time_ms = 0;
    return text && leat__instant_take(text, instant) && leat__instant_parse(instant, &time_ms)
               ? time_ms
               : 0;
}

static int64_t time_after(const char *folder, const char *name)
{
    return leat__starts_with(name, folder) ? time_in(name + strlen(folder)) : 0;
}

static bool ends_with_commit(const char *name)
{
    const char *word = strstr(name, "commit");
    return word && strcmp(word, "commit") == 0;
}

static void note_change(const char *name)
{
    if (leat__starts_with(name, LEAT__STAGING_FOLDER)) return;
    table.changed = true;
    if (sim_chance(READ_PERCENT)) lake_audit_read();
}

void lake_audit_write(const char *name, const char *from)
{
    lake_progress *progress = &table.progress;
    int64_t time_ms = time_after(TIMELINE, name);
    SIM_CHECK(!time_ms || time_ms > progress->trimmed_ms || strstr(name, ".clean"),
              "%s returns to the timeline after it was trimmed", name);
    if (time_ms > progress->committed_ms && ends_with_commit(name)) {
        progress->committed_ms = time_ms;
        progress->clusterings += strstr(name, ".replacecommit") != NULL;
    }
    if (from && leat__starts_with(name, LEAT__STAGING_FOLDER))
        (void)snprintf(table.carried, sizeof table.carried, "%s", name);
    else if (from && strcmp(from, table.carried) == 0)
        progress->carried_logs++;
    note_change(name);
}

void lake_audit_removal(const char *name)
{
    lake_progress *progress = &table.progress;
    int64_t trimmed_ms = time_after(TIMELINE, name);
    int64_t swept_ms = time_after(LEAT__STAGING_FOLDER, name);
    if (trimmed_ms > progress->trimmed_ms && ends_with_commit(name))
        progress->trimmed_ms = trimmed_ms;
    if (swept_ms > progress->swept_ms && ends_with_commit(name)) progress->swept_ms = swept_ms;
    note_change(name);
}

lake_progress lake_audit_progress(void)
{
    return table.progress;
}

static int64_t number_of(leat_json value)
{
    int64_t number = 0;
    SIM_CHECK(leat_json_to_int64(value, &number), "a row of the table lacks a number");
    return number;
}

static void take_row(leat_lake_view *view, int64_t commit_ms, int64_t *ids, leat_arena *scratch)
{
    leat_buf json = leat_arena_buf(scratch);
    leat_json fields[5];
    leat_bytes instant = LEAT_NULL;
    sim_must(leat_lake_view_put_json(view, &json, NULL));
    sim_must(leat_json_pick(leat_buf_bytes(&json),
                            LEAT_LIST("id", "key", "rank", "part", "_hoodie_commit_time"), fields));
    int64_t id = number_of(fields[0]);
    lake_row row = lake_row_of((uint64_t)id);
    SIM_CHECK(workload_has_result((uint64_t)id) && !row.deletes &&
                  number_of(fields[1]) == (int64_t)row.key && number_of(fields[2]) == row.order &&
                  number_of(fields[3]) == row.part &&
                  leat_json_to_string(fields[4], scratch, &instant),
              "the table should not have the row %.*s", LEAT_FORMAT(leat_buf_bytes(&json)));
    SIM_CHECK(ids[row.key] == NO_ROW, "the table has the key %" PRIu64 " twice", row.key);
    ids[row.key] = id;
    if (id == table.ids[row.key]) return;
    int64_t written_ms = time_in(leat_arena_printf(scratch, "%.*s", LEAT_FORMAT(instant)).data);
    SIM_CHECK(written_ms > table.read_ms && written_ms <= commit_ms,
              "the row %.*s shows apart from its commit", LEAT_FORMAT(leat_buf_bytes(&json)));
    SIM_CHECK(row.order > table.floors[row.key], "the row %.*s had been overruled",
              LEAT_FORMAT(leat_buf_bytes(&json)));
    table.floors[row.key] = row.order;
}

/* The key's row has gone, and this is the lowest delete that can have done that. */
static int64_t order_of_delete(uint64_t key)
{
    int64_t lowest = INT64_MAX;
    for (uint64_t id = key; table.options.keys && id < RECORDS_MOST; id += table.options.keys) {
        lake_row row = lake_row_of(id);
        if (workload_has_result(id) && row.deletes && row.order > table.floors[key] &&
            row.order < lowest)
            lowest = row.order;
    }
    return lowest;
}

static int64_t watermark_of(const char *instant)
{
    leat_arena arena = {0};
    bool is_delta = table.options.type == LEAT_LAKE_MERGE_ON_READ;
    const memory_object *commit = memory_objects_find(
        table.objects,
        leat_arena_printf(&arena, TIMELINE "%s.%scommit", instant, is_delta ? "delta" : "").data);
    leat_json json = {0};
    if (commit) sim_must(leat_json_parse(leat_buf_bytes(&commit->content), &json));
    leat__moment moment = {0};
    leat__calendar_parse(leat_text(leat__commit_notes_of(json, &arena).watermark),
                         LEAT__CALENDAR_DATE | LEAT__CALENDAR_TIME | LEAT__CALENDAR_ZONE, &moment);
    leat__arena_release(&arena);
    return commit ? moment.seconds * 1000 + moment.nanos / 1000000 : table.watermark_ms;
}

/* A key with no row may have been deleted since. */
static void check_watermark(int64_t watermark_ms)
{
    SIM_CHECK(watermark_ms >= table.watermark_ms, "the table's watermark goes back");
    table.watermark_ms = watermark_ms;
    for (uint64_t id = 0; id < RECORDS_MOST; id++) {
        if (!workload_has_result(id) || workload_time_ms(id) + DISORDER_MS >= watermark_ms)
            continue;
        lake_row row = lake_row_of(id);
        int64_t shown = table.ids[row.key];
        SIM_CHECK(shown == NO_ROW ? table.options.keys > 0
                                  : lake_row_of((uint64_t)shown).order >= row.order,
                  "the watermark has passed record %" PRIu64 ", which the table lacks", id);
    }
}

static void take_view(leat_lake_view *view)
{
    static int64_t ids[RECORDS_MOST];
    clear_ids(ids);
    int64_t commit_ms = time_in(leat_lake_view_commit(view));
    SIM_CHECK(commit_ms == table.progress.committed_ms, "a reader misses the newest commit");
    leat_arena scratch = {0};
    for (bool found = true; found; leat_arena_reset(&scratch)) {
        sim_must(leat_lake_view_next(view, &found));
        if (found) take_row(view, commit_ms, ids, &scratch);
    }
    leat__arena_release(&scratch);
    for (uint64_t key = 0; key < RECORDS_MOST; key++) {
        if (ids[key] != NO_ROW || table.ids[key] == NO_ROW) continue;
        table.floors[key] = order_of_delete(key);
        SIM_CHECK(commit_ms > table.read_ms && table.floors[key] != INT64_MAX,
                  "the row of record %" PRId64 " has left the table", table.ids[key]);
    }
    memcpy(table.ids, ids, sizeof ids);
    table.read_ms = commit_ms;
    if (commit_ms) check_watermark(watermark_of(leat_lake_view_commit(view)));
}

void lake_audit_read(void)
{
    if (!table.changed || !memory_objects_find(table.objects, TIMELINE "hoodie.properties")) return;
    table.changed = false;
    leat_objects *objects = NULL;
    leat_lake_table *opened = NULL;
    leat_lake_view *view = NULL;
    sim_must(leat_objects_new("sim://lake", &memory_objects_backend, table.objects, &objects));
    sim_must(leat_lake_open(objects, &opened));
    sim_must(leat_lake_view_new(opened, LEAT_LAKE_QUERY(.flags = LEAT_LAKE_WITH_META), &view));
    take_view(view);
    leat_lake_view_free(view);
    leat_lake_close(opened);
    leat_objects_close(objects);
}

bool lake_is_exact(void)
{
    if (!table.options.writers) return true;
    lake_audit_read();
    static int64_t winners[RECORDS_MOST];
    clear_ids(winners);
    for (uint64_t id = 0; id < RECORDS_MOST; id++) {
        lake_row row = lake_row_of(id);
        int64_t *winner = &winners[row.key];
        if (workload_has_result(id) &&
            (*winner == NO_ROW || row.order > lake_row_of((uint64_t)*winner).order))
            *winner = (int64_t)id;
    }
    for (size_t key = 0; key < RECORDS_MOST; key++) {
        bool lives = winners[key] != NO_ROW && !lake_row_of((uint64_t)winners[key]).deletes;
        if (table.ids[key] != (lives ? winners[key] : NO_ROW)) return false;
    }
    return true;
}

bool lake_staging_is_empty(void)
{
    for (const memory_object *at = table.objects->first; at; at = at->next)
        if (leat__starts_with(at->name, LEAT__STAGING_FOLDER)) return false;
    return true;
}
