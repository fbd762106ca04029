/** An inquiry's questions and answers as they travel between nodes. Nothing here does any I/O. */
#ifndef LEAT_QUERYSERVER_PEER_H
#define LEAT_QUERYSERVER_PEER_H

#include "queryserver/inquiry.h"

#define LEAT__PEER_MEDIA_TYPE "application/x-protobuf"

/** Asks the questions at the `count` indexes in `chosen`. Null if memory ran out. */
leat_bytes leat__peer_write_ask(const leat__inquiry *inquiry, const size_t *chosen, size_t count);

/** Begins the inquiry that another node asks for. */
leat_error *leat__peer_read_ask(leat_bytes bytes, leat_node *node, int64_t asked_ms,
                                leat_arena *arena, leat__inquiry *inquiry);

void leat__peer_write_reply(const leat__inquiry *inquiry, leat_buf *out);

/** Takes the answers to those questions. After LEAT_ERR_CORRUPT the inquiry is as it was. */
leat_error *leat__peer_read_reply(leat__inquiry *inquiry, const size_t *chosen, size_t count,
                                  leat_bytes bytes);

#endif
