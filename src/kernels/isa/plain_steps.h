/* Loop bodies for a stretch of plain steps. Each update is joined to the next step's score. */
#ifndef SF_KERNELS_ISA_PLAIN_STEPS_H
#define SF_KERNELS_ISA_PLAIN_STEPS_H

#include "kernels/isa/lazy.h"

/* w += factor * rows[0]; returns w . rows[1]. */
SF_INLINE double dense_advance(const sf_matrix *x, const int64_t *rows, double factor, double *w) {
    const sf_upcoming upcoming = sf_upcoming_row(x, rows);
    if (factor == 0) {
        return dense_dot(x, rows[1], w, false, 0, upcoming);
    }
    return dense_sweep(x, rows[1], w, false, 0, upcoming, (owed_add){true, w, rows[0], factor});
}

SF_INLINE double sparse_advance(const sf_matrix *x, bool short_rows, const int64_t *rows,
                                double factor, double *w) {
    const sf_upcoming upcoming = sf_upcoming_row(x, rows);
    /* Asking first fills the wait for the factor. */
    if (short_rows) {
        sf_ask_for_rest(upcoming, 0);
    }
    if (factor != 0) {
        sparse_row_add(x, rows[0], factor, w);
    }
    return short_rows ? sparse_row_dot(x, rows[1], w)
                      : sparse_dot(x, rows[1], w, false, 0, upcoming);
}

SF_INLINE void take_plain_steps(const sf_matrix *x, bool sparse, bool short_rows,
                                sf_plain_steps steps) {
    const int64_t *rows = steps.rows;
    double *w = steps.stored;
    double scale = *steps.scale;
    double intercept = steps.intercept != NULL ? *steps.intercept : 0;
    double product = sparse ? sparse_row_dot(x, rows[0], w) : dense_row_dot(x, rows[0], w);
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
        product = sparse ? sparse_advance(x, short_rows, rows + k, gain * slope, w)
                         : dense_advance(x, rows + k, gain * slope, w);
    }
    *steps.scale = scale;
    if (steps.intercept != NULL) {
        *steps.intercept = intercept;
    }
}

static void plain_steps(const sf_matrix *x, const sf_plain_steps *steps) {
    if (!sf_matrix_is_sparse(x)) {
        SF_SPECIALISE_DENSE(take_plain_steps, x, false, false, *steps);
    } else if (sf_matrix_entries(x) < SHORT_ROW * x->rows) {
        SF_SPECIALISE_SPARSE(take_plain_steps, x, true, true, *steps);
    } else {
        SF_SPECIALISE_SPARSE(take_plain_steps, x, true, false, *steps);
    }
}

#endif
