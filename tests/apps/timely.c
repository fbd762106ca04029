/* The application of the operators' tests. Its topics are named LEAT_TEST_PREFIX-NAME, and
 * LEAT_TEST_SHAPE chooses its topology:
 *
 *     global     looks each of `input` up in the global table `catalogue`, into `output`
 *     stores     keeps `input` in the stores `windows`, `sessions` and `versions`
 *     unversioned  the same, with no history in `versions`
 *     timers     sets a timer so many ms ahead as a value says, and punctuates by both clocks.
 *                Each of these writes its key to `output`, with how often that key has rung.
 *     closing    counts `input` by value and second, and writes each window to `output` as it ends
 *     joins      windows, sessions and every kind of join of `input` and `other`
 *     everything   as `joins`, with every other operator that has a store
 *
 * `local PARTITIONS STORE...` runs the lines "TOPIC TIME KEY [VALUE]" through the test driver, and
 * prints "STORE KEY VALUE" and "TOPIC KEY VALUE" in hex. `inside STORE KEY` runs a node until that
 * can give the key's value, or its rows if there is a third argument, from another thread. */
#include <inttypes.h>
#include <leat/leat.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SECOND_MS 1000
#define DAY_MS ((int64_t)86400000)

static const char *topic(leat_topology *topology, const char *name)
{
    return leat_arena_printf(leat_topology_arena(topology), "%s-%s", getenv("LEAT_TEST_PREFIX"),
                             name)
        .data;
}

static leat_bytes pair(leat_context *context, leat_bytes key, leat_bytes left, leat_bytes right,
                       void *user)
{
    (void)key, (void)user;
    return leat_arena_printf(leat_scratch(context), "%.*s|%.*s", LEAT_FORMAT(left),
                             LEAT_FORMAT(right));
}

static leat_bytes first_word(leat_context *context, const leat_record *record, void *user)
{
    (void)context, (void)user;
    leat_bytes word = record->value;
    const char *blank = word.data ? memchr(word.data, ' ', word.size) : NULL;
    if (blank) word.size = (size_t)(blank - (const char *)word.data);
    return word;
}

static void add_global(leat_topology *topology, leat_stream *input)
{
    leat_global *catalogue = leat_global_table(topology, topic(topology, "catalogue"), "catalogue",
                                               LEAT_GLOBAL(.value = leat_serde_string()));
    leat_sink(leat_join_global(input, catalogue, LEAT_JOIN(.join = pair, .type = LEAT_JOIN_LEFT)),
              topic(topology, "output"), NULL);
}

static void add_stores(leat_stream *input, bool versioned)
{
    const int64_t keep_ms = (int64_t)100 * SECOND_MS;
    leat_count(input, "windows",
               LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = SECOND_MS, .keep_ms = keep_ms)));
    leat_count(input, "sessions",
               LEAT_TABLE(.window = LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = SECOND_MS,
                                                .keep_ms = keep_ms)));
    leat_to_table(input, "versions",
                  LEAT_TABLE(.value = leat_serde_string(), .history_ms = versioned ? keep_ms : 0));
}

static void ring(leat_context *context, const leat_record *timer, void *user)
{
    (void)user;
    leat_store *rings = leat_context_store(context, "rings");
    int64_t count = 0;
    if (!leat_int64_decode(leat_store_get(rings, timer->key), &count)) count = 0;
    leat_record output = *timer;
    output.value = leat_int64_encode(leat_scratch(context), count + 1);
    leat_store_put(rings, timer->key, output.value);
    leat_forward(context, &output);
}

static void tick(leat_context *context, int64_t now_ms, void *user)
{
    ring(context, &(leat_record){.key = LEAT_LITERAL("tick"), .timestamp_ms = now_ms}, user);
}

static void beat(leat_context *context, int64_t now_ms, void *user)
{
    ring(context, &(leat_record){.key = LEAT_LITERAL("beat"), .timestamp_ms = now_ms}, user);
}

static void *schedule(leat_context *context, void *user)
{
    leat_schedule(context, LEAT_WALL_CLOCK, 50, tick);
    leat_schedule(context, LEAT_STREAM_TIME, SECOND_MS, beat);
    return user;
}

static void set_timer(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    const char *delay =
        leat_arena_printf(leat_scratch(context), "%.*s", LEAT_FORMAT(record->value)).data;
    leat_record timer = *record;
    timer.timestamp_ms = leat_wall_time_ms(context) + (delay ? strtoll(delay, NULL, 10) : 0);
    leat_timer_set(context, LEAT_WALL_CLOCK, &timer);
}

