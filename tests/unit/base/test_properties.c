#include "base/settings.h"
#include "tests/unit/base/support.h"

static leat_settings *settings;

static void set_up(void)
{
    settings = leat_settings_new();
}

static void tear_down(void)
{
    leat_settings_free(settings);
    remove_folder();
}

TestSuite(properties, .init = set_up, .fini = tear_down);

static void assert_reads(leat_bytes text, const char *expected)
{
    assert_ok(leat_settings_set(settings, "kafka.a", NULL));
    assert_ok(leat__settings_read_text(settings, text, "file"));
    assert_text(leat_text(leat_settings_get(settings, "kafka.a")), expected);
}

Test(properties, lines_as_people_write_them)
{
    static const char *const cases[][2] = {
        {"", NULL},
        {"kafka.a", ""},
        {"  kafka.a = b c \t\r\n", "b c"},
        {"rack=r\rkafka.a: b=c\r", "b=c"},
        {"kafka.a\tb", "b"},
        {"# x\\\nkafka.a=b#c\n! y\n; z\n\n\x1a", "b#c"},
        {"kafka.a=b,\\\r\n    c,\\  \n  #d", "b,c,#d"},
        {"kafka.a=b\\\\\nrack=r", "b\\"},
        {"kafka.a=b\\", "b"},
        {"kafka.a=\\ b\\u0020 ", " b "},
        {"kafka.a=\\u00a3\\n\\:\\ud83d\\ude00", "£\n:😀"},
        {"kafka.a=\" b \"", " b "},
        {"kafka.a='b'", "b"},
        {"kafka.a=“b”", "b"},
        {"kafka.a=\\\"b\"", "\"b\""},
        {"kafka.a=\"b\" \"c\"", "\"b\" \"c\""},
        {"kafka.a=\"", "\""},
        {"kafka.a\xc2\xa0=\xc2\xa0z\xc2\xa0", "z"},
        {"kafka.a=b\nkafka.a=c", "c"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_reads(leat_text(cases[i][0]), cases[i][1]);
}

Test(properties, encodings_as_editors_save_them)
{
    assert_reads(LEAT_LITERAL("\xEF\xBB\xBFkafka.a=é€"), "é€");
    assert_reads(LEAT_LITERAL("kafka.a=\xe9\x80"), "é€");

    static const uint16_t units[] = u"\uFEFFkafka.a=é😀\r\n";
    for (size_t variant = 0; variant < 4; variant++) {
        uint8_t bytes[sizeof units];
        size_t high = variant & 1, skipped = variant & 2;
        for (size_t i = 0; i < COUNT(units); i++) {
            bytes[2 * i + high] = (uint8_t)(units[i] >> 8);
            bytes[2 * i + !high] = (uint8_t)units[i];
        }
        assert_reads((leat_bytes){bytes + skipped, sizeof bytes - 2 - skipped}, "é😀");
    }
}

Test(properties, errors_name_the_line_and_no_secret)
{
    static const char *const cases[][2] = {
        {"# a\r\nrack=\\\r\n b\r\nthreads=x", "file, line 4: threads: 'x'"},
        {"\nthraeds=1", "file, line 2: unknown setting 'thraeds'"},
        {"[main]", "no sections"},
        {"kafka.sasl.password=hunter2\\user", "line 1: a \\u escape"},
        {"kafka.a=\\u0000", "line 1: a \\u escape"},
        {"kafka.ssl.key.pem=-----BEGIN\nhunter2==", "line 2: unknown setting, not shown"},
        {"\xFF\xFEk", "not a text file"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        leat_error *error = leat__settings_read_text(settings, leat_text(cases[i][0]), "file");
        cr_assert_null(strstr(leat_error_message(error), "hunter2"));
        assert_error(error, LEAT_ERR_SETTING, cases[i][1]);
    }
}

Test(properties, files_are_limited)
{
    const char *folder = make_folder();
    assert_error(leat_settings_read_file(settings, folder), LEAT_ERR_SETTING, "Is a directory");
    leat_buf text = {0};
    leat_buf_printf(&text, "%*s", 1 << 20, "rack=r");
    assert_ok(leat_settings_read_file(settings, write_file("a", leat_buf_bytes(&text))));
    leat_buf_printf(&text, "\n");
    assert_error(leat_settings_read_file(settings, write_file("a", leat_buf_bytes(&text))),
                 LEAT_ERR_SETTING, "larger than 1 MiB");

    leat_buf_clear(&text);
    for (int i = 0; i < 2000; i++)
        leat_buf_printf(&text, "kafka.key%d=1\n", i);
    assert_error(leat__settings_read_text(settings, leat_buf_bytes(&text), "file"),
                 LEAT_ERR_SETTING, "over 1000 settings");
    leat_buf_free(&text);
}
