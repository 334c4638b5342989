#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buffer.h"

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

struct sf_arena_block {
    struct sf_arena_block *next;
    size_t mapped_bytes; /* 0 on the heap */
};

static char *align_up(char *address, size_t alignment) {
    return address + (alignment - (uintptr_t)address % alignment) % alignment;
}

/* Faulting a large array in by 4 kB pages costs more than a pass over it. */
static void prefer_huge_pages(char *start, size_t bytes) {
#ifdef MADV_HUGEPAGE
    if (bytes >= (size_t)2 * HUGE_PAGE) {
        char *first = align_up(start, HUGE_PAGE);
        const size_t whole_pages = (bytes - (size_t)(first - start)) / HUGE_PAGE;
        (void)madvise(first, whole_pages * HUGE_PAGE, MADV_HUGEPAGE);
    }
#endif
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
        block = spill != NULL && whole > HUGE_PAGE / 2 ? map_block(spill, whole) : calloc(1, whole);
    }
    if (block == NULL) {
        arena->failed = true;
        return NULL;
    }
    block->next = arena->blocks;
    arena->blocks = block;
    char *start = align_up((char *)(block + 1), CACHE_LINE);
    prefer_huge_pages(start, block->mapped_bytes == 0 ? bytes : 0);
    return start;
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
