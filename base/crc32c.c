/* Eight bytes at a time: with the processor's instruction, or else through eight tables. */
#include "base/crc32c.h"

#include <endian.h>
#include <pthread.h>

#define POLYNOMIAL 0x82f63b78U

static uint32_t tables[8][256];

static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 1; bit <= 64; bit++) {
            crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
            if (bit % 8 == 0) tables[bit / 8 - 1][byte] = crc;
        }
    }
}

uint32_t leat__crc32c_by_table(uint32_t crc, leat_bytes bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    const uint8_t *at = bytes.data;
    size_t left = bytes.size;
    crc = ~crc;
    for (; left >= 8; at += 8, left -= 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        word = le64toh(word) ^ crc;
        crc = tables[7][(uint8_t)word] ^ tables[6][(uint8_t)(word >> 8)] ^
              tables[5][(uint8_t)(word >> 16)] ^ tables[4][(uint8_t)(word >> 24)] ^
              tables[3][(uint8_t)(word >> 32)] ^ tables[2][(uint8_t)(word >> 40)] ^
              tables[1][(uint8_t)(word >> 48)] ^ tables[0][word >> 56];
    }
    for (; left; at++, left--)
        crc = crc >> 8 ^ tables[0][(uint8_t)(crc ^ *at)];
    return ~crc;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t by_instruction(uint32_t crc, leat_bytes bytes)
{
    const uint8_t *at = bytes.data;
    size_t left = bytes.size;
    unsigned long long wide = ~crc;
    for (; left >= 8; at += 8, left -= 8) {
        uint64_t word;
        memcpy(&word, at, sizeof word);
        wide = __builtin_ia32_crc32di(wide, word);
    }
    for (crc = (uint32_t)wide; left; at++, left--)
        crc = __builtin_ia32_crc32qi(crc, *at);
    return ~crc;
}
#endif

uint32_t leat__crc32c(uint32_t crc, leat_bytes bytes)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2")) return by_instruction(crc, bytes);
#endif
    return leat__crc32c_by_table(crc, bytes);
}
