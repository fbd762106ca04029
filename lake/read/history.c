/* The timeline is listed before the files, so the files of every commit in the view are there to be
 * listed. But a listing is no snapshot, and a cleaner may be at work. So the timeline is listed
 * again afterwards, to learn whether the first listing had holes or the view has been cleaned. */
#include "lake/read/history.h"

#include "lake/hudi/body.h"
#include "lake/json.h"

/* What the bounds of an incremental query are compared with. */
static const char *stamp_of(const leat__instant *instant)
{
    return *instant->completion ? instant->completion : instant->time;
}

static const char *limit_of(const leat_lake_query *query)
{
    return query->as_of ? query->as_of : query->until;
}

static bool in_view(const leat__history *history, const leat__instant *instant)
{
    const leat_lake_query *query = &history->query;
    return leat__is_commit(instant) &&
           (!query->as_of || strcmp(instant->time, query->as_of) <= 0) &&
           (!query->until || strcmp(stamp_of(instant), query->until) <= 0);
}

bool leat__history_shows(const leat__history *history, const char *time)
{
    const leat__instant *instant = leat__timeline_find(&history->timeline, time);
    if (instant) return in_view(history, instant);
    return history->newest && strcmp(time, history->horizon) < 0 &&
           strcmp(time, history->newest->time) < 0;
}

bool leat__history_is_new(const leat__history *history, const char *time)
{
    if (!history->query.since) return true;
    const leat__instant *instant = leat__timeline_find(&history->timeline, time);
    return strcmp(instant ? stamp_of(instant) : time, history->query.since) > 0;
}

static const char *horizon_of(leat__timeline timeline)
{
    for (const leat__instant *at = timeline.instants; at < timeline.instants + timeline.count; at++)
        if (leat__is_commit(at) || at->action == LEAT__ACTION_COMPACTION) return at->time;
    return "";
}

static void note_files(leat__history *history, const leat__instant *commit, leat_json body,
                       leat_arena *arena)
{
    leat_json partition, list, item, map = leat_json_field(body, "partitionToWriteStats");
    for (size_t outer = 0; leat_json_next(map, &outer, NULL, &list);) {
        for (size_t inner = 0; leat_json_next(list, &inner, NULL, &item);) {
            leat__written file = {leat__json_text(leat_json_field(item, "path"), arena),
                                  leat__json_count(leat_json_field(item, "fileSizeInBytes")),
                                  commit};
            leat_buf_append(&history->written, (leat_bytes){&file, sizeof file});
        }
    }
    map = leat_json_field(body, "partitionToReplaceFileIds");
    for (size_t outer = 0; leat_json_next(map, &outer, &partition, &list);) {
        leat__group_name group = {.partition = leat__json_text(partition, arena)};
        for (size_t inner = 0; leat_json_next(list, &inner, NULL, &item);) {
            group.id = leat__json_text(item, arena);
            leat_buf_append(&history->replaced, (leat_bytes){&group, sizeof group});
        }
    }
}

