/** Between the files of `leat erase`. */
#ifndef LEAT_CLI_COMMAND_ERASE_H
#define LEAT_CLI_COMMAND_ERASE_H

#include "cli/command_remote.h"

typedef struct leat__erase_run {
    leat__remote remote;
    const char *url; /**< Of any node. */
    int64_t until_ms;
    bool as_json;
} leat__erase_run;

/** Makes `call`, whose `url` is a path, of every node in the plan. `*answers` gets an object for
 *  each: its `name`, and either its `answer` or an `error`. A refusal by any is the error of all.
 */
leat_error *leat__erase_ask_nodes(const leat__erase_run *run, leat__http_call call,
                                  int64_t timeout_ms, json_t **answers);

/** Waits a moment. False if the time is up. */
bool leat__erase_pause(const leat__erase_run *run);

leat_error *leat__erase_print_json(const json_t *document);

/** With `waits`, not before nothing remains, or the time is up. */
leat_error *leat__erase_report(const leat__erase_run *run, bool waits);

#endif
