/* The CSV reader, from bytes in memory to the JSON that would be sent. */
#include "csv_sales.h"
#include <criterion/criterion.h>
#include <iconv.h>
#include <zlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define HEADER "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country"
#define LINE "7,A1,MUG £5,6,2010-12-21 08:26:00,2.55,17850.0,France"
#define JSON                                                                                       \
    "{\"invoice\":\"7\",\"sku\":\"A1\",\"description\":\"MUG £5\",\"quantity\":6,"                \
    "\"time\":\"2010-12-21T08:26:00Z\",\"unit_price\":2.55,\"customer\":\"17850\","                \
    "\"country\":\"France\"}\n"
#define SHORT "Quantity;Date;Price;Customer;Country\n"

static leat_buf input, output, json, notes;
static struct csv_options options;

static void free_buffers(void)
{
    leat_buf_free(&input);
    leat_buf_free(&output);
    leat_buf_free(&json);
    leat_buf_free(&notes);
}

TestSuite(csv, .fini = free_buffers);

static leat_error *keep_sale(const struct sale *sale, void *user)
{
    (void)user;
    leat_record record;
    leat_error *error = sale_to_record(sale, &json, &record);
    if (!error) leat_buf_printf(&output, "%.*s\n", LEAT_FORMAT(record.value));
    return error;
}

static void keep_note(const char *note, void *user)
{
    (void)user;
    leat_buf_printf(&notes, "%s\n", note);
}

/* The sales as JSON lines, or the error. Whatever opens must also read. */
static const char *read_bytes(leat_bytes bytes)
{
    FILE *stream = tmpfile();
    cr_assert(stream && fwrite(bytes.data, 1, bytes.size, stream) == bytes.size);
    rewind(stream);
    struct csv_sales *file = NULL;
    options.note = keep_note;
    leat_error *error = csv_sales_open_stream(stream, "f", &options, &file);
    leat_buf_clear(&output);
    leat_buf_printf(&output, "%s", leat_error_message(error));
    if (!error) cr_assert_null(csv_sales_read(file, keep_sale, NULL));
    leat_error_free(error);
    csv_sales_close(file);
    (void)fclose(stream);
    return output.data;
}

static void expect_bytes(leat_bytes bytes, const char *part)
{
    const char *result = read_bytes(bytes);
    cr_expect(strstr(result, part), "wanted %s\nbut got %.400s", part, result);
}

static void expect(const char *text, const char *part)
{
    expect_bytes(leat_text(text), part);
}

static void append_gzip(const char *text)
{
    z_stream zlib = {.next_in = (Bytef *)text, .avail_in = (uInt)strlen(text), .avail_out = 1024};
    zlib.next_out = (Bytef *)leat_buf_reserve(&input, 1024);
    cr_assert_eq(deflateInit2(&zlib, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY), Z_OK);
    cr_assert_eq(deflate(&zlib, Z_FINISH), Z_STREAM_END);
    input.size += zlib.total_out;
    deflateEnd(&zlib);
}

static leat_bytes encode(const char *text, const char *encoding)
{
    iconv_t converter = iconv_open(encoding, "UTF-8");
    size_t left = strlen(text), capacity = left * 4, room = capacity;
    leat_buf_clear(&input);
    char *from = (char *)text, *to = leat_buf_reserve(&input, capacity);
    cr_assert_eq(iconv(converter, &from, &left, &to, &room), 0);
    iconv_close(converter);
    input.size = capacity - room;
    return leat_buf_bytes(&input);
}

static leat_bytes repeat(const char *start, const char *text, size_t times)
{
    leat_buf_clear(&input);
    leat_buf_append(&input, leat_text(start));
    while (times--)
        leat_buf_append(&input, leat_text(text));
    return leat_buf_bytes(&input);
}

