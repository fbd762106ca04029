/** Text files as editors save them. */
#ifndef LEAT_BASE_ENCODING_H
#define LEAT_BASE_ENCODING_H

#include <leat/bytes.h>

/** Appends `text` as UTF-8 with no byte order mark. It may be UTF-8, or UTF-16 or UTF-32 in either
 *  order, with or without a mark; failing those it is Windows-1252, which includes Latin-1.
 *  False if it is cut short or is no text at all, with `out` holding what came before. */
bool leat__decode_text(leat_bytes text, leat_buf *out);

#endif
