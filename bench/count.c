/* leat's side of the counting workloads. `count` counts records by key, `rekey` by value behind a
 * repartition, and `archive` by key, archiving the counts that have not changed for a day. */
#include <leat/leat.h>
#include <stdio.h>
#include <string.h>

#define DAY_MS ((int64_t)24 * 60 * 60 * 1000)

static leat_bytes value_of(leat_context *context, const leat_record *record, void *user)
{
    (void)context;
    (void)user;
    return record->value;
}

int main(int argc, char **argv)
{
    const char *job = argc < 4 ? "" : argv[1];
    bool rekeys = strcmp(job, "rekey") == 0, archives = strcmp(job, "archive") == 0;
    if (!rekeys && !archives && strcmp(job, "count") != 0) {
        (void)fputs(
            "usage: bench-count count|rekey|archive INPUT OUTPUT run [--set KEY=VALUE]...\n",
            stderr);
        return 2;
    }
    leat_topology *topology = leat_topology_new("count");
    leat_stream *records = leat_source(topology, argv[2], NULL);
    if (rekeys) records = leat_rekey(records, value_of, NULL);
    const leat_policy *policy = archives ? LEAT_POLICY(.archive_after_ms = DAY_MS) : NULL;
    leat_table *counts = leat_count(records, "counts", LEAT_TABLE(.policy = policy));
    leat_sink(leat_changes(counts), argv[3], NULL);

    argv[3] = argv[0];
    return leat_main(topology, argc - 3, argv + 3, NULL);
}
