#include "lake/upkeep/checkpoint.h"

#include "base/error.h"
#include "base/text.h"
#include "lake/json.h"
#include "lake/listing.h"
#include "lake/sink/slice.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PATH,
    BYTES,
    ROWS,
    CHECKSUM,
    ADDED,
    REMOVED,
    ORDER,
    FIELDS
};

static const char *const names[] = {"path",  "bytes",   "rows",  "xxh3",
                                    "added", "removed", "order", NULL};

leat__stock_kind leat__stock_kind_of(const char *path)
{
    if (leat__starts_with(path, LEAT__PRIVATE_FOLDER)) return LEAT__STOCK_HIDDEN;
    return *leat__path_name(path) == '.' ? LEAT__STOCK_LOG : LEAT__STOCK_BASE;
}

/* The closing quote ends the number. */
uint64_t leat__stock_checksum_of(leat_json text)
{
    if (text.type != LEAT_JSON_STRING) return 0;
    return strtoull((const char *)text.text.data + 1, NULL, 16);
}

static bool read_file(leat_bytes line, leat_arena *arena, leat_buf *files)
{
    leat_json values[FIELDS];
    leat_error *error = leat_json_pick(line, names, values);
    leat_error_free(error);
    if (error) return false;
    leat__stock file = {.path = leat__json_text(values[PATH], arena),
                        .bytes = leat__json_count(values[BYTES]),
                        .rows = leat__json_count(values[ROWS]),
                        .checksum = leat__stock_checksum_of(values[CHECKSUM]),
                        .added = leat__json_text(values[ADDED], arena),
                        .removed =
                            values[REMOVED].type ? leat__json_text(values[REMOVED], arena) : NULL,
                        .order = leat__json_text(values[ORDER], arena)};
    file.kind = leat__stock_kind_of(file.path);
    leat_buf_append(files, (leat_bytes){&file, sizeof file});
    return *file.path && *file.added;
}

static leat_error *read_lines(leat_bytes rest, const char *name, leat_arena *arena, leat_buf *files)
{
    leat_json head[2] = {0};
    leat_error_free(
        leat_json_pick(leat__next_field(&rest, '\n'), LEAT_LIST("format", "files"), head));
    uint64_t format = leat__json_count(head[0]), left = leat__json_count(head[1]);
    bool whole = format == LEAT__LAKE_FORMAT;
    for (; whole && left; left--)
        whole = read_file(leat__next_field(&rest, '\n'), arena, files);
    if (arena->failed || files->failed) return leat_error_no_memory();
    return whole && !rest.size ? NULL : leat__lake_format_error(name, format);
}

static bool is_checkpoint(const char *name, char time[LEAT__INSTANT_BYTES])
{
    name += strlen(LEAT__CHECKPOINTS_FOLDER);
    size_t size = leat__instant_take(name, time);
    return size && !name[size];
}

leat_error *leat__checkpoint_read(leat_objects *table, leat_arena *arena,
                                  char time[LEAT__INSTANT_BYTES], leat_buf *files)
{
    leat__listing found;
    leat_error *error = leat__list(table, LEAT__CHECKPOINTS_FOLDER, arena, &found);
    while (!error && found.count && !is_checkpoint(found.objects[found.count - 1].name, time))
        found.count--;
    if (error || !found.count) {
        *time = '\0';
        return error;
    }
    const char *name = found.objects[found.count - 1].name;
    leat_buf content = {0};
    error = leat_objects_get(table, name, 0, LEAT_TO_END, &content);
    if (!error) error = read_lines(leat_buf_bytes(&content), name, arena, files);
    leat_buf_free(&content);
    return error;
}

static void end_line(leat_buf *line, leat_buf *out)
{
    leat_json_end_object(line);
    leat_buf_printf(out, "%.*s\n", LEAT_FORMAT(leat_buf_bytes(line)));
    out->failed |= line->failed;
    leat_buf_clear(line);
}

static void put_file(leat_buf *line, const leat__stock *file, const char *time)
{
    char checksum[17];
    snprintf(checksum, sizeof checksum, "%016" PRIx64, file->checksum);
    leat__json_put_text(line, names[PATH], file->path);
    leat__json_put_count(line, names[BYTES], file->bytes);
    leat__json_put_count(line, names[ROWS], file->rows);
    leat__json_put_text(line, names[CHECKSUM], checksum);
    leat__json_put_text(line, names[ADDED], file->added);
    if (!leat__stock_lives_at(file, time)) leat__json_put_text(line, names[REMOVED], file->removed);
    if (*file->order) leat__json_put_text(line, names[ORDER], file->order);
}

static void put_lines(leat_buf *out, const char *time, const leat__stock *files, size_t count)
{
    uint64_t known = 0;
    for (size_t i = 0; i < count; i++)
        known += strcmp(files[i].added, time) <= 0;
    leat_buf line = {0};
    leat_json_begin_object(&line, NULL);
    leat__json_put_count(&line, "format", LEAT__LAKE_FORMAT);
    leat__json_put_count(&line, "files", known);
    end_line(&line, out);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(files[i].added, time) > 0) continue;
        leat_json_begin_object(&line, NULL);
        put_file(&line, &files[i], time);
        end_line(&line, out);
    }
    leat_buf_free(&line);
}

leat_error *leat__checkpoint_write(leat_objects *table, const char *time, const leat__stock *files,
                                   size_t count)
{
    char name[sizeof LEAT__CHECKPOINTS_FOLDER + LEAT__INSTANT_BYTES];
    snprintf(name, sizeof name, LEAT__CHECKPOINTS_FOLDER "%s", time);
    leat_buf content = {0};
    put_lines(&content, time, files, count);
    leat_error *error = content.failed ? leat_error_no_memory()
                                       : leat_objects_put(table, name, leat_buf_bytes(&content));
    leat_buf_free(&content);

    leat_arena arena = {0};
    leat__listing found = {0};
    if (!error) error = leat__list(table, LEAT__CHECKPOINTS_FOLDER, &arena, &found);
    for (size_t i = 0; !error && i < found.count && strcmp(found.objects[i].name, name) < 0; i++)
        error = leat_objects_delete(table, found.objects[i].name);
    leat__arena_release(&arena);
    return error;
}
