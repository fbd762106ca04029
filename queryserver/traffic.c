#include "queryserver/traffic.h"

/* The last also stands for any other. */
static const struct {
    unsigned number;
    const char *text;
} STATUSES[LEAT__STATUSES] = {{200, "200"}, {307, "307"}, {400, "400"}, {401, "401"}, {403, "403"},
                              {404, "404"}, {405, "405"}, {413, "413"}, {503, "503"}, {500, "500"}};

#define OTHER_ROW (LEAT__ROUTES_MOST - 1)

void leat__traffic_count(leat__traffic *traffic, const leat__route_entry *route, unsigned status,
                         int64_t duration_us)
{
    size_t row = route ? (size_t)(route - leat__routes) : OTHER_ROW, column = 0;
    while (column + 1 < LEAT__STATUSES && STATUSES[column].number != status)
        column++;
    atomic_fetch_add_explicit(&traffic->answers[row][column], 1, memory_order_relaxed);
    if (route) leat__histogram_add(&traffic->durations[row], duration_us);
}

static void write_answers(const _Atomic uint64_t *counts, const char *method, const char *route,
                          leat_buf *out)
{
    for (size_t i = 0; i < LEAT__STATUSES; i++)
        if (counts[i] > 0)
            leat__metric_sample(
                out, "leat_http_requests_total",
                LEAT_LIST("method", method, "route", route, "status", STATUSES[i].text),
                (int64_t)counts[i], 0);
}

void leat__traffic_write(const leat__traffic *traffic, leat_buf *out)
{
    leat__metric_family(out, "leat_http_connections", "gauge", "Connections that are open.");
    leat__metric_sample(out, "leat_http_connections", NULL, traffic->connections, 0);

    leat__metric_family(out, "leat_http_requests_total", "counter", "Requests answered.");
    for (const leat__route_entry *route = leat__routes; route->method; route++)
        write_answers(traffic->answers[route - leat__routes], route->method, route->pattern, out);
    write_answers(traffic->answers[OTHER_ROW], "other", "other", out);

    leat__metric_family(out, "leat_query_duration_seconds", "histogram",
                        "From a store's request to its answer being ready, waits included.");
    for (const leat__route_entry *route = leat__routes; route->method; route++)
        if (strstr(route->pattern, "{store}"))
            leat__metric_histogram(out, "leat_query_duration_seconds",
                                   LEAT_LIST("route", route->pattern),
                                   &traffic->durations[route - leat__routes]);
}
