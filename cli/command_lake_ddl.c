/* `leat lake ddl`. It prints nothing unless it can print all. */
#include "cli/command_flags.h"
#include "cli/command_lake.h"
#include "lake/catalog/ddl.h"
#include <stdio.h>

leat_error *leat__command_lake_ddl(const leat_settings *settings, int argc, char **argv)
{
    (void)settings;
    const char *place = NULL;
    leat__ddl_options options = {0};
    const leat__flag flags[] = {{"TABLE", .value = &place},
                                {"--engine", .value = &options.engine},
                                {"--connector", .value = &options.connector},
                                {"--catalog", .value = &options.catalog},
                                {"--database", .value = &options.database},
                                {"--name", .value = &options.name},
                                {"--location", .value = &options.location},
                                {0}};
    leat__lake_reading reading = {0};
    leat_buf text = {0};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error && !options.engine)
        error = leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "--engine is missing"),
                               "choose hive, trino, presto or spark");
    if (!error) error = leat__lake_reading_open(place, (leat_lake_query){0}, &reading);
    if (!error) error = leat__ddl_write(reading.view, options, &text);
    if (!error) (void)fwrite(text.data, 1, text.size, stdout);
    leat_buf_free(&text);
    leat__lake_reading_close(&reading);
    return error;
}
