/* One pass over the rows: scores, a function of them, and the transposed product, fused so that
 * each block is read from memory once. Gradients and Hessian-vector products are such passes. */
#ifndef SF_LINALG_PASS_H
#define SF_LINALG_PASS_H

#include "base/run.h"
#include "kernels/matrix.h"
#include "linalg/design.h"
#include "linalg/row_loops.h"

enum { SF_PASS_SCRATCH = 3 };

/* At most SF_BLOCK_ROWS rows. Its arrays start at the first of them. */
typedef struct sf_block {
    sf_range rows;
    const double *scores;
    double *multipliers;              /* for the map to fill, if the pass has a sum */
    double *scratch[SF_PASS_SCRATCH]; /* each as large as the scores */
} sf_block;

/* Runs on several threads at once. What it returns is summed over the blocks. */
typedef sf_totals sf_block_map(const void *context, const sf_block *block);

/* Each part is optional. Without coefficients, the map sees the scores as they are stored. */
typedef struct sf_pass {
    const double *coefficients;
    double *scores; /* rows x outputs, set to Z coefficients */
    sf_block_map *map;
    const void *context;
    double *sum; /* width x outputs, set to Z' multipliers */
} sf_pass;

/* The memory that passes over one design need. */
typedef struct sf_passes {
    const sf_design *design;
    int32_t outputs;
    int parts;
    double *raw_coefficients;
    struct sf_pass_part *states;
    double *message; /* in a cluster: the totals and the sum, which travel together */
    int64_t count;   /* passes so far that read the rows */
} sf_passes;

sf_passes sf_passes_create(const sf_design *design, int32_t outputs, sf_arena *memory);

/* The totals and the sum are over all processes' rows. The same threads and kernels give the same
 * bits. */
sf_totals sf_passes_run(sf_passes *passes, sf_pass pass);

/* sum = Z' multipliers, for rows x outputs multipliers. */
void sf_passes_transpose(sf_passes *passes, const double *multipliers, double *sum);

/* Estimated processor cycles of a full pass with a loss, for choosing among methods. */
double sf_pass_cost(const sf_design *design, int32_t outputs);

/* A model's scores on raw rows: scores (rows x outputs) = x weights' + intercepts, for weights of
 * outputs x x->columns. */
steadfit_status sf_raw_scores(const sf_run *run, const sf_matrix *x, int32_t outputs,
                              const double *weights, const double *intercepts, double *scores);

#endif
