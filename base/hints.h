/** Hints to the compiler and the processor, for the record path. */
#ifndef LEAT_BASE_HINTS_H
#define LEAT_BASE_HINTS_H

#define LEAT__INLINE static inline __attribute__((always_inline))
#define LEAT__UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/** Asks the processor to fetch a line. Without the empty statement, GCC decides that a function
 *  which only prefetches does nothing, and drops the calls to it. */
static inline void leat__prefetch(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile("");
}

#endif
