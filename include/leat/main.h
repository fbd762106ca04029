/** A ready `main`: settings, signals, the node and its server. It uses only the public API. */
#ifndef LEAT_MAIN_H
#define LEAT_MAIN_H

#include <leat/export.h>
#include <leat/import.h>
#include <leat/kafka.h>
#include <leat/settings.h>
#include <leat/topology.h>

LEAT_BEGIN

/** A subcommand of the application's own. */
typedef struct leat_command {
    size_t struct_size;
    const char *name;
    const char *arguments; /**< For the help text, such as "FILE [--partitions N]". */
    const char *help;
    /** `argv` holds what follows the name, less `--config` and `--set`. */
    leat_error *(*run)(leat_topology *topology, const leat_settings *settings, int argc,
                       char **argv, void *user);
    void *user;
} leat_command;
#define LEAT_COMMAND(...) LEAT_OPTIONS(leat_command, __VA_ARGS__)

typedef struct leat_main_options {
    size_t struct_size;
    const leat_command *const *commands;     /**< Ends with NULL. */
    const leat_setting *const *settings;     /**< Ends with NULL. */
    leat_import_converter *import_converter; /**< For `import`. May be NULL. */
    void *import_user;
    leat_export_converter *export_converter; /**< For `export`. May be NULL. */
    void *export_user;
    leat_kafka_token_source *token_source; /**< For OAuth, in every subcommand. May be NULL. */
    void *token_user;
} leat_main_options;
#define LEAT_MAIN(...) LEAT_OPTIONS(leat_main_options, __VA_ARGS__)

/** Runs the subcommand in `argv`, and frees `topology`. The built-in ones are `run`, `backfill`,
 *  `import`, `export`, `clone`, `rescale`, `diff`, `state dump`, `plan`, `check`,
 *  `describe`, `settings` and `help`; see docs/command.md.
 *  Returns the exit status: 0, 1 after an error, or 2 for a wrong command line or setting. `diff`
 *  has more, for its verdicts. */
LEAT_API int leat_main(leat_topology *topology, int argc, char **argv,
                       const leat_main_options *options);

LEAT_END
#endif
