/** The compression of record batches. */
#ifndef LEAT_RUNTIME_WIRE_CODEC_H
#define LEAT_RUNTIME_WIRE_CODEC_H

#include <leat/bytes.h>

/** The most that one batch may expand to. */
#define LEAT__WIRE_PLAIN_MAX_BYTES ((size_t)1 << 30)

/** Kafka's numbers. */
typedef enum leat__wire_codec {
    LEAT__WIRE_PLAIN = 0,
    LEAT__WIRE_GZIP = 1,
    LEAT__WIRE_SNAPPY = 2,
    LEAT__WIRE_LZ4 = 3,
    LEAT__WIRE_ZSTD = 4
} leat__wire_codec;

/** The libraries' contexts, which are made on first use. Start from `{0}`; one thread at a time. */
typedef struct leat__wire_codecs {
    struct LZ4F_dctx_s *lz4;
    struct ZSTD_DCtx_s *zstd;
    struct ZSTD_CCtx_s *zstd_packer;
} leat__wire_codecs;

/** Appends `in` as LZ4 or zstd. False, with nothing appended, if that would be no smaller. */
bool leat__wire_compress(leat__wire_codecs *codecs, leat__wire_codec codec, leat_bytes in,
                         leat_buf *out);

/** Appends what `in` holds. False if it is damaged or too large, or `out->failed` is set. */
bool leat__wire_expand(leat__wire_codecs *codecs, leat__wire_codec codec, leat_bytes in,
                       leat_buf *out);

void leat__wire_codecs_release(leat__wire_codecs *codecs);

#endif