static leat_error *read_commit(leat__history *history, const leat__instant *commit,
                               leat_arena *arena, leat_arena *scratch, leat_buf *schema)
{
    leat_json body;
    const char *name = commit->files[LEAT__INSTANT_COMPLETED];
    leat_error *error = leat__body_load(history->table->objects, name, scratch, &body);
    if (error) return error;
    note_files(history, commit, body, arena);
    leat_json extra = leat_json_field(body, "extraMetadata");
    if (*leat__json_text(leat_json_field(extra, "latest_schema"), scratch))
        return leat_error_fix(leat_error_new(LEAT_ERR_VERSION,
                                             "%s tracks columns by id, and leat matches names",
                                             name),
                              "read the table with Spark and hoodie.schema.on.read.enable");
    const char *operation = leat__json_text(leat_json_field(body, "operationType"), scratch);
    const char *text = leat__json_text(leat_json_field(extra, "schema"), scratch);
    if (*text == '{' && strcmp(operation, "COMPACT") != 0 && strcmp(operation, "CLUSTER") != 0) {
        leat_buf_clear(schema);
        leat_buf_append(schema, leat_text(text));
        history->schema = leat_buf_bytes(schema);
    }
    return arena->failed || scratch->failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__history_load(const leat_lake_table *table, const leat_lake_query *query,
                               leat_arena *arena, leat__history *out)
{
    leat__history history = {.table = table,
                             .query = *query,
                             .written = leat_arena_buf(arena),
                             .replaced = leat_arena_buf(arena)};
    leat_error *error =
        leat__timeline_load(table->objects, table->version, arena, &history.timeline);
    if (error) return error;
    history.horizon = horizon_of(history.timeline);

    leat_arena scratch = {0};
    leat_buf schema = leat_arena_buf(arena);
    const leat__instant *first = NULL;
    for (size_t i = 0; i < history.timeline.count && !error; i++) {
        const leat__instant *instant = &history.timeline.instants[i];
        if (!first && leat__is_commit(instant)) first = instant;
        if (!in_view(&history, instant)) continue;
        if (!history.oldest) history.oldest = instant;
        history.newest = instant;
        error = read_commit(&history, instant, arena, &scratch, &schema);
        leat_arena_reset(&scratch);
    }
    leat__arena_release(&scratch);
    if (!error && first && !history.newest) {
        error = leat_error_new(LEAT_ERR_DATA_LOSS,
                               "the timeline does not reach back to %s: older commits were "
                               "trimmed, or there were none",
                               limit_of(query));
        return leat_error_fix(error, "ask for %s or later",
                              query->until ? stamp_of(first) : first->time);
    }
    if (!error) *out = history;
    return error;
}

/* The oldest commit that the cleans leave readable, counting one that is under way; or empty. */
static leat_error *read_retained(const leat__history *history, leat__timeline timeline,
                                 leat_arena *arena, const char **retained)
{
    *retained = "";
    for (size_t i = timeline.count; i-- && !**retained;) {
        const leat__instant *clean = &timeline.instants[i];
        if (clean->action != LEAT__ACTION_CLEAN) continue;
        leat_json body;
        leat_error *error =
            leat__body_load(history->table->objects, clean->files[clean->state], arena, &body);
        if (error) return error;
        leat_json planned = leat_json_field(body, "earliestInstantToRetain");
        *retained = leat__json_text(planned.type ? leat_json_field(planned, "timestamp")
                                                 : leat_json_field(body, "earliestCommitToRetain"),
                                    arena);
    }
    return arena->failed ? leat_error_no_memory() : NULL;
}

static bool is_saved(leat__timeline timeline, const leat__instant *commit)
{
    for (const leat__instant *at = timeline.instants; at < timeline.instants + timeline.count; at++)
        if (at->action == LEAT__ACTION_SAVEPOINT && at->state == LEAT__INSTANT_COMPLETED &&
            strcmp(at->time, commit->time) == 0)
            return true;
    return false;
}

static leat_error *check_cleans(const leat__history *history, leat__timeline now, leat_arena *arena)
{
    if (!history->newest) return NULL;
    const char *retained;
    leat_error *error = read_retained(history, now, arena, &retained);
    if (error) return error;
    if (strcmp(history->newest->time, retained) < 0 && !is_saved(now, history->newest)) {
        error = leat_error_new(LEAT_ERR_DATA_LOSS, "the files of commit %s have been cleaned",
                               history->newest->time);
        if (limit_of(&history->query))
            return leat_error_fix(error, "ask for %s or later", retained);
        return leat_error_fix(error, "read again, or have the writer keep more commits");
    }
    if (!history->query.since) return NULL;
    const leat__instant *lost = NULL;
    for (const leat__instant *at = history->oldest; at <= history->newest; at++)
        if (in_view(history, at) && leat__history_is_new(history, at->time) &&
            strcmp(at->time, retained) < 0)
            lost = at;
    if (!lost) return NULL;
    error = leat_error_new(LEAT_ERR_DATA_LOSS, "the range holds commit %s, which has been cleaned",
                           lost->time);
    return leat_error_fix(error, "read a snapshot, or the changes since %s", stamp_of(lost));
}

/* A replica that catches up trims all its commits at once, and a listing may then find none. */
static leat_error *check_overtaken(leat__history *history, leat__timeline now)
{
    const char *horizon = horizon_of(now), *newest = history->newest ? history->newest->time : "";
    history->stale = strcmp(horizon, newest) > 0 && (*newest || !*history->horizon);
    if (!history->stale) return NULL;
    return leat_error_fix(
        leat_error_new(LEAT_ERR_UNAVAILABLE, "the timeline was replaced as the table was listed"),
        "read again");
}

leat_error *leat__history_confirm(leat__history *history, leat_arena *arena)
{
    leat__timeline now;
    leat_error *error =
        leat__timeline_load(history->table->objects, history->table->version, arena, &now);
    if (error) return error;
    if (!history->newest) return check_overtaken(history, now);
    for (const leat__instant *at = now.instants; at < now.instants + now.count; at++) {
        if (!in_view(history, at) || strcmp(at->time, history->newest->time) > 0) continue;
        const leat__instant *seen = leat__timeline_find(&history->timeline, at->time);
        history->stale = !seen || !leat__is_commit(seen);
        if (history->stale)
            return leat_error_fix(leat_error_new(LEAT_ERR_UNAVAILABLE,
                                                 "commit %s completed behind a newer one as the "
                                                 "table was listed",
                                                 at->time),
                                  "read again");
    }
    /* The first listing may have seen an old commit and missed the next, as both were trimmed. */
    if (strcmp(horizon_of(now), history->horizon) > 0) history->horizon = horizon_of(now);
    error = check_cleans(history, now, arena);
    return error ? error : check_overtaken(history, now);
}

leat_error *leat__history_check_cleans(const leat__history *history)
{
    leat_arena arena = {0};
    leat__timeline now;
    leat_error *error =
        leat__timeline_load(history->table->objects, history->table->version, &arena, &now);
    if (!error) error = check_cleans(history, now, &arena);
    leat__arena_release(&arena);
    return error;
}
