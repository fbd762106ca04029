/* Java's properties format, in three steps: decode the file to UTF-8, join continued lines, then
 * split each line and resolve its escapes. Where people expect otherwise than Java does, they win:
 * blanks after a value or a continuing backslash are dropped, and so are quotes around a value. */

#include "base/buf.h"
#include "base/encoding.h"
#include "base/error.h"
#include "base/file.h"
#include "base/setting_rules.h"
#include "base/settings.h"
#include "base/text.h"

#define LARGEST_FILE_BYTES ((size_t)1 << 20)

typedef struct span {
    const char *start;
    const char *end;
} span;

typedef struct reader {
    span rest;
    size_t lines_read;
    bool after_kafka; /* The last key was a kafka.* one. */
    leat_buf line, key, value;
} reader;

static size_t span_size(span text)
{
    return (size_t)(text.end - text.start);
}

static bool begins(span text, const char *prefix)
{
    return span_size(text) >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

/* Besides Java's blanks: the end-of-file mark of DOS, and the no-break and zero-width spaces that
 * come with text copied from a web page. */
static size_t blank_size(span text)
{
    if (text.start == text.end) return 0;
    if (strchr(" \t\f\x1A", *text.start)) return 1;
    return begins(text, "\xC2\xA0") ? 2 : begins(text, "\xE2\x80\x8B") ? 3 : 0;
}

static span skip_blanks(span text)
{
    for (size_t size; (size = blank_size(text));)
        text.start += size;
    return text;
}

/* The size of the next byte, or of the next two if they begin an escape. */
static size_t step_size(span text)
{
    return *text.start == '\\' && span_size(text) > 1 ? 2 : 1;
}

/* An escaped blank stays. */
static span trim(span text)
{
    span rest = skip_blanks(text);
    text.start = text.end = rest.start;
    while (rest.start < rest.end) {
        text.end = rest.start += step_size(rest);
        rest = skip_blanks(rest);
    }
    return text;
}

static span next_physical_line(reader *input)
{
    span line = {input->rest.start, input->rest.start};
    while (line.end < input->rest.end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    input->rest.start = line.end;
    input->rest.start += begins(input->rest, "\r\n") ? 2 : line.end < input->rest.end;
    input->lines_read++;
    return skip_blanks(line);
}

/* Cuts a continuing backslash off `line`, if it has one. */
static bool cut_continuation(span *line)
{
    for (span rest = *line; rest.start < rest.end; rest.start += step_size(rest)) {
        if (*rest.start != '\\' || span_size(skip_blanks((span){rest.start + 1, rest.end})))
            continue;
        line->end = rest.start;
        return true;
    }
    return false;
}

/* Empty for a comment. */
static span next_logical_line(reader *input)
{
    leat_buf_clear(&input->line);
    span part = next_physical_line(input);
    bool more = !begins(part, "#") && !begins(part, "!") && !begins(part, ";");
    while (more) {
        more = cut_continuation(&part);
        leat_buf_append(&input->line, (leat_bytes){part.start, span_size(part)});
        if (more) part = next_physical_line(input);
    }
    const char *joined = leat__buf_string(&input->line);
    return joined ? trim((span){joined, joined + input->line.size}) : (span){part.end, part.end};
}

/* Only a pair around the whole text, so that `"a" "b"` stays as it is. */
static span unquote(span text)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {u8"\u201C", u8"\u201D"}, {u8"\u2018", u8"\u2019"}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (!begins(text, pairs[i][0])) continue;
        const char *inside = text.start + strlen(pairs[i][0]);
        span rest = {inside, text.end};
        while (rest.start < rest.end && !begins(rest, pairs[i][1]))
            rest.start += step_size(rest);
        if (span_size(rest) == strlen(pairs[i][1])) return (span){inside, rest.start};
    }
    return text;
}

