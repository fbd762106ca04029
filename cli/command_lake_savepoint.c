/* `leat lake savepoint`. */
#include "cli/command_lake_savepoint.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/command_flags.h"
#include "cli/command_lake.h"
#include "cli/command_print.h"
#include "lake/json.h"
#include "lake/read/table.h"
#include <stdlib.h>

static const char *const states[] = {"unfinished", "completed", "damaged"};

static void put_savepoint(leat_buf *out, const leat__savepoint *savepoint)
{
    leat__short_text made = leat__time_text(savepoint->made_ms);
    leat_json_begin_object(out, NULL);
    leat__json_put_text(out, "instant", savepoint->time);
    leat__json_put_text(out, "state", states[savepoint->state]);
    leat__json_put_text(out, "created", savepoint->made_ms ? made.text : NULL);
    leat__json_put_text(out, "by", savepoint->author);
    leat__json_put_text(out, "comment", savepoint->comment);
    leat_json_end_object(out);
}

void leat__put_savepoints(leat_buf *out, leat__savepoints savepoints)
{
    leat_json_begin_array(out, "savepoints");
    for (size_t i = 0; i < savepoints.count; i++)
        put_savepoint(out, &savepoints.items[i]);
    leat_json_end_array(out);
}

leat_error *leat__print_savepoints(leat__savepoints savepoints)
{
    static const char *const headings[] = {"SAVEPOINT", "STATE", "CREATED", "BY", "COMMENT"};
    leat__text_table table = {.columns = sizeof headings / sizeof *headings};
    for (size_t i = 0; i < table.columns; i++)
        leat__text_table_add(&table, "%s", headings[i]);
    for (size_t i = 0; i < savepoints.count; i++) {
        const leat__savepoint *savepoint = &savepoints.items[i];
        leat__short_text made = leat__time_text(savepoint->made_ms);
        leat__text_table_add(&table, "%s", savepoint->time);
        leat__text_table_add(&table, "%s", states[savepoint->state]);
        leat__text_table_add(&table, "%s", savepoint->made_ms ? made.text : "");
        leat__text_table_add(&table, "%s", savepoint->author);
        leat__text_table_add(&table, "%s", savepoint->comment);
    }
    return leat__text_table_print(&table);
}

static leat_error *open_table(const char *place, leat__lake_reading *opened)
{
    leat_error *error = leat__lake_place_open(place, &opened->objects);
    return error ? error : leat_lake_open(opened->objects, &opened->table);
}

static bool is_short_text(const char *text)
{
    size_t size = strlen(text);
    return size <= LEAT__COMMENT_BYTES && leat__utf8_prefix(leat_text(text)) == size;
}

static leat_error *print_creation(const leat__savepoint *savepoint, bool created, bool as_json)
{
    if (!as_json) {
        leat__print_line(created ? "Created the savepoint %s."
                                 : "The savepoint %s exists already, and stays as it is.",
                         savepoint->time);
        return NULL;
    }
    leat_buf out = {0};
    leat_json_begin_object(&out, NULL);
    leat__json_put_text(&out, "instant", savepoint->time);
    leat_json_put_bool(&out, "is_new", created);
    leat_json_end_object(&out);
    leat_error *error = leat__print_document(&out);
    leat_buf_free(&out);
    return error;
}

static leat_error *create(int argc, char **argv, leat__lake_reading *opened)
{
    const char *place = NULL, *as_of = NULL, *comment = NULL, *user = getenv("USER");
    bool as_json = false, created = false;
    const leat__flag flags[] = {{"TABLE", .value = &place},
                                {"TIME", .value = &as_of, .is_optional = true},
                                {"--comment", .value = &comment, .may_be_empty = true},
                                {"--json", .given = &as_json},
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (error) return error;
    if (comment && !is_short_text(comment))
        return leat_error_new(LEAT__ERR_USAGE, "--comment takes up to %d bytes of UTF-8",
                              LEAT__COMMENT_BYTES);
    char room[LEAT_LAKE_INSTANT_BYTES];
    leat__savepoint savepoint = {.author = user && *user && is_short_text(user) ? user : "leat",
                                 .comment = comment ? comment : "",
                                 .made_ms = leat__clock_ms(CLOCK_REALTIME)};
    if ((error = open_table(place, opened)) ||
        (error = leat__lake_time(opened->table, "TIME", &as_of, room)) ||
        (error = leat__savepoint_create(opened->table, as_of, &savepoint, &created)))
        return error;
    return print_creation(&savepoint, created, as_json);
}

static leat_error *print_list(const leat_lake_table *table, bool as_json, leat_arena *arena)
{
    leat__timeline timeline;
    leat__savepoints savepoints;
    leat_error *error = leat__timeline_load(table->objects, table->version, arena, &timeline);
    if (error || (error = leat__savepoints_read(table->objects, &timeline, arena, &savepoints)))
        return error;
    if (as_json) {
        leat_buf out = leat_arena_buf(arena);
        leat_json_begin_object(&out, NULL);
        leat__put_savepoints(&out, savepoints);
        leat_json_end_object(&out);
        return leat__print_document(&out);
    }
    if (savepoints.count) return leat__print_savepoints(savepoints);
    leat__print_line("There are no savepoints.");
    return NULL;
}

static leat_error *list(int argc, char **argv, leat__lake_reading *opened)
{
    const char *place = NULL;
    bool as_json = false;
    const leat__flag flags[] = {{"TABLE", .value = &place}, {"--json", .given = &as_json}, {0}};
    leat_arena arena = {0};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = open_table(place, opened);
    if (!error) error = print_list(opened->table, as_json, &arena);
    leat__arena_release(&arena);
    return error;
}

static leat_error *discard(int argc, char **argv, leat__lake_reading *opened)
{
    const char *place = NULL, *instant = NULL;
    const leat__flag flags[] = {{"TABLE", .value = &place}, {"INSTANT", .value = &instant}, {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (error) return error;
    if (!leat__instant_parse(instant, &(int64_t){0}))
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "'%s' is no instant", instant),
                              "write it as `leat lake savepoint list` does");
    if ((error = open_table(place, opened)) ||
        (error = leat__savepoint_delete(opened->table, instant)))
        return error;
    leat__print_line(
        "Deleted the savepoint %s. The sink, or `leat lake gc`, removes the files that "
        "only it needed.",
        instant);
    return NULL;
}

leat_error *leat__command_lake_savepoint(const leat_settings *settings, int argc, char **argv)
{
    static const struct {
        const char *name;
        leat_error *(*run)(int argc, char **argv, leat__lake_reading *opened);
    } verbs[] = {{"create", create}, {"list", list}, {"delete", discard}};
    (void)settings;
    for (size_t i = 0; argc && i < sizeof verbs / sizeof *verbs; i++) {
        if (strcmp(argv[0], verbs[i].name) != 0) continue;
        leat__lake_reading opened = {0};
        leat_error *error = verbs[i].run(argc - 1, argv + 1, &opened);
        leat__lake_reading_close(&opened);
        return error;
    }
    return leat_error_new(LEAT__ERR_USAGE, "expected create, list or delete after savepoint");
}
