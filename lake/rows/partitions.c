#include "lake/rows/partitions.h"

#include "base/calendar.h"
#include "lake/rows/keys.h"
#include "lake/rows/row.h"

#define NO_VALUE "__HIVE_DEFAULT_PARTITION__"
#define MOST_SEGMENT_BYTES 240
/* An object's name may have 900, and the name of a file follows. */
#define MOST_PATH_BYTES 700
#define HOUR_SECONDS 3600

static const char *date_text(leat__partition_columns *columns, int64_t day)
{
    struct leat__spelled_day *known = &columns->days[(uint64_t)day % LEAT__SPELLED_DAYS];
    if (!*known->text || known->day != day) {
        char room[LEAT__CALENDAR_BYTES];
        leat__calendar_format(room, (leat__moment){.seconds = day * LEAT__DAY_SECONDS},
                              LEAT__CALENDAR_DATE);
        memcpy(known->text, room, sizeof known->text - 1);
        known->day = (int32_t)day;
    }
    return known->text;
}

/* A start of 2010-12-01-08. */
static leat_bytes period_text(char room[LEAT__CALENDAR_BYTES], leat__partition_columns *columns,
                              leat__period period, int64_t seconds)
{
    static const size_t sizes[] = {[LEAT__PERIOD_YEAR] = 4,
                                   [LEAT__PERIOD_MONTH] = 7,
                                   [LEAT__PERIOD_DAY] = 10,
                                   [LEAT__PERIOD_HOUR] = 13};
    int64_t day = leat__floor_divide(seconds, LEAT__DAY_SECONDS);
    const char *date = date_text(columns, day);
    if (period != LEAT__PERIOD_HOUR) return (leat_bytes){date, sizes[period]};
    int64_t hour = (seconds - day * LEAT__DAY_SECONDS) / HOUR_SECONDS;
    char *at = mempcpy(room, date, sizes[LEAT__PERIOD_DAY]);
    at[0] = '-';
    at[1] = (char)('0' + hour / 10);
    at[2] = (char)('0' + hour % 10);
    return (leat_bytes){room, sizes[period]};
}

static leat_bytes value_text(char room[LEAT__CALENDAR_BYTES], leat__partition_columns *columns,
                             leat__period period, const leat__column *column, leat_bytes cell)
{
    int64_t number;
    if (!leat__cell_integer(column, cell, &number)) return leat__cell_bytes(column, cell);
    switch (column->kind) {
    case LEAT__COLUMN_BOOLEAN: return leat_text(number ? "true" : "false");
    case LEAT__COLUMN_DATE:
        return period_text(room, columns, period ? period : LEAT__PERIOD_DAY,
                           number * LEAT__DAY_SECONDS);
    case LEAT__COLUMN_TIMESTAMP:
        return period_text(room, columns, period, leat__floor_divide(number, LEAT__SECOND_MICROS));
    default: return leat__integer_text(room, number);
    }
}

static bool needs_escape(uint8_t byte)
{
    static const bool marks[256] = {
        ['"'] = true, ['#'] = true, ['%'] = true, ['\''] = true, ['*'] = true,
        ['/'] = true, [':'] = true, ['='] = true, ['?'] = true,  ['\\'] = true,
        ['{'] = true, ['['] = true, [']'] = true, ['^'] = true,  [0x7F] = true};
    return byte < 0x20 || marks[byte];
}

static char *place_escaped(char *at, leat_bytes value)
{
    static const char hex[] = "0123456789ABCDEF";
    for (size_t i = 0; i < value.size && i < MOST_SEGMENT_BYTES; i++) {
        uint8_t byte = ((const uint8_t *)value.data)[i];
        if (needs_escape(byte)) {
            *at++ = '%';
            *at++ = hex[byte >> 4];
            *at++ = hex[byte & 15];
        } else {
            *at++ = (char)byte;
        }
    }
    return at;
}

static leat_error *put_segment(leat_buf *path, leat_bytes name, leat_bytes value, bool is_period)
{
    if (leat_bytes_equal(value, LEAT_LITERAL(NO_VALUE)))
        return leat_error_new(LEAT_ERR_BAD_RECORD, "in a partition's name, " NO_VALUE " is null");
    if (!value.size) value = LEAT_LITERAL(NO_VALUE);
    if (path->size) leat__buf_put(path, '/');
    char *start = leat__buf_reserve(path, name.size + 1 + 3 * MOST_SEGMENT_BYTES);
    if (!start) return leat_error_no_memory();
    char *at = leat__copy_short(start, name.data, name.size);
    *at++ = '=';
    at = is_period ? leat__copy_short(at, value.data, value.size) : place_escaped(at, value);
    path->size += (size_t)(at - start);
    if (at - start > MOST_SEGMENT_BYTES)
        return leat_error_new(LEAT_ERR_BAD_RECORD, "its partition's name would have over %d bytes",
                              MOST_SEGMENT_BYTES);
    if (path->size > MOST_PATH_BYTES)
        return leat_error_new(LEAT_ERR_BAD_RECORD, "the partition's path would have over %d bytes",
                              MOST_PATH_BYTES);
    return NULL;
}

static void set_cell(leat__layout *layout, size_t index, leat_bytes text)
{
    size_t start = layout->row.size;
    leat__buf_put(&layout->row, text.size ? LEAT__CELL_PRESENT : LEAT__CELL_NULL);
    if (text.size) leat__put_sized(&layout->row, text);
    layout->spans[index] = leat__span_since(&layout->row, start);
}

leat_error *leat__partition_of_cells(leat__layout *layout, leat__edit *edit)
{
    const leat__table_spec *spec = layout->spec;
    leat_buf_clear(&layout->path);
    for (size_t i = 0; i < spec->partition_count; i++) {
        char room[LEAT__CALENDAR_BYTES];
        leat__partition_columns *columns = &layout->partitions[i];
        const leat__column *field = &layout->input.children[columns->field];
        leat__period period = spec->partition_rules[i].period;
        leat_bytes value =
            value_text(room, columns, period, field, leat__layout_cell(layout, columns->field));
        leat_error *error =
            put_segment(&layout->path, leat_text(spec->partition_columns[i]), value, period);
        if (error) return leat_error_wrap(error, "field '%s'", field->name);
        if (period || (!value.size && field->nullable)) set_cell(layout, columns->column, value);
    }
    edit->partition = leat_buf_bytes(&layout->path);
    return NULL;
}
