/* reader URLS RACK MAX_STALENESS_MS STORE KEY...
 *
 * Looks the keys up in turn with the client, until its standard input ends, and at least once each.
 * A lookup that takes over two seconds fails. It prints a line of JSON for each. */
#include <leat/leat.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    FIRST_KEY = 5,
    TIMEOUT_MS = 2000
};

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void look_up(leat_client *client, const char *store, const char *key,
                    const leat_read_options *read, leat_arena *arena)
{
    const leat_row *row = NULL;
    leat_buf line = leat_arena_buf(arena);
    leat_json_begin_object(&line, NULL);
    leat_json_put_string(&line, "key", leat_text(key));
    leat_json_put_int64(&line, "asked_us", now_us());
    leat_error *error = leat_client_get(client, store, leat_text(key), read, arena, &row);
    if (error) {
        leat_json_put_string(&line, "error", leat_text(leat_error_message(error)));
        leat_error_free(error);
    } else {
        leat_json_put_raw(&line, "value", row->value.data ? row->value : LEAT_LITERAL("null"));
        leat_json_put_int64(&line, "role", row->role);
        leat_json_put_int64(&line, "staleness_ms", row->staleness_ms);
        leat_json_put_string(&line, "position", leat_text(row->position));
    }
    leat_json_end_object(&line);
    printf("%.*s\n", LEAT_FORMAT(leat_buf_bytes(&line)));
}

int main(int argc, char **argv)
{
    if (argc <= FIRST_KEY) return 2;
    leat_client *client = NULL;
    leat_error *error = leat_client_open(
        argv[1], LEAT_CLIENT(.rack = argv[2][0] ? argv[2] : NULL, .timeout_ms = TIMEOUT_MS),
        &client);
    if (error) {
        (void)fprintf(stderr, "%s\n", leat_error_message(error));
        leat_error_free(error);
        return 1;
    }
    const leat_read_options *read =
        LEAT_READ(.max_staleness_ms = strtoll(argv[3], NULL, 10), .flags = LEAT_READ_JSON);
    leat_arena *arena = leat_arena_new();
    do {
        for (int i = FIRST_KEY; i < argc; i++, leat_arena_reset(arena))
            look_up(client, argv[4], argv[i], read, arena);
    } while (poll(&(struct pollfd){.events = POLLIN}, 1, 10) == 0);
    leat_arena_free(arena);
    leat_client_close(client);
    return 0;
}
