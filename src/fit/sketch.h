/* Rows as short vectors whose distances are about those of the standardised rows, so that finding
 * a row's neighbours costs the same however long the rows are. */
#ifndef SF_FIT_SKETCH_H
#define SF_FIT_SKETCH_H

#include "fit/fit.h"

typedef struct sf_sketch {
    const sf_kernels *kernels;
    sf_matrix x;
    const double *squares; /* of its rows */
} sf_sketch;

/* Writes the difference of two whole rows, with all its zeros. */
void sf_step_between(const sf_fit *fit, int64_t from, int64_t to, double *step);

/* For each column. */
typedef struct sf_sketch_view {
    double *scales;  /* which standardise it, even if the fit does not */
    double *factors; /* by which it enters a sketch */
} sf_sketch_view;

/* Check `memory` afterwards. */
sf_sketch_view sf_learn_sketch_view(const sf_fit *fit, sf_arena *memory);

/* Of the listed rows, in that order. Check `memory` afterwards. */
sf_sketch sf_sketch_rows(const sf_fit *fit, const double *factors, int64_t count,
                         const int64_t *rows, sf_arena *memory);

/* Minus the squared distance from one of the sketch's rows to each of a range. */
void sf_sketch_nearness(const sf_sketch *sketch, int64_t from, sf_range rows, double *nearness);

#endif
