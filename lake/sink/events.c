/* Events are read off the table, not off what this publisher did, so they cover the commits of a
 * predecessor and of any clustering too. The note says how far they have been told:
 *
 *      {"format":1,"commit":INSTANT,"clean":INSTANT}
 *
 * It commits before the next round is published, and a round's clean spares the round before. So
 * nothing is trimmed before it has been told. */
#include "lake/sink/events.h"

#include "base/text.h"
#include "lake/json.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/cleaner.h"

#define LARGEST_SCHEMA_BYTES ((size_t)256 << 10) /* Well within what any topic takes. */

/* One gathering. */
typedef struct telling {
    leat__events *events;
    const leat__inventory *inventory;
    const char *url;
    const char *last_commit, *last_clean;
    leat_buf line;
    leat_arena arena;
} telling;

typedef struct counts {
    uint64_t files, bytes, rows, partitions, superseded;
} counts;

static leat_buf *begin(telling *self, const char *event, const char *instant)
{
    leat_buf *line = &self->line;
    leat_buf_clear(line);
    leat_json_begin_object(line, NULL);
    leat__json_put_count(line, "format", LEAT__LAKE_FORMAT);
    leat__json_put_text(line, "event", event);
    leat__json_put_text(line, "table", self->events->table);
    leat__json_put_text(line, "instant", instant);
    leat__json_put_text(line, "url", self->url);
    return line;
}

static void end(telling *self)
{
    leat_buf *records = &self->events->records;
    leat_json_end_object(&self->line);
    leat_buf_append(records, leat_buf_bytes(&self->line));
    leat_buf_append(records, LEAT_LITERAL("\n"));
    records->failed |= self->line.failed;
}

static void put_or_null(leat_buf *line, const char *name, const char *text)
{
    leat__json_put_text(line, name, *text ? text : NULL);
}

static void tell_schema(telling *self, const leat__kept_commit *commit)
{
    const char *schema = commit->notes.schema;
    if (strcmp(schema, commit > self->inventory->commits ? commit[-1].notes.schema : "") == 0)
        return;
    put_or_null(begin(self, "schema", commit->time), "schema",
                strlen(schema) <= LARGEST_SCHEMA_BYTES ? schema : "");
    end(self);
}

/* Counts the commit's part in the partition whose files begin at `*next`, and moves past them. What
 * a retained commit has superseded is still there, so the oldest shows whether it is new. */
static void tell_partition(telling *self, const char *time, const leat__stock **next, counts *sums)
{
    const leat__stock *file = *next, *last = self->inventory->files + self->inventory->file_count;
    leat_bytes partition = leat__path_partition(file->path);
    uint64_t files_before = sums->files;
    bool is_older = false;
    for (; file < last && leat_bytes_equal(leat__path_partition(file->path), partition); file++) {
        if (file->kind == LEAT__STOCK_HIDDEN) continue;
        int age = strcmp(file->added, time);
        is_older |= age < 0;
        sums->superseded += file->removed && strcmp(file->removed, time) == 0;
        if (age) continue;
        sums->files++;
        sums->bytes += file->bytes;
        sums->rows += file->rows;
    }
    *next = file;
    if (!partition.size || sums->files == files_before) return;
    sums->partitions++;
    if (is_older) return;
    leat_json_put_string(begin(self, "partition", time), "partition", partition);
    end(self);
}

static void tell_commit(telling *self, const leat__kept_commit *commit)
{
    const leat__inventory *inventory = self->inventory;
    counts sums = {0};
    tell_schema(self, commit);
    for (const leat__stock *next = inventory->files;
         next && next < inventory->files + inventory->file_count;)
        tell_partition(self, commit->time, &next, &sums);
    leat_buf *line = begin(self, "commit", commit->time);
    put_or_null(line, "previous", commit->notes.previous);
    leat__json_put_text(line, "action", leat__action_name(commit->action));
    leat__json_put_text(line, "operation", leat__effect_name(commit->effect));
    leat__json_put_count(line, "files", sums.files);
    leat__json_put_count(line, "bytes", sums.bytes);
    leat__json_put_count(line, "rows", sums.rows);
    leat__json_put_count(line, "partitions", sums.partitions);
    leat__json_put_count(line, "superseded_files", sums.superseded);
    put_or_null(line, "watermark", commit->notes.watermark);
    end(self);
    self->last_commit = commit->time;
}

