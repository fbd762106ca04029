/* leat's side of the counting workloads: records counted by key, or by value behind a repartition.
 */
#include <leat/leat.h>
#include <stdio.h>
#include <string.h>

static leat_bytes value_of(leat_context *context, const leat_record *record, void *user)
{
    (void)context;
    (void)user;
    return record->value;
}

int main(int argc, char **argv)
{
    if (argc < 4 || (strcmp(argv[1], "count") != 0 && strcmp(argv[1], "rekey") != 0)) {
        (void)fputs("usage: bench-count count|rekey INPUT OUTPUT run [--set KEY=VALUE]...\n",
                    stderr);
        return 2;
    }
    leat_topology *topology = leat_topology_new("count");
    leat_stream *records = leat_source(topology, argv[2], NULL);
    if (strcmp(argv[1], "rekey") == 0) records = leat_rekey(records, value_of, NULL);
    leat_sink(leat_changes(leat_count(records, "counts", NULL)), argv[3], NULL);

    argv[3] = argv[0];
    return leat_main(topology, argc - 3, argv + 3);
}
