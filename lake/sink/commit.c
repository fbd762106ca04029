#include "lake/sink/commit.h"

#include "base/buf.h"
#include "lake/json.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/checkpoint.h"
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

static const struct {
    const char *key;
    size_t offset;
} notes_fields[] = {
    {"schema", offsetof(leat__commit_notes, schema)},
    {"leat.identity", offsetof(leat__commit_notes, identity)},
    {"leat.round", offsetof(leat__commit_notes, round)},
    {"leat.previous", offsetof(leat__commit_notes, previous)},
    {"leat.earliest", offsetof(leat__commit_notes, earliest)},
    {"leat.offsets", offsetof(leat__commit_notes, offsets)},
    {"leat.watermark", offsetof(leat__commit_notes, watermark)},
    {"leat.watermarks", offsetof(leat__commit_notes, watermarks)},
    {"leat.shape", offsetof(leat__commit_notes, shape)},
    {"leat.overwritten", offsetof(leat__commit_notes, overwritten)},
    {"leat.heir", offsetof(leat__commit_notes, heir)},
    {"leat.firsts", offsetof(leat__commit_notes, firsts)},
    {"leat.superseded", offsetof(leat__commit_notes, superseded)},
    {"leat.hidden", offsetof(leat__commit_notes, hidden)},
    {"leat.order", offsetof(leat__commit_notes, order)},
};

#define NOTE_COUNT (sizeof notes_fields / sizeof *notes_fields)

static const char **note_at(leat__commit_notes *notes, size_t index)
{
    return (const char **)(void *)((char *)notes + notes_fields[index].offset);
}

leat__commit_notes leat__commit_notes_of(leat_json commit, leat_arena *arena)
{
    leat__commit_notes notes;
    leat_json extra = leat_json_field(commit, "extraMetadata");
    for (size_t i = 0; i < NOTE_COUNT; i++)
        *note_at(&notes, i) = leat__json_text(leat_json_field(extra, notes_fields[i].key), arena);
    return notes;
}

leat__commit_notes leat__commit_notes_keep(leat__commit_notes notes, const leat__commit_notes *like,
                                           leat_arena *arena)
{
    leat__commit_notes other = like ? *like : (leat__commit_notes){0};
    notes.superseded = notes.hidden = "";
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        const char **text = note_at(&notes, i), *shared = *note_at(&other, i);
        *text = shared && strcmp(shared, *text) == 0 ? shared : leat__arena_string(arena, *text);
    }
    return notes;
}

leat__effect leat__effect_of(const char *operation)
{
    if (strcmp(operation, LEAT__CLUSTER_OPERATION) == 0) return LEAT__EFFECT_CLUSTER;
    if (strcmp(operation, LEAT__DELETE_OPERATION) == 0) return LEAT__EFFECT_DELETE;
    return strcmp(operation, LEAT__OVERWRITE_OPERATION) == 0 ? LEAT__EFFECT_OVERWRITE
                                                             : LEAT__EFFECT_WRITE;
}

const char *leat__effect_name(leat__effect effect)
{
    static const char *const names[] = {"write", "cluster", "delete", "overwrite"};
    return names[effect];
}

const char *leat__instant_file(leat_arena *arena, const char *time, leat__instant_action action,
                               leat__instant_state state)
{
    static const char *const endings[] = {".requested", ".inflight", ""};
    if (state == LEAT__INSTANT_INFLIGHT && action == LEAT__ACTION_COMMIT)
        return leat_arena_printf(arena, ".hoodie/%s.inflight", time).data;
    return leat_arena_printf(arena, ".hoodie/%s.%s%s", time, leat__action_name(action),
                             endings[state])
        .data;
}

