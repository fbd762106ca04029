#include "lake/sink/receipts.h"

#include "base/buf.h"
#include "lake/sink/positions.h"
#include "lake/sink/watermark.h"
#include <stdlib.h>

static leat_error *join_schema(leat__schema **joined, const char *text)
{
    if (!*text || (*joined && strcmp((*joined)->text, text) == 0)) return NULL;
    leat__schema *schema = NULL, *older = *joined;
    leat_error *error = leat__schema_parse(leat_text(text), NULL, older ? &schema : joined);
    if (!error && older && !(error = leat__schema_join(older, schema, joined)))
        leat__schema_free(older);
    leat__schema_free(schema);
    return error;
}

static int compare_files(const void *a, const void *b)
{
    const Leat__Sink__Written *first = *(Leat__Sink__Written *const *)a;
    const Leat__Sink__Written *second = *(Leat__Sink__Written *const *)b;
    int order = strcmp(first->partition, second->partition);
    if (!order) order = strcmp(first->file_id, second->file_id);
    return order ? order
                 : (first->n_log_names > second->n_log_names) -
                       (first->n_log_names < second->n_log_names);
}

void leat__sort_written(Leat__Sink__Written **files, size_t count)
{
    qsort(files, count, sizeof(void *), compare_files);
}

static leat_error *unpack(leat_bytes bytes, leat_arena *arena, Leat__Sink__Receipt **out)
{
    ProtobufCAllocator allocator = leat__arena_allocator(arena);
    *out = leat__sink__receipt__unpack(&allocator, bytes.size, bytes.data);
    if (*out && (*out)->format == LEAT__LAKE_FORMAT) return NULL;
    if (arena->failed) return leat_error_no_memory();
    return leat__lake_format_error("a writer's receipt", *out ? (*out)->format : 0);
}

static leat_error *gather_files(Leat__Sink__Receipt *const *receipts, size_t count,
                                leat_arena *arena, leat__commit_facts *facts)
{
    size_t file_room = 1, path_room = 1;
    for (size_t i = 0; i < count; i++) {
        file_room += receipts[i]->n_files;
        path_room += receipts[i]->n_superseded;
    }
    Leat__Sink__Written **files = leat__arena_array(arena, file_room, sizeof(void *));
    const char **paths = leat__arena_array(arena, path_room, sizeof *paths);
    if (!files || !paths) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; at < receipts[i]->n_files; at++)
            files[facts->file_count++] = receipts[i]->files[at];
        for (size_t at = 0; at < receipts[i]->n_superseded; at++)
            paths[facts->superseded_count++] = receipts[i]->superseded[at];
    }
    leat__sort_written(files, facts->file_count);
    facts->files = files;
    facts->superseded = paths;
    return NULL;
}

static leat_error *advance_notes(Leat__Sink__Receipt *const *receipts, size_t count,
                                 leat_arena *arena, leat__commit_notes *notes)
{
    leat__positions positions = {0};
    leat__positions_read(&positions, leat_text(notes->offsets));
    leat__schema *schema = NULL;
    leat_error *error = join_schema(&schema, notes->schema);
    for (size_t i = 0; i < count && !error; i++) {
        error = join_schema(&schema, receipts[i]->schema);
        for (size_t at = 0; at < receipts[i]->n_positions; at++) {
            const Leat__Sink__Position *position = receipts[i]->positions[at];
            leat__positions_reach(&positions, leat_text(position->topic), position->partition,
                                  position->next_offset);
        }
    }
    leat_buf offsets = leat_arena_buf(arena);
    leat__positions_write(&positions, &offsets);
    notes->schema = schema ? leat__arena_string(arena, schema->text) : "";
    notes->offsets = leat__buf_string(&offsets);
    if (!error && (arena->failed || positions.arena.failed)) error = leat_error_no_memory();
    leat__positions_release(&positions);
    leat__schema_free(schema);
    return error;
}

static leat_error *note_firsts(Leat__Sink__Receipt *const *receipts, size_t count,
                               leat_arena *arena, leat__commit_notes *notes)
{
    leat__positions firsts = {0};
    for (size_t i = 0; i < count; i++) {
        if (receipts[i]->has_unplaced_rows) leat__positions_lower(&firsts, LEAT_LITERAL(""), 0, 0);
        for (size_t at = 0; at < receipts[i]->n_positions; at++) {
            const Leat__Sink__Position *position = receipts[i]->positions[at];
            if (position->after_first)
                leat__positions_lower(&firsts, leat_text(position->topic), position->partition,
                                      position->after_first - 1);
        }
    }
    leat_buf text = leat_arena_buf(arena);
    leat__positions_write(&firsts, &text);
    notes->firsts = leat__buf_string(&text);
    bool failed = arena->failed || firsts.arena.failed;
    leat__positions_release(&firsts);
    return failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__receipts_read(const leat_publication *publication, leat_arena *arena,
                                leat__commit_notes *notes, leat__commit_facts *facts)
{
    size_t count = publication->receipt_count;
    Leat__Sink__Receipt **receipts = leat__arena_array(arena, count, sizeof(void *));
    if (!receipts) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        leat_error *error = unpack(publication->receipts[i], arena, &receipts[i]);
        if (error) return error;
    }
    leat_error *error = gather_files(receipts, count, arena, facts);
    if (!error) error = leat__watermark_advance(receipts, count, arena, notes);
    if (!error) error = note_firsts(receipts, count, arena, notes);
    return error ? error : advance_notes(receipts, count, arena, notes);
}
