/* For losses of two straight pieces that meet where the score is the target:
 *
 *   loss = the largest a (y - p) over low <= a <= high.
 *
 * A loss gives that range of its duals, which must hold 0. The rest follows from it. */
#ifndef SF_OBJECTIVE_LOSSES_KINKED_H
#define SF_OBJECTIVE_LOSSES_KINKED_H

#include <float.h>
#include <math.h>

#include "base/scalar.h"
#include "objective/losses/pointwise.h"

typedef struct sf_dual_range {
    double low;
    double high;
} sf_dual_range;

SF_INLINE sf_loss_point sf_kinked_at(sf_dual_range range, double residual) {
    const double dual = sf_clamp(residual * DBL_MAX, range.low, range.high); /* without a branch */
    return (sf_loss_point){fabs(dual * residual), -dual, 0};
}

/* The Moreau envelope. */
SF_INLINE sf_loss_point sf_rounded_at(sf_dual_range range, double width, double residual) {
    const double widths = residual * (1 / width);
    const double dual = sf_clamp(widths, range.low, range.high);
    return (sf_loss_point){dual * (residual - dual * width / 2), -dual,
                           dual == widths ? 1 / width : 0.0};
}

SF_INLINE void sf_evaluate_kinked(sf_dual_range duals_of(double parameter, double target),
                                  const sf_loss *loss, int64_t count, const double *scores,
                                  const double *targets, double *values, double *slopes,
                                  double *curvatures) {
    const sf_loss shape = *loss;
    for (int64_t i = 0; i < count && shape.rounding > 0; i++) {
        const sf_dual_range range = duals_of(shape.parameter, targets[i]);
        sf_store_point(sf_rounded_at(range, shape.rounding, targets[i] - scores[i]), i, values,
                       slopes, curvatures);
    }
    for (int64_t i = 0; i < count && shape.rounding == 0; i++) {
        const sf_dual_range range = duals_of(shape.parameter, targets[i]);
        sf_store_point(sf_kinked_at(range, targets[i] - scores[i]), i, values, slopes, curvatures);
    }
}

static inline void sf_kinked_conjugate(const sf_loss *loss, int64_t count, const double *duals,
                                       const double *targets, double *values) {
    (void)loss;
    for (int64_t i = 0; i < count; i++) {
        values[i] = -duals[i] * targets[i];
    }
}

/* An empty row has no curvature, and its dual goes straight to a bound. */
SF_INLINE double sf_kinked_dual_step(sf_dual_range range, double dual, double residual,
                                     double row_curvature) {
    return sf_clamp(dual + residual * (1 / sf_max(row_curvature, 1e-300)), range.low, range.high);
}

#endif
