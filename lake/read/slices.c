/* Files are found by listing, as other readers do. What the commits name is then checked against
 * the listing, since a missing file would otherwise only look like fewer rows. */
#include "lake/read/slices.h"

#include "base/text.h"
#include <inttypes.h>
#include <stdlib.h>

typedef struct file_group {
    leat__group_name name; /* First, so that compare_names() takes groups too. */
    leat__data_file *files;
    size_t count;
    const char *slice; /* The instant of the slice in the view; or empty. */
    bool changed;      /* By a commit in the query's range. */
} file_group;

typedef struct chooser {
    const leat__history *history;
    leat_arena *arena;
    leat_buf listed;
    file_group *groups;
    size_t group_count;
} chooser;

static bool is_token(leat_bytes text)
{
    return text.size && strspn(text.data, "0123456789-") >= text.size;
}

bool leat__parse_data_name(const char *name, leat_arena *arena, leat__data_file *file)
{
    const char *slash = strrchr(name, '/'), *at = slash ? slash + 1 : name;
    bool is_log = *at == '.';
    leat_bytes rest = leat_text(at + is_log), id = leat__next_field(&rest, '_');
    if (!id.size || (!is_log && !is_token(leat__next_field(&rest, '_'))) || !rest.size)
        return false;
    *file = (leat__data_file){.shown.is_log = is_log};
    size_t size = leat__instant_take(rest.data, file->instant);
    at = (const char *)rest.data + size;
    if (!size || (is_log ? !leat__starts_with(at, ".log.") : strcmp(at, ".parquet") != 0))
        return false;
    if (is_log) {
        rest = leat_text(at + strlen(".log."));
        if (!leat__whole_number(leat__next_field(&rest, '_'), &file->version)) return false;
        if (rest.size && !is_token(rest)) return false; /* Such as a log of change data. */
    }
    file->shown.name = leat__arena_string(arena, name);
    file->shown.partition =
        leat_arena_printf(arena, "%.*s", slash ? (int)(slash - name) : 0, name).data;
    file->shown.group = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(id)).data;
    return !arena->failed;
}

static leat_error *visit(const char *name, uint64_t size, void *user)
{
    chooser *self = user;
    leat__data_file file;
    if (!leat__starts_with(name, ".hoodie/") && leat__parse_data_name(name, self->arena, &file)) {
        file.shown.bytes = size;
        leat_buf_append(&self->listed, (leat_bytes){&file, sizeof file});
    }
    return self->arena->failed || self->listed.failed ? leat_error_no_memory() : NULL;
}

static int compare_names(const void *left, const void *right)
{
    const leat__group_name *a = left, *b = right;
    int order = strcmp(a->partition, b->partition);
    return order ? order : strcmp(a->id, b->id);
}

static leat__group_name group_of(const leat__data_file *file)
{
    return (leat__group_name){file->shown.partition, file->shown.group};
}

static int compare_groups(const leat__data_file *a, const leat__data_file *b)
{
    leat__group_name first = group_of(a), second = group_of(b);
    return compare_names(&first, &second);
}

static int compare_files(const void *left, const void *right)
{
    const leat__data_file *a = left, *b = right;
    int order = compare_groups(a, b);
    if (!order) order = (int)a->shown.is_log - (int)b->shown.is_log;
    if (!order) order = strcmp(a->instant, b->instant);
    if (!order) order = (a->version > b->version) - (a->version < b->version);
    return order ? order : strcmp(a->shown.name, b->shown.name);
}

size_t leat__group_size(const leat__data_file *files, size_t count)
{
    size_t size = 1;
    while (size < count && compare_groups(files, &files[size]) == 0)
        size++;
    return size;
}

static bool is_replaced(const leat__history *history, leat__group_name name)
{
    size_t count = history->replaced.size / sizeof name;
    return count && bsearch(&name, history->replaced.data, count, sizeof name, compare_names);
}

static bool is_skipped_log(const leat__history *history, const leat__data_file *file)
{
    return file->shown.is_log && history->query.kind == LEAT_LAKE_READ_OPTIMIZED;
}

/* Whether a later base file holds its rows. From version 8 on, a log's name has the commit that
 * wrote it, and it belongs to the slice that was the newest when that completed. */
static bool is_superseded(const leat__history *history, const leat__data_file *file,
                          const char *slice)
{
    const leat__instant *instant = leat__timeline_find(&history->timeline, file->instant);
    bool by_completion = file->shown.is_log && instant && *instant->completion;
    return strcmp(by_completion ? instant->completion : file->instant, slice) < 0;
}

static const char *newest_slice(const leat__history *history, const file_group *group)
{
    const char *slice = "";
    for (const leat__data_file *file = group->files; file < group->files + group->count; file++) {
        if (is_skipped_log(history, file) || (file->shown.is_log && history->table->version >= 8))
            continue;
        if (strcmp(file->instant, slice) > 0 && leat__history_shows(history, file->instant))
            slice = file->instant;
    }
    return slice;
}

static leat_error *form_groups(chooser *self)
{
    leat__data_file *files = (void *)self->listed.data;
    size_t count = self->listed.size / sizeof *files;
    self->groups = leat__arena_array(self->arena, count + 1, sizeof *self->groups);
    if (!self->groups) return leat_error_no_memory();
    if (count) qsort(files, count, sizeof *files, compare_files);
    for (size_t i = 0, size; i < count; i += size) {
        size = leat__group_size(&files[i], count - i);
        file_group group = {.name = group_of(&files[i]), .files = &files[i], .count = size};
        group.slice = newest_slice(self->history, &group);
        if (!is_replaced(self->history, group.name)) self->groups[self->group_count++] = group;
    }
    return NULL;
}

