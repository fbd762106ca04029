/** The lines of a file in UTF-8, whatever its encoding and line ends. */
#ifndef CUSTOMER360_CSV_LINES_H
#define CUSTOMER360_CSV_LINES_H

#include "csv_input.h"
#include <leat/bytes.h>

/** Of a line, and of a row that spans several. */
#define CSV_MAX_ROW_BYTES ((size_t)1 << 20)

struct csv_lines;

/** Borrows `input`, which is at its start. A NULL `encoding` is worked out from the bytes. */
leat_error *csv_lines_open(struct csv_input *input, const char *encoding, struct csv_lines **out);

/** The next line without its end, borrowed until the next call; null after the last. */
leat_error *csv_lines_next(struct csv_lines *lines, leat_bytes *line);

/** That of the line last returned, from 1. */
size_t csv_lines_number(const struct csv_lines *lines);

/** The first line that was taken for Windows-1252; 0 if none was. */
size_t csv_lines_first_western(const struct csv_lines *lines);

void csv_lines_close(struct csv_lines *lines);

#endif
