#include "cli/flags.h"

#include "base/text.h"

#define MOST_SLIPS 2

static const leat__flag *find_flag(const leat__flag *flags, const char *argument, bool is_option)
{
    size_t size = strcspn(argument, "=");
    for (; flags->name; flags++) {
        if (!is_option && flags->name[0] != '-' && (flags->count || !*flags->value)) return flags;
        if (is_option && strlen(flags->name) == size && strncmp(flags->name, argument, size) == 0)
            return flags;
    }
    return NULL;
}

static leat_error *unknown(const leat__flag *flags, const char *argument)
{
    if (argument[0] != '-')
        return leat_error_new(LEAT__ERR_USAGE, "unexpected argument '%s'", argument);
    leat_error *error = leat_error_new(LEAT__ERR_USAGE, "unknown option '%s'", argument);
    const char *nearest = NULL;
    for (size_t least = MOST_SLIPS + 1; flags->name; flags++) {
        size_t slips = leat__edit_distance(argument, flags->name);
        if (slips >= least || flags->name[0] != '-') continue;
        least = slips;
        nearest = flags->name;
    }
    return nearest ? leat_error_fix(error, "did you mean '%s'?", nearest) : error;
}

static leat_error *take(const leat__flag *flag, const char *value)
{
    if (flag->given) {
        if (value) return leat_error_new(LEAT__ERR_USAGE, "%s takes no value", flag->name);
        *flag->given = true;
        return NULL;
    }
    if (!value || (!*value && !flag->may_be_empty))
        return leat_error_new(LEAT__ERR_USAGE, "%s needs a value", flag->name);
    if (!flag->count && *flag->value)
        return leat_error_new(LEAT__ERR_USAGE, "%s is given twice", flag->name);
    flag->value[flag->count ? (*flag->count)++ : 0] = value;
    return NULL;
}

leat_error *leat__flags_read(const leat__flag *flags, int argc, char **argv)
{
    bool options_ended = false;
    for (int i = 0; i < argc; i++) {
        bool is_option = argv[i][0] == '-' && !options_ended && !leat__is_digit(argv[i][1]);
        if (is_option && strcmp(argv[i], "--") == 0) {
            options_ended = true;
            continue;
        }
        const leat__flag *flag = find_flag(flags, argv[i], is_option);
        if (!flag) return unknown(flags, argv[i]);
        const char *value = NULL, *equals = strchr(argv[i], '=');
        if (!is_option)
            value = argv[i];
        else if (equals)
            value = equals + 1;
        else if (!flag->given && i + 1 < argc && !leat__starts_with(argv[i + 1], "--"))
            value = argv[++i];
        leat_error *error = take(flag, value);
        if (error) return error;
    }
    for (; flags->name; flags++)
        if (flags->name[0] != '-' && !*flags->value && !flags->is_optional)
            return leat_error_new(LEAT__ERR_USAGE, "%s is missing", flags->name);
    return NULL;
}

bool leat__flags_number(const char *text, int64_t *number)
{
    return leat__whole_number(leat_text(text), number);
}
