/* The elastic net: the sum over coefficients of factor_j (l1 |w_j| + l2 w_j^2 / 2). */
#ifndef SF_OBJECTIVE_PENALTY_H
#define SF_OBJECTIVE_PENALTY_H

#include <math.h>

#include "base/scalar.h"
#include "objective/problem.h"

typedef struct sf_penalty {
    double l1;
    double l2;
    int64_t count;
    const double *factors; /* one for each coefficient; 0 for a free intercept */
} sf_penalty;

sf_penalty sf_penalty_of(const sf_problem *problem, sf_arena *memory);

/* Over the listed coefficients. */
double sf_penalty_value(const sf_penalty *penalty, int64_t count, const int64_t *listed,
                        const double *coefficients);

/* Over all, straight from a problem: both penalties, with their factors. */
double sf_lasso_penalty(const sf_problem *problem, const double *coefficients);

/* A slope in the units of l1, so that coefficients with different factors compare. */
static inline double sf_penalty_relative(const sf_penalty *penalty, int64_t j, double slope) {
    return slope / (penalty->factors[j] > 0 ? penalty->factors[j] : 1);
}

/* The penalty's derivative, for a value that is not 0. */
static inline double sf_penalty_slope(const sf_penalty *penalty, int64_t j, double value) {
    return penalty->factors[j] * (copysign(penalty->l1, value) + penalty->l2 * value);
}

/* How far the loss's slope at one value is from what a minimum needs, in the units of l1. It is
 * negative if there is room to spare. */
static inline double sf_kkt_residual(const sf_penalty *penalty, int64_t j, double value,
                                     double slope) {
    const double excess = value == 0 ? fabs(slope) - penalty->factors[j] * penalty->l1
                                     : fabs(slope + sf_penalty_slope(penalty, j, value));
    return sf_penalty_relative(penalty, j, excess);
}

/* The largest of `steepest` and |gradient| / factor, among a range's penalised coefficients. */
double sf_penalty_steepest(const sf_penalty *penalty, sf_range among, const double *gradient,
                           double steepest);

/* The convex conjugate at `vector`, over the penalised coefficients. It needs l2 > 0. */
double sf_penalty_conjugate(const sf_penalty *penalty, const double *vector);

#endif
