/* Small operations on arrays of doubles. */
#ifndef SF_BASE_ARRAYS_H
#define SF_BASE_ARRAYS_H

#include "base/arena.h"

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