Test(csv, layouts_give_the_same_sale)
{
    static const char *const files[] = {
        HEADER "\n" LINE "\n",
        HEADER "\r\n" LINE "\r\n\x1a",
        HEADER "\r" LINE,
        "\ufeff" HEADER "\n" LINE "\n\ufeff" HEADER "\n",
        "Sales, \"final\n\nDate,Country\n" HEADER "\n\n  \n# it's 7\"\n#end\n" LINE "\n,,,,,,,\n",
        "Invoice, SKU, Description, Qty, Date, Price, Customer, Country\n"
        "7.0, A1, MUG £5, 6, 2010-12-21 08:26, 2.55, 17850, France\n",
        "```csv\n" HEADER ",\n" LINE ",\n```\n",
        HEADER ",\"Two\nlines\"\n" LINE ",\"a\n\n,b\"\n",
        "sep=^\nInvoice^SKU^Description^Qty^Date^Price^Customer ID^Country\n"
        "7^A1^MUG £5^6^2010-12-21T08:26Z^2.55^17850^France\n",
        "country;customer_id;UNIT PRICE (£);Date;Time;Quantity;Description;Stock Code;Invoice\n"
        " France ;17850,0;2,55 £;21.12.2010;8:26;6,0; \"MUG £5\" ;A1;7\n",
        "Invoice\tSKU\tDescription\tQty\tTime\tPrice\tUnitPrice\tCustomer\tCountry\n"
        "7\tA1\tMUG £5\t6\t12/21/10 8:26 AM\t15.3\t2.55\t17850\tFrance\n",
        HEADER "\nCountry,Customer,Price,Date,Qty,Description,SKU,Invoice\n"
               "France,17850,2.55,2010-12-21 08:26,6,MUG £5,A1,7\n",
        "Invoice|SKU|Description|Qty|Date|Price|Customer|Country\n"
        "7|A1|MUG £5|6|40533.3513888889|2.55|\"17,850\"|France\n",
    };
    for (size_t i = 0; i < COUNT(files); i++)
        cr_expect_str_eq(read_bytes(leat_text(files[i])), JSON, "file %zu: %s", i, output.data);
    cr_expect_eq(notes.size, 0);
}

Test(csv, quotes_keep_their_text)
{
    expect(HEADER "\n7,A1,\"a, \"\"b\"\"\r\nc \",6,2010-12-21,1,,UK", "\"a, \\\"b\\\"\\nc \"");
    expect(HEADER "\n#7,A1,7\" FRAME,6,2010-12-21,1,,UK",
           "#7\",\"sku\":\"A1\",\"description\":\"7\\\"");
}

Test(csv, encodings_give_the_same_sale)
{
    static const char *const encodings[] = {"UTF-16", "UTF-16LE", "UTF-16BE", "UTF-32", "CP1252"};
    for (size_t i = 0; i < COUNT(encodings); i++)
        cr_expect_str_eq(read_bytes(encode(HEADER "\r\n" LINE "\r\n", encodings[i])), JSON);
    cr_expect(strstr(notes.data, "line 2 is not UTF-8"));
}

Test(csv, other_encodings_must_be_named)
{
    leat_bytes russian = encode(SHORT "1;2010-12-21;1;1;Россия\n", "CP1251");
    expect_bytes(russian, "line 2 is not text in UTF-8 or Windows-1252");
    options.encoding = "windows-1251";
    expect_bytes(russian, "Россия");
    options.encoding = "klingon";
    expect_bytes(russian, "unknown encoding 'klingon'");
}

Test(csv, damaged_text_is_refused)
{
    expect(SHORT "1;2010-12-21;1;1;Türkiye\n1;2010-12-21;1;1;T\xfcrkiye\n", "encoding is mixed");
    leat_bytes cut = encode(HEADER "\n" LINE, "UTF-16");
    cut.size--;
    expect_bytes(cut, "line 2 is not text in UTF-16");
}

Test(csv, lines_may_cross_any_buffer_boundary)
{
    repeat(HEADER "\r\n", LINE "\r\n", 70000);
    cr_expect_eq(strlen(read_bytes(leat_buf_bytes(&input))), 70000 * strlen(JSON));
    leat_buf_printf(&input, "oops\r\n");
    expect(input.data, "line 70002 has 1 cell");
    char *text = strdup(input.data);
    expect_bytes(encode(text, "UTF-16"), "line 70002 has 1 cell");
    free(text);
}

Test(csv, gzip_members_are_joined_and_damage_is_found)
{
    append_gzip(HEADER "\n" LINE "\n");
    size_t first = input.size;
    append_gzip(LINE "\n");
    cr_expect_str_eq(read_bytes(leat_buf_bytes(&input)), JSON JSON);
    for (size_t size = 2; size < input.size; size++)
        if (size != first) expect_bytes((leat_bytes){input.data, size}, "gzip data is cut short");
    input.data[input.size - 6] ^= 1;
    expect_bytes(leat_buf_bytes(&input), "gzip data is damaged");
    input.data[input.size - 6] ^= 1;
    input.data[first] ^= 1;
    expect_bytes(leat_buf_bytes(&input), "gzip data is damaged");
}

Test(csv, later_rows_settle_earlier_ones)
{
    expect(SHORT "1;01/02/2011;1;1;UK\n1;13/02/2011;1;1;UK", "2011-02-01");
    expect(SHORT "1;01/02/2011;1;1;UK\n1;02/13/2011;1;1;UK", "2011-01-02");
    expect(SHORT "1;2011-01-02;1.234;1;UK\n1;2011-01-02;2,55;1;UK", "\"unit_price\":1234,");
    expect(SHORT "1;2011-01-02;1.234;1;UK\n1;2011-01-02;2.55;1;UK", "\"unit_price\":1.234,");
    expect(SHORT "1.234;2011-01-02;1;1;UK\n1;2011-01-02;2.55;1;UK", "'1.234' is not a whole");
    expect(SHORT "1;02/02/2011;1;1;UK", "2011-02-02");
}

