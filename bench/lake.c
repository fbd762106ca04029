/* leat's side of the lake's workloads, on the orders of orders.c. INPUT may be two topics,
 * as CHANGES,LOAD: an application must go on reading the one that loaded its table. */
#include <leat/lake.h>
#include <leat/leat.h>
#include <stdio.h>
#include <string.h>

static const char schema[] =
    "{\"type\": \"record\", \"name\": \"order\", \"fields\": ["
    "{\"name\": \"id\", \"type\": \"string\"},"
    "{\"name\": \"time\", \"type\": {\"type\": \"long\", \"logicalType\": \"timestamp-millis\"}},"
    "{\"name\": \"customer\", \"type\": \"long\"},"
    "{\"name\": \"product\", \"type\": \"string\"},"
    "{\"name\": \"quantity\", \"type\": \"int\"},"
    "{\"name\": \"amount\", \"type\": \"double\"},"
    "{\"name\": \"status\", \"type\": \"string\"},"
    "{\"name\": \"country\", \"type\": \"string\"},"
    "{\"name\": \"gift\", \"type\": \"boolean\"},"
    "{\"name\": \"coupon\", \"type\": [\"null\", \"string\"], \"default\": null}]}";

int main(int argc, char **argv)
{
    bool appends = argc > 1 && strcmp(argv[1], "lake-append") == 0;
    if (argc < 4 || (!appends && strcmp(argv[1], "lake-upsert") != 0)) {
        (void)fputs(
            "usage: bench-lake lake-append|lake-upsert INPUT TABLE run [--set KEY=VALUE]...\n",
            stderr);
        return 2;
    }
    leat_topology *topology = leat_topology_new("lake");
    char *comma = strchr(argv[2], ',');
    if (comma) *comma = '\0';
    leat_stream *orders = leat_source(
        topology, argv[2],
        LEAT_SOURCE(.name = "orders", .more_topics = comma ? LEAT_LIST(comma + 1) : NULL));
    leat_lake_sink(orders, argv[3],
                   appends
                       ? LEAT_LAKE(.schema = schema, .partition_by = LEAT_LIST("day=day(time)"))
                       : LEAT_LAKE(.schema = schema, .key = LEAT_LIST("id"), .ordering = "time"));
    argv[3] = argv[0];
    return leat_main(topology, argc - 3, argv + 3, NULL);
}
