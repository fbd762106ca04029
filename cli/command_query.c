/* `leat get`, `leat scan`, `leat history` and `leat watch`, on the public client. They print JSON,
 * a line each. */
#include "base/arena.h"
#include "base/setting_rules.h"
#include "base/url.h"
#include "cli/command_flags.h"
#include "cli/command_list.h"
#include "cli/command_print.h"
#include "cli/command_remote.h"
#include <leat/client.h>
#include <stdio.h>

enum {
    PAGE_ROWS = 1000,
    MOST_TIMEOUT_S = 24 * 3600
};

typedef struct query {
    const char *store, *url, *timeout, *staleness, *position;
    const char *from_ms, *to_ms, *at_ms;
    bool no_routing, raw, active;
    leat_arena arena;
    leat_client *client;
    leat_read_options read;
    int64_t left; /* Rows still to print. */
} query;

#define CONNECTION_FLAGS(asked)                                                                    \
    {"--url", .value = &(asked).url}, {"--timeout", .value = &(asked).timeout},                    \
        {"--no-routing", .given = &(asked).no_routing},                                            \
    {                                                                                              \
        "--raw", .given = &(asked).raw                                                             \
    }
#define DEMAND_FLAGS(asked)                                                                        \
    {"--active", .given = &(asked).active}, {"--max-staleness-ms", .value = &(asked).staleness},   \
    {                                                                                              \
        "--min-position", .value = &(asked).position                                               \
    }

#define TIME_FLAGS(asked)                                                                          \
    {"--from-ms", .value = &(asked).from_ms}, {"--to-ms", .value = &(asked).to_ms},                \
    {                                                                                              \
        "--at-ms", .value = &(asked).at_ms                                                         \
    }

#define TIME_HELP                                                                                  \
    "  --from-ms N, --to-ms N   Windows that start between these times, both included, sessions\n" \
    "                           that overlap them, and versions that held between them\n"          \
    "  --at-ms N                The same time for both\n"
#define CONNECTION_HELP                                                                            \
    "  --url URL[,URL]          Any nodes; by default as for `leat status`\n"                      \
    "  --timeout SECONDS        How long to keep trying (30)\n"                                    \
    "  --no-routing             Ask only those addresses, such as a load balancer's"
#define DEMAND_HELP                                                                                \
    "  --active                 Only the active copy may answer\n"                                 \
    "  --max-staleness-ms N     Refuse a copy that is staler (30000)\n"                            \
    "  --min-position POSITION  Refuse a copy that lacks this record: topic:partition:offset\n"

static leat_error *read_number(const char *flag, const char *text, int64_t least, int64_t most,
                               int64_t *number)
{
    if (!text || (leat__flags_number(text, number) && *number >= least && *number <= most))
        return NULL;
    return leat_error_new(LEAT__ERR_USAGE, "%s takes a whole number from %lld to %lld, not '%s'",
                          flag, (long long)least, (long long)most, text);
}

static leat_error *read_time(const char *flag, const char *text, int64_t *time_ms)
{
    leat_error *error = read_number(flag, text, 0, INT64_MAX, time_ms);
    if (text && !*time_ms) *time_ms = LEAT_ZERO_MS;
    return error;
}

static leat_error *read_times(const query *asked, leat_scan_options *range)
{
    if (asked->at_ms && (asked->from_ms || asked->to_ms))
        return leat_error_new(LEAT__ERR_USAGE, "give --at-ms, or --from-ms and --to-ms, not both");
    leat_error *error = read_time("--at-ms", asked->at_ms, &range->from_ms);
    range->to_ms = range->from_ms;
    if (!error) error = read_time("--from-ms", asked->from_ms, &range->from_ms);
    return error ? error : read_time("--to-ms", asked->to_ms, &range->to_ms);
}

static leat_error *list_urls(const leat_settings *settings, query *asked, leat_buf *urls)
{
    const char *rest = asked->url ? asked->url : "", *url = NULL;
    leat_bytes item = LEAT_NULL;
    bool more = leat__list_next(&rest, &item);
    do {
        const char *given =
            more ? leat_arena_printf(&asked->arena, "%.*s", LEAT_FORMAT(item)).data : NULL;
        leat_error *error = leat__remote_url(settings, given, &asked->arena, &url);
        if (error) return error;
        leat_buf_printf(urls, "%s,", url);
    } while ((more = leat__list_next(&rest, &item)));
    return asked->arena.failed ? leat_error_no_memory() : NULL;
}