/* A log's rows count as updates, since no lookup tells which are new. */
static void put_stat(leat_buf *out, const Leat__Sink__Written *written)
{
    const leat__lake_file *file = written->file;
    bool is_new = !*written->previous_instant, is_log = written->n_log_names;
    char checksum[17];
    snprintf(checksum, sizeof checksum, "%016" PRIx64, file->checksum);
    leat_json_begin_object(out, NULL);
    leat__json_put_text(out, "fileId", written->file_id);
    leat__json_put_text(out, "path", file->path);
    leat__json_put_text(out, "partitionPath", written->partition);
    leat__json_put_text(out, "prevCommit", is_new ? "null" : written->previous_instant);
    leat__json_put_count(out, "numWrites", file->rows - file->deletes);
    leat__json_put_count(out, "numInserts", is_new ? file->rows : 0);
    leat__json_put_count(out, "numUpdateWrites", is_log ? file->rows - file->deletes : 0);
    leat__json_put_count(out, "numDeletes", file->deletes);
    leat__json_put_count(out, "totalWriteBytes", file->bytes);
    leat__json_put_count(out, "totalWriteErrors", 0);
    leat__json_put_count(out, "fileSizeInBytes", file->bytes);
    leat__json_put_text(out, "leatXxh3", checksum);
    if (is_log) {
        leat__json_put_count(out, "logVersion", written->n_log_names);
        leat__json_put_count(out, "logOffset", 0);
        leat__json_put_text(out, "baseFile", written->base_name);
        leat_json_begin_array(out, "logFiles");
        for (size_t i = 0; i < written->n_log_names; i++)
            leat__json_put_text(out, NULL, written->log_names[i]);
        leat_json_end_array(out);
    }
    leat_json_end_object(out);
}

static void put_visible(leat_buf *out, const leat__commit_facts *facts)
{
    leat_json_begin_object(out, "partitionToWriteStats");
    const char *partition = NULL;
    for (size_t i = 0; i < facts->file_count; i++) {
        const Leat__Sink__Written *written = facts->files[i];
        if (!*written->file_id) continue;
        if (!partition || strcmp(partition, written->partition) != 0) {
            if (partition) leat_json_end_array(out);
            leat_json_begin_array(out, partition = written->partition);
        }
        put_stat(out, written);
    }
    if (partition) leat_json_end_array(out);
    leat_json_end_object(out);
}

/* Each group has one base file among them. */
static void put_replaced(leat_buf *out, const leat__commit_facts *facts)
{
    leat_json_begin_object(out, "partitionToReplaceFileIds");
    const char *last = NULL;
    for (size_t i = 0; i < facts->superseded_count; i++) {
        const char *path = facts->superseded[i], *name = leat__path_name(path);
        if (leat__stock_kind_of(path) != LEAT__STOCK_BASE) continue;
        if (!last || !leat_bytes_equal(leat__path_partition(path), leat__path_partition(last))) {
            if (last) leat_json_end_array(out);
            leat_json_put_name(out, leat__path_partition(path));
            leat_json_begin_array(out, NULL);
        }
        leat_json_put_string(out, NULL, (leat_bytes){name, strcspn(name, "_")});
        last = path;
    }
    if (last) leat_json_end_array(out);
    leat_json_end_object(out);
}

static const char *end_list(leat_buf *list)
{
    leat_json_end_array(list);
    return list->size > strlen("[]") ? leat__buf_string(list) : NULL;
}

static void note_lists(leat__commit_notes *notes, const leat__commit_facts *facts,
                       leat_arena *arena)
{
    leat_buf superseded = leat_arena_buf(arena), hidden = leat_arena_buf(arena);
    leat_json_begin_array(&superseded, NULL);
    for (size_t i = 0; i < facts->superseded_count; i++)
        leat__json_put_text(&superseded, NULL, facts->superseded[i]);
    notes->superseded = end_list(&superseded);
    leat_json_begin_array(&hidden, NULL);
    for (size_t i = 0; i < facts->file_count; i++)
        if (!*facts->files[i]->file_id) put_stat(&hidden, facts->files[i]);
    notes->hidden = end_list(&hidden);
}

void leat__commit_write(leat__commit_notes notes, const leat__commit_facts *facts, leat_buf *out)
{
    note_lists(&notes, facts, out->arena);
    out->failed |= out->arena->failed;
    leat_json_begin_object(out, NULL);
    put_visible(out, facts);
    if (leat__effect_of(facts->operation) != LEAT__EFFECT_WRITE) put_replaced(out, facts);
    leat_json_put_bool(out, "compacted", false);
    leat_json_begin_object(out, "extraMetadata");
    for (size_t i = 0; i < NOTE_COUNT; i++) {
        const char *text = *note_at(&notes, i);
        if (text && *text) leat__json_put_text(out, notes_fields[i].key, text);
    }
    leat_json_end_object(out);
    leat__json_put_text(out, "operationType", facts->operation);
    leat_json_end_object(out);
}
