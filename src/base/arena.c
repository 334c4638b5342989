#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, STAGGERS = 13, STAGGER_BYTES = 4096 + 5 * CACHE_LINE };

struct sf_arena_block {
    struct sf_arena_block *next;
    size_t mapped_bytes; /* 0 on the heap */
};

static char *align_up(char *address, size_t alignment) {
    return address + (alignment - (uintptr_t)address % alignment) % alignment;
}

/* Faulting a large array in by 4 kB pages costs more than a pass over it, so it gets huge ones. The
 * sanitizers guard only the heap. */
#ifdef SF_SANITIZED
static const size_t LARGE_BYTES = SIZE_MAX;
#else
static const size_t LARGE_BYTES = (size_t)3 * HUGE_PAGE / 4;
#endif

static struct sf_arena_block *large_block(size_t bytes) {
    const size_t kept = (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    char *start =
        mmap(NULL, kept + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    char *first = align_up(start, HUGE_PAGE);
    (void)munmap(start, (size_t)(first - start));
    (void)munmap(first + kept, HUGE_PAGE - (size_t)(first - start));
    /* A last page that would stay mostly empty is left small. */
    (void)madvise(first, (bytes + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    struct sf_arena_block *block = (struct sf_arena_block *)first;
    block->mapped_bytes = kept;
    return block;
}

/* Arrays that all start on a huge page would compete for the same sets of the cache. */
static size_t stagger(const struct sf_arena_block *block) {
    return block->mapped_bytes > 0 ? (uintptr_t)block / HUGE_PAGE % STAGGERS * STAGGER_BYTES : 0;
}

/* The mapping outlives its descriptor, of which a process has few. */
static struct sf_arena_block *map_block(struct sf_spill *spill, size_t bytes) {
    sf_buffer file = {.spill = spill};
    if (!sf_buffer_reserve(&file, bytes)) {
        return NULL;
    }
    (void)close(file.descriptor);
    struct sf_arena_block *block = file.start;
    block->mapped_bytes = file.capacity;
    return block;
}

void *sf_arena_spill(sf_arena *arena, struct sf_spill *spill, int64_t count, size_t size) {
    size_t bytes = 0;
    struct sf_arena_block *block = NULL;
    if (count >= 0 && !__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 4) {
        const size_t whole = sizeof *block + CACHE_LINE + bytes;
        const size_t staggered = whole + (size_t)STAGGERS * STAGGER_BYTES;
        if (spill != NULL && whole > HUGE_PAGE / 2) {
            block = map_block(spill, staggered);
        } else {
            block = whole >= LARGE_BYTES ? large_block(staggered) : calloc(1, whole);
        }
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
            (void)munmap(arena->blocks, arena->blocks->mapped_bytes);
        } else {
            free(arena->blocks);
        }
        arena->blocks = next;
    }
    arena->failed = false;
}