static leat_error *unescape(span text, leat_buf *out)
{
    leat_buf_clear(out);
    while (text.start < text.end) {
        size_t size = step_size(text);
        char byte = text.start[size - 1];
        if (size == 2 && byte == 'u') {
            uint32_t code_point;
            char bytes[4];
            size = leat__unicode_escape((const uint8_t *)text.start, (const uint8_t *)text.end,
                                        &code_point);
            if (!size || !code_point)
                return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "a \\u escape is wrong"),
                                      "write \\u and four hex digits, or a backslash as two");
            leat_buf_append(out, (leat_bytes){bytes, leat__utf8_encode(code_point, bytes)});
        } else {
            static const char letters[] = "tnrf", controls[] = "\t\n\r\f";
            const char *letter = size == 2 ? strchr(letters, byte) : NULL;
            leat__buf_put(out, (char)(letter ? controls[letter - letters] : byte));
        }
        text.start += size;
    }
    return leat__buf_string(out) ? NULL : leat_error_no_memory();
}

/* A secret that runs over several lines looks like more keys, which must not be shown. */
static bool may_be_rest_of_secret(const reader *input, const leat_settings *settings)
{
    const char *key = input->key.data;
    if (!input->after_kafka || leat__settings_knows(settings, key)) return false;
    return key[strspn(key, LEAT__KEY_CHARACTERS)] || !strchr(key, '.');
}

static leat_error *read_line(reader *input, span line, leat_settings *settings)
{
    span rest = line;
    while (rest.start < rest.end && !strchr("=:", *rest.start) && !blank_size(rest))
        rest.start += step_size(rest);
    span key = {line.start, rest.start};
    rest = skip_blanks(rest);
    if (begins(rest, "=") || begins(rest, ":")) rest.start++;

    leat_error *error = unescape(unquote(key), &input->key);
    if (!error) error = unescape(unquote(skip_blanks(rest)), &input->value);
    if (error) return error;
    if (may_be_rest_of_secret(input, settings))
        return leat_error_fix(
            leat_error_new(LEAT_ERR_SETTING, "unknown setting, not shown in case it is a secret"),
            "check its spelling, or if it continues the line above, end that with a backslash");
    if (!input->key.size || !strchr(LEAT__KEY_CHARACTERS, leat__to_lower(*input->key.data)))
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "this is not KEY=VALUE"),
                              "begin a comment with '#'; a properties file has no sections");
    input->after_kafka = leat__starts_with(input->key.data, LEAT__KAFKA_PREFIX);
    return leat_settings_set(settings, input->key.data, input->value.data);
}

static leat_error *read_lines(leat_settings *settings, span text, const char *name)
{
    leat_error *error = NULL;
    reader input = {.rest = text};
    while (!error && span_size(input.rest)) {
        size_t number = input.lines_read + 1;
        span line = next_logical_line(&input);
        if (input.line.failed) error = leat_error_no_memory();
        if (span_size(line)) error = read_line(&input, line, settings);
        error = leat_error_wrap(error, "%s, line %zu", name, number);
    }
    leat_buf_free(&input.line);
    leat_buf_free(&input.key);
    leat_buf_free(&input.value);
    return error;
}

leat_error *leat__settings_read_text(leat_settings *settings, leat_bytes text, const char *name)
{
    if (text.size > LARGEST_FILE_BYTES)
        return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "%s is larger than 1 MiB", name),
                              "check that it is the file of settings");
    leat_error *error;
    leat_buf decoded = {0};
    bool is_text = leat__decode_text(text, &decoded);
    const char *start = leat__buf_string(&decoded);
    if (!start)
        error = leat_error_no_memory();
    else if (!is_text)
        error = leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "%s is not a text file", name),
                               "save it as plain text in UTF-8");
    else
        error = read_lines(settings, (span){start, start + decoded.size}, name);
    leat_buf_free(&decoded);
    return error;
}

leat_error *leat_settings_read_file(leat_settings *settings, const char *path)
{
    leat_buf text = {0};
    leat_error *error =
        leat_error_fix(leat__file_read(path, LARGEST_FILE_BYTES, &text),
                       "give the path of a properties file that this user may read");
    if (!error) error = leat__settings_read_text(settings, leat_buf_bytes(&text), path);
    leat_buf_free(&text);
    return error;
}
