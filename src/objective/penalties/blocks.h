/* A block-diagonal Q, such as a penalty on the differences of neighbouring coefficients. */
#ifndef SF_OBJECTIVE_PENALTIES_BLOCKS_H
#define SF_OBJECTIVE_PENALTIES_BLOCKS_H

#include "base/arena.h"
#include "base/run.h"

typedef struct sf_penalty_block {
    int64_t size;
    double factor;        /* multiplies the matrix; it may change between solves, and may be 0 */
    const double *matrix; /* size x size, symmetric and semidefinite; NULL for the identity */

    /* Set by sf_penalty_blocks_decompose, unless they are known. */
    double *eigenvalues;  /* those at the level of rounding are 0 */
    double *eigenvectors; /* one in each line */
} sf_penalty_block;

/* In order, they cover all of the design's columns. */
typedef struct sf_penalty_blocks {
    int64_t count;
    sf_penalty_block *blocks;
} sf_penalty_blocks;

/* Call it once, before the blocks serve as a penalty. It refuses an indefinite matrix. */
steadfit_status sf_penalty_blocks_decompose(const sf_run *run, const sf_penalty_blocks *blocks,
                                            sf_arena *memory);

#endif
