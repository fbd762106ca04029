/** CRC-32C, by which RocksDB knows its files and Kafka its batches. */
#ifndef LEAT_BASE_CRC32C_H
#define LEAT_BASE_CRC32C_H

#include <leat/bytes.h>
#include <stdint.h>

/** The checksum of what `crc` covers and then `bytes`. That of nothing is 0. */
uint32_t leat__crc32c(uint32_t crc, leat_bytes bytes);

/** The same, as on a processor with no instruction for it. */
uint32_t leat__crc32c_by_table(uint32_t crc, leat_bytes bytes);

#endif
