#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "tests/unit/base/json_oracle.h"
#include "tests/unit/base/support.h"

static uint64_t seed;

#define ANY(list) leat_text((list)[random_below(&seed, COUNT(list))])

static void put_space(leat_buf *out)
{
    static const char *const spaces[] = {"", "", "", "", "", " ", "\r\n\t "};
    leat_buf_append(out, ANY(spaces));
}

static void put_string(leat_buf *out)
{
    static const char *const pieces[] = {"a",
                                         "a",
                                         "b",
                                         "\\u0061",
                                         "quantity",
                                         "0123456789abcdef",
                                         " !#",
                                         "\x7f",
                                         "£",
                                         "€",
                                         "😀",
                                         "\\n",
                                         "\\\"",
                                         "\\\\",
                                         "\\/",
                                         "\\b\\f\\r\\t",
                                         "\\u001F",
                                         "\\u20aC",
                                         "\\ud83d\\uDE00",
                                         "{[,:]}"};
    leat_buf_printf(out, "\"");
    for (uint64_t count = random_below(&seed, 5); count; count--)
        leat_buf_append(out, ANY(pieces));
    leat_buf_printf(out, "\"");
}

static uint64_t any_digits(void)
{
    return random_below(&seed, UINT64_MAX >> random_below(&seed, 64));
}

static void put_number(leat_buf *out)
{
    static const char *const signs[] = {"", "", "-"}, *const marks[] = {"e", "E+", "e-", "e-0"};
    leat_buf_append(out, ANY(signs));
    leat_buf_printf(out, "%" PRIu64, any_digits());
    if (random_below(&seed, 2)) leat_buf_printf(out, ".%02" PRIu64, any_digits());
    if (random_below(&seed, 3)) return;
    leat_buf_append(out, ANY(marks));
    leat_buf_printf(out, "%" PRIu64, random_below(&seed, random_below(&seed, 4) ? 25 : 280));
}

static void put_value(leat_buf *out, int depth)
{
    static const char *const words[] = {"true", "false", "null"};
    uint64_t kind = random_below(&seed, depth > 3 ? 3 : depth ? 5 : 8);
    put_space(out);
    if (kind == 0) leat_buf_append(out, ANY(words));
    if (kind == 1) put_number(out);
    if (kind == 2) put_string(out);
    if (kind >= 3) {
        leat_buf_printf(out, kind == 3 ? "[" : "{");
        for (uint64_t count = random_below(&seed, !depth && kind == 7 ? 25 : 5); count; count--) {
            put_space(out);
            if (kind != 3) {
                put_string(out);
                put_space(out);
                leat_buf_printf(out, ":");
            }
            put_value(out, depth + 1);
            if (count > 1) leat_buf_printf(out, ",");
        }
        leat_buf_printf(out, kind == 3 ? "]" : "}");
    }
    put_space(out);
}

static void mutate(leat_buf *text)
{
    static const char syntax[] = "{}[],:\"\\ue0-.+ \n\x80\xed\xf4";
    size_t at = random_below(&seed, text->size);
    switch (random_below(&seed, 4)) {
    case 0: text->data[at] = (char)random_below(&seed, 256); break;
    case 1: text->data[at] = syntax[random_below(&seed, sizeof syntax)]; break;
    case 2: memmove(text->data + at, text->data + at + 1, --text->size - at); break;
    default: text->size = at;
    }
}

/* Checks a copy of the exact size, so that ASan sees any read past the end. */
static bool agrees(leat_bytes text)
{
    bool valid;
    char *copy = malloc(text.size ? text.size : 1);
    if (!copy) abort();
    const char *fault =
        oracle_check((leat_bytes){memcpy(copy, text.data, text.size), text.size}, &valid);
    if (fault) cr_assert_fail("%s: %.*s", fault, LEAT_FORMAT(text));
    free(copy);
    return valid;
}

Test(json, agrees_with_jansson_on_generated_and_damaged_documents)
{
    enum {
        ROUNDS = 8000
    };
    int refused = 0;
    leat_buf text = {0};
    for (int round = 0; round < ROUNDS; round++) {
        leat_buf_clear(&text);
        put_value(&text, 0);
        if (!agrees(leat_buf_bytes(&text))) cr_assert_fail("refused: %s", text.data);
        mutate(&text);
        refused += !agrees(leat_buf_bytes(&text));
    }
    cr_assert(refused > ROUNDS / 2 && refused < ROUNDS);
    leat_buf_free(&text);
}

Test(json, every_byte_is_judged_alike_at_every_place_in_a_string)
{
    int valid = 0, places = 0;
    for (size_t size = 3; size < 34; size += 2) {
        for (size_t at = 1; at < size - 1; at++, places++) {
            for (int byte = 0; byte < 256; byte++) {
                char text[34];
                memset(text, 'x', size);
                text[0] = text[size - 1] = '"';
                text[at] = (char)byte;
                valid += agrees((leat_bytes){text, size});
            }
        }
    }
    cr_assert_eq(valid, places * (128 - 32 - 2));
}

Test(json, doubles_read_back_bit_for_bit)
{
    leat_buf out = {0};
    for (int round = 0; round < 30000; round++) {
        uint64_t bits = random_below(&seed, UINT64_MAX);
        double value, back = 0;
        leat_json parsed = {0};
        memcpy(&value, &bits, sizeof value);
        if (round % 2) value = (double)any_digits() / 1000;
        if (!isfinite(value)) continue;
        leat_buf_clear(&out);
        leat_json_put_double(&out, NULL, value);
        if (!agrees(leat_buf_bytes(&out)) || leat_json_parse(leat_buf_bytes(&out), &parsed) ||
            !leat_json_to_double(parsed, &back) || back != value)
            cr_assert_fail("%a came back as %a", value, back);
    }
    leat_buf_free(&out);
}
