/* A sink's options: checked, completed and copied. */
#include <inttypes.h>

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "lake/cluster/order.h"
#include "lake/rows/columns.h"
#include "lake/rows/intake.h"

#define MOST_NAME_BYTES 200
#define MOST_BUCKETS 65536
#define MOST_WRITERS 1024
#define SOURCE_PREFIX "source."

#define WRONG(fix, ...) leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, __VA_ARGS__), fix)

static leat_error *check_name(const char *name)
{
    size_t size = name ? strlen(name) : 0;
    bool good = size && size <= MOST_NAME_BYTES;
    for (size_t i = 0; good && i < size; i++)
        good = leat__is_digit(name[i]) || leat__is_column_name((leat_bytes){name + i, 1});
    if (good) return NULL;
    return WRONG("use 1 to 200 letters, digits and '_'", "'%.300s' cannot be the name of a table",
                 name ? name : "");
}

static leat_error *check_numbers(const leat_lake_options *options)
{
    const struct {
        const char *name;
        int64_t value, most;
    } numbers[] = {
        {"format", options->format, LEAT_LAKE_PROTOBUF},
        {"type", options->type, LEAT_LAKE_MERGE_ON_READ},
        {"operation", options->operation, LEAT_LAKE_PARTIAL},
        {"flags", (int64_t)options->flags, LEAT_LAKE_DEBEZIUM | LEAT_LAKE_ADOPT_FIELDS},
        {"buckets", options->buckets, MOST_BUCKETS},
        {"writers", options->writers, MOST_WRITERS},
        {"curve", options->curve, LEAT_LAKE_HILBERT},
        {"compression", options->compression, LEAT_LAKE_SNAPPY},
    };
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (numbers[i].value < 0 || numbers[i].value > numbers[i].most)
            return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, "`%s` is %" PRId64,
                                                 numbers[i].name, numbers[i].value),
                                  "use 0 to %" PRId64, numbers[i].most);
    return NULL;
}

static leat_error *check_input(const leat_lake_options *options)
{
    bool is_json = options->format == LEAT_LAKE_JSON;
    bool has_columns = options->schema || options->message;
    if (!has_columns && !options->registry)
        return WRONG("set `schema`, `message` or `registry`", "nothing gives the columns");
    if (options->format == LEAT_LAKE_PROTOBUF && !options->message)
        return WRONG("set it to the descriptor that protoc-c made", "protobuf needs a `message`");
    if (options->format == LEAT_LAKE_AVRO && !options->schema && !options->registry)
        return WRONG("set `schema` or `registry`", "Avro cannot be read without its schema");
    if (is_json && !has_columns && !options->subject)
        return WRONG("set `subject`, or `format` if the records are Avro",
                     "JSON does not say which of the registry's schemas it has");
    if (options->subject && (!is_json || has_columns))
        return WRONG("leave it out", "`subject` is only for JSON with no `schema` or `message`");
    if (options->flags & LEAT_LAKE_ADOPT_FIELDS && !is_json)
        return WRONG("leave the flag out", "only the fields of JSON can be adopted");
    if (options->flags & LEAT_LAKE_DEBEZIUM && options->format == LEAT_LAKE_PROTOBUF)
        return WRONG("use Connect's JSON or Avro converter",
                     "Debezium's events cannot be read from protobuf");
    return NULL;
}

static leat_error *check_keyless(const leat_lake_options *options)
{
    const char *what = options->ordering                         ? "`ordering`"
                       : options->operation == LEAT_LAKE_PARTIAL ? "LEAT_LAKE_PARTIAL"
                       : options->flags & LEAT_LAKE_DEBEZIUM     ? "LEAT_LAKE_DEBEZIUM"
                                                                 : NULL;
    return what ? WRONG("set `key` to the fields that identify a row", "%s needs a key", what)
                : NULL;
}

static const char **copy_list(const char *const *list, leat_arena *arena, size_t *count)
{
    for (*count = 0; list && list[*count];)
        ++*count;
    const char **copy = leat__arena_array(arena, *count + 1, sizeof *copy);
    for (size_t i = 0; copy && list && i < *count; i++)
        if (!(copy[i] = leat__arena_string(arena, list[i]))) return NULL;
    return copy;
}

static bool has(const char *const *list, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(list[i], name) == 0) return true;
    return false;
}

static leat_error *check_distinct(const char *const *list, size_t count, const char *option)
{
    for (size_t i = 1; i < count; i++)
        if (has(list, i, list[i]))
            return WRONG("name each column once", "`%s` has '%.300s' twice", option, list[i]);
    return NULL;
}

static const char *copy_trimmed(const char *start, const char *end, leat_arena *arena)
{
    leat_bytes text = leat__trim((leat_bytes){start, (size_t)(end - start)});
    return leat_arena_printf(arena, "%.*s", LEAT_FORMAT(text)).data;
}