/* A clean lies in the second of the round that chose its earliest, ahead of any clustering. */
static void tell_clean(telling *self, const leat__kept_commit *chooser)
{
    const leat__timeline *timeline = &self->inventory->timeline;
    const leat__instant *at = leat__timeline_find(timeline, chooser->time);
    for (; at && at < timeline->instants + timeline->count; at++) {
        if (strncmp(at->time, chooser->time, LEAT__SECOND_DIGITS) != 0) break;
        if (!leat__is_own_clean(at) || at->state != LEAT__INSTANT_COMPLETED ||
            strcmp(at->time, self->last_clean) <= 0)
            continue;
        leat__json_put_text(begin(self, "clean", at->time), "earliest", chooser->notes.earliest);
        end(self);
        self->last_clean = at->time;
    }
}

static leat_error *read_note(telling *self, leat_bytes note)
{
    leat_json values[3] = {0};
    leat_error_free(leat_json_pick(note, LEAT_LIST("format", "commit", "clean"), values));
    self->last_commit = leat__json_text(values[1], &self->arena);
    self->last_clean = leat__json_text(values[2], &self->arena);
    if (!note.size || leat__json_count(values[0]) == LEAT__LAKE_FORMAT) return NULL;
    return leat__lake_format_error("the note of its last event", leat__json_count(values[0]));
}

static void write_note(const telling *self, leat_buf *note)
{
    leat_json_begin_object(note, NULL);
    leat__json_put_count(note, "format", LEAT__LAKE_FORMAT);
    leat__json_put_text(note, "commit", self->last_commit);
    leat__json_put_text(note, "clean", self->last_clean);
    leat_json_end_object(note);
}

leat_error *leat__events_gather(leat__events *events, const leat__lake *lake, leat_objects *table,
                                const leat__inventory *inventory,
                                const leat_publication *publication)
{
    leat__events_release(events);
    if (!lake->events_topic) return NULL;
    events->table = lake->spec.name;
    telling self = {.events = events, .inventory = inventory, .url = leat_objects_url(table)};
    leat_error *error = read_note(&self, publication->note);
    /* The sink from before a reset has told what came before that. */
    for (size_t i = 0; i < inventory->commit_count && !publication->note.size; i++)
        if (inventory->commits[i].effect == LEAT__EFFECT_OVERWRITE &&
            leat__is_released(&inventory->commits[i].notes)) {
            self.last_commit = inventory->commits[i].notes.previous;
            self.last_clean = inventory->commits[i].time;
        }
    for (size_t i = 0; i < inventory->commit_count && !error; i++) {
        const leat__kept_commit *commit = &inventory->commits[i];
        if (strcmp(commit->time, self.last_commit) > 0) tell_commit(&self, commit);
        tell_clean(&self, commit);
    }
    write_note(&self, &events->note);
    if (!error && (self.arena.failed || events->records.failed || events->note.failed))
        error = leat_error_no_memory();
    leat_buf_free(&self.line);
    leat__arena_release(&self.arena);
    return error;
}

leat_bytes leat__events_forward(leat__events *events, leat_context *context,
                                const leat_publication *publication)
{
    if (!events->records.size) return publication->note;
    for (leat_bytes rest = leat_buf_bytes(&events->records); rest.size;)
        leat_forward(context, &(leat_record){.key = leat_text(events->table),
                                             .value = leat__next_field(&rest, '\n'),
                                             .timestamp_ms = publication->time_ms});
    return leat_buf_bytes(&events->note);
}

void leat__events_release(leat__events *events)
{
    leat_buf_free(&events->records);
    leat_buf_free(&events->note);
    *events = (leat__events){0};
}