static void add_timers(leat_topology *topology, leat_stream *input)
{
    leat_declare_store(topology, "rings", LEAT_STORE(.value = leat_serde_int64()));
    leat_sink(leat_process(input, "clock",
                           LEAT_PROCESSOR(.process = set_timer, .open = schedule, .on_timer = ring,
                                          .stores = LEAT_LIST("rings")),
                           NULL),
              topic(topology, "output"), NULL);
}

static void add_closing(leat_topology *topology, leat_stream *input, const leat_window *window)
{
    leat_table *counts = leat_count(leat_rekey(input, first_word, NULL), "windows",
                                    LEAT_TABLE(.window = window, .emit = LEAT_EMIT_ON_CLOSE));
    leat_sink(leat_changes(counts), topic(topology, "output"), NULL);
}

static void add_joins(leat_topology *topology, leat_stream *input)
{
    leat_stream *other = leat_source(topology, topic(topology, "other"), NULL);
    const leat_table_options *texts = LEAT_TABLE(.value = leat_serde_string());
    add_closing(topology, input,
                LEAT_WINDOW(.length_ms = 20000, .advance_ms = 10000, .grace_ms = DAY_MS,
                            .keep_ms = 30 * DAY_MS));
    leat_count(leat_merge(input, other), "sessions",
               LEAT_TABLE(.window = LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = SECOND_MS,
                                                .grace_ms = DAY_MS, .keep_ms = 30 * DAY_MS)));
    leat_sink(leat_join_streams(input, other, "near",
                                LEAT_JOIN(.join = pair, .type = LEAT_JOIN_OUTER, .before_ms = 500,
                                          .after_ms = SECOND_MS, .grace_ms = DAY_MS)),
              topic(topology, "pairs"), NULL);
    leat_table *lefts = leat_to_table(input, "lefts", texts);
    leat_table *rights = leat_to_table(other, "rights", texts);
    leat_join_tables(lefts, rights, "both",
                     LEAT_JOIN(.join = pair, .type = LEAT_JOIN_OUTER, .table = texts));
    leat_join_tables(lefts, rights, "foreign",
                     LEAT_JOIN(.join = pair, .key = first_word, .table = texts));
}

static void remind(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_record timer = *record;
    timer.timestamp_ms += DAY_MS;
    leat_timer_set(context, LEAT_STREAM_TIME, &timer);
}

static void pass_on(leat_context *context, const leat_record *record, void *user)
{
    (void)user;
    leat_forward(context, record);
}

static void add_everything(leat_topology *topology, leat_stream *input)
{
    add_joins(topology, input);
    const char *pairs = topic(topology, "pairs");
    const int64_t month_ms = 30 * DAY_MS;
    leat_count(
        leat_deduplicate(input, "seen", LEAT_DEDUPLICATE(.id = first_word, .span_ms = month_ms)),
        "distinct", NULL);
    leat_table *sliding =
        leat_count(input, "sliding",
                   LEAT_TABLE(.window = LEAT_WINDOW(.kind = LEAT_WINDOW_SLIDING, .length_ms = 8000,
                                                    .grace_ms = DAY_MS, .keep_ms = month_ms),
                              .emit = LEAT_EMIT_ON_CLOSE));
    leat_sink(leat_changes(sliding), pairs, NULL);
    leat_table *tens = leat_count(
        input, "tens", LEAT_TABLE(.window = LEAT_WINDOW(.length_ms = 10000, .grace_ms = DAY_MS)));
    leat_sink(leat_changes(leat_suppress(tens, "held", NULL)), pairs, NULL);
    leat_table *versions =
        leat_to_table(leat_source(topology, topic(topology, "other"), NULL), "versions",
                      LEAT_TABLE(.value = leat_serde_string(), .history_ms = month_ms));
    leat_sink(leat_join_table(input, versions, "then", LEAT_JOIN(.join = pair, .grace_ms = DAY_MS)),
              pairs, NULL);
    leat_sink(
        leat_process(input, "remind", LEAT_PROCESSOR(.process = remind, .on_timer = pass_on), NULL),
        pairs, NULL);
}

static leat_error *print_hex(const leat_entry *entry, void *name)
{
    printf("%s", (const char *)name);
    const leat_bytes parts[] = {entry->key, entry->value};
    for (size_t part = 0; part < 2; part++) {
        putchar(' ');
        for (size_t i = 0; i < parts[part].size; i++)
            printf("%02x", ((const unsigned char *)parts[part].data)[i]);
    }
    putchar('\n');
    return NULL;
}

