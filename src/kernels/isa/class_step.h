/* A step of dual ascent on all classes of one row; see sf_class_step. */
#ifndef SF_KERNELS_ISA_CLASS_STEP_H
#define SF_KERNELS_ISA_CLASS_STEP_H

#include "base/scalar.h"
#include "kernels/kernels.h"

/* The row's duals are probabilities q, which should equal the scores' p. As q moves, p moves
 * against it, so each class goes only 1 / (1 + stiffness max(p, q)) of the way, to a multiple of p
 * that keeps their sum. A bound on the dual's slope then shortens any step that might not gain. */
static sf_class_progress class_step(const sf_class_step *step) {
    const double overrelaxation = 1.6; /* up to 2, each step still gains */
    const double stiffness = step->stiffness / overrelaxation;
    const int64_t classes = step->classes;
    const double *restrict p = step->probabilities;
    double *restrict q = step->duals;
    double *restrict moves = step->moves;
    double held = 0;
    double offered = 0;
    double gap = 0;
#pragma omp simd reduction(+ : held, offered, gap)
    for (int64_t k = 0; k < classes; k++) {
        const double larger = sf_max(p[k], q[k]);
        const double inverse = 1 / (larger * (1 + stiffness * larger));
        moves[k] = larger * inverse;
        held += moves[k] * q[k];
        offered += moves[k] * p[k];
        gap += (p[k] - q[k]) * (p[k] - q[k]) * inverse * (1 + stiffness * larger);
    }
    const double multiple = held / offered;
    double slope = 0;
    double bend = 0;
    double squares = 0;
#pragma omp simd reduction(+ : slope, bend, squares)
    for (int64_t k = 0; k < classes; k++) {
        const double way = multiple * p[k] - q[k];
        moves[k] *= way;
        const double relative = moves[k] / sf_max(multiple * p[k], q[k]);
        slope += relative * way;
        bend += relative * moves[k];
        squares += moves[k] * moves[k];
    }
    bend += step->stiffness * squares;
    const double length = overrelaxation * slope < bend ? overrelaxation * slope / bend : 1;
#pragma omp simd
    for (int64_t k = 0; k < classes; k++) {
        q[k] += length * moves[k];
        moves[k] *= -length * step->reach;
    }
    return (sf_class_progress){gap / 2, length * length * squares};
}

#endif
