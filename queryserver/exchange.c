#include "queryserver/exchange.h"

#include "base/text.h"
#include "base/url.h"
#include "runtime/system.h"
#include <leat/json.h>

void leat__exchange_reset(leat__exchange *exchange)
{
    exchange->need = LEAT__NEEDS_NOTHING;
    exchange->status = 200;
    exchange->content_type = "application/json";
    exchange->body = leat_arena_buf(exchange->arena);
    exchange->header_count = 0;
}

leat_error *leat__exchange_read_query(leat__exchange *exchange)
{
    leat_arena *arena = exchange->arena;
    leat_bytes rest = leat_text(exchange->query);
    if (rest.size == 0) return NULL;
    exchange->parameters =
        leat__arena_array(arena, LEAT__PARAMETERS_MOST, sizeof *exchange->parameters);
    if (!exchange->parameters) return leat_error_no_memory();
    while (rest.size) {
        leat_bytes pair = leat__next_field(&rest, '&');
        if (pair.size == 0) continue;
        leat_bytes name = leat__percent_decode(arena, leat__next_field(&pair, '='), true);
        leat_bytes value = leat__percent_decode(arena, pair, true);
        if (!name.data || !value.data)
            return leat_error_new(LEAT_ERR_ARGUMENT,
                                  "a '%%' must be followed by two hex digits; write '%%' as %%25");
        if (exchange->parameter_count == LEAT__PARAMETERS_MOST)
            return leat_error_new(LEAT_ERR_ARGUMENT, "there are more than %d parameters",
                                  LEAT__PARAMETERS_MOST);
        if (leat__exchange_parameter(exchange, name.data).data)
            return leat_error_new(LEAT_ERR_ARGUMENT, "the parameter '%.60s' is given twice",
                                  (const char *)name.data);
        exchange->parameters[exchange->parameter_count++] = (leat__parameter){name, value};
    }
    return NULL;
}

leat_bytes leat__exchange_parameter(const leat__exchange *exchange, const char *name)
{
    for (size_t i = 0; i < exchange->parameter_count; i++)
        if (leat_bytes_equal(exchange->parameters[i].name, leat_text(name)))
            return exchange->parameters[i].value;
    return LEAT_NULL;
}

bool leat__exchange_may_wait(leat__exchange *exchange)
{
    if (!exchange->link) exchange->need = LEAT__NEEDS_THREAD;
    return exchange->link != NULL;
}

bool leat__exchange_await_news(leat__exchange *exchange, int64_t until_ms)
{
    if (exchange->link || exchange->service->stopping || leat__system_now_ms() >= until_ms)
        return false;
    exchange->need = LEAT__NEEDS_NEWS;
    exchange->until_ms = until_ms;
    return true;
}

void leat__exchange_header(leat__exchange *exchange, const char *name, const char *value)
{
    if (value && *value && exchange->header_count < LEAT__HEADERS_MOST)
        exchange->headers[exchange->header_count++] = (leat__answer_header){name, value};
}

void leat__exchange_number_header(leat__exchange *exchange, const char *name, int64_t number)
{
    leat_buf text = leat_arena_buf(exchange->arena);
    leat_json_put_int64(&text, NULL, number);
    leat_buf_append(&text, LEAT_LITERAL("\0"));
    leat__exchange_header(exchange, name, text.failed ? NULL : text.data);
}

leat__plan *leat__exchange_need_plan(leat__exchange *exchange)
{
    leat__plan *plan = leat__node_plan(exchange->node);
    if (!plan) leat__exchange_problem(exchange, 503, "Not ready", "the node has no plan yet");
    return plan;
}

void leat__exchange_problem(leat__exchange *exchange, unsigned status, const char *title,
                            const char *format, ...)
{
    char detail[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(detail, format, arguments);
    va_end(arguments);

    exchange->need = LEAT__NEEDS_NOTHING;
    exchange->status = status;
    exchange->content_type = "application/problem+json";
    if (status == 503) leat__exchange_header(exchange, "Retry-After", "1");
    leat_buf *body = &exchange->body;
    leat_buf_clear(body);
    if (exchange->service->put_problem) {
        exchange->service->put_problem(exchange, title, detail);
        return;
    }
    leat_json_begin_object(body, NULL);
    leat_json_put_string(body, "title", leat_text(title));
    leat_json_put_int64(body, "status", status);
    leat_json_put_string(body, "detail", leat_text(detail));
    leat_json_end_object(body);
}

bool leat__exchange_fail(leat__exchange *exchange, leat_error *error)
{
    static const struct {
        leat_error_code code;
        unsigned status;
        const char *title;
    } kinds[] = {{LEAT_ERR_ARGUMENT, 400, "Bad request"},
                 {LEAT_ERR_NOT_FOUND, 404, "No such store"},
                 {LEAT_ERR_TOO_LARGE, 413, "Too large"},
                 {LEAT_ERR_UNAVAILABLE, 503, "Unavailable"},
                 {LEAT_OK, 500, "Internal error"}};
    if (!error) return false;
    size_t i = 0;
    while (kinds[i].code != LEAT_OK && kinds[i].code != leat_error_get_code(error))
        i++;
    leat__exchange_problem(exchange, kinds[i].status, kinds[i].title, "%s",
                           leat_error_message(error));
    leat_error_free(error);
    return true;
}