Test(csv, doubts_name_the_option_that_settles_them)
{
    const char *file = SHORT "1;2011-01-02;1;1.0;UK\n1;01/02/2011;1.234;1.0;UK";
    expect(file, "line 3, column InvoiceDate: '01/02/2011' could");
    expect(file, "--dates dmy");
    options.dates = DATES_MDY;
    expect(file, "line 3, column UnitPrice: '1.234' could");
    expect(file, "--decimal comma");
    options.decimal = DECIMAL_COMMA;
    expect(file, "\"time\":\"2011-01-02T00:00:00Z\",\"unit_price\":1234,");
    expect(SHORT "1;13/02/2011;1;1;UK", "does not have the order of day and month that was given");
    options.dates = DATES_UNKNOWN;
    expect(SHORT "1;24-01-31;1;1;UK", "--dates ymd");
    options.dates = DATES_YMD;
    expect(SHORT "1;24-01-31;1;1;UK", "2024-01-31");
}

Test(csv, customer_ids_lose_only_their_dressing)
{
    static const char *const cases[][2] = {
        {"17850.00", "\"17850\""}, {"007", "\"007\""},      {"12E45", "\"12E45\""},
        {"C-1.0", "\"C-1.0\""},    {"17 850", "\"17850\""}, {"", "null"},
        {"NaN", "null"},           {"1234-", "\"1234-\""},  {"12 34", "\"12 34\""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char file[128], wanted[64];
        (void)snprintf(file, sizeof file, SHORT "1;2011-01-02;1;%s;UK", cases[i][0]);
        (void)snprintf(wanted, sizeof wanted, "\"customer\":%s,", cases[i][1]);
        expect(file, wanted);
    }
}

Test(csv, errors_say_where_and_what)
{
    static const char *const cases[][2] = {
        {"", "f: the file is empty"},
        {LINE "\n", "no header"},
        {"PK\x03\x04", "spreadsheet (.xlsx, .ods) or a zip"},
        {"\xd0\xcf\x11\xe0", "Excel spreadsheet"},
        {"Title\nQuantity,Date,Country\n", "line 2: the header lacks UnitPrice, CustomerID"},
        {HEADER ",Country\n", "columns 8 and 9 of the header are both Country"},
        {LINE "\n" HEADER "\n" LINE, "the header has sales above it"},
        {HEADER "\n" LINE "\n#" LINE, "line 3 could be a sale or a comment"},
        {HEADER ",\n7,A1,MUG,6,2010-12-21,2,55,17850,UK,", "line 2 has 10 cells"},
        {HEADER "\n7,A1,\"MUG\n" LINE, "line 2: the quoted cell in column 3 never ends"},
        {HEADER "\n7,A1,\"MUG\" 2,6", "text after its closing quote"},
        {SHORT "six;2011-01-02;1;1;UK", "line 2, column Quantity: 'six' is not a number"},
        {SHORT "1.5;2011-01-02;1;1;UK", "'1.5' is not a whole number"},
        {SHORT "1;2011-02-29;1;1;UK", "column InvoiceDate: '2011-02-29' is not a date"},
        {SHORT "1;1969-12-31;1;1;UK", "1970"},
        {SHORT "6;;15.3;;", "column InvoiceDate: the cell is empty"},
        {SHORT "1;2011-01-02;2.5555;1;UK", "more than three decimals"},
        {SHORT "1;2011-01-02;1e30;1;UK", "too large"},
        {SHORT "1;2011-01-02;\x1b[1m;1;UK", "'?[1m' is not a number"},
        {SHORT "1;2011-01-02;1;1.78E+11;UK", "rounded by a spreadsheet"},
        {SHORT "1;2011-01-02;1;#REF!;UK", "a spreadsheet's error"},
        {SHORT "1;2011-01-02;£1;1;UK\n1;2011-01-02;$1;1;UK", "another currency than line 2"},
        {SHORT "1;2011-01-02;2.5;1;UK\n1;2011-01-02;2,5;1;UK", "another decimal mark than line 2"},
        {SHORT "1;13/01/2011;1;1;UK\n1;01/13/2011;1;1;UK", "day and month than line 2"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        expect(cases[i][0], cases[i][1]);
}

Test(csv, limits_are_stated)
{
    expect_bytes(repeat("", "x", 1100000), "line 1 is longer than the limit of 1 MiB");
    expect_bytes(repeat(HEADER "\n\"", "xxxxxxxx\n", 130000), "within the limit of 1 MiB");
    expect_bytes(repeat(HEADER, ",x", 1024), "limit of 1024 columns");
    expect_bytes(repeat(SHORT "1;2011-01-02;1;1;", "x", 16385), "limit of 16 KiB");
    expect_bytes(repeat("", "title\n", 200), "no header in the first 100 lines");
}
