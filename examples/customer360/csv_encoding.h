/** Telling what kind of bytes a file holds. */
#ifndef CUSTOMER360_CSV_ENCODING_H
#define CUSTOMER360_CSV_ENCODING_H

#include <leat/bytes.h>
#include <leat/error.h>

/** An error that names the format, if `start` begins a spreadsheet, an archive or the like. */
leat_error *csv_refuse_other_formats(leat_bytes start);

/** The encoding that a byte-order mark or a pattern of zeros proves; NULL if there is neither. */
const char *csv_evident_encoding(leat_bytes start);

bool csv_is_ascii(leat_bytes text);
bool csv_is_utf8(leat_bytes text);

/** Whether bytes that are not UTF-8 look like a Western language in Windows-1252. */
bool csv_looks_western(leat_bytes text);

#endif