static leat_error *open_client(const leat_settings *settings, query *asked)
{
    int64_t timeout_s = 0, staleness_ms = 0;
    const char *token = NULL;
    leat_buf urls = leat_arena_buf(&asked->arena);
    leat_error *error = read_number("--timeout", asked->timeout, 1, MOST_TIMEOUT_S, &timeout_s);
    if (error ||
        (error =
             read_number("--max-staleness-ms", asked->staleness, 0, INT64_MAX, &staleness_ms)) ||
        (error = list_urls(settings, asked, &urls)) ||
        (error = leat__remote_token(settings, LEAT__SCOPE_READ, &asked->arena, &token)))
        return error;
    asked->read = *LEAT_READ(.max_staleness_ms =
                                 asked->staleness && !staleness_ms ? LEAT_ZERO_MS : staleness_ms,
                             .min_position = asked->position,
                             .flags = LEAT_READ_TEXT_KEYS | (asked->raw ? 0U : LEAT_READ_JSON) |
                                      (asked->active ? LEAT_READ_ACTIVE : 0U));
    error = leat_client_open(
        urls.data,
        LEAT_CLIENT(.token = token, .ca_file = leat_settings_get(settings, "http.tls.ca.file"),
                    .rack = leat_settings_get(settings, "rack"), .timeout_ms = timeout_s * 1000,
                    .flags = asked->no_routing ? LEAT_CLIENT_NO_ROUTING : 0U),
        &asked->client);
    return leat__remote_failure(error);
}

static leat_error *finish(query *asked, leat_error *error)
{
    leat_client_close(asked->client);
    leat__arena_release(&asked->arena);
    return leat__remote_advise(error);
}

static void print_base64(const char *before, leat_bytes bytes)
{
    leat_buf text = {0};
    leat__base64_encode(bytes, false, &text);
    if (bytes.data) printf("%s\"%.*s\"", before, LEAT_FORMAT(leat_buf_bytes(&text)));
    leat_buf_free(&text);
}

static void print_part(const query *asked, const char *before, leat_bytes bytes)
{
    (void)fputs(before, stdout);
    if (asked->raw && bytes.data)
        print_base64("", bytes);
    else
        leat__print_json(bytes.data ? bytes : LEAT_LITERAL("null"));
}

static leat_error *get_all(query *asked, const char *const *texts, size_t count)
{
    leat_bytes *keys = leat__arena_array(&asked->arena, count, sizeof *keys);
    const leat_row **rows = leat__arena_array(&asked->arena, count, sizeof(leat_row *));
    if (!keys || !rows) return leat_error_no_memory();
    for (size_t i = 0; i < count; i++)
        keys[i] = leat_text(texts[i]);
    leat_error *error = count == 1 ? leat_client_get(asked->client, asked->store, keys[0],
                                                     &asked->read, &asked->arena, rows)
                                   : leat_client_get_many(asked->client, asked->store, keys, count,
                                                          &asked->read, &asked->arena, rows);
    if (error) return error;
    for (size_t i = 0; i < count; i++) {
        leat_bytes value = rows[i]->value;
        if (!value.data && !error)
            error = leat_error_new(LEAT_ERR_NOT_FOUND, "store '%s' does not hold the key '%s'",
                                   asked->store, texts[i]);
        if (rows[i]->stored_value.data && !error)
            error =
                leat_error_fix(leat_error_new(LEAT_ERR_CORRUPT,
                                              "the serde cannot show the value of '%s'", texts[i]),
                               "get its bytes with --raw");
        if (count == 1 && value.data && asked->raw) (void)fwrite(value.data, 1, value.size, stdout);
        if (count == 1 && (!value.data || asked->raw)) break;
        print_part(asked, "", value);
        putchar('\n');
    }
    return error;
}

