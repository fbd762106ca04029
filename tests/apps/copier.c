/* With LEAT_TEST_INPUT, writes that topic to the append-only lake table `rows`. With
 * LEAT_TEST_OUTPUT, copies the table to that topic: by the events on LEAT_TEST_EVENTS, or by its
 * own.
 */
#include <leat/leat.h>
#include <stdlib.h>

static const char schema[] = "{\"type\":\"record\",\"name\":\"row\",\"fields\":["
                             "{\"name\":\"id\",\"type\":\"long\"},"
                             "{\"name\":\"part\",\"type\":\"long\"},"
                             "{\"name\":\"note\",\"type\":\"string\"}]}";

static void add_copy(leat_topology *topology, const leat_settings *settings, void *output)
{
    const char *events = getenv("LEAT_TEST_EVENTS");
    if (!events) events = leat_lake_events_topic(topology, settings);
    leat_sink(leat_lake_source(topology, "rows", LEAT_LAKE_SOURCE(.topic = events)), output, NULL);
}

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("copier");
    char *input = getenv("LEAT_TEST_INPUT"), *output = getenv("LEAT_TEST_OUTPUT");
    if (input)
        leat_lake_sink(
            leat_source(topology, input, LEAT_SOURCE(.name = "input")), "rows",
            LEAT_LAKE(.schema = schema, .partition_by = LEAT_LIST("part"), .writers = 2));
    if (output)
        leat_build_later(topology, LEAT_LIST("application.id", "lake.events.topic"), add_copy,
                         output);
    return leat_main(topology, argc, argv, NULL);
}
