/* The subcommands' own arguments. leat_main has already taken out the settings. */
#include "commands.h"
#include <errno.h>
#include <inttypes.h>

static leat_error *read_flag(const struct flag *flags, int argc, char **argv, int *index)
{
    const char *argument = argv[*index];
    size_t size = strcspn(argument, "=");
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (strlen(flag->name) != size || memcmp(flag->name, argument, size) != 0) continue;
        if (!argument[size] && *index + 1 == argc)
            return leat_error_new(LEAT_ERR_SETTING, "%s needs a value", flag->name);
        *flag->value = argument[size] ? argument + size + 1 : argv[++*index];
        return NULL;
    }
    return leat_error_new(LEAT_ERR_SETTING, "unknown option '%s'", argument);
}

leat_error *arguments_read(int argc, char **argv, const struct flag *flags, const char *what,
                           const char **operand)
{
    const char *found = NULL;
    for (int i = 0; i < argc; i++) {
        if (strncmp(argv[i], "--", 2) == 0) {
            leat_error *error = read_flag(flags, argc, argv, &i);
            if (error) return error;
        } else if (found) {
            return leat_error_new(LEAT_ERR_SETTING, "expected one %s, but got '%s' and '%s'", what,
                                  found, argv[i]);
        } else {
            found = argv[i];
        }
    }
    if (!found) return leat_error_new(LEAT_ERR_SETTING, "%s is missing", what);
    *operand = found;
    return NULL;
}

leat_error *arguments_number(const char *name, const char *text, int64_t least, int64_t most,
                             int64_t *number)
{
    char *end;
    errno = 0;
    intmax_t value = strtoimax(text, &end, 10);
    if (errno || end == text || *end || value < least || value > most)
        return leat_error_new(LEAT_ERR_SETTING,
                              "%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                              name, least, most, text);
    *number = value;
    return NULL;
}

static leat_error *read_dates(const char *text, enum date_order *order)
{
    if (strcmp(text, "dmy") == 0) *order = DATES_DMY;
    if (strcmp(text, "mdy") == 0) *order = DATES_MDY;
    if (strcmp(text, "ymd") == 0) *order = DATES_YMD;
    if (*order) return NULL;
    return leat_error_new(LEAT_ERR_SETTING, "--dates must be dmy, mdy or ymd, not '%s'", text);
}

static leat_error *read_decimal(const char *text, enum decimal_mark *mark)
{
    if (strcmp(text, "point") == 0) *mark = DECIMAL_POINT;
    if (strcmp(text, "comma") == 0) *mark = DECIMAL_COMMA;
    if (*mark) return NULL;
    return leat_error_new(LEAT_ERR_SETTING, "--decimal must be comma or point, not '%s'", text);
}

static void print_note(const char *note, void *user)
{
    (void)user;
    (void)fprintf(stderr, "note: %s\n", note);
}

leat_error *arguments_read_csv(int argc, char **argv, const char **path,
                               struct csv_options *options, int64_t *partitions)
{
    const char *dates = NULL, *decimal = NULL, *count = NULL;
    *options = (struct csv_options){.note = print_note, .progress = true};
    const struct flag flags[] = {
        {"--dates", &dates},
        {"--decimal", &decimal},
        {"--encoding", &options->encoding},
        {partitions ? "--partitions" : NULL, &count},
        {NULL, NULL},
    };
    leat_error *error = arguments_read(argc, argv, flags, "FILE", path);
    if (!error && dates) error = read_dates(dates, &options->dates);
    if (!error && decimal) error = read_decimal(decimal, &options->decimal);
    if (!error && count && partitions)
        error = arguments_number("--partitions", count, 1, 10000, partitions);
    return error;
}
