#include "queryserver/exchange.h"

#include <leat/json.h>
#include <stdarg.h>
#include <stdio.h>

static int hex_value(char digit)
{
    if (digit >= '0' && digit <= '9') return digit - '0';
    if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
    return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

leat_bytes leat__percent_decode(leat_arena *arena, leat_bytes text)
{
    const char *in = text.data;
    char *out = leat__arena_bytes(arena, text.size + 1);
    if (!out) return LEAT_NULL;
    size_t size = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (in[i] != '%') {
            out[size++] = in[i];
            continue;
        }
        int high = i + 2 < text.size ? hex_value(in[i + 1]) : -1;
        int low = high >= 0 ? hex_value(in[i + 2]) : -1;
        if (low < 0) return LEAT_NULL;
        out[size++] = (char)(high * 16 + low);
        i += 2;
    }
    out[size] = '\0';
    return (leat_bytes){out, size};
}

leat_bytes leat__exchange_parameter(leat__exchange *exchange, const char *name)
{
    size_t name_size = strlen(name);
    for (const char *at = exchange->query; *at;) {
        size_t size = strcspn(at, "&");
        if (strcspn(at, "=&") == name_size && memcmp(at, name, name_size) == 0) {
            size_t skipped = size > name_size ? name_size + 1 : size;
            leat_bytes text = {at + skipped, size - skipped};
            leat_bytes decoded = leat__percent_decode(exchange->arena, text);
            return decoded.data ? decoded : text;
        }
        at += size + (at[size] == '&');
    }
    return LEAT_NULL;
}

void leat__exchange_header(leat__exchange *exchange, const char *name, const char *value)
{
    if (value && exchange->header_count < LEAT__HEADERS_MOST)
        exchange->headers[exchange->header_count++] = (leat__answer_header){name, value};
}

void leat__exchange_problem(leat__exchange *exchange, unsigned status, const char *title,
                            const char *format, ...)
{
    char detail[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);

    exchange->status = status;
    exchange->content_type = "application/problem+json";
    if (status == 503) leat__exchange_header(exchange, "Retry-After", "1");
    leat_buf *body = &exchange->body;
    leat_buf_clear(body);
    leat_json_begin_object(body, NULL);
    leat_json_put_string(body, "title", leat_text(title));
    leat_json_put_int64(body, "status", status);
    leat_json_put_string(body, "detail", leat_text(detail));
    leat_json_end_object(body);
}

bool leat__exchange_fail(leat__exchange *exchange, leat_error *error)
{
    if (!error) return false;
    leat__exchange_problem(exchange, 500, "Internal error", "%s", leat_error_message(error));
    leat_error_free(error);
    return true;
}