static leat_error *run_get(leat_topology *topology, const leat_settings *settings, int argc,
                           char **argv, void *user)
{
    (void)topology, (void)user;
    query asked = {0};
    size_t count = 0;
    const char **keys = leat__arena_array(&asked.arena, (size_t)argc + 1, sizeof(char *));
    if (!keys) return finish(&asked, leat_error_no_memory());
    const leat__flag flags[] = {{"STORE", .value = &asked.store},
                                {"KEY", .value = keys, .count = &count, .may_be_empty = true},
                                CONNECTION_FLAGS(asked),
                                DEMAND_FLAGS(asked),
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = open_client(settings, &asked);
    return finish(&asked, error ? error : get_all(&asked, keys, count));
}

static void print_row(const query *asked, const char *opening, const leat_row *row)
{
    print_part(asked, opening, row->key);
    if (row->start_ms >= 0) printf(",\"start_ms\":%lld", (long long)row->start_ms);
    if (row->end_ms >= 0) printf(",\"end_ms\":%lld", (long long)row->end_ms);
    if (row->value.data)
        print_part(asked, ",\"value\":", row->value);
    else
        printf(",\"deleted\":true");
    print_base64(",\"key_base64\":", row->stored_key);
    print_base64(",\"value_base64\":", row->stored_value);
    puts("}");
}

static leat_error *scan_all(query *asked, leat_scan_options range, bool partial)
{
    leat_arena pages = {0};
    leat_error *error = NULL, *incomplete = NULL;
    range.read = &asked->read;
    if (partial) asked->read.flags |= LEAT_READ_PARTIAL;
    leat_buf after = {0};
    for (bool more = true; more && asked->left > 0 && !ferror(stdout); leat_arena_reset(&pages)) {
        const leat_page *page = NULL;
        range.limit = asked->left < PAGE_ROWS ? asked->left : PAGE_ROWS;
        if ((error = leat_client_scan(asked->client, asked->store, &range, &pages, &page))) break;
        for (size_t i = 0; i < page->count; i++)
            print_row(asked, "{\"key\":", page->rows[i]);
        asked->left -= (int64_t)page->count;
        if (page->missing_count && !incomplete)
            incomplete = leat_error_new(
                LEAT_ERR_UNAVAILABLE,
                "entries are missing from %zu partition%s, the first being %d", page->missing_count,
                leat__plural(page->missing_count), page->missing[0]);
        leat_buf_clear(&after);
        if ((more = page->next)) leat_buf_printf(&after, "%s", page->next);
        range.after = after.data;
        if (after.failed) error = leat_error_no_memory();
        more &= !error;
    }
    leat_buf_free(&after);
    leat__arena_release(&pages);
    if (error) leat_error_free(incomplete);
    return error ? error : incomplete;
}

static leat_error *run_scan(leat_topology *topology, const leat_settings *settings, int argc,
                            char **argv, void *user)
{
    (void)topology, (void)user;
    query asked = {.left = INT64_MAX};
    const char *from = NULL, *to = NULL, *prefix = NULL, *limit = NULL;
    bool partial = false;
    const leat__flag flags[] = {{"STORE", .value = &asked.store},
                                {"--from", .value = &from, .may_be_empty = true},
                                {"--to", .value = &to, .may_be_empty = true},
                                {"--prefix", .value = &prefix, .may_be_empty = true},
                                {"--limit", .value = &limit},
                                {"--partial", .given = &partial},
                                TIME_FLAGS(asked),
                                CONNECTION_FLAGS(asked),
                                DEMAND_FLAGS(asked),
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = read_number("--limit", limit, 1, INT64_MAX, &asked.left);
    leat_scan_options range =
        *LEAT_SCAN(.from = leat_text(from), .to = leat_text(to), .prefix = leat_text(prefix));
    if (!error) error = read_times(&asked, &range);
    if (!error) error = open_client(settings, &asked);
    return finish(&asked, error ? error : scan_all(&asked, range, partial));
}

static leat_error *run_history(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user)
{
    (void)topology, (void)user;
    query asked = {.left = INT64_MAX};
    const char *key = NULL, *limit = NULL;
    const leat__flag flags[] = {{"STORE", .value = &asked.store},
                                {"KEY", .value = &key, .may_be_empty = true},
                                {"--limit", .value = &limit},
                                TIME_FLAGS(asked),
                                CONNECTION_FLAGS(asked),
                                DEMAND_FLAGS(asked),
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = read_number("--limit", limit, 1, INT64_MAX, &asked.left);
    leat_scan_options range = *LEAT_SCAN(.key = leat_text(key));
    if (!error) error = read_times(&asked, &range);
    if (!error) error = open_client(settings, &asked);
    return finish(&asked, error ? error : scan_all(&asked, range, false));
}

static bool print_event(leat_watch_event event, const leat_row *row, void *user)
{
    query *asked = user;
    if (event == LEAT_WATCH_READY) puts("{\"event\":\"ready\"}");
    if (event == LEAT_WATCH_MISSED) puts("{\"event\":\"missed\"}");
    if (event == LEAT_WATCH_CHANGE) print_row(asked, "{\"event\":\"change\",\"key\":", row);
    asked->left -= event == LEAT_WATCH_CHANGE;
    return fflush(stdout) == 0 && asked->left > 0;
}

static leat_error *run_watch(leat_topology *topology, const leat_settings *settings, int argc,
                             char **argv, void *user)
{
    (void)topology, (void)user;
    query asked = {.left = INT64_MAX};
    const char *key = NULL, *prefix = NULL, *limit = NULL;
    const leat__flag flags[] = {{"STORE", .value = &asked.store},
                                {"--key", .value = &key, .may_be_empty = true},
                                {"--prefix", .value = &prefix, .may_be_empty = true},
                                {"--limit", .value = &limit},
                                CONNECTION_FLAGS(asked),
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error && key && prefix)
        error = leat_error_new(LEAT__ERR_USAGE, "give --key or --prefix, not both");
    if (!error) error = read_number("--limit", limit, 1, INT64_MAX, &asked.left);
    if (!error) error = open_client(settings, &asked);
    if (!error)
        error = leat_client_watch(asked.client, asked.store,
                                  LEAT_WATCH(.key = leat_text(key), .prefix = leat_text(prefix),
                                             .flags = asked.read.flags),
                                  print_event, &asked);
    return finish(&asked, error);
}

const leat_command leat__command_get = {
    .struct_size = sizeof(leat_command),
    .name = "get",
    .arguments = "STORE KEY... [OPTION]...",
    .help = "Print the values of keys; the exit status is 1 if one is absent\n\n"
            "  --raw                    The stored bytes; in base64 if there are several keys\n" //
    DEMAND_HELP CONNECTION_HELP,
    .run = run_get,
};

const leat_command leat__command_scan = {
    .struct_size = sizeof(leat_command),
    .name = "scan",
    .arguments = "STORE [--from KEY] [--to KEY] [--prefix TEXT] [OPTION]...",
    .help = "Print a store's entries in key order, from --from up to but not including --to\n\n"
            "  --limit N                Stop after so many\n"
            "  --partial                Print what there is, even if a partition cannot answer\n"
            "  --raw                    The stored bytes, in base64\n" //
    TIME_HELP DEMAND_HELP CONNECTION_HELP,
    .run = run_scan,
};

const leat_command leat__command_history = {
    .struct_size = sizeof(leat_command),
    .name = "history",
    .arguments = "STORE KEY [--from-ms N] [--to-ms N] [OPTION]...",
    .help = "Print a key's windows, sessions or versions, oldest first\n\n"
            "  --limit N                Stop after so many\n"
            "  --raw                    The stored bytes, in base64\n" //
    TIME_HELP DEMAND_HELP CONNECTION_HELP,
    .run = run_history,
};

const leat_command leat__command_watch = {
    .struct_size = sizeof(leat_command),
    .name = "watch",
    .arguments = "STORE [--key KEY | --prefix TEXT] [OPTION]...",
    .help = "Print a store's changes as they are committed\n\n"
            "  --limit N                Stop after so many\n"
            "  --raw                    The stored bytes, in base64\n" CONNECTION_HELP,
    .run = run_watch,
};
