/* Bits are packed from the lowest up.
 *
 *     runs   = (varint count * 2, the value in whole bytes | varint groups * 2 + 1, groups of 8)...
 *     deltas = varints: block size, miniblocks in a block, count, zigzag first value;  block...
 *     block  = zigzag least delta, a width for each miniblock, miniblocks of (delta - least)
 */
#include "lake/parquet/packing.h"

enum {
    BLOCK = 128,
    MINIBLOCKS = 4,
    MINIBLOCK = BLOCK / MINIBLOCKS,
    MAX_BLOCK = 1 << 24
};

/* A repeat costs two headers and breaks the stride that the compressor finds matches by. */
enum {
    LEAST_REPEAT_BITS = 64
};

/** Writes whole words, so it needs 8 bytes of room past its last bit. */
typedef struct packer {
    char *at;
    uint64_t word;
    unsigned used;
} packer;

static inline void pack(packer *bits, uint64_t value, unsigned width)
{
    bits->word |= value << bits->used;
    bits->used += width;
    if (bits->used < 64) return;
    leat__pq_store64(bits->at, bits->word);
    bits->at += 8;
    bits->used -= 64;
    bits->word = bits->used ? value >> (width - bits->used) : 0;
}

static void put_packed(leat_buf *out, const uint32_t *values, size_t count, unsigned width)
{
    if (!count) return;
    size_t groups = (count + 7) / 8;
    leat__pq_put_varint(out, groups * 2 + 1);
    packer bits = {.at = leat__buf_reserve(out, groups * width + 8)};
    if (!bits.at) return;
    for (size_t i = 0; i < count; i++)
        pack(&bits, values[i], width);
    for (size_t i = count; i < groups * 8; i++)
        pack(&bits, 0, width);
    leat__pq_store64(bits.at, bits.word);
    out->size += groups * width;
}

void leat__pq_put_repeat(leat_buf *out, uint32_t value, size_t count, unsigned width)
{
    leat__pq_put_varint(out, count * 2);
    for (unsigned shift = 0; shift < width; shift += 8)
        leat__buf_put(out, (char)(value >> shift));
}

void leat__pq_put_runs(leat_buf *out, const uint32_t *values, size_t count, unsigned width)
{
    size_t least = width < 8 ? LEAST_REPEAT_BITS / width : 8;
    size_t done = 0;
    /* Only the last packed run may have a partial group, so a repeat starts between groups. */
    for (size_t at = 0; at < count;) {
        size_t end = at + 1;
        while (end < count && values[end] == values[at])
            end++;
        if (end - at < least && !(at == done && end == count)) {
            at += (end - at + 7) / 8 * 8;
            continue;
        }
        put_packed(out, values + done, at - done, width);
        leat__pq_put_repeat(out, values[at], end - at, width);
        done = at = end;
    }
    put_packed(out, values + done, count - done, width);
}

/** `values[-1]` is the one before the block. */
static void put_block(leat_buf *out, const int64_t *values, size_t count, bool narrow)
{
    uint64_t deltas[BLOCK] = {0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        int64_t delta = (int64_t)((uint64_t)values[i] - (uint64_t)(values - 1)[i]);
        if (narrow) delta = (int32_t)delta;
        if (delta < least) least = delta;
        deltas[i] = (uint64_t)delta;
    }
    for (size_t i = 0; i < count; i++)
        deltas[i] -= (uint64_t)least;

    leat__pq_put_zigzag(out, least);
    char *widths = leat__buf_reserve(out, MINIBLOCKS + BLOCK * 8 + 8);
    if (!widths) return;
    packer bits = {.at = widths + MINIBLOCKS};
    for (size_t m = 0; m < MINIBLOCKS; m++) {
        const uint64_t *miniblock = deltas + m * MINIBLOCK;
        uint64_t all = 0;
        for (size_t i = 0; i < MINIBLOCK; i++)
            all |= miniblock[i];
        unsigned width = leat__pq_bits(all);
        widths[m] = (char)width;
        for (size_t i = 0; width && i < MINIBLOCK; i++)
            pack(&bits, miniblock[i], width);
    }
    leat__pq_store64(bits.at, bits.word);
    out->size += (size_t)(bits.at - widths) + bits.used / 8;
}

