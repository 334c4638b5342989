/* Allocations that end together: take what is needed, check `failed` once, release once. */
#ifndef SF_BASE_ARENA_H
#define SF_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sf_arena {
    struct sf_arena_block *blocks;
    bool failed;
    struct sf_spill *spill; /* if set, large blocks lie in scratch files */
} sf_arena;

/* Zeroed memory aligned to a cache line. On overflow or exhaustion: NULL, and `failed` is set. */
void *sf_arena_take(sf_arena *arena, int64_t count, size_t size) __attribute__((malloc));

#define SF_NEW(arena, type, count) ((type *)sf_arena_take((arena), (count), sizeof(type)))

/* The same for one block that is to lie in a scratch file if it is large; `spill` may be NULL. */
void *sf_arena_spill(sf_arena *arena, struct sf_spill *spill, int64_t count, size_t size)
    __attribute__((malloc));

#define SF_NEW_SPILLED(arena, spill, type, count)                                                  \
    ((type *)sf_arena_spill((arena), (spill), (count), sizeof(type)))

char *sf_arena_copy_text(sf_arena *arena, const char *text);

void sf_arena_release(sf_arena *arena);

/* An arena that is released when its scope ends, on every path. */
#define SF_SCOPED_ARENA(name) sf_arena name __attribute__((cleanup(sf_arena_release))) = {0}

/* Small operations on arrays of doubles. */

static inline bool sf_all_zero(int64_t count, const double *values) {
    int64_t j = 0;
    while (j < count && values[j] == 0) {
        j++;
    }
    return j == count;
}

/* A copy of the values at the listed places; NULL for NULL. Check `memory` afterwards. */
static inline double *sf_pick(const double *values, int64_t count, const int64_t *places,
                              sf_arena *memory) {
    double *picked = values != NULL ? SF_NEW(memory, double, count) : NULL;
    for (int64_t k = 0; k < count && picked != NULL; k++) {
        picked[k] = values[places[k]];
    }
    return picked;
}

#endif
