#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "platform/mapping.h"

enum { CACHE_LINE = 64, STAGGERS = 13, STAGGER_BYTES = 4096 + 5 * CACHE_LINE };

struct sf_arena_block {
    struct sf_arena_block *next;
    size_t mapped_bytes; /* 0 on the heap */
};

static char *align_up(char *address, size_t alignment) {
    return address + (alignment - (uintptr_t)address % alignment) % alignment;
}

/* From this size a block is mapped. The sanitizers guard only the heap. */
#ifdef SF_SANITIZED
static const size_t LARGE_BYTES = SIZE_MAX;
#else
static const size_t LARGE_BYTES = (size_t)3 * SF_HUGE_PAGE / 4;
#endif

/* In a scratch file, if there is a spill. A process has few descriptors, so none is kept. */
static struct sf_arena_block *map_block(sf_spill *spill, size_t bytes) {
    const size_t mapped_bytes = sf_round_up(bytes, SF_HUGE_PAGE);
    struct sf_arena_block *block = spill == NULL ? sf_map_aligned(bytes) : NULL;
    const int descriptor = spill != NULL ? sf_spill_open(spill) : -1;
    if (descriptor >= 0) {
        block = sf_spill_map(spill, descriptor, 0, mapped_bytes);
        sf_spill_close(descriptor);
    }
    if (block != NULL) {
        block->mapped_bytes = mapped_bytes;
    }
    return block;
}

/* Arrays that all start on a huge page would compete for the same sets of the cache. */
static size_t stagger(const struct sf_arena_block *block) {
    return block->mapped_bytes > 0 ? (uintptr_t)block / SF_HUGE_PAGE % STAGGERS * STAGGER_BYTES : 0;
}

void *sf_arena_spill(sf_arena *arena, struct sf_spill *spill, int64_t count, size_t size) {
    size_t bytes = 0;
    struct sf_arena_block *block = NULL;
    if (count >= 0 && !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 4) {
        const size_t needed = sizeof *block + CACHE_LINE + bytes;
        const size_t staggered = needed + (size_t)STAGGERS * STAGGER_BYTES;
        const bool is_large = spill != NULL ? needed > SF_HUGE_PAGE / 2 : needed >= LARGE_BYTES;
        block = is_large ? map_block(spill, staggered) : calloc(1, needed);
    }
    if (block == NULL) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    return align_up((char *)(block + 1), CACHE_LINE) + stagger(block);
}

void *sf_arena_take(sf_arena *arena, int64_t count, size_t size) {
    return sf_arena_spill(arena, arena->spill, count, size);
}

char *sf_arena_copy_text(sf_arena *arena, const char *text) {
    const size_t bytes = strlen(text) + 1;
    char *copy = SF_NEW(arena, char, (int64_t)bytes);
    return copy == NULL ? NULL : memcpy(copy, text, bytes);
}

void sf_arena_release(sf_arena *arena) {
    while (arena->blocks != NULL) {
        struct sf_arena_block *next = arena->blocks->next;
        if (arena->blocks->mapped_bytes > 0) {
            (void)sf_unmap(arena->blocks, arena->blocks->mapped_bytes);
        } else {
            free(arena->blocks);
        }
        arena->blocks = next;
    }
    arena->failed = false;
}
