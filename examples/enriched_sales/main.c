#include "enriched_sales.h"
#include <leat/main.h>

int main(int argc, char **argv)
{
    const leat_command *const commands[] = {
        LEAT_COMMAND(.name = "catalogue", .run = catalogue_command, .arguments = "FILE|-",
                     .help = "Write the products in a file of JSON lines to the topic 'catalogue'"),
        NULL,
    };
    return leat_main(enriched_sales_topology(), argc, argv, LEAT_MAIN(.commands = commands));
}
