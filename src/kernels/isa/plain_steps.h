/* The loop body for a stretch of plain steps. */
#ifndef SF_KERNELS_ISA_PLAIN_STEPS_H
#define SF_KERNELS_ISA_PLAIN_STEPS_H

#include "kernels/isa/advance.h"

SF_INLINE void take_plain_steps(const sf_matrix *x, row_kind kind, sf_plain_steps steps) {
    const int64_t *rows = steps.rows;
    double *w = steps.stored;
    double scale = *steps.scale;
    double intercept = steps.intercept != NULL ? *steps.intercept : 0;
    double product = first_product(x, kind, rows[0], w);
    for (int64_t k = 0; k < steps.count; k++) {
        double step = steps.sizes[k];
        const double score = scale * product + intercept;
        scale *= 1 - step * steps.lambda;
        intercept *= 1 - step * steps.intercept_lambda;
        __builtin_prefetch(steps.targets + rows[k + SF_LOOKAHEAD / 2]);
        if (steps.weights != NULL) {
            __builtin_prefetch(steps.weights + rows[k + SF_LOOKAHEAD / 2]);
            step *= steps.weights[rows[k]] * steps.per_weight;
        }
        const double gain = -step / scale;
        const double slope = steps.slope(steps.parameter, score, steps.targets[rows[k]]);
        intercept -= steps.intercept != NULL ? step * slope : 0;
        product = advance(x, kind, rows + k, gain * slope, w);
    }
    *steps.scale = scale;
    if (steps.intercept != NULL) {
        *steps.intercept = intercept;
    }
}

static void plain_steps(const sf_matrix *x, const sf_plain_steps *steps) {
    FOR_KIND_OF_ROW(take_plain_steps, x, *steps);
}

#endif
