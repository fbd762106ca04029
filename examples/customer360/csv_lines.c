/* A known encoding other than UTF-8 is converted as a stream, before lines are looked for. An
 * unknown one is judged line by line: each must be UTF-8 or each Windows-1252, and a file with both
 * is refused. */
#include "csv_lines.h"
#include "csv_encoding.h"
#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <strings.h>

enum {
    CHUNK = 1 << 16,
    GROWTH = 4 /* At most so many bytes of UTF-8 come from one of another encoding. */
};

#define ENCODING_FIX "save the file as UTF-8, or name its encoding, as in --encoding windows-1251"

struct csv_lines {
    struct csv_input *input;
    const char *encoding; /* NULL: unknown. */
    iconv_t converter;    /* From `encoding`, or from Windows-1252 if that is unknown. */
    bool has_converter, input_ended, undecodable, after_cr;
    size_t number, first_utf8, first_western;
    leat_buf text; /* What precedes `start` has been returned. */
    size_t start;
    leat_buf western;
    size_t raw_size;
    char raw[CHUNK];
};

static leat_error *open_converter(struct csv_lines *lines, const char *encoding)
{
    lines->converter = iconv_open("UTF-8", encoding);
    lines->has_converter = (intptr_t)lines->converter != -1;
    if (lines->has_converter) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "unknown encoding '%s'", encoding),
                          "give --encoding a name that `iconv -l` lists");
}

/* Converts as much as it can, and leaves the rest in `*in`. False if that rest is invalid, rather
 * than the start of a character. */
static bool convert(iconv_t converter, leat_bytes *in, leat_buf *out)
{
    size_t capacity = in->size * GROWTH + 16, room = capacity;
    char *from = (char *)in->data, *to = leat_buf_reserve(out, capacity);
    if (!to) return true;
    bool valid = iconv(converter, &from, &in->size, &to, &room) != (size_t)-1 || errno != EILSEQ;
    in->data = from;
    out->size += capacity - room;
    return valid;
}

static leat_error *read_raw(struct csv_lines *lines)
{
    size_t room = CHUNK - lines->raw_size, size = 0;
    if (lines->input_ended) return NULL;
    leat_error *error = csv_input_read(lines->input, lines->raw + lines->raw_size, room, &size);
    lines->raw_size += size;
    lines->input_ended = size < room;
    return error;
}

/* Appends more of the file to `text`. */
static leat_error *refill(struct csv_lines *lines)
{
    leat_error *error = read_raw(lines);
    if (error) return error;
    if (lines->start) {
        lines->text.size -= lines->start;
        memmove(lines->text.data, lines->text.data + lines->start, lines->text.size);
        lines->start = 0;
    }
    leat_bytes raw = {lines->raw, lines->raw_size};
    if (lines->encoding && lines->has_converter) {
        bool valid = convert(lines->converter, &raw, &lines->text);
        lines->undecodable = !valid || (lines->input_ended && raw.size == lines->raw_size);
        memmove(lines->raw, raw.data, raw.size);
        lines->raw_size = raw.size;
    } else {
        leat_buf_append(&lines->text, raw);
        lines->raw_size = 0;
    }
    return lines->text.failed ? leat_error_no_memory() : NULL;
}

leat_error *csv_lines_open(struct csv_input *input, const char *encoding, struct csv_lines **out)
{
    leat_error *error = NULL;
    struct csv_lines *lines = calloc(1, sizeof *lines);
    if (!lines) return leat_error_no_memory();
    lines->input = input;

    if ((error = read_raw(lines))) goto done;
    leat_bytes start = {lines->raw, lines->raw_size};
    if ((error = csv_refuse_other_formats(start))) goto done;
    lines->encoding = encoding ? encoding : csv_evident_encoding(start);
    if (lines->encoding && strcasecmp(lines->encoding, "UTF-8") != 0 &&
        (error = open_converter(lines, lines->encoding)))
        goto done;
    if (!leat_buf_reserve(&lines->text, CHUNK)) {
        error = leat_error_no_memory();
        goto done;
    }
    *out = lines;
    lines = NULL;
done:
    csv_lines_close(lines);
    return error;
}

