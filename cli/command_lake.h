/** The actions of `leat lake`, and what they share. */
#ifndef LEAT_CLI_COMMAND_LAKE_H
#define LEAT_CLI_COMMAND_LAKE_H

#include <leat/lake_reader.h>
#include <leat/settings.h>

/** `place` is a folder that exists, or a URL. */
leat_error *leat__lake_place_open(const char *place, leat_objects **out);

/** Turns what the user wrote for `flag`, unless that is NULL, into an instant, perhaps in `room`.
 */
leat_error *leat__lake_time(const leat_lake_table *table, const char *flag, const char **limit,
                            char room[LEAT_LAKE_INSTANT_BYTES]);

/** It starts zeroed. */
typedef struct leat__lake_reading {
    leat_objects *objects;
    leat_lake_table *table;
    leat_lake_view *view;
} leat__lake_reading;

/** `place` is a folder or a URL. The limits of `query` are as the user wrote them. Close it even
 *  after an error. */
leat_error *leat__lake_reading_open(const char *place, leat_lake_query query,
                                    leat__lake_reading *reading);
void leat__lake_reading_close(leat__lake_reading *reading);

leat_error *leat__command_lake_read(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_show(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_cluster(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_erase(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_import(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_gc(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_verify(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_savepoint(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_replicate(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_serve(const leat_settings *settings, int argc, char **argv);
leat_error *leat__command_lake_ddl(const leat_settings *settings, int argc, char **argv);

#endif
