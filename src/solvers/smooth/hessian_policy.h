/* How much of the Hessian to compute, and when to compute it again, for every method that holds a
 * subsampled one: Newton's and the proximal one with a Gram matrix. */
#ifndef SF_SOLVERS_SMOOTH_HESSIAN_POLICY_H
#define SF_SOLVERS_SMOOTH_HESSIAN_POLICY_H

#include "solvers/smooth/hessian.h"

typedef struct sf_hessian_use {
    int64_t solves;  /* that it will serve, as along a path */
    double passes;   /* that each takes with an inexact one */
    bool unfactored; /* as in the plan; the outputs are then always coupled */
} sf_hessian_use;

sf_hessian_plan sf_first_hessian_plan(const sf_problem *problem, sf_hessian_use use);

/* For when steps stay slow: the outputs coupled, then more rows, and in the end double precision.
 */
sf_hessian_plan sf_better_hessian_plan(const sf_problem *problem, sf_hessian_plan plan);

/* Whether a Hessian whose curvatures have drifted so far, in `age` steps, is worth `passes` to
 * renew. */
bool sf_hessian_is_stale(double drift, double age, double passes, bool exact);

#endif