static leat_error *not_encoded(size_t number, const char *encoding)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_BAD_RECORD, "line %zu is not text in %s", number, encoding),
        ENCODING_FIX);
}

static leat_error *decode_western(struct csv_lines *lines, leat_bytes *line)
{
    leat_error *error = NULL;
    if (!lines->has_converter && (error = open_converter(lines, "WINDOWS-1252"))) return error;
    leat_buf_clear(&lines->western);
    if (!csv_looks_western(*line) || !convert(lines->converter, line, &lines->western))
        return not_encoded(lines->number, "UTF-8 or Windows-1252");
    if (!lines->first_western) lines->first_western = lines->number;
    *line = leat_buf_bytes(&lines->western);
    return line->data ? NULL : leat_error_no_memory();
}

static leat_error *decode(struct csv_lines *lines, leat_bytes *line)
{
    if (csv_is_ascii(*line)) return NULL;
    if (csv_is_utf8(*line)) {
        if (!lines->first_utf8) lines->first_utf8 = lines->number;
        /* Files that were joined have a byte-order mark at each seam. */
        if (line->size >= 3 && memcmp(line->data, "\xef\xbb\xbf", 3) == 0)
            *line = (leat_bytes){(const char *)line->data + 3, line->size - 3};
    } else if (lines->encoding) {
        return not_encoded(lines->number, lines->encoding);
    } else {
        leat_error *error = decode_western(lines, line);
        if (error) return error;
    }
    if (!lines->first_utf8 || !lines->first_western) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD,
                                         "the encoding is mixed: line %zu is UTF-8, and line %zu "
                                         "is not",
                                         lines->first_utf8, lines->first_western),
                          ENCODING_FIX);
}

/* The offset of the first CR or LF, or `size`. Short steps keep the search for one from running
 * through a file that has only the other. */
static size_t find_line_end(const char *text, size_t size)
{
    for (size_t at = 0; at < size; at += 256) {
        size_t step = size - at < 256 ? size - at : 256;
        const char *lf = memchr(text + at, '\n', step);
        const char *cr = memchr(text + at, '\r', lf ? (size_t)(lf - text) - at : step);
        if (cr || lf) return (size_t)((cr ? cr : lf) - text);
    }
    return size;
}

leat_error *csv_lines_next(struct csv_lines *lines, leat_bytes *line)
{
    for (;;) {
        if (lines->after_cr && lines->start < lines->text.size) {
            lines->start += lines->text.data[lines->start] == '\n';
            lines->after_cr = false;
        }
        const char *text = lines->text.data + lines->start;
        size_t left = lines->text.size - lines->start, size = find_line_end(text, left);
        if (size > CSV_MAX_ROW_BYTES)
            return leat_error_new(LEAT_ERR_TOO_LARGE, "line %zu is longer than the limit of 1 MiB",
                                  lines->number + 1);
        if (size < left || (lines->input_ended && !lines->raw_size)) {
            *line = left ? (leat_bytes){text, size} : LEAT_NULL;
            if (!left) return NULL;
            lines->after_cr = size < left && text[size] == '\r';
            lines->start += size + (size < left);
            lines->number += 1;
            return decode(lines, line);
        }
        if (lines->undecodable) return not_encoded(lines->number + 1, lines->encoding);
        leat_error *error = refill(lines);
        if (error) return error;
    }
}

size_t csv_lines_number(const struct csv_lines *lines)
{
    return lines->number;
}

size_t csv_lines_first_western(const struct csv_lines *lines)
{
    return lines->first_western;
}

void csv_lines_close(struct csv_lines *lines)
{
    if (!lines) return;
    if (lines->has_converter) iconv_close(lines->converter);
    leat_buf_free(&lines->text);
    leat_buf_free(&lines->western);
    free(lines);
}
