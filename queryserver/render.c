#include "queryserver/render.h"

static void put_base64(leat_bytes bytes, leat_buf *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *in = bytes.data;
    size_t size = (bytes.size + 2) / 3 * 4 + 2;
    char *text = leat_buf_reserve(out, size);
    if (!text) return;
    out->size += size;
    *text++ = '"';
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = bytes.size - at < 3 ? bytes.size - at : 3;
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)in[at + i] << (16 - 8 * i);
        memset(text, '=', 4);
        for (size_t i = 0; i <= count; i++)
            text[i] = digits[(bits >> (18 - 6 * i)) & 63];
        text += 4;
    }
    *text = '"';
}

leat_error *leat__render(const leat_serde *serde, leat_bytes bytes, leat_buf *out)
{
    if (serde->to_json) return serde->to_json(bytes, out, serde->user);
    put_base64(bytes, out);
    return NULL;
}
