/* Money never passes through a double: prices are read and written as exact decimals. */
#include "sale.h"
#include "iso_time.h"
#include <leat/json.h>

static leat_error *bad_field(const char *name, leat_json value, const char *wanted)
{
    if (value.type == LEAT_JSON_ABSENT)
        return leat_error_new(LEAT_ERR_BAD_RECORD, "the sale has no '%s'", name);
    if (value.text.size > 60) value.text = LEAT_LITERAL("a long value");
    return leat_error_new(LEAT_ERR_BAD_RECORD, "the sale's '%s' must be %s, not %.*s", name, wanted,
                          LEAT_FORMAT(value.text));
}

leat_error *sale_from_json(leat_bytes json, leat_arena *arena, struct sale *sale)
{
    static const char *const names[] = {"quantity", "time", "unit_price", "country", NULL};
    leat_json fields[4];
    leat_bytes time;

    leat_error *error = leat_json_pick(json, names, fields);
    if (error) return leat_error_wrap(error, "reading the sale");
    if (!leat_json_to_int64(fields[0], &sale->quantity))
        return bad_field(names[0], fields[0], "a whole number");
    if (!leat_json_to_string(fields[1], arena, &time) || !iso_time_parse(time, &sale->time_ms))
        return bad_field(names[1], fields[1], "a time such as \"2010-12-01T08:26:00Z\"");
    if (!leat_json_to_decimal(fields[2], 3, &sale->unit_price_milli))
        return bad_field(names[2], fields[2], "a number with at most three decimals");
    if (!leat_json_to_string(fields[3], arena, &sale->country))
        return bad_field(names[3], fields[3], "a string");
    return NULL;
}

leat_error *sale_to_record(const struct sale *sale, leat_buf *json, leat_record *record)
{
    char time[ISO_TIME_SIZE];
    leat_buf_clear(json);
    leat_json_begin_object(json, NULL);
    leat_json_put_string(json, "invoice", sale->invoice);
    leat_json_put_string(json, "sku", sale->sku);
    leat_json_put_string(json, "description", sale->description);
    leat_json_put_int64(json, "quantity", sale->quantity);
    leat_json_put_string(json, "time", iso_time_format(sale->time_ms, time));
    leat_json_put_decimal(json, "unit_price", sale->unit_price_milli, 3);
    leat_json_put_string(json, "customer", sale->customer);
    leat_json_put_string(json, "country", sale->country);
    leat_json_end_object(json);
    if (json->failed) return leat_error_no_memory();

    *record = (leat_record){
        .key = sale->customer, .value = leat_buf_bytes(json), .timestamp_ms = sale->time_ms};
    return NULL;
}
