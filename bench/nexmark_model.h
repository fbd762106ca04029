/** What the Nexmark queries must give, by plain loops over the generator's events. It shares no
 *  code with the queries, and reads no JSON but a bid's `extra`. */
#ifndef LEAT_BENCH_NEXMARK_MODEL_H
#define LEAT_BENCH_NEXMARK_MODEL_H

#include "nexmark.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct nexmark_model {
    nexmark_plan plan;
    /** Takes each result; for q5 and q7, each key's last. */
    void (*visit)(const char *key, const char *value, void *user);
    void *user;
} nexmark_model;

static inline void *model_need(void *memory)
{
    if (!memory) abort();
    return memory;
}

LEAT_PRINTF(3, 4)
static inline void model_row(const nexmark_model *model, int64_t id, const char *format, ...)
{
    char key[24], value[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    (void)snprintf(key, sizeof key, "%" PRId64, id);
    model->visit(key, value, model->user);
}

static inline int64_t model_end(const nexmark_model *model)
{
    return model->plan.events + NEXMARK_CLOSING_EVENTS;
}

/* Above every id. */
static inline size_t model_ids(const nexmark_model *model)
{
    return (size_t)model_end(model) / 10 + 2000;
}

static inline void model_q1(const nexmark_model *model)
{
    leat_buf buf = {0};
    for (int64_t at = 0; at < model_end(model); at++) {
        nexmark_event bid = nexmark_event_at(&model->plan, at);
        if (bid.kind != NEXMARK_BID) continue;
        nexmark_record(&bid, &buf);
        const char *extra = strstr(model_need(buf.data), "\"extra\"");
        model_row(model, bid.auction,
                  "{\"auction\":%" PRId64 ",\"bidder\":%" PRId64 ",\"price\":%" PRId64
                  ",\"time_ms\":%" PRId64 ",%.*s}",
                  bid.auction, bid.person, bid.price * 908 / 1000, bid.time_ms,
                  (int)strcspn(extra, "}"), extra);
    }
    leat_buf_free(&buf);
}

static inline void model_q2(const nexmark_model *model)
{
    for (int64_t at = 0; at < model_end(model); at++) {
        nexmark_event bid = nexmark_event_at(&model->plan, at);
        if (bid.kind == NEXMARK_BID && bid.auction % 123 == 0)
            model_row(model, bid.auction, "{\"auction\":%" PRId64 ",\"price\":%" PRId64 "}",
                      bid.auction, bid.price);
    }
}

/* q3, or else q8. `joined` has one more than the number of each person's event. */
static inline void model_sellers(const nexmark_model *model, bool is_q3)
{
    int64_t *joined = model_need(calloc(model_ids(model), sizeof *joined));
    int64_t end = is_q3 ? model_end(model) : model->plan.events;
    for (int64_t at = 0; at < end; at++) {
        nexmark_event event = nexmark_event_at(&model->plan, at);
        if (event.kind == NEXMARK_PERSON) joined[event.person] = at + 1;
    }
    for (int64_t at = 0; at < end; at++) {
        nexmark_event auction = nexmark_event_at(&model->plan, at);
        if (auction.kind != NEXMARK_AUCTION || !joined[auction.person]) continue;
        nexmark_event seller = nexmark_event_at(&model->plan, joined[auction.person] - 1);
        if (is_q3 && auction.category == 10 && strstr("OR ID CA", seller.state)) {
            model_row(model, seller.person,
                      "{\"name\":\"%s\",\"city\":\"%s\",\"state\":\"%s\",\"auction\":%" PRId64 "}",
                      seller.name, seller.city, seller.state, auction.auction);
        } else if (!is_q3 && auction.time_ms / 10000 == seller.time_ms / 10000) {
            model_row(model, seller.person, "{\"name\":\"%s\",\"window_ms\":%" PRId64 "}",
                      seller.name, seller.time_ms / 10000 * 10000);
            joined[seller.person] = 0;
        }
    }
    free(joined);
}

/* q5, or else q7, for the window from `start_ms`, whose first event is `first`. */
static inline void model_window(const nexmark_model *model, bool is_q5, int64_t start_ms,
                                int64_t first)
{
    int64_t *counts = model_need(calloc(model_ids(model), sizeof *counts));
    nexmark_event best = {0};
    int64_t most = 0;
    for (int64_t at = first; at < model->plan.events; at++) {
        nexmark_event bid = nexmark_event_at(&model->plan, at);
        if (bid.time_ms >= start_ms + 10000) break;
        if (bid.kind != NEXMARK_BID) continue;
        int64_t score = is_q5 ? ++counts[bid.auction] : bid.price;
        if (score < most || (score == most && bid.auction >= best.auction)) continue;
        most = score;
        best = bid;
    }
    free(counts);
    if (most && is_q5) {
        model_row(model, start_ms, "{\"auction\":%" PRId64 ",\"bids\":%" PRId64 "}", best.auction,
                  most);
    } else if (most) {
        model_row(model, start_ms,
                  "{\"auction\":%" PRId64 ",\"bidder\":%" PRId64 ",\"price\":%" PRId64 "}",
                  best.auction, best.person, most);
    }
}

static inline void model_windows(const nexmark_model *model, bool is_q5)
{
    int64_t first = 0, step_ms = is_q5 ? 2000 : 10000;
    for (int64_t start_ms = NEXMARK_START_MS - 10000; first < model->plan.events;
         start_ms += step_ms) {
        while (first < model->plan.events &&
               nexmark_event_at(&model->plan, first).time_ms < start_ms)
            first++;
        model_window(model, is_q5, start_ms, first);
    }
}

/** False if there is no such query. It ends the program if memory runs out. */
static inline bool nexmark_model_run(const nexmark_model *model, const char *query)
{
    if (strcmp(query, "q1") == 0) {
        model_q1(model);
    } else if (strcmp(query, "q2") == 0) {
        model_q2(model);
    } else if (strcmp(query, "q3") == 0 || strcmp(query, "q8") == 0) {
        model_sellers(model, query[1] == '3');
    } else if (strcmp(query, "q5") == 0 || strcmp(query, "q7") == 0) {
        model_windows(model, query[1] == '5');
    } else {
        return false;
    }
    return true;
}

#endif
