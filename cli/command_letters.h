/** How `leat dead-letters` prints a letter. */
#ifndef LEAT_CLI_COMMAND_LETTERS_H
#define LEAT_CLI_COMMAND_LETTERS_H

#include "cli/command_print.h"
#include "runtime/letter.h"

/** "waiting", "replayed" or "unreplayable". */
const char *leat__letter_state(const leat__letter *letter);

/** Adds a row, and the headings before the first. */
void leat__letter_add_row(leat__text_table *table, const leat__letter *letter, leat_arena *arena);

void leat__letter_print(const leat__letter *letter, leat_arena *arena);
leat_error *leat__letter_print_json(const leat__letter *letter, leat_arena *arena);

#endif
