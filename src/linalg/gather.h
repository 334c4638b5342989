#ifndef SF_LINALG_GATHER_H
#define SF_LINALG_GATHER_H

#include "base/arena.h"
#include "kernels/matrix.h"

/* A copy of the listed rows, in the same storage. Check `memory` afterwards. */
sf_matrix sf_gather_rows(const sf_matrix *x, int64_t count, const int64_t *rows, sf_arena *memory);

#endif