void leat__pq_put_deltas(leat_buf *out, const int64_t *values, size_t count, bool narrow)
{
    leat__pq_put_varint(out, BLOCK);
    leat__pq_put_varint(out, MINIBLOCKS);
    leat__pq_put_varint(out, count);
    leat__pq_put_zigzag(out, values[0]);
    for (size_t at = 1; at < count; at += BLOCK)
        put_block(out, values + at, count - at < BLOCK ? count - at : BLOCK, narrow);
}

bool leat__pq_runs_refill(leat__pq_runs *runs)
{
    uint64_t header;
    leat_bytes bytes;
    if (!runs->wire.at || !leat__binary_varint(&runs->wire, &header) || header > UINT32_MAX)
        return false;
    uint64_t count = header / 2;
    if (header & 1) {
        /* Some writers leave the last group's padding out. */
        uint64_t size = count * runs->width, room = leat__binary_left(&runs->wire);
        runs->left = size > room ? room * 8 / runs->width : count * 8;
        runs->packed = runs->wire.at;
        runs->bit = 0;
        runs->wire.at += size > room ? room : size;
    } else {
        if (!leat__binary_take(&runs->wire, (runs->width + 7) / 8, &bytes)) return false;
        runs->value = (uint32_t)(leat__pq_load64(bytes.data) & ~(UINT64_MAX << bytes.size * 8));
        runs->packed = NULL;
        runs->left = count;
    }
    return runs->left > 0;
}

bool leat__pq_deltas_refill(leat__pq_deltas *deltas)
{
    leat_bytes bytes;
    if (!deltas->unpacked) return false;
    if (deltas->widths.at == deltas->widths.end) {
        uint64_t least;
        if (!leat__binary_varint(&deltas->wire, &least) ||
            !leat__binary_take(&deltas->wire, deltas->miniblock_count, &bytes))
            return false;
        deltas->least = (uint64_t)leat__binary_unzigzag(least);
        deltas->widths = leat__binary_of(bytes);
    }
    deltas->width = *deltas->widths.at++;
    if (deltas->width > 64 ||
        !leat__binary_take(&deltas->wire, deltas->miniblock_size / 8 * deltas->width, &bytes))
        return false;
    deltas->packed = bytes.data;
    deltas->bit = 0;
    deltas->left =
        deltas->unpacked < deltas->miniblock_size ? deltas->unpacked : deltas->miniblock_size;
    deltas->unpacked -= deltas->left;
    return true;
}

bool leat__pq_deltas_start(leat__pq_deltas *deltas, leat__binary *wire)
{
    uint64_t block, miniblocks, count, first;
    if (!leat__binary_varint(wire, &block) || !leat__binary_varint(wire, &miniblocks) ||
        !leat__binary_varint(wire, &count) || !leat__binary_varint(wire, &first))
        return false;
    if (!block || block > MAX_BLOCK || !miniblocks || block % miniblocks || block / miniblocks % 8)
        return false;

    /* The first value is read as a miniblock of its own, with one delta of no bits. */
    *deltas = (leat__pq_deltas){.wire = *wire,
                                .unpacked = count ? count - 1 : 0,
                                .miniblock_size = block / miniblocks,
                                .miniblock_count = miniblocks,
                                .left = count > 0,
                                .packed = wire->at,
                                .last = (uint64_t)leat__binary_unzigzag(first)};
    leat__pq_deltas scout = *deltas;
    while (scout.unpacked)
        if (!leat__pq_deltas_refill(&scout)) return false;
    *wire = scout.wire;
    return true;
}
