#include "lake/replica/filter.h"

#include "base/objects.h"
#include "base/text.h"
#include "lake/sink/slice.h"
#include <fnmatch.h>
#include <stdio.h>

#define MOST_PATTERNS 1000

static bool matches(const char *pattern, leat_bytes path)
{
    char text[LEAT__OBJECT_NAME_BYTES + 1];
    snprintf(text, sizeof text, "%.*s", LEAT_FORMAT(path));
    return fnmatch(pattern, text, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

static bool any_matches(leat__patterns patterns, leat_bytes path)
{
    for (size_t i = 0; i < patterns.count; i++)
        if (matches(patterns.items[i], path)) return true;
    return false;
}

bool leat__filter_has_partition(const leat__partition_filter *filter, leat_bytes partition)
{
    return (!filter->only.count || any_matches(filter->only, partition)) &&
           !any_matches(filter->except, partition);
}

bool leat__filter_has_file(const leat__partition_filter *filter, const char *path)
{
    return leat__starts_with(path, LEAT__PRIVATE_FOLDER) ||
           leat__filter_has_partition(filter, leat__path_partition(path));
}

/* A folder is FIELD=VALUE, so its pattern must spell the field as far as it spells anything. */
static bool can_match(leat_bytes folder, leat_bytes field)
{
    const char *at = folder.data, *name = field.data;
    for (size_t i = 0; field.size && i < folder.size; i++) {
        if (strchr("*?[\\", at[i])) return true;
        if (i == field.size) return at[i] == '=' && i + 1 < folder.size;
        if (at[i] != name[i]) break;
    }
    return false;
}

static leat_error *check_pattern(const char *pattern, const char *fields)
{
    leat_bytes rest = leat_text(pattern), names = leat_text(fields);
    const char *fault = leat__object_name_fault(rest);
    if (fault) return leat_error_new(LEAT_ERR_ARGUMENT, "'%s' is no pattern: %s", pattern, fault);
    while (rest.size)
        if (!can_match(leat__next_field(&rest, '/'), leat__next_field(&names, ',')))
            return leat_error_fix(
                leat_error_new(LEAT_ERR_ARGUMENT, "no partition can match '%s'", pattern),
                "write FIELD=VALUE with '/' between, for the fields %s in that order", fields);
    return NULL;
}

leat_error *leat__filter_check(const leat__partition_filter *filter, const char *fields)
{
    if (leat__filter_is_set(filter) && !fields)
        return leat_error_fix(leat_error_new(LEAT_ERR_ARGUMENT, "the table has no partitions"),
                              "leave the patterns out");
    if (filter->only.count + filter->except.count > MOST_PATTERNS)
        return leat_error_new(LEAT_ERR_ARGUMENT, "there are over %d patterns", MOST_PATTERNS);
    leat_error *error = NULL;
    for (size_t i = 0; i < filter->only.count && !error; i++)
        error = check_pattern(filter->only.items[i], fields);
    for (size_t i = 0; i < filter->except.count && !error; i++)
        error = check_pattern(filter->except.items[i], fields);
    return error;
}

static bool includes(leat__patterns all, leat__patterns some)
{
    for (size_t i = 0; i < some.count; i++) {
        size_t at = 0;
        while (at < all.count && strcmp(all.items[at], some.items[i]) != 0)
            at++;
        if (at == all.count) return false;
    }
    return true;
}

bool leat__filter_equals(const leat__partition_filter *a, const leat__partition_filter *b)
{
    return includes(a->only, b->only) && includes(b->only, a->only) &&
           includes(a->except, b->except) && includes(b->except, a->except);
}