static leat_error *read_partition(const char *text, leat_arena *arena, leat__partition_rule *rule,
                                  const char **column)
{
    static const char *const periods[] = {[LEAT__PERIOD_YEAR] = "year",
                                          [LEAT__PERIOD_MONTH] = "month",
                                          [LEAT__PERIOD_DAY] = "day",
                                          [LEAT__PERIOD_HOUR] = "hour"};
    const char *open = strchr(text, '('), *equals = strchr(text, '='), *end = text + strlen(text);
    *column = rule->field = text;
    if (!open && !equals) return NULL;
    if (open && end[-1] == ')' && (!equals || equals < open)) {
        const char *function = copy_trimmed(equals ? equals + 1 : text, open, arena);
        rule->field = copy_trimmed(open + 1, end - 1, arena);
        *column = equals ? copy_trimmed(text, equals, arena) : function;
        if (!function || !rule->field || !*column) return leat_error_no_memory();
        for (rule->period = LEAT__PERIOD_YEAR; rule->period <= LEAT__PERIOD_HOUR; rule->period++)
            if (strcmp(function, periods[rule->period]) == 0) return NULL;
    }
    return WRONG("give a field, or year, month, day or hour as in \"sold_on=day(time)\"",
                 "`partition_by` has '%.300s'", text);
}

static leat_error *read_partitions(leat__table_spec *spec, leat_arena *arena)
{
    size_t count = spec->partition_count;
    const char **columns = leat__arena_array(arena, count + 1, sizeof *columns);
    leat__partition_rule *rules = leat__arena_array(arena, count + 1, sizeof *rules);
    if (!columns || !rules) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++) {
        leat_error *error =
            read_partition(spec->options.partition_by[i], arena, &rules[i], &columns[i]);
        if (error) return error;
    }
    spec->partition_columns = columns;
    spec->partition_rules = rules;
    return check_distinct(columns, count, "partition_by");
}

static leat_error *copy_options(leat__table_spec *spec, leat_arena *arena)
{
    leat_lake_options *options = &spec->options;
    const char **texts[] = {&spec->name, &options->schema, &options->subject, &options->ordering,
                            &options->url};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        if (*texts[i] && !(*texts[i] = leat__arena_string(arena, *texts[i])))
            return leat_error_no_memory();
    if (!(options->key = copy_list(options->key, arena, &spec->key_count)) ||
        !(options->partition_by = copy_list(options->partition_by, arena, &spec->partition_count)))
        return leat_error_no_memory();
    if (options->flags & LEAT_LAKE_DEBEZIUM && options->ordering &&
        leat__starts_with(options->ordering, SOURCE_PREFIX)) {
        spec->source_ordering = options->ordering + strlen(SOURCE_PREFIX);
        options->ordering = leat_arena_printf(arena, "_source_%s", spec->source_ordering).data;
        if (!options->ordering) return leat_error_no_memory();
    }
    return NULL;
}

static leat_error *read_order(leat__table_spec *spec, leat_arena *arena)
{
    leat_lake_options *options = &spec->options;
    leat_error *error = leat__order_spell(options->cluster_by, (leat_lake_curve)options->curve,
                                          arena, &spec->order);
    options->cluster_by = NULL; /* It was the caller's. */
    if (error || !*spec->order || !spec->key_count) return leat_error_wrap(error, "`cluster_by`");
    return WRONG("leave one of them out",
                 "a table with a `key` is sorted by that, so it cannot have `cluster_by`");
}

static void fill_defaults(leat__table_spec *spec)
{
    leat_lake_options *options = &spec->options;
    if (!options->type)
        options->type = spec->key_count ? LEAT_LAKE_MERGE_ON_READ : LEAT_LAKE_COPY_ON_WRITE;
    if (!options->buckets) options->buckets = !spec->key_count ? 1 : spec->partition_count ? 2 : 8;
    if (!options->writers) options->writers = 4;
}

/* An intake finds all that is wrong with the columns. */
static leat_error *try_intake(const leat__table_spec *spec)
{
    leat__intake *intake = NULL;
    leat_error *error = leat__intake_new(spec, NULL, NULL, &intake);
    const leat__schema *schema = error ? NULL : leat__intake_schema(intake);
    if (schema)
        error = leat_error_wrap(leat__order_read(spec->order, schema, &(leat__order){0}),
                                "`cluster_by`");
    leat__intake_free(intake);
    return error;
}

leat_error *leat__table_spec_read(const char *name, const leat_lake_options *options,
                                  leat_arena *arena, leat__table_spec *out)
{
    leat__table_spec spec = {.name = name};
    leat_error *error = check_name(name);
    if (!error) error = LEAT__OPTIONS_READ(leat_lake_options, &spec.options, options);
    if (!error) error = check_numbers(&spec.options);
    if (!error) error = check_input(&spec.options);
    if (!error) error = copy_options(&spec, arena);
    if (!error)
        error = spec.key_count ? check_distinct(spec.options.key, spec.key_count, "key")
                               : check_keyless(&spec.options);
    if (!error) error = read_partitions(&spec, arena);
    if (!error) error = read_order(&spec, arena);
    fill_defaults(&spec);
    if (!error) error = try_intake(&spec);
    if (!error) *out = spec;
    return leat__error_recode(error, LEAT_ERR_TOPOLOGY);
}
