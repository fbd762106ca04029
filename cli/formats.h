/** How `leat` and leat_main() both show things. It needs nothing of the library's inside. */
#ifndef LEAT_CLI_FORMATS_H
#define LEAT_CLI_FORMATS_H

#include <leat/bytes.h>
#include <leat/error.h>
#include <stdint.h>

typedef struct leat__short_text {
    char text[32];
} leat__short_text;

/** As 2024-05-17T09:30:00Z; "?" if it is out of range. */
leat__short_text leat__time_text(int64_t time_ms);

/** As "512 B" or "1.5 MiB". */
leat__short_text leat__size_text(uint64_t bytes);

/** Prints JSON with no line break, and with the control characters that it may hold escaped. */
void leat__print_json(leat_bytes json);

/** leat__print_json(), and a line break. */
leat_error *leat__print_document(const leat_buf *json);

#endif
