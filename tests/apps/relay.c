/* Copies LEAT_TEST_INPUT to LEAT_TEST_OUTPUT, record for record. */
#include <leat/leat.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    leat_topology *topology = leat_topology_new("relay");
    leat_sink(leat_source(topology, getenv("LEAT_TEST_INPUT"), LEAT_SOURCE(.name = "input")),
              getenv("LEAT_TEST_OUTPUT"), NULL);
    return leat_main(topology, argc, argv, NULL);
}
