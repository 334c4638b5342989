/* Products and forms go by a block's eigenvectors, so that its null space is exactly that. */
#include "objective/penalties/blocks.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "objective/problem.h"
#include "platform/blas.h"

static steadfit_status decompose(const sf_run *run, sf_penalty_block *block, sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    const int n = (int)block->size;
    const int work_size = 3 * n;
    double *values = block->eigenvalues = SF_NEW(memory, double, n);
    block->eigenvectors = SF_NEW(memory, double, block->size *n);
    double *work = SF_NEW(&scratch, double, work_size);
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    memcpy(block->eigenvectors, block->matrix, (size_t)n * n * sizeof(double));
    int info = 0;
    SF_BLAS(LAPACK_dsyev("V", "U", &n, block->eigenvectors, &n, values, work, &work_size, &info));
    const double rounding = 8 * n * DBL_EPSILON * fabs(values[n - 1]);
    if (info != 0 || !(values[0] >= -rounding)) {
        return SF_FAIL(run->error, STEADFIT_BAD_ARGUMENT,
                       "a block of the penalty is not positive semidefinite");
    }
    for (int k = 0; k < n && values[k] <= rounding; k++) {
        values[k] = 0;
    }
    return STEADFIT_OK;
}

steadfit_status sf_penalty_blocks_decompose(const sf_run *run, const sf_penalty_blocks *blocks,
                                            sf_arena *memory) {
    for (int64_t b = 0; b < blocks->count; b++) {
        if (blocks->blocks[b].matrix != NULL) {
            SF_TRY(decompose(run, &blocks->blocks[b], memory));
        }
    }
    return STEADFIT_OK;
}

/* One eigenvalue of Q, and its vector, which is 0 outside a range of columns. */
typedef struct eigenpair {
    double value;
    const double *vector;
    sf_range columns;
} eigenpair;

/* Goes through all of them. */
typedef struct cursor {
    const sf_penalty_blocks *all;
    int64_t block;
    int64_t first; /* the block's first column */
    int64_t next;  /* within the block */
} cursor;

static bool next_pair(cursor *at, eigenpair *pair) {
    static const double ONE = 1;
    while (at->block < at->all->count && at->next == at->all->blocks[at->block].size) {
        *at = (cursor){at->all, at->block + 1, at->first + at->next, 0};
    }
    if (at->block == at->all->count) {
        return false;
    }
    const sf_penalty_block *block = &at->all->blocks[at->block];
    const int64_t k = at->next++;
    *pair = block->matrix == NULL ? (eigenpair){block->factor, &ONE, {at->first + k, 1}}
                                  : (eigenpair){block->factor * block->eigenvalues[k],
                                                block->eigenvectors + k * block->size,
                                                {at->first, block->size}};
    return true;
}

/* The part along it of a vector whose entries lie `stride` apart. */
static double part_along(const eigenpair *pair, const double *vector, int32_t stride) {
    double sum = 0;
    for (int64_t i = 0; i < pair->columns.count; i++) {
        sum += pair->vector[i] * vector[(pair->columns.first + i) * stride];
    }
    return sum;
}

static void add_along(const eigenpair *pair, int32_t count, double scale, const double *vectors,
                      double *sum) {
    for (int32_t k = 0; k < count; k++) {
        const double part = scale * part_along(pair, vectors + k, count);
        for (int64_t i = 0; i < pair->columns.count; i++) {
            sum[(pair->columns.first + i) * count + k] += part * pair->vector[i];
        }
    }
}

static bool describes(const sf_penalty *penalty) {
    return penalty->blocks != NULL;
}

static double inner(const sf_problem *problem, const double *a, const double *b) {
    const int32_t outputs = problem->loss.outputs;
    double sum = 0;
    eigenpair pair;
    for (cursor at = {.all = problem->penalty.blocks}; next_pair(&at, &pair);) {
        for (int32_t k = 0; k < outputs; k++) {
            sum +=
                pair.value * part_along(&pair, a + k, outputs) * part_along(&pair, b + k, outputs);
        }
    }
    return sum;
}

static void add_product(const sf_problem *problem, int32_t count, double scale,
                        const double *vectors, double *sum) {
    eigenpair pair;
    for (cursor at = {.all = problem->penalty.blocks}; next_pair(&at, &pair);) {
        add_along(&pair, count, scale * pair.value, vectors, sum);
    }
}

static void add_root_product(const sf_problem *problem, int32_t count, double scale,
                             const double *vectors, double *sum) {
    eigenpair pair;
    for (cursor at = {.all = problem->penalty.blocks}; next_pair(&at, &pair);) {
        add_along(&pair, count, scale * sqrt(pair.value), vectors, sum);
    }
}

static double diagonal(const sf_problem *problem, int64_t column) {
    const sf_penalty_block *block = problem->penalty.blocks->blocks;
    for (; column >= block->size; block++) {
        column -= block->size;
    }
    return block->factor * (block->matrix != NULL ? block->matrix[column * (block->size + 1)] : 1);
}

static void add_couplings(const sf_problem *problem, int32_t count, double scale, double *matrix) {
    const sf_penalty_blocks *all = problem->penalty.blocks;
    const int64_t side = sf_design_width(problem->design) * count;
    for (int64_t b = 0, first = 0; b < all->count; first += all->blocks[b++].size) {
        const sf_penalty_block *block = &all->blocks[b];
        double *corner = matrix + first * count * (side + 1);
        for (int64_t line = 0; line < block->size * count && block->matrix != NULL; line++) {
            const int64_t i = line / count;
            for (int64_t j = 0; j < i; j++) {
                corner[line * side + j * count + line % count] +=
                    scale * block->factor * block->matrix[i * block->size + j];
            }
        }
    }
}

static double least_eigenvalue(const sf_problem *problem) {
    double least = INFINITY;
    eigenpair pair;
    for (cursor at = {.all = problem->penalty.blocks}; next_pair(&at, &pair);) {
        least = sf_min(least, pair.value);
    }
    return least;
}

static double inverse_form(const sf_problem *problem, const double *vector, double unpenalised) {
    const int32_t outputs = problem->loss.outputs;
    double sum = 0;
    eigenpair pair;
    for (cursor at = {.all = problem->penalty.blocks}; next_pair(&at, &pair);) {
        for (int32_t k = 0; k < outputs; k++) {
            const double part = part_along(&pair, vector + k, outputs);
            sum += part * part * (pair.value > 0 ? 1 / pair.value : unpenalised);
        }
    }
    return sum;
}

const sf_penalty_kind sf_block_penalty = {
    .describes = describes,
    .inner = inner,
    .add_product = add_product,
    .add_root_product = add_root_product,
    .diagonal = diagonal,
    .add_couplings = add_couplings,
    .least_eigenvalue = least_eigenvalue,
    .inverse_form = inverse_form,
};
