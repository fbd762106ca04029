/* leat's side of the windows and joins. A join's INPUT is two topics, as LEFT,RIGHT. */
#include <leat/leat.h>
#include <stdio.h>
#include <string.h>

#define MINUTE_MS 60000
/* Of a key's records, 10 s apart on average, one in six comes after a longer silence. */
#define GAP_MS 18000
/* With none, Kafka Streams may already have expired a session that ended exactly a gap ago. */
#define GRACE_MS 1000
/* It keeps ten windows of a key open. */
#define LONG_GRACE_MS 540000
#define SOAK_WINDOW_MS 10000 /* harness/soak.py has it too. */

static leat_bytes concatenate(leat_context *context, leat_bytes key, leat_bytes left,
                              leat_bytes right, void *user)
{
    (void)key;
    (void)user;
    char *both = leat_arena_alloc(leat_scratch(context), left.size + right.size);
    if (!both) return (leat_bytes){0};
    memcpy(both, left.data, left.size);
    memcpy(both + left.size, right.data, right.size);
    return (leat_bytes){both, left.size + right.size};
}

static void count_in(const leat_window *window, leat_stream *records, const char *output)
{
    leat_table *counts = leat_count(records, "counts", LEAT_TABLE(.window = window));
    leat_sink(leat_changes(counts), output,
              LEAT_SINK(.partitioner = leat_partitioner_windowed(window)));
}

static void join_streams(leat_stream *left, leat_stream *right, const char *output)
{
    const leat_join_options *join =
        LEAT_JOIN(.join = concatenate, .before_ms = MINUTE_MS, .after_ms = MINUTE_MS);
    leat_sink(leat_join_streams(left, right, "pairs", join), output, NULL);
}

static void join_table(leat_stream *left, leat_stream *right, const char *output)
{
    leat_table *rows = leat_to_table(right, "rows", NULL);
    leat_sink(leat_join_table(left, rows, "enrich", LEAT_JOIN(.join = concatenate)), output, NULL);
}

/* False if there is no such job, on so many inputs. */
static bool build(leat_topology *topology, const char *job, char *inputs, const char *output)
{
    char *comma = strchr(inputs, ',');
    if (comma) *comma = '\0';
    leat_stream *left = leat_source(topology, inputs, NULL);
    if (!comma && strcmp(job, "windows") == 0) {
        count_in(LEAT_WINDOW(.length_ms = MINUTE_MS), left, output);
    } else if (!comma && strcmp(job, "late-windows") == 0) {
        count_in(LEAT_WINDOW(.length_ms = MINUTE_MS, .grace_ms = LONG_GRACE_MS), left, output);
    } else if (!comma && strcmp(job, "sessions") == 0) {
        count_in(LEAT_WINDOW(.kind = LEAT_WINDOW_SESSIONS, .gap_ms = GAP_MS, .grace_ms = GRACE_MS),
                 left, output);
    } else if (!comma && strcmp(job, "soak") == 0) {
        (void)leat_count(left, "totals", NULL);
        count_in(LEAT_WINDOW(.length_ms = SOAK_WINDOW_MS), left, output);
    } else if (comma && strcmp(job, "join-stream") == 0) {
        join_streams(left, leat_source(topology, comma + 1, NULL), output);
    } else if (comma && strcmp(job, "join-table") == 0) {
        join_table(left, leat_source(topology, comma + 1, NULL), output);
    } else {
        return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("operators");
    if (argc < 4 || !build(topology, argv[1], argv[2], argv[3])) {
        (void)fputs(
            "usage: bench-operators windows|late-windows|sessions|soak INPUT OUTPUT run ...\n"
            "       bench-operators join-stream|join-table LEFT,RIGHT OUTPUT run ...\n",
            stderr);
        leat_topology_free(topology);
        return 2;
    }
    argv[3] = argv[0];
    return leat_main(topology, argc - 3, argv + 3, NULL);
}
