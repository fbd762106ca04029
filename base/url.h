/** Bytes as URLs and JSON strings can carry them. What is appended is followed by a NUL, which the
 *  buffer's size does not count. */
#ifndef LEAT_BASE_URL_H
#define LEAT_BASE_URL_H

#include <leat/arena.h>
#include <leat/error.h>

/** Escapes all but letters, digits and "-._~", and the characters in `kept`. */
void leat__percent_encode(leat_bytes bytes, const char *kept, leat_buf *out);

/** Resolves %XX, and '+' too for the text of a query. Null if an escape is malformed. A NUL follows
 *  the result. */
leat_bytes leat__percent_decode(leat_arena *arena, leat_bytes text, bool in_query);

/** `for_url` takes the alphabet with '-' and '_', and leaves the padding out. */
void leat__base64_encode(leat_bytes bytes, bool for_url, leat_buf *out);

/** Takes either alphabet, padded or not. Null if `text` is neither. */
leat_bytes leat__base64_decode(leat_arena *arena, leat_bytes text);

/** Whether the URL's host is `localhost` or a loopback address. */
bool leat__url_is_loopback(const char *url);

/** A node's URL with no '/' at its end, from a URL or from host:port, which gets `scheme`. */
leat_error *leat__url_of_node(leat_bytes given, const char *scheme, leat_arena *arena,
                              const char **url);

#endif
