/* Without a mark, the wide encodings show by their zero bytes: a file of settings starts in ASCII.
 */
#include "base/encoding.h"

#include "base/text.h"

typedef struct wide_encoding {
    size_t unit_size;
    bool big_endian;
} wide_encoding;

static void put_code_point(leat_buf *out, uint32_t code_point)
{
    char bytes[4];
    /* Files that were joined have marks in the middle too. */
    if (code_point == 0xFEFF) return;
    leat_buf_append(out, (leat_bytes){bytes, leat__utf8_encode(code_point, bytes)});
}

static uint32_t read_unit(const uint8_t *at, wide_encoding encoding)
{
    uint32_t unit = 0;
    for (size_t i = 0; i < encoding.unit_size; i++)
        unit = unit << 8 | at[encoding.big_endian ? i : encoding.unit_size - 1 - i];
    return unit;
}

static bool decode_wide(const uint8_t *at, const uint8_t *end, wide_encoding encoding,
                        leat_buf *out)
{
    while ((size_t)(end - at) >= encoding.unit_size) {
        uint32_t unit = read_unit(at, encoding);
        at += encoding.unit_size;
        if (encoding.unit_size == 2 && unit >> 10 == 0xD800 >> 10 && end - at >= 2) {
            uint32_t low = read_unit(at, encoding);
            if (low >> 10 != 0xDC00 >> 10) return false;
            unit = 0x10000 + ((unit & 0x3FF) << 10) + (low & 0x3FF);
            at += 2;
        }
        if (!unit || unit > 0x10FFFF || (unit >= 0xD800 && unit <= 0xDFFF)) return false;
        put_code_point(out, unit);
    }
    return at == end;
}

static uint32_t from_windows_1252(uint8_t byte)
{
    static const uint16_t from_0x80[32] = {
        0x20AC, 0x0081, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0x008D, 0x017D, 0x008F, 0x0090, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0x009D, 0x017E, 0x0178,
    };
    return byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte;
}

static bool decode_narrow(const uint8_t *at, const uint8_t *end, leat_buf *out)
{
    size_t total = (size_t)(end - at);
    bool is_utf8 = leat__utf8_prefix((leat_bytes){at, total}) == total;
    while (at < end && *at) {
        if (end - at >= 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0)
            at += 3;
        else if (is_utf8)
            leat_buf_append(out, (leat_bytes){at++, 1});
        else
            put_code_point(out, from_windows_1252(*at++));
    }
    return at == end;
}

bool leat__decode_text(leat_bytes text, leat_buf *out)
{
    static const wide_encoding candidates[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    if (!text.size) return true;
    const uint8_t *start = text.data, *end = start + text.size;
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        if (text.size < candidates[i].unit_size) continue;
        uint32_t first = read_unit(start, candidates[i]);
        if (first == 0xFEFF || (first && first < 0x80))
            return decode_wide(start, end, candidates[i], out);
    }
    return decode_narrow(start, end, out);
}
