/** The keys of the counting workloads. A number's name is 16 hex digits that look random. */
#ifndef LEAT_BENCH_KEYS_H
#define LEAT_BENCH_KEYS_H

#include <stdint.h>

enum {
    NAME_SIZE = 16
};

/* SplitMix64's output function, which is one to one. harness/inputs.py has it too. */
static inline uint64_t scramble(uint64_t number)
{
    number = (number ^ (number >> 30)) * 0xbf58476d1ce4e5b9U;
    number = (number ^ (number >> 27)) * 0x94d049bb133111ebU;
    return number ^ (number >> 31);
}

static inline uint64_t draw(uint64_t *seed, uint64_t limit)
{
    *seed += 0x9e3779b97f4a7c15U;
    return scramble(*seed) % limit;
}

static inline void write_name(char *name, uint64_t number)
{
    uint64_t bits = scramble(number);
    for (int at = NAME_SIZE - 1; at >= 0; at--, bits >>= 4)
        name[at] = "0123456789abcdef"[bits & 15];
}

#endif
