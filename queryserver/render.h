/** Keys and values as JSON. */
#ifndef LEAT_QUERYSERVER_RENDER_H
#define LEAT_QUERYSERVER_RENDER_H

#include <leat/serde.h>

/** Appends one JSON value to the empty `out`: the serde's, or else a base64 string. */
leat_error *leat__render(const leat_serde *serde, leat_bytes bytes, leat_buf *out);

#endif