static leat_error *send_line(leat_driver *driver, char *line)
{
    char *rest = NULL;
    const char *name = strtok_r(line, " ", &rest), *time = strtok_r(NULL, " ", &rest);
    if (!time) return leat_error_new(LEAT_ERR_ARGUMENT, "a line has no time");
    leat_record record = {.timestamp_ms = strtoll(time, NULL, 10)};
    record.key = leat_text(strtok_r(NULL, " \n", &rest));
    record.value = leat_text(strtok_r(NULL, "\n", &rest));
    return leat_driver_send(driver, name, &record);
}

static leat_error *run_locally(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user)
{
    (void)settings;
    leat_driver *driver = NULL;
    leat_error *error = leat_driver_open(
        topology, LEAT_DRIVER(.partitions = strtoll(argv[0], NULL, 10), .flags = LEAT_DRIVER_BATCH),
        &driver);
    for (char line[256]; !error && fgets(line, sizeof line, stdin);)
        error = line[0] == '\n' ? leat_driver_commit(driver) : send_line(driver, line);
    for (int i = 1; i < argc && !error; i++)
        error = leat_driver_scan(driver, argv[i], print_hex, argv[i]);
    for (const char *const *sink = user; *sink && !error; sink++)
        for (leat_record record; !error && leat_driver_receive(driver, *sink, &record);)
            error = print_hex(&(leat_entry){record.key, record.value, 0}, (void *)*sink);
    leat_driver_close(driver);
    return error;
}

static leat_error *print_rows(leat_node *node, int argc, char **argv, leat_arena *arena)
{
    const leat_read_options *read = LEAT_READ(.flags = LEAT_READ_JSON);
    const leat_row *row = NULL;
    const leat_page *page = &(leat_page){.rows = &row, .count = 1};
    leat_bytes key = leat_text(argv[1]);
    leat_error *error =
        argc > 2 ? leat_node_scan(node, argv[0], LEAT_SCAN(.key = key, .read = read), arena, &page)
                 : leat_node_get(node, argv[0], key, read, arena, &row);
    for (size_t i = 0; !error && i < page->count && page->rows[i]; i++)
        printf(
            "[%" PRId64 ",%" PRId64 ",%.*s]\n", page->rows[i]->start_ms, page->rows[i]->end_ms,
            LEAT_FORMAT(page->rows[i]->value.data ? page->rows[i]->value : LEAT_LITERAL("null")));
    return error;
}

static void *run_node(void *node)
{
    return leat_node_run(node);
}

static leat_error *read_inside(leat_topology *topology, const leat_settings *settings, int argc,
                               char **argv, void *user)
{
    (void)user;
    leat_node *node = NULL;
    pthread_t runner;
    leat_error *error = leat_node_new(topology, settings, NULL, &node);
    if (error) return error;
    if (pthread_create(&runner, NULL, run_node, node) != 0) abort();
    leat_arena *arena = leat_arena_new();
    while (leat_error_retriable(error = print_rows(node, argc, argv, arena))) {
        leat_error_free(error);
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    }
    void *ending = NULL;
    leat_node_stop(node);
    pthread_join(runner, &ending);
    leat_node_free(node);
    leat_arena_free(arena);
    if (error) leat_error_free(ending);
    return error ? error : ending;
}

static bool is_shape(const char *name)
{
    const char *shape = getenv("LEAT_TEST_SHAPE");
    return shape && strcmp(shape, name) == 0;
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("timely");
    leat_stream *input =
        leat_source(topology, topic(topology, "input"), LEAT_SOURCE(.name = "tally"));
    if (is_shape("global")) add_global(topology, input);
    if (is_shape("stores") || is_shape("unversioned")) add_stores(input, is_shape("stores"));
    if (is_shape("timers")) add_timers(topology, input);
    if (is_shape("closing")) add_closing(topology, input, LEAT_WINDOW(.length_ms = SECOND_MS));
    if (is_shape("joins")) add_joins(topology, input);
    if (is_shape("everything")) add_everything(topology, input);
    const char *sinks[] = {topic(topology, "output"), topic(topology, "pairs"), NULL};
    const leat_command *const commands[] = {
        LEAT_COMMAND(.name = "local", .arguments = "PARTITIONS STORE...",
                     .help = "Run the test driver", .run = run_locally, .user = (void *)sinks),
        LEAT_COMMAND(.name = "inside", .arguments = "STORE KEY [rows]",
                     .help = "Read a node from its own process", .run = read_inside),
        NULL};
    return leat_main(topology, argc, argv, LEAT_MAIN(.commands = commands));
}
