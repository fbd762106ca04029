/* Each shortcut on a row's path must give what the plain way gives. */
#include <stdio.h>
#include <stdlib.h>

#include "lake/rows/cells.h"
#include "lake/sink/dater.h"
#include "lake/sink/tape.h"
#include "tests/unit/lake/rows_support.h"

TestSuite(shortcuts, .fini = rows_release);

Test(shortcuts, longs_are_written_and_read_as_byte_by_byte)
{
    for (unsigned i = 0; i < 64 * 6; i++) {
        uint64_t bits = (UINT64_C(1) << i / 6) + i % 3 - 1;
        int64_t value = (int64_t)(i % 2 ? ~bits : bits), read = 0;
        char plain[16], quick[LEAT__BINARY_VARINT_BYTES];
        memset(plain, 0xFF, sizeof plain);
        size_t size = (size_t)(leat__binary_put_long(plain, value) - plain);
        cr_assert(leat__place_long(quick, value) == quick + size && !memcmp(quick, plain, size));
        for (size_t given = 0; given <= sizeof plain; given++) {
            leat__binary wire = leat__binary_of((leat_bytes){plain, given});
            bool good = leat__take_long(&wire, &read);
            if (good ? read != value || leat__binary_left(&wire) != given - size : given >= size)
                cr_assert_fail("case %u, with %zu bytes", i, given);
        }
    }
}

/* The row, or the error's message. The text has no byte after it. */
static leat_bytes outcome_of(const char *colon, const char *value, const char *after)
{
    leat_bytes text = leat_arena_printf(&rows_arena, "{\"a\"%s%s%s", colon, value, after);
    char *exact = memcpy(malloc(text.size), text.data, text.size);
    leat_error *error = rows_take(LEAT_LAKE_PUT, LEAT_NULL, (leat_bytes){exact, text.size});
    leat_bytes outcome =
        leat_arena_copy(&rows_arena, error ? leat_text(leat_error_message(error)) : rows_edit.row);
    leat_error_free(error);
    free(exact);
    return outcome;
}

/* A space before the colon keeps a field off the shortcut. */
Test(shortcuts, usual_json_is_read_and_refused_as_any_other)
{
    static const char *const schemas[] = {ONE("'int'"),
                                          ONE("'long'"),
                                          ONE("'double'"),
                                          ONE("'string'"),
                                          ONE("'boolean'"),
                                          ONE(DATE),
                                          ONE(MILLIS),
                                          ONE(MICROS),
                                          ONE(MAYBE("'long'")),
                                          ONE(MAYBE("'string'")),
                                          ONE(LOGICAL("string", "uuid")),
                                          ONE("{'type':'enum','name':'E','symbols':['x']}")};
    static const char values[] =
        "0 -0 7 -7 00 01 -01 - +1 1. 1.0 -0.0 0.1 .5 1.5.5 1e2 1E+2 1e 1.5e1 1x 1: 1/ 1\xB0 "
        "1234567 "
        "12345678 123456789 2147483647 2147483648 -2147483648 -2147483649 2932896 2932897 -719162 "
        "-719163 253402300799999 253402300800000 -62135596800000 -62135596800001 1234567890123456 "
        "253402300799999999 253402300800000000 999999999999999999 9223372036854775807 "
        "9223372036854775808 18446744073709551617 0.30000000000004 1234567.12345678 "
        "9007199254740.993 0.1234567890123456789 true false null tru nulll falsey [] {} \"\" \"x\" "
        "\" \"x \"a\\\"b\" \"a\tb\" \"\xC3\xA9\" \"\xC3\" \"0123456789abcde\" \"0123456789abcdef\" "
        "\"0123456789abcdef0123456789abcdef\" \"0123456789abcdef0123456789abcdef0\" "
        "\"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\"";
    static const char *const ends[] = {
        "}", "", ",}", " } ", ",\"a\" :null}", ",\"other\":\"0123456789abcdef0123456789abcdef\"}"};
    for (size_t i = 0; i < COUNT(schemas); i++) {
        ROWS_OPEN(.schema = schemas[i]);
        char words[sizeof values], *rest = memcpy(words, values, sizeof values);
        for (const char *value; (value = strsep(&rest, " "));)
            for (size_t end = 0; end < COUNT(ends); end++)
                if (!leat_bytes_equal(outcome_of(": ", value, ends[end]),
                                      outcome_of(" :", value, ends[end])))
                    cr_assert_fail("%s%s as %s", value, ends[end], schemas[i]);
    }
    ROWS_OPEN(.schema = ONE("'int'"));
    rows_text(outcome_of(":", "33", "}"), "B");
}

Test(shortcuts, two_files_number_their_rows_in_turn)
{
    leat_round round = {.writer = 12};
    leat__staging staging = {.round = &round, .instant = "20330518033320000"};
    leat__dater daters[2] = {{0}};
    for (int row = 0; row < 1200; row++) {
        char expected[80];
        int digits = snprintf(NULL, 0, "%d", row);
        snprintf(expected, sizeof expected, "\2\42%s\2%c%s_12_%d", staging.instant,
                 2 * (21 + digits), staging.instant, row);
        leat__dater *dater = &daters[row % 37 < 2];
        if (!leat_bytes_equal(leat__dater_cells(dater, &staging), leat_text(expected)))
            cr_assert_fail("row %d", row);
        leat__dater_count(dater, &staging);
    }
}

Test(shortcuts, a_rewound_tape_gives_none_of_its_old_bytes)
{
    leat__tape tape = leat__tape_in(NULL);
    static const size_t counts[] = {900, 400, 3, 700};
    for (size_t turn = 0; turn < COUNT(counts); turn++) {
        leat_buf written = {0}, read = {0};
        for (size_t i = 0; i < counts[turn]; i++) {
            char piece[1000];
            memset(piece, (int)(i * 4 + turn), sizeof piece);
            leat_buf_append(&written, (leat_bytes){piece, sizeof piece});
            rows_ok(leat__tape_put(&tape, (leat_bytes){piece, sizeof piece}));
        }
        leat__blob all = leat__tape_part(&tape, 0, leat__tape_size(&tape));
        rows_ok(leat__blob_read(&all, 0, all.size, &read));
        cr_assert(leat_bytes_equal(leat_buf_bytes(&read), leat_buf_bytes(&written)));
        leat_buf_free(&written);
        leat_buf_free(&read);
        leat__tape_rewind(&tape);
    }
    leat__tape_release(&tape);
}
