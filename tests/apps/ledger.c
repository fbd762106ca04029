/* Writes the JSON on the topic LEAT_TEST_INPUT to the lake table `accounts`. Its builds differ in
 * LEAT_TEST_SCHEMA and in LEAT_TEST_KEY, which is one field. */
#include <leat/leat.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("ledger");
    leat_stream *input =
        leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "ledger"));
    leat_lake_sink(input, "accounts",
                   LEAT_LAKE(.schema = getenv("LEAT_TEST_SCHEMA"),
                             .key = LEAT_LIST(getenv("LEAT_TEST_KEY")), .writers = 2));
    return leat_main(topology, argc, argv, NULL);
}
