/* The hashes of other Kafka clients, bit for bit: a key that lands elsewhere misses its joins and
 * its lookups. They differ in how they drop the sign, too. */
#include "base/partitioner.h"

static uint32_t murmur2(const uint8_t *data, size_t size)
{
    const uint32_t multiplier = 0x5bd1e995;
    uint32_t hash = 0x9747b28c ^ (uint32_t)size;
    for (; size >= 4; data += 4, size -= 4) {
        uint32_t word = (uint32_t)data[0] | (uint32_t)data[1] << 8 | (uint32_t)data[2] << 16 |
                        (uint32_t)data[3] << 24;
        word *= multiplier;
        word ^= word >> 24;
        hash = (hash * multiplier) ^ (word * multiplier);
    }
    if (size > 2) hash ^= (uint32_t)data[2] << 16;
    if (size > 1) hash ^= (uint32_t)data[1] << 8;
    if (size > 0) hash = (hash ^ data[0]) * multiplier;
    hash = (hash ^ hash >> 13) * multiplier;
    return hash ^ hash >> 15;
}

static int32_t by_murmur2(leat_bytes key, int32_t partitions, void *user)
{
    (void)user;
    return (int32_t)((murmur2(key.data, key.size) & 0x7fffffff) % (uint32_t)partitions);
}

/* A CRC is linear, so a byte's remainder is that of its low half XOR that of its high half. */
static const uint32_t crc_low[16] = {
    0x00000000, 0x77073096, 0xee0e612c, 0x990951ba, 0x076dc419, 0x706af48f, 0xe963a535, 0x9e6495a3,
    0x0edb8832, 0x79dcb8a4, 0xe0d5e91e, 0x97d2d988, 0x09b64c2b, 0x7eb17cbd, 0xe7b82d07, 0x90bf1d91,
};
static const uint32_t crc_high[16] = {
    0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
    0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
};

static int32_t by_crc32(leat_bytes key, int32_t partitions, void *user)
{
    (void)user;
    const uint8_t *data = key.data;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < key.size; i++) {
        crc ^= data[i];
        crc = crc >> 8 ^ crc_low[crc & 15] ^ crc_high[crc >> 4 & 15];
    }
    return (int32_t)(~crc % (uint32_t)partitions);
}

static int32_t by_fnv1a(leat_bytes key, int32_t partitions, void *user)
{
    (void)user;
    const uint8_t *data = key.data;
    uint32_t hash = 0x811c9dc5;
    for (size_t i = 0; i < key.size; i++)
        hash = (hash ^ data[i]) * 0x01000193;
    uint32_t magnitude = hash >> 31 ? -hash : hash;
    return (int32_t)(magnitude % (uint32_t)partitions);
}

enum {
    MURMUR2,
    CRC32,
    FNV1A,
    NONE,
    PARTITIONER_COUNT
};

static const leat_partitioner partitioners[PARTITIONER_COUNT] = {
    [MURMUR2] = {sizeof(leat_partitioner), "murmur2", by_murmur2, NULL},
    [CRC32] = {sizeof(leat_partitioner), "crc32", by_crc32, NULL},
    [FNV1A] = {sizeof(leat_partitioner), "fnv1a", by_fnv1a, NULL},
    [NONE] = {sizeof(leat_partitioner), "none", NULL, NULL},
};

const leat_partitioner *leat_partitioner_murmur2(void)
{
    return &partitioners[MURMUR2];
}

const leat_partitioner *leat_partitioner_crc32(void)
{
    return &partitioners[CRC32];
}

const leat_partitioner *leat_partitioner_fnv1a(void)
{
    return &partitioners[FNV1A];
}

const leat_partitioner *leat_partitioner_none(void)
{
    return &partitioners[NONE];
}

const leat_partitioner *leat__partitioner_named(const char *name)
{
    for (size_t i = 0; name && i < PARTITIONER_COUNT; i++)
        if (strcmp(name, partitioners[i].name) == 0) return &partitioners[i];
    return NULL;
}
