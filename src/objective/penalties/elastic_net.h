/* A separable penalty, coefficient by coefficient, as proximal methods take it: the sum of
 * factor_j (l1 |w_j| + l2 w_j^2 / 2). It may be that of a working set alone. */
#ifndef SF_OBJECTIVE_PENALTIES_ELASTIC_NET_H
#define SF_OBJECTIVE_PENALTIES_ELASTIC_NET_H

#include <math.h>

#include "base/scalar.h"
#include "objective/problem.h"

typedef struct sf_elastic_net {
    double l1;
    double l2;
    int64_t count;
    const double *factors; /* one for each coefficient; 0 for a free intercept */
} sf_elastic_net;

sf_elastic_net sf_elastic_net_of(const sf_problem *problem, sf_arena *memory);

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
        return 0;
    }
    return total > 0 ? excess / total : otherwise;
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
    const double excess = value == 0 ? fabs(slope) - penalty->factors[j] * penalty->l1
                                     : fabs(slope + sf_elastic_net_slope(penalty, j, value));
    return sf_elastic_net_relative(penalty, j, excess);
}

/* The largest of `steepest` and |gradient| / factor, among a range's penalised coefficients. */
double sf_elastic_net_steepest(const sf_elastic_net *penalty, sf_range among,
                               const double *gradient, double steepest);

/* The convex conjugate at `vector`, over the penalised coefficients. It needs l2 > 0. */
double sf_elastic_net_conjugate(const sf_elastic_net *penalty, const double *vector);

#endif
