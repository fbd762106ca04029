/** The bytes of a stream, unzipped if need be, which can be read more than once. */
#ifndef CUSTOMER360_CSV_INPUT_H
#define CUSTOMER360_CSV_INPUT_H

#include <leat/error.h>
#include <stdio.h>

struct csv_input;

/** Borrows `stream`. One that cannot seek is copied to a temporary file as it is read. */
leat_error *csv_input_open(FILE *stream, struct csv_input **out);

/** Fills `buffer`. `*size` is less than `capacity` only at the end. */
leat_error *csv_input_read(struct csv_input *input, char *buffer, size_t capacity, size_t *size);

/** Starts again, after the end was reached. What has been appended since is not read. */
leat_error *csv_input_rewind(struct csv_input *input);

/** How much has been read, from 0 to 100; -1 if the size is unknown. */
int csv_input_percent(const struct csv_input *input);

void csv_input_close(struct csv_input *input);

#endif