static leat_error *check_written(chooser *self, const leat__written *written)
{
    const leat__history *history = self->history;
    leat__data_file named;
    if (!leat__parse_data_name(written->name, self->arena, &named)) return NULL;
    leat__group_name name = group_of(&named);
    if (is_skipped_log(history, &named) || is_replaced(history, name)) return NULL;
    file_group *group =
        bsearch(&name, self->groups, self->group_count, sizeof *group, compare_names);
    leat__data_file *file = NULL;
    if (group) {
        group->changed |= leat__history_is_new(history, written->commit->time);
        if (is_superseded(history, &named, group->slice)) return NULL;
        file = bsearch(&named, group->files, group->count, sizeof named, compare_files);
    }
    leat_error *error = NULL;
    if (!file)
        error = leat_error_new(LEAT_ERR_DATA_LOSS, "%s, which commit %s wrote, is missing",
                               written->name, written->commit->time);
    else if (file->shown.is_log && file->shown.bytes < written->bytes)
        error = leat_error_new(
            LEAT_ERR_CORRUPT, "%s has %" PRIu64 " bytes, but commit %s wrote %" PRIu64,
            written->name, file->shown.bytes, written->commit->time, written->bytes);
    else
        file->commit = written->commit;
    return leat_error_fix(error, "restore the file, or if it was cleaned, ask for a later time");
}

/* Files from before the timeline show that the range has commits which are no longer on it. */
static leat_error *check_range(const chooser *self)
{
    const leat__history *history = self->history;
    const leat__instant *oldest = history->oldest;
    if (!history->query.since || !oldest || !leat__history_is_new(history, oldest->time))
        return NULL;
    const leat__data_file *files = (const void *)self->listed.data;
    for (size_t i = 0; i < self->listed.size / sizeof *files; i++) {
        if (leat__timeline_find(&history->timeline, files[i].instant) ||
            !leat__history_shows(history, files[i].instant))
            continue;
        return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                             "the commits just after %s may have been trimmed "
                                             "from the timeline",
                                             history->query.since),
                              "read a snapshot, or the changes since %s",
                              *oldest->completion ? oldest->completion : oldest->time);
    }
    return NULL;
}

static bool is_read(const leat__history *history, const leat__data_file *file, const char *slice)
{
    if (is_skipped_log(history, file) || is_superseded(history, file, slice)) return false;
    if (leat__history_shows(history, file->instant)) return true;
    /* In version 6, a pending compaction gives its name to the logs that come after it. */
    const leat__instant *instant = leat__timeline_find(&history->timeline, file->instant);
    return file->shown.is_log && instant && instant->action == LEAT__ACTION_COMPACTION;
}

static leat_error *put_slice(const leat__history *history, const file_group *group, leat_buf *out)
{
    const leat__data_file *base = NULL, *rival = NULL, *file = group->files;
    const leat__data_file *end = file + group->count;
    for (; file < end && !file->shown.is_log; file++) {
        if (!is_read(history, file, group->slice)) continue;
        if (base && !file->commit) rival = file;
        if (!base || file->commit) base = file;
    }
    if (rival && !base->commit)
        return leat_error_fix(leat_error_new(LEAT_ERR_CORRUPT,
                                             "%s and %s are both the base of a slice",
                                             base->shown.name, rival->shown.name),
                              "delete the one that a failed attempt left");
    if (base) leat_buf_append(out, (leat_bytes){base, sizeof *base});
    for (; file < end; file++)
        if (is_read(history, file, group->slice))
            leat_buf_append(out, (leat_bytes){file, sizeof *file});
    return NULL;
}

static leat_lake_file newest_base(const chooser *self)
{
    leat__data_file newest = {0};
    for (const file_group *group = self->groups; group < self->groups + self->group_count; group++)
        for (const leat__data_file *file = group->files; file < group->files + group->count; file++)
            if (!file->shown.is_log && strcmp(file->instant, group->slice) == 0 &&
                strcmp(file->instant, newest.instant) > 0)
                newest = *file;
    return newest.shown;
}

leat_error *leat__slices_choose(leat__history *history, leat_arena *arena, leat__slices *out)
{
    chooser self = {.history = history, .arena = arena};
    leat_buf chosen = {0};
    size_t replaced = history->replaced.size / sizeof(leat__group_name);
    if (replaced) qsort(history->replaced.data, replaced, sizeof(leat__group_name), compare_names);

    leat_error *error = leat_objects_list(history->table->objects, "", visit, &self);
    if (!error) error = leat__history_confirm(history, arena);
    if (!error) error = check_range(&self);
    if (!error) error = form_groups(&self);
    const leat__written *written = (const void *)history->written.data;
    for (size_t i = 0; !error && i < history->written.size / sizeof *written; i++)
        error = check_written(&self, &written[i]);
    for (size_t i = 0; !error && i < self.group_count; i++)
        if (self.groups[i].changed || !history->query.since)
            error = put_slice(history, &self.groups[i], &chosen);

    void *files = leat_arena_alloc(arena, chosen.size + 1);
    if (!error && (!files || chosen.failed || arena->failed)) error = leat_error_no_memory();
    if (!error && files && chosen.size) memcpy(files, chosen.data, chosen.size);
    if (!error)
        *out = (leat__slices){files, chosen.size / sizeof(leat__data_file), newest_base(&self)};
    leat_buf_free(&chosen);
    leat_buf_free(&self.listed);
    return error;
}
