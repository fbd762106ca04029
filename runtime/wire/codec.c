/* A batch does not say how large it is when expanded, so each codec is run as a stream. */
#include "runtime/wire/codec.h"

#include "runtime/wire/frame.h"
#include <lz4.h>
#include <lz4frame.h>
#include <snappy-c.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

/* With room for a whole block, LZ4 writes straight to its destination. */
#define STEP_BYTES ((size_t)128 << 10)
#define ZSTD_LEVEL 1
#define HASTY_LZ4_LEVEL (-3)
#define SAMPLE_BYTES 4096
/* Java frames snappy blocks behind this mark and two versions. Others send one bare block. */
#define XERIAL_MARK "\x82SNAPPY"
#define XERIAL_HEADER_BYTES 16

/* LZ4 is slowest where it gains least, as on random keys. There a hasty search takes half the time
 * and loses a few percent. */
static int lz4_level(leat_bytes in)
{
    if (in.size < 8 * SAMPLE_BYTES) return 0;
    char packed[SAMPLE_BYTES / 3 * 2];
    const char *middle = (const char *)in.data + in.size / 2;
    return LZ4_compress_default(middle, packed, SAMPLE_BYTES, sizeof packed) ? 0 : HASTY_LZ4_LEVEL;
}

bool leat__wire_compress(leat__wire_codecs *codecs, leat__wire_codec codec, leat_bytes in,
                         leat_buf *out)
{
    LZ4F_preferences_t lz4 = {
        .frameInfo = {.blockSizeID = LZ4F_max64KB, .blockMode = LZ4F_blockIndependent}};
    if (codec != LEAT__WIRE_LZ4 && codec != LEAT__WIRE_ZSTD) return false;
    size_t size = codec == LEAT__WIRE_LZ4 ? LZ4F_compressFrameBound(in.size, &lz4)
                                          : ZSTD_compressBound(in.size);
    char *at = leat_buf_reserve(out, size);
    if (!at) return false;
    if (codec == LEAT__WIRE_LZ4) {
        lz4.compressionLevel = lz4_level(in);
        size = LZ4F_compressFrame(at, size, in.data, in.size, &lz4);
        if (LZ4F_isError(size)) return false;
    } else {
        if (!codecs->zstd_packer && !(codecs->zstd_packer = ZSTD_createCCtx())) return false;
        size = ZSTD_compressCCtx(codecs->zstd_packer, at, size, in.data, in.size, ZSTD_LEVEL);
        if (ZSTD_isError(size)) return false;
    }
    if (size >= in.size) return false;
    out->size += size;
    return true;
}

static char *make_room(leat_buf *out, size_t size)
{
    if (size > LEAT__WIRE_PLAIN_MAX_BYTES || out->size > LEAT__WIRE_PLAIN_MAX_BYTES - size)
        return NULL;
    return leat_buf_reserve(out, size);
}

static bool expand_lz4(leat__wire_codecs *codecs, leat__unpacker in, leat_buf *out)
{
    if (!codecs->lz4 && LZ4F_isError(LZ4F_createDecompressionContext(&codecs->lz4, LZ4F_VERSION)))
        return false;
    LZ4F_resetDecompressionContext(codecs->lz4);
    for (char *at; (at = make_room(out, STEP_BYTES));) {
        size_t written = out->capacity - out->size;
        size_t read = in.left;
        size_t hint = LZ4F_decompress(codecs->lz4, at, &written, in.next, &read, NULL);
        if (LZ4F_isError(hint) || !(read || written)) break;
        leat__frame_take(&in, read);
        out->size += written;
        if (hint == 0 && !in.left) return true;
    }
    return false;
}

static bool expand_zstd(leat__wire_codecs *codecs, leat_bytes in, leat_buf *out)
{
    if (!codecs->zstd && !(codecs->zstd = ZSTD_createDCtx())) return false;
    ZSTD_DCtx_reset(codecs->zstd, ZSTD_reset_session_only);
    ZSTD_inBuffer source = {in.data, in.size, 0};
    for (char *at; (at = make_room(out, STEP_BYTES));) {
        ZSTD_outBuffer target = {at, out->capacity - out->size, 0};
        size_t hint = ZSTD_decompressStream(codecs->zstd, &target, &source);
        if (ZSTD_isError(hint)) break;
        out->size += target.pos;
        if (source.pos == source.size && (hint == 0 || target.pos < target.size)) return hint == 0;
    }
    return false;
}

static bool expand_gzip(leat_bytes in, leat_buf *out)
{
    z_stream stream = {.next_in = in.data, .avail_in = (uInt)in.size};
    if (inflateInit2(&stream, MAX_WBITS + 32) != Z_OK) return false;
    int status = Z_OK;
    while (status == Z_OK && (stream.next_out = (Bytef *)make_room(out, STEP_BYTES))) {
        stream.avail_out = STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        out->size += STEP_BYTES - stream.avail_out;
        if (status == Z_STREAM_END && stream.avail_in) status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

static bool expand_snappy_block(leat_bytes in, leat_buf *out)
{
    size_t size = 0;
    if (!in.data || snappy_validate_compressed_buffer(in.data, in.size) != SNAPPY_OK ||
        snappy_uncompressed_length(in.data, in.size, &size) != SNAPPY_OK)
        return false;
    char *at = make_room(out, size + 1);
    if (!at || snappy_uncompress(in.data, in.size, at, &size) != SNAPPY_OK) return false;
    out->size += size;
    return true;
}

static bool expand_snappy(leat_bytes in, leat_buf *out)
{
    if (in.size < XERIAL_HEADER_BYTES || memcmp(in.data, XERIAL_MARK, sizeof XERIAL_MARK) != 0)
        return expand_snappy_block(in, out);
    leat__unpacker blocks = leat__frame_of(in);
    leat__frame_take(&blocks, XERIAL_HEADER_BYTES);
    while (blocks.left)
        if (!expand_snappy_block(leat__frame_take(&blocks, (uint32_t)leat__frame_i32(&blocks)),
                                 out))
            return false;
    return true;
}

bool leat__wire_expand(leat__wire_codecs *codecs, leat__wire_codec codec, leat_bytes in,
                       leat_buf *out)
{
    switch (codec) {
    case LEAT__WIRE_PLAIN: leat_buf_append(out, in); return !out->failed;
    case LEAT__WIRE_GZIP: return expand_gzip(in, out);
    case LEAT__WIRE_SNAPPY: return expand_snappy(in, out);
    case LEAT__WIRE_LZ4: return expand_lz4(codecs, leat__frame_of(in), out);
    case LEAT__WIRE_ZSTD: return expand_zstd(codecs, in, out);
    }
    return false;
}

void leat__wire_codecs_release(leat__wire_codecs *codecs)
{
    LZ4F_freeDecompressionContext(codecs->lz4);
    ZSTD_freeDCtx(codecs->zstd);
    ZSTD_freeCCtx(codecs->zstd_packer);
    *codecs = (leat__wire_codecs){0};
}
