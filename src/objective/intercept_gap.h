/* A duality gap with a free intercept, without a pass. For any duals whose mean is 0,
 *
 *   F(w, b) - F* <= mean (loss_i + conjugate(-a_i) + a_i . score_i) + penalty*(r),
 *
 * where r = lambda Q w - mean a_i z_i. Near the optimum the duals' mean is tiny, so a few rows can
 * shed it, and only their terms change. */
#ifndef SF_OBJECTIVE_INTERCEPT_GAP_H
#define SF_OBJECTIVE_INTERCEPT_GAP_H

#include "objective/problem.h"

/* Duals whose mean is not yet 0, and the terms above. */
typedef struct sf_unbalanced {
    const double *scores;
    const double *duals;    /* NULL for those that the scores ask for */
    double row_terms;       /* the mean */
    const double *residual; /* r, whose intercepts' entries are minus the duals' mean */
} sf_unbalanced;

/* Infinite if the few rows cannot shed it. */
steadfit_status sf_intercept_gap(const sf_problem *problem, sf_unbalanced point, double *gap);

/* That gap if it is at most `wanted`. Otherwise the gap that all rows prove, which takes a pass. */
steadfit_status sf_intercept_gap_or_pass(const sf_problem *problem, sf_passes *passes,
                                         sf_unbalanced point, double objective, double wanted,
                                         double *gap);

#endif
