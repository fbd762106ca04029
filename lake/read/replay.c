/* A command block cancels earlier blocks. Those are nearly always of a commit that is not in the
 * view anyway, so the logs are read once, and again only if a command has undone one that is. */
#include "lake/read/replay.h"

#include "base/error.h"
#include "lake/hudi/log.h"
#include "lake/parquet/parquet.h"
#include <inttypes.h>

#define WINDOW_BYTES ((size_t)4 << 20)
#define RESTORE "restore the file from a copy of the table, or read the table read-optimized"

typedef struct rollback {
    char target[LEAT__INSTANT_BYTES];
    size_t block;
} rollback;

static bool copy_instant(leat_bytes text, char out[LEAT__INSTANT_BYTES])
{
    if (!text.size || text.size >= LEAT__INSTANT_BYTES) return false;
    memcpy(out, text.data, text.size);
    out[text.size] = '\0';
    return strspn(out, "0123456789") == text.size;
}

static bool is_undone(const leat__replay *replay, const char *instant)
{
    const rollback *all = (const void *)replay->undone.data;
    for (size_t i = 0; i < replay->undone.size / sizeof *all; i++)
        if (all[i].block >= replay->blocks && strcmp(all[i].target, instant) == 0) return true;
    return false;
}

static leat_error *note_command(leat__replay *replay, const leat__log_block *block)
{
    rollback found = {.block = replay->blocks};
    if (copy_instant(block->target_instant, found.target) &&
        leat__history_shows(replay->history, found.target) && !is_undone(replay, found.target))
        leat_buf_append(&replay->undone, (leat_bytes){&found, sizeof found});
    return replay->undone.failed ? leat_error_no_memory() : NULL;
}

static leat_error *use_schema(leat__replay *replay, leat_bytes text)
{
    if (!text.data) return leat_error_new(LEAT_ERR_CORRUPT, "it has no schema");
    if (replay->translator && leat_bytes_equal(text, leat_buf_bytes(&replay->translated)))
        return NULL;
    leat__translator_free(replay->translator);
    replay->translator = NULL;
    leat_buf_clear(&replay->translated);
    leat_buf_append(&replay->translated, text);
    return leat__error_recode(leat__translator_new(text, replay->schema, &replay->translator),
                              LEAT_ERR_CORRUPT);
}

static leat_error *apply_avro(leat__replay *replay, leat__log_reader *reader, leat_bytes schema)
{
    leat_error *error = use_schema(replay, schema);
    for (leat_bytes record; !error;) {
        if ((error = leat__log_next_record(reader, &record)) || !record.data) break;
        leat_buf_clear(&replay->scratch);
        error = leat__error_recode(leat__translate(replay->translator, record, &replay->scratch),
                                   LEAT_ERR_CORRUPT);
        if (!error && replay->scratch.failed) error = leat_error_no_memory();
        if (!error) error = leat__changes_put(replay->changes, leat_buf_bytes(&replay->scratch));
    }
    return error;
}

static leat_error *apply_parquet(leat__replay *replay, const leat__blob *content)
{
    leat__parquet_reader *reader = NULL;
    leat_error *error = leat__parquet_reader_new(content, replay->schema, &reader);
    for (leat_bytes row; !error;) {
        if ((error = leat__parquet_read(reader, &row)) || !row.data) break;
        error = leat__changes_put(replay->changes, row);
    }
    leat__parquet_reader_free(reader);
    return error;
}

static leat_error *apply_deletes(leat__replay *replay, const leat__blob *content)
{
    leat_buf_clear(&replay->scratch);
    leat_error *error = leat__blob_read(content, 0, content->size, &replay->scratch);
    if (error) return error;
    return leat__deletes_read(leat_buf_bytes(&replay->scratch), leat__changes_delete,
                              replay->changes);
}

/* Damage is harmless only in what a write left that never completed. */
static bool may_be_committed(const leat__replay *replay, const leat__data_file *log,
                             const leat__log_block *block)
{
    char instant[LEAT__INSTANT_BYTES];
    if (log->commit) return true;
    if (copy_instant(block->instant, instant)) return leat__history_shows(replay->history, instant);
    /* No commit names it, and that proves nothing if the one that did may have been trimmed. */
    return !leat__timeline_find(&replay->history->timeline, log->instant);
}

static leat_error *apply_block(leat__replay *replay, const leat__data_file *log,
                               leat__log_reader *reader, const leat__log_block *block)
{
    char instant[LEAT__INSTANT_BYTES];
    if (block->kind == LEAT__BLOCK_COMMAND) return note_command(replay, block);
    if (block->kind == LEAT__BLOCK_CORRUPT || !copy_instant(block->instant, instant)) {
        if (!may_be_committed(replay, log, block)) return NULL;
        return leat_error_new(LEAT_ERR_CORRUPT, "%" PRIu64 " bytes from %" PRIu64 " on are damaged",
                              block->content.size, block->content.start);
    }
    if (!leat__history_shows(replay->history, instant) || is_undone(replay, instant)) return NULL;
    if (block->kind == LEAT__BLOCK_AVRO) return apply_avro(replay, reader, block->schema);
    if (block->kind == LEAT__BLOCK_DELETE) return apply_deletes(replay, &block->content);
    return apply_parquet(replay, &block->content);
}

static leat_error *replay_log(leat__replay *replay, const leat__data_file *log)
{
    leat__blob blob =
        leat__blob_of_object(replay->history->table->objects, log->shown.name, log->shown.bytes);
    leat__log_reader *reader = NULL;
    leat_error *error = leat__log_reader_new(&blob, WINDOW_BYTES, &reader);
    for (leat__log_block block; !error;) {
        if ((error = leat__log_next_block(reader, &block)) || block.kind == LEAT__BLOCK_END) break;
        replay->blocks++;
        error = leat_error_wrap(apply_block(replay, log, reader, &block), "%s", log->shown.name);
    }
    leat__log_reader_free(reader);
    if (leat_error_get_code(error) == LEAT_ERR_CORRUPT) return leat_error_fix(error, RESTORE);
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND || log->commit) return error;
    /* It went after the listing. Unless a clean took it, that was the rollback of a failed write.
     */
    leat_error_free(error);
    return leat__history_check_cleans(replay->history);
}

leat_error *leat__replay_logs(leat__replay *replay, const leat__data_file *logs, size_t count)
{
    leat_error *error = NULL;
    leat_buf_clear(&replay->undone);
    for (int pass = 0; !error && (pass == 0 || (pass == 1 && replay->undone.size)); pass++) {
        leat__changes_clear(replay->changes);
        replay->blocks = 0;
        for (size_t i = 0; i < count && !error; i++)
            error = replay_log(replay, &logs[i]);
    }
    return error;
}

void leat__replay_release(leat__replay *replay)
{
    leat__translator_free(replay->translator);
    leat_buf_free(&replay->translated);
    leat_buf_free(&replay->scratch);
    leat_buf_free(&replay->undone);
}
