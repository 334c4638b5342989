/* For losses that are simple formulas of one score: turns the formula into a vectorised loop. */
#ifndef SF_OBJECTIVE_LOSSES_POINTWISE_H
#define SF_OBJECTIVE_LOSSES_POINTWISE_H

#include "kernels/specialise.h"
#include "objective/losses/loss.h"

typedef struct sf_loss_point {
    double value;
    double slope;
    double curvature;
} sf_loss_point;

SF_INLINE void sf_store_point(sf_loss_point point, int64_t row, double *values, double *slopes,
                              double *curvatures) {
    slopes[row] = point.slope;
    if (values != NULL) {
        values[row] = point.value;
    }
    if (curvatures != NULL) {
        curvatures[row] = point.curvature;
    }
}

SF_INLINE void
sf_evaluate_pointwise(sf_loss_point at(double parameter, double score, double target),
                      const sf_loss *loss, int64_t count, const double *scores,
                      const double *targets, double *values, double *slopes, double *curvatures) {
    const double parameter = loss->parameter;
    for (int64_t i = 0; i < count; i++) {
        sf_store_point(at(parameter, scores[i], targets[i]), i, values, slopes, curvatures);
    }
}

#endif
