/* Any bytes as what a node sends a client, or as a caller's cursor. Routes that are accepted must
 * lead only to nodes that they list. */
#include <stdlib.h>

#include "queryserver/client.h"
#include "queryserver/window.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_routes(leat_bytes document, leat_arena *arena)
{
    const char *seed = "http://127.0.0.1:1";
    leat_client client = {.seeds = &seed, .seed_count = 1};
    leat__routing routing = {0};
    leat_error_free(leat__routing_read(&client, document, &routing));
    client.routing = routing;
    leat__known_node **order =
        leat__arena_array(arena, routing.node_count, sizeof(leat__known_node *));
    size_t count =
        leat__routing_order(&client, (leat__aim){.store = "s", .key = document}, 0, order);
    for (size_t i = 0; i < count; i++)
        if (order[i] < routing.nodes || order[i] >= routing.nodes + routing.node_count) abort();
    leat__arena_release(&routing.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    leat_arena *arena = leat_arena_new();
    leat_bytes input = {data, size};
    read_routes(input, arena);

    leat_json entry = {0};
    leat_row row;
    leat_error_free(leat_json_parse(input, &entry));
    leat_error_free(leat__row_read(entry, size % 2, arena, &row));

    leat__window window;
    const char *cursor = leat_arena_printf(arena, "%.*s", LEAT_FORMAT(input)).data;
    leat_error_free(leat__window_open(&window, LEAT_SCAN(.limit = 1, .after = cursor), arena));
    leat_arena_free(arena);
    return 0;
}
