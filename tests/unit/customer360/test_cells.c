/* Single numbers, dates and times. */
#include "csv_date.h"
#include "csv_number.h"
#include "iso_time.h"
#include <criterion/criterion.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NO INT64_MIN

static int64_t milli(const char *text, enum decimal_mark mark)
{
    struct csv_number number;
    bool read = csv_number_parse(leat_text(text), mark, &number);
    return read && !number.too_large && !number.too_precise ? number.milli : NO;
}

Test(cells, numbers)
{
    static const struct {
        const char *text;
        int64_t with_point, with_comma;
    } cases[] = {
        {"6", 6000, 6000},
        {"2.55", 2550, NO},
        {"2,55", NO, 2550},
        {".5", 500, NO},
        {"0.001", 1, NO},
        {"1.234", 1234, 1234000},
        {"1234.567", 1234567, NO},
        {"1,234,567.8", 1234567800, NO},
        {"1.234,5", NO, 1234500},
        {"1\u202f234,5 €", NO, 1234500},
        {"1'234.5", 1234500, NO},
        {"-£2.55", -2550, NO},
        {"GBP \u22122.55", -2550, NO},
        {"(2.55)", -2550, NO},
        {"$ (3)", -3000, -3000},
        {"3-", -3000, -3000},
        {"3EUR", 3000, 3000},
        {"2.55e+00", 2550, NO},
        {"1E-3", 1, 1},
        {"2.5499999999999998", 2550, NO},
        {"2.5500000000000003", 2550, NO},
        {"999999999999999.999", INT64_C(999999999999999999), NO},
        {"1000000000000000", NO, NO},
        {"2.5501", NO, NO},
        {"1e-12", NO, NO},
        {"(-3)", NO, NO},
        {"1 2", NO, NO},
        {"1,23,4", NO, NO},
        {"2.55 kg", NO, NO},
        {"-", NO, NO},
        {"NaN", NO, NO},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        cr_expect_eq(milli(cases[i].text, DECIMAL_POINT), cases[i].with_point, "%s", cases[i].text);
        cr_expect_eq(milli(cases[i].text, DECIMAL_COMMA), cases[i].with_comma, "%s", cases[i].text);
    }
}

Test(cells, dates)
{
    static const char *const cases[][2] = {
        {"2010-12-01T09:26:00+01:00", "2010-12-01T08:26:00Z"},
        {"2010-12-01 03:26:00,5-0500", "2010-12-01T08:26:00.500Z"},
        {"2010-12-01 08:26:00 UTC", "2010-12-01T08:26:00Z"},
        {"2010-12-01 09:26:00 +0100", "2010-12-01T08:26:00Z"},
        {"2010-12-01", "2010-12-01T00:00:00Z"},
        {"2010/12/1 8:26", "2010-12-01T08:26:00Z"},
        {"1/12/10 8:26 pm", "2010-12-01T20:26:00Z"},
        {"1/12/99 12:05\u202fAM", "1999-12-01T00:05:00Z"},
        {"1. 12. 2010, 08.26", "2010-12-01T08:26:00Z"},
        {"01-Dec-10 12:00:01 PM", "2010-12-01T12:00:01Z"},
        {"Wed, 01 Dec 2010 08:26:00 GMT", "2010-12-01T08:26:00Z"},
        {"December 1st, 2010 at 8 a.m.", "2010-12-01T08:00:00Z"},
        {"40513,35138889", "2010-12-01T08:26:00Z"},
        {"20101201", "2010-12-01T00:00:00Z"},
        {"1291191960", "2010-12-01T08:26:00Z"},
        {"1291191960001", "2010-12-01T08:26:00.001Z"},
        {"29/02/2000", "2000-02-29T00:00:00Z"},
        {"29/02/2100", "no"},
        {"31/04/2010", "no"},
        {"1/12/201", "no"},
        {"1/12 08:26", "no"},
        {"Dec 2010", "no"},
        {"1/12/2010 13:00 PM", "no"},
        {"1/12/2010 24:00", "no"},
        {"1/12/2010 8:26 CST", "no"},
        {"2010-12-01T08:26:00+1:", "no"},
        {"2010120108", "no"},
        {"12", "no"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[ISO_TIME_SIZE] = "no";
        int64_t time_ms;
        if (csv_date_parse(leat_text(cases[i][0]), DATES_DMY, &time_ms))
            iso_time_format(time_ms, text);
        cr_expect_str_eq(text, cases[i][1], "%s gave %s", cases[i][0], text);
    }
}

Test(cells, iso_times_agree_with_the_c_library)
{
    for (time_t second = 0; second < 253402300800;
         second += second < 5000000000 ? 86399 : 9999991) {
        struct tm fields;
        char wanted[32], text[ISO_TIME_SIZE];
        int64_t time_ms = -1;
        (void)strftime(wanted, sizeof wanted, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&second, &fields));
        iso_time_parse(iso_time_format(second * 1000, text), &time_ms);
        if (strcmp(text, wanted) != 0 || time_ms != second * 1000) cr_assert_fail("%s", wanted);
    }
}
