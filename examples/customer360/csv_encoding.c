/* Signatures and byte patterns. Nothing here converts; csv_lines.c does that with iconv. */
#include "csv_encoding.h"
#include <stdint.h>

#define SIGNATURE(text) text, sizeof(text) - 1

static bool starts_with(leat_bytes text, const char *prefix, size_t size)
{
    return text.size >= size && memcmp(text.data, prefix, size) == 0;
}

leat_error *csv_refuse_other_formats(leat_bytes start)
{
    static const struct {
        const char *signature;
        size_t size;
        const char *name;
        const char *fix;
    } formats[] = {
        {SIGNATURE("PK\x03\x04"), "a spreadsheet (.xlsx, .ods) or a zip archive",
         "save the sheet as CSV, or unzip the archive"},
        {SIGNATURE("\xd0\xcf\x11\xe0"), "an Excel spreadsheet (.xls)", "save the sheet as CSV"},
        {SIGNATURE("\x1f\x8b"), "gzipped twice", "unpack it first"},
        {SIGNATURE("\x28\xb5\x2f\xfd"), "a Zstandard archive", "unpack it first"},
        {SIGNATURE("\xfd\x37zXZ"), "an xz archive", "unpack it first"},
        {SIGNATURE("BZh9"), "a bzip2 archive", "unpack it first"},
        {SIGNATURE("7z\xbc\xaf"), "a 7-Zip archive", "unpack it first"},
        {SIGNATURE("PAR1\x15"), "a Parquet file", "export the sales as CSV"},
        {SIGNATURE("%PDF-"), "a PDF document", "export the sales as CSV"},
        {SIGNATURE("<?xml"), "an XML document", "export the sales as CSV"},
        {SIGNATURE("{\""), "JSON", "export the sales as CSV"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        if (!starts_with(start, formats[i].signature, formats[i].size)) continue;
        return leat_error_fix(
            leat_error_new(LEAT_ERR_BAD_RECORD, "this is %s, not CSV", formats[i].name), "%s",
            formats[i].fix);
    }
    if (start.size >= 512 && memcmp((const char *)start.data + 257, "ustar", 5) == 0 &&
        memchr(start.data, 0, 257))
        return leat_error_fix(leat_error_new(LEAT_ERR_BAD_RECORD, "this is a tar archive, not CSV"),
                              "unpack it first");
    return NULL;
}

const char *csv_evident_encoding(leat_bytes start)
{
    if (starts_with(start, SIGNATURE("\xef\xbb\xbf"))) return "UTF-8";
    if (starts_with(start, SIGNATURE("\xff\xfe\0\0"))) return "UTF-32LE";
    if (starts_with(start, SIGNATURE("\0\0\xfe\xff"))) return "UTF-32BE";
    if (starts_with(start, SIGNATURE("\xff\xfe"))) return "UTF-16LE";
    if (starts_with(start, SIGNATURE("\xfe\xff"))) return "UTF-16BE";

    /* ASCII in UTF-16 has a zero in every other byte. */
    const unsigned char *bytes = start.data;
    size_t pairs = start.size < 512 ? start.size / 2 : 256, little = 0, big = 0;
    for (size_t i = 0; i < pairs; i++) {
        little += bytes[2 * i] && !bytes[2 * i + 1];
        big += !bytes[2 * i] && bytes[2 * i + 1];
    }
    if (little * 2 > pairs) return "UTF-16LE";
    return big * 2 > pairs ? "UTF-16BE" : NULL;
}

bool csv_is_ascii(leat_bytes text)
{
    const unsigned char *bytes = text.data;
    uint64_t seen = 0;
    size_t i = 0;
    for (uint64_t word; i + sizeof word <= text.size; i += sizeof word) {
        memcpy(&word, bytes + i, sizeof word);
        seen |= word;
    }
    for (; i < text.size; i++)
        seen |= bytes[i];
    return !(seen & UINT64_C(0x8080808080808080));
}

bool csv_is_utf8(leat_bytes text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = text.data;
    for (size_t i = 0; i < text.size;) {
        uint32_t code = bytes[i++];
        if (code < 0x80) continue;
        if (code < 0xc0 || code > 0xf4) return false;
        size_t more = code >= 0xf0 ? 3 : code >= 0xe0 ? 2 : 1;
        if (text.size - i < more) return false;
        code &= 0x3fU >> more;
        for (size_t end = i + more; i < end; i++) {
            if ((bytes[i] & 0xc0) != 0x80) return false;
            code = code << 6 | (bytes[i] & 0x3fU);
        }
        if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            return false;
    }
    return true;
}

/* Western words have an accent here and there. Other scripts give long runs of high bytes. */
bool csv_looks_western(leat_bytes text)
{
    const unsigned char *bytes = text.data;
    size_t run = 0;
    for (size_t i = 0; i < text.size && run < 4; i++)
        run = bytes[i] >= 0x80 && bytes[i] != 0xa0 ? run + 1 : 0;
    return run < 4;
}
