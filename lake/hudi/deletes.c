#include "lake/hudi/deletes.h"

#include "base/binary.h"
#include "lake/hudi/container.h"
#include "lake/hudi/log.h"
#include <inttypes.h>

/* The union of a delete's ordering value. */
static const leat__rank_kind branches[] = {
    LEAT__RANK_NONE,  LEAT__RANK_BOOLEAN, LEAT__RANK_INT,   LEAT__RANK_LONG,
    LEAT__RANK_FLOAT, LEAT__RANK_DOUBLE,  LEAT__RANK_BYTES, LEAT__RANK_STRING,
    LEAT__RANK_INT,   LEAT__RANK_DECIMAL, LEAT__RANK_LONG,  LEAT__RANK_LONG};

static bool take_rank(leat__binary *wire, leat__rank_kind kind, leat__rank *out)
{
    uint64_t bits = 0;
    *out = (leat__rank){.kind = kind};
    if (kind == LEAT__RANK_NONE) return true;
    if (kind >= LEAT__RANK_BYTES) return leat__take_sized(wire, &out->bytes);
    if (kind <= LEAT__RANK_LONG) {
        if (!leat__binary_varint(wire, &bits)) return false;
        out->integer = kind == LEAT__RANK_BOOLEAN ? bits != 0 : leat__binary_unzigzag(bits);
        return true;
    }
    if (!leat__binary_word(wire, kind == LEAT__RANK_FLOAT ? 4 : 8, &bits)) return false;
    uint32_t low = (uint32_t)bits;
    float narrow;
    memcpy(&narrow, &low, sizeof narrow);
    memcpy(&out->real, &bits, sizeof out->real);
    if (kind == LEAT__RANK_FLOAT) out->real = narrow;
    return true;
}

bool leat__rank_take(leat_bytes *rest, leat__rank_kind kind, leat__rank *out)
{
    leat__binary wire = leat__binary_of(*rest);
    if (!take_rank(&wire, kind, out)) return false;
    *rest = (leat_bytes){wire.at, leat__binary_left(&wire)};
    return true;
}

static bool is_negative(leat_bytes decimal)
{
    return decimal.size && *(const uint8_t *)decimal.data >= 0x80;
}

bool leat__rank_below(leat__rank a, leat__rank b)
{
    if (a.kind != b.kind || a.kind == LEAT__RANK_NONE) return false;
    if (a.kind <= LEAT__RANK_LONG) return a.integer < b.integer;
    if (a.kind <= LEAT__RANK_DOUBLE) return a.real < b.real;
    if (a.kind == LEAT__RANK_DECIMAL && is_negative(a.bytes) != is_negative(b.bytes))
        return is_negative(a.bytes);
    return leat_bytes_compare(a.bytes, b.bytes) < 0;
}

static bool take_nullable(leat__binary *wire, leat_bytes *out)
{
    uint64_t branch;
    *out = LEAT_NULL;
    return leat__binary_varint(wire, &branch) &&
           (!branch || (branch == 2 && leat__take_sized(wire, out)));
}

static leat_error *damaged(void)
{
    return leat_error_new(LEAT_ERR_CORRUPT, "a delete block is damaged");
}

static leat_error *unknown(const char *what, uint64_t number)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_VERSION, "leat does not read deletes %s %" PRIu64, what, number),
        "compact the table with the program that wrote it, or read it read-optimized");
}

static leat_error *read_delete(leat__binary *wire, leat__delete_visitor *visit, void *user)
{
    leat_bytes key, partition;
    uint64_t bits;
    leat__rank rank;
    if (!take_nullable(wire, &key) || !key.data || !take_nullable(wire, &partition) ||
        !leat__binary_varint(wire, &bits) || bits & 1)
        return damaged();
    if (bits >> 1 >= sizeof branches / sizeof *branches)
        return unknown("with an ordering value of type", bits >> 1);
    return take_rank(wire, branches[bits >> 1], &rank) ? visit(key, rank, user) : damaged();
}

leat_error *leat__deletes_read(leat_bytes content, leat__delete_visitor *visit, void *user)
{
    leat__binary wire = leat__binary_of(content);
    uint64_t version, size;
    if (!leat__binary_word(&wire, 4, &version) || !leat__binary_word(&wire, 4, &size))
        return damaged();
    version = __builtin_bswap32((uint32_t)version);
    if (version != LEAT__LOG_CONTENT_VERSION) return unknown("of version", version);
    if (__builtin_bswap32((uint32_t)size) != leat__binary_left(&wire)) return damaged();
    for (uint64_t bits; leat__binary_varint(&wire, &bits);) {
        if (!bits) return leat__binary_left(&wire) ? damaged() : NULL;
        if (bits & 1 && !leat__binary_varint(&wire, &size)) break;
        for (uint64_t left = (bits >> 1) + (bits & 1); left; left--) {
            leat_error *error = read_delete(&wire, visit, user);
            if (error) return error;
        }
    }
    return damaged();
}
