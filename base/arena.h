/** The inside of an arena, so that the record path can embed one and allocate inline. */
#ifndef LEAT_BASE_ARENA_H
#define LEAT_BASE_ARENA_H

#include <leat/arena.h>
#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

#if defined(__SANITIZE_ADDRESS__)
#define LEAT__ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define LEAT__ASAN 1
#endif
#endif

/* Under ASan, what an arena has not handed out is poisoned. So only these functions move `next`. */
#ifdef LEAT__ASAN
#include <sanitizer/asan_interface.h>
#define LEAT__POISON(start, size) __asan_poison_memory_region(start, size)
#define LEAT__UNPOISON(start, size) __asan_unpoison_memory_region(start, size)
#else
#define LEAT__POISON(start, size) ((void)(start), (void)(size))
#define LEAT__UNPOISON(start, size) ((void)(start), (void)(size))
#endif

/** The most that an arena keeps beyond the chunks in use. */
#define LEAT__ARENA_SPARE_BYTES ((size_t)512 << 10)

typedef struct leat__chunk leat__chunk;

/** `{0}` is an empty arena. */
struct leat_arena {
    char *next;
    char *end;
    leat__chunk *current;
    leat__chunk *spare;
    size_t reserved_bytes; /**< Of the chunks in use. */
    bool failed;           /**< An allocation failed since the last reset. */
};

typedef struct leat__arena_mark {
    leat__chunk *chunk;
    char *next;
} leat__arena_mark;

/** `size` aligned bytes from another chunk. NULL, with `failed` set, if memory ran out. */
void *leat__arena_grow(leat_arena *arena, size_t size);

/** `size` bytes with no alignment. Not NULL for 0. */
static inline void *leat__arena_bytes(leat_arena *arena, size_t size)
{
    if (!arena->next || size > (size_t)(arena->end - arena->next))
        return leat__arena_grow(arena, size);
    char *start = arena->next;
    arena->next += size;
    LEAT__UNPOISON(start, size);
    return start;
}

/** leat_arena_alloc(), inline. */
static inline void *leat__arena_aligned(leat_arena *arena, size_t size)
{
    /* Chunks end on a boundary, so the padding always fits. */
    size_t padding = -(uintptr_t)arena->next & (_Alignof(max_align_t) - 1);
    if (padding) arena->next += padding;
    return leat__arena_bytes(arena, size);
}

static inline leat__arena_mark leat__arena_here(const leat_arena *arena)
{
    return (leat__arena_mark){arena->current, arena->next};
}

/** Takes back what was handed out since `mark`. */
void leat__arena_rewind(leat_arena *arena, leat__arena_mark mark);

/** `count` zeroed, aligned items. */
void *leat__arena_array(leat_arena *arena, size_t count, size_t item_size);

/** NULL stays NULL. */
char *leat__arena_string(leat_arena *arena, const char *text);

/** Lets protobuf-c unpack into the arena. */
ProtobufCAllocator leat__arena_allocator(leat_arena *arena);

/** Frees an embedded arena's memory, and leaves it empty. */
void leat__arena_release(leat_arena *arena);

#endif
