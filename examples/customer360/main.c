/* customer360: a profile of every customer, kept up to date from a shop's sales.
 * topology.c is the job. The rest gets sales into it; see docs/customer360.md. */
#include "commands.h"
#include "customer360.h"

int main(int argc, char **argv)
{
    const leat_command *const commands[] = {
        LEAT_COMMAND(.name = "load", .run = load_command,
                     .arguments = "FILE|- [--partitions N] " CSV_ARGUMENTS,
                     .help = "Append the sales in a CSV file to the topic 'sales'"),
        LEAT_COMMAND(.name = "local", .run = local_command, .arguments = "FILE|- " CSV_ARGUMENTS,
                     .help = "Print the profiles that a CSV file gives, with no broker"),
        LEAT_COMMAND(.name = "generate", .run = generate_command, .arguments = "N [--seed S]",
                     .help = "Print N made-up sales as CSV"),
        NULL,
    };
    return leat_main(customer360_topology(), argc, argv,
                     LEAT_MAIN(.commands = commands, .import_converter = convert_profile));
}
