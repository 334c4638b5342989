/* A separable penalty, coefficient by coefficient, as proximal methods take it: the sum of
 * factor_j (l1 |w_j| + l2 w_j^2 / 2), within the bounds. It may be that of a working set alone. */
#ifndef SF_OBJECTIVE_PENALTIES_ELASTIC_NET_H
#define SF_OBJECTIVE_PENALTIES_ELASTIC_NET_H

#include <math.h>

#include "base/scalar.h"
#include "objective/problem.h"

typedef struct sf_elastic_net {
    double l1;
    double l2;
    int64_t count;
    const double *factors;   /* one for each coefficient; 0 for a free intercept */
    const sf_limits *limits; /* NULL for none; one for each coefficient, in the view's units */
} sf_elastic_net;

sf_elastic_net sf_elastic_net_of(const sf_problem *problem, sf_arena *memory);

static inline double sf_elastic_net_confine(const sf_elastic_net *penalty, int64_t j,
                                            double value) {
    return penalty->limits != NULL
               ? sf_clamp(value, penalty->limits[j].low, penalty->limits[j].high)
               : value;
}

static inline bool sf_elastic_net_binds(const sf_elastic_net *penalty, int64_t j, double value) {
    return penalty->limits != NULL &&
           (value <= penalty->limits[j].low || value >= penalty->limits[j].high);
}

/* Whether the value is 0 or on a bound, where it tends to stay. */
static inline bool sf_elastic_net_rests(const sf_elastic_net *penalty, int64_t j, double value) {
    return value == 0 || sf_elastic_net_binds(penalty, j, value);
}

/* The size of a slope, or 0 if a bound stops the value from going down it. */
static inline double sf_elastic_net_pull(const sf_elastic_net *penalty, int64_t j, double value,
                                         double slope) {
    const bool stopped = penalty->limits != NULL && (slope > 0 ? value <= penalty->limits[j].low
                                                               : value >= penalty->limits[j].high);
    return stopped ? 0 : fabs(slope);
}

/* Over the listed coefficients. */
double sf_elastic_net_value(const sf_elastic_net *penalty, int64_t count, const int64_t *listed,
                            const double *coefficients);

/* The prox: the w that minimises curvature w^2 / 2 - pull w + coefficient j's penalty. Where none
 * does, it is `otherwise`. */
static inline double sf_elastic_net_prox(const sf_elastic_net *penalty, int64_t j, double pull,
                                         double curvature, double otherwise) {
    const double excess = sf_shrink(pull, penalty->factors[j] * penalty->l1);
    const double total = curvature + penalty->factors[j] * penalty->l2;
    if (excess == 0) {
        return sf_elastic_net_confine(penalty, j, 0);
    }
    return sf_elastic_net_confine(penalty, j, total > 0 ? excess / total : otherwise);
}

/* A slope in the units of l1, so that coefficients with different factors compare. */
static inline double sf_elastic_net_relative(const sf_elastic_net *penalty, int64_t j,
                                             double slope) {
    return slope / (penalty->factors[j] > 0 ? penalty->factors[j] : 1);
}

/* The penalty's derivative, for a value that is not 0. */
static inline double sf_elastic_net_slope(const sf_elastic_net *penalty, int64_t j, double value) {
    return penalty->factors[j] * (copysign(penalty->l1, value) + penalty->l2 * value);
}

/* How far the loss's slope at one value is from what a minimum needs, in the units of l1. It is
 * negative if there is room to spare. */
static inline double sf_kkt_residual(const sf_elastic_net *penalty, int64_t j, double value,
                                     double slope) {
    const double excess =
        value == 0 ? sf_elastic_net_pull(penalty, j, 0, slope) - penalty->factors[j] * penalty->l1
                   : sf_elastic_net_pull(penalty, j, value,
                                         slope + sf_elastic_net_slope(penalty, j, value));
    return sf_elastic_net_relative(penalty, j, excess);
}

/* The largest of `steepest` and pull / factor, among a range's penalised coefficients. */
double sf_elastic_net_steepest(const sf_elastic_net *penalty, sf_range among, const double *values,
                               const double *gradient, double steepest);

/* Coefficient j's convex conjugate at `pull`: the most that pull w - its penalty can be. It may be
 * infinite without L2. */
double sf_elastic_net_conjugate(const sf_elastic_net *penalty, int64_t j, double pull);

#endif
