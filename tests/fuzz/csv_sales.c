/* The whole CSV reader. A file that opens must then read to its end, and each sale must come back
 * unchanged from its JSON. The input is also tried below a header, which is hard to find by chance.
 */
#include "csv_sales.h"
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static leat_error *check_sale(const struct sale *sale, void *user)
{
    leat_arena *arena = user;
    leat_buf json = leat_arena_buf(arena);
    leat_record record;
    struct sale back;
    if (sale_to_record(sale, &json, &record) || sale_from_json(record.value, arena, &back)) abort();
    if (back.quantity != sale->quantity || back.time_ms != sale->time_ms ||
        back.unit_price_milli != sale->unit_price_milli ||
        !leat_bytes_equal(back.country, sale->country))
        abort();
    leat_arena_reset(arena);
    return NULL;
}

static void read_file(leat_bytes start, leat_bytes rest, const struct csv_options *options)
{
    leat_buf text = {0};
    leat_buf_append(&text, start);
    leat_buf_append(&text, rest);
    FILE *stream = fmemopen(text.data, text.size, "rb");
    leat_arena *arena = leat_arena_new();
    struct csv_sales *file = NULL;
    if (!stream || !arena) abort();

    leat_error_free(csv_sales_open_stream(stream, "input", options, &file));
    if (file && csv_sales_read(file, check_sale, arena)) abort();
    csv_sales_close(file);
    leat_arena_free(arena);
    (void)fclose(stream);
    leat_buf_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const starts[] = {
        "",
        "Qty,Date,Price,Customer,Country\n",
        "Qty;Price;Customer;Country;Date\n1;1;1;UK;",
        "Qty;Date;Customer;Country;Price\n1;2011-01-02;1;UK;",
        "Qty;Date;Price;Country;Customer\n1;2011-01-02;1;UK;",
    };
    if (size < 2) return 0;
    struct csv_options options = {.dates = (enum date_order)(data[0] % 4),
                                  .decimal = (enum decimal_mark)(data[0] / 4 % 3)};
    read_file(leat_text(starts[data[0] / 12 % 5]), (leat_bytes){data + 1, size - 1}, &options);
    return 0;
}
