/* The files of queryserver/assets, which the build puts into the library. */
#include "queryserver/routes.h"

extern const leat_bytes leat__asset_index_html, leat__asset_dashboard_css, leat__asset_dashboard_js,
    leat__asset_graph_js, leat__asset_racks_js, leat__asset_browser_js, leat__asset_common_js,
    leat__asset_openapi_json;

#define SCRIPT "text/javascript; charset=utf-8"

static const struct {
    const char *path;
    const char *type;
    const leat_bytes *content;
} ASSETS[] = {{"/", "text/html; charset=utf-8", &leat__asset_index_html},
              {"/openapi.json", "application/json", &leat__asset_openapi_json},
              {"/assets/dashboard.css", "text/css; charset=utf-8", &leat__asset_dashboard_css},
              {"/assets/dashboard.js", SCRIPT, &leat__asset_dashboard_js},
              {"/assets/graph.js", SCRIPT, &leat__asset_graph_js},
              {"/assets/racks.js", SCRIPT, &leat__asset_racks_js},
              {"/assets/browser.js", SCRIPT, &leat__asset_browser_js},
              {"/assets/common.js", SCRIPT, &leat__asset_common_js}};

void leat__route_asset(leat__exchange *exchange)
{
    for (size_t i = 0; i < sizeof ASSETS / sizeof *ASSETS; i++) {
        if (strcmp(ASSETS[i].path, exchange->path) != 0) continue;
        exchange->content_type = ASSETS[i].type;
        leat_buf_append(&exchange->body, *ASSETS[i].content);
        leat__exchange_header(exchange, "Cache-Control", "no-cache");
        leat__exchange_header(exchange, "Content-Security-Policy",
                              "default-src 'none'; script-src 'self'; style-src 'self'; "
                              "connect-src 'self'; img-src data:; base-uri 'none'; "
                              "form-action 'none'; frame-ancestors 'none'");
        return;
    }
    leat__exchange_problem(exchange, 404, "No such route", "the dashboard has no such file");
}
