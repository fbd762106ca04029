/* Keeps each key's latest value in the store `names`. Keys are int64s, which lie in the partition
 * that is their remainder. LEAT_TEST_INPUT names its topic. Beside `run`, it has:
 *
 *     ask URL KEY...   looks the keys up with a client that knows the partitioner
 *     embed COUNT      runs a node of its own, writes so many keys, and reads each back at once */
#include <inttypes.h>
#include <leat/leat.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int32_t remainder_of(leat_bytes key, int32_t partitions, void *user)
{
    (void)user;
    int64_t number = 0;
    return leat_int64_decode(key, &number) ? (int32_t)((uint64_t)number % (uint64_t)partitions) : 0;
}

static const leat_partitioner REMAINDER = {sizeof REMAINDER, "remainder", remainder_of, NULL};

static void keep(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_store *names = leat_context_store(context, "names");
    if (record->value.data)
        leat_store_put(names, record->key, record->value);
    else
        leat_store_delete(names, record->key);
}

static void print_row(const char *source, const leat_row *row)
{
    int64_t key = -1;
    (void)leat_int64_decode(row->key, &key);
    printf("%s %" PRId64 " %.*s\n", source, key,
           LEAT_FORMAT(row->value.data ? row->value : LEAT_LITERAL("absent")));
}

static leat_error *ask(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user)
{
    (void)topology, (void)settings, (void)user;
    leat_client *client = NULL;
    leat_arena *arena = leat_arena_new();
    const leat_partitioner *const partitioners[] = {&REMAINDER, NULL};
    leat_error *error =
        leat_client_open(argv[0], LEAT_CLIENT(.partitioners = partitioners), &client);
    for (int i = 1; i < argc && !error; i++) {
        const leat_row *row = NULL;
        leat_bytes key = leat_int64_encode(arena, strtoll(argv[i], NULL, 10));
        if (!(error = leat_client_get(client, "names", key, NULL, arena, &row)))
            print_row("get", row);
    }
    leat_client_close(client);
    leat_arena_free(arena);
    return error;
}

static leat_error *write_and_read(leat_node *node, leat_producer *producer, int64_t number,
                                  leat_arena *arena)
{
    const leat_record record = {.key = leat_int64_encode(arena, number),
                                .value = leat_arena_printf(arena, "name-%" PRId64, number)};
    const char *position = NULL;
    const leat_row *row = NULL;
    leat_error *error = leat_producer_write(producer, &record, &position);
    if (error) return error;
    const leat_read_options *mine = LEAT_READ(.min_position = position);
    /* The node may not have its tasks yet. */
    while (
        leat_error_retriable(error = leat_node_get(node, "names", record.key, mine, arena, &row))) {
        leat_error_free(error);
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    if (!error) print_row("get", row);
    return error;
}

static leat_error *read_all(leat_node *node, leat_arena *arena)
{
    const leat_page *page = NULL;
    const leat_row *row = NULL;
    leat_error *error = NULL;
    do {
        const leat_scan_options *range = LEAT_SCAN(.limit = 3, .after = page ? page->next : NULL);
        if ((error = leat_node_scan(node, "names", range, arena, &page))) return error;
        for (size_t i = 0; i < page->count; i++)
            print_row("scan", page->rows[i]);
    } while (page->next);
    error = leat_node_get(node, "names", LEAT_LITERAL("999"),
                          LEAT_READ(.flags = LEAT_READ_TEXT_KEYS), arena, &row);
    if (!error) printf("999 is %s\n", row->value.data ? "there" : "absent");
    return error;
}

static void *run_node(void *node)
{
    return leat_node_run(node);
}

static leat_error *embed(leat_topology *topology, const leat_settings *settings, int argc,
                         char **argv, void *user)
{
    (void)argc, (void)user;
    leat_node *node = NULL;
    leat_producer *producer = NULL;
    pthread_t runner;
    leat_error *error = leat_node_new(topology, settings, NULL, &node);
    if (error) return error;
    if (pthread_create(&runner, NULL, run_node, node) != 0) abort();

    leat_arena *arena = leat_arena_new();
    error = leat_producer_open(settings, getenv("LEAT_TEST_INPUT"),
                               LEAT_PRODUCER(.partitioner = &REMAINDER), &producer);
    for (int64_t number = strtoll(argv[0], NULL, 10) - 1; number >= 0 && !error; number--)
        error = write_and_read(node, producer, number, arena);
    if (!error) error = read_all(node, arena);
    leat_producer_close(producer);
    leat_arena_free(arena);

    void *outcome = NULL;
    leat_node_stop(node);
    pthread_join(runner, &outcome);
    leat_node_free(node);
    if (error) leat_error_free(outcome);
    return error ? error : outcome;
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("directory");
    leat_declare_store(topology, "names",
                       LEAT_STORE(.key = leat_serde_int64(), .value = leat_serde_string(),
                                  .partitioner = &REMAINDER));
    leat_stream *input =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.key = leat_serde_int64()));
    leat_process(input, "keep", LEAT_PROCESSOR(.process = keep, .stores = LEAT_LIST("names")),
                 NULL);
    const leat_command *const commands[] = {
        LEAT_COMMAND(.name = "ask", .help = "Look keys up", .run = ask),
        LEAT_COMMAND(.name = "embed", .help = "Read from a node in this process", .run = embed),
        NULL};
    return leat_main(topology, argc, argv, LEAT_MAIN(.commands = commands));
}
