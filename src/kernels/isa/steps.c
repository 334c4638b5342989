/* The step kernels of one kernel set. */
#include "kernels/isa/dual_steps.h"
#include "kernels/isa/plain_steps.h"

static double dot(const sf_matrix *x, int64_t row, const double *stored, double threshold,
                  const sf_upcoming *upcoming) {
    return threshold == 0 ? SF_SPECIALISE(dot, x, row, stored, false, 0, *upcoming)
                          : SF_SPECIALISE(dot, x, row, stored, true, threshold, *upcoming);
}

static double add(const sf_matrix *x, int64_t row, double factor, const sf_lazy_vector *v,
                  bool measures) {
    if (v->threshold != 0) {
        return SF_SPECIALISE(add, x, row, factor, *v, SHRINKS);
    }
    if (v->sum_factor != 0) {
        return measures ? SF_SPECIALISE(add, x, row, factor, *v, SUMS | MEASURES)
                        : SF_SPECIALISE(add, x, row, factor, *v, SUMS);
    }
    return measures ? SF_SPECIALISE(add, x, row, factor, *v, MEASURES)
                    : SF_SPECIALISE(add, x, row, factor, *v, PLAIN);
}

static double flush(int64_t count, double scale, const sf_lazy_vector *lazy) {
    const sf_lazy_vector v = *lazy;
    if (v.sum_factor != 0) {
        dense_row_add(&(sf_matrix){.columns = count, .values = v.stored}, 0, v.sum_factor, v.sum);
    }
    int64_t j = 0;
    for (; j + SF_LANES <= count; j += SF_LANES) {
        store(v.stored + j, scale * shrink_lanes(load(v.stored + j), v.threshold));
    }
    for (; j < count; j++) {
        v.stored[j] = scale * sf_shrink(v.stored[j], v.threshold);
    }
    return dense_row_dot(&(sf_matrix){.columns = count, .values = v.stored}, 0, v.stored);
}

SF_INLINE void mask_row(const sf_matrix *x, int64_t row, bool sparse, sf_mask mask, double *out) {
    const int64_t start = sf_matrix_start(x, row);
    const int32_t count = (int32_t)(sf_matrix_start(x, row + 1) - start);
#pragma omp simd
    for (int32_t i = 0; i < count; i++) {
        const float kept = sf_mask_keeps(mask, sparse ? sf_matrix_index(x, start + i) : i) ? 1 : 0;
        out[i] = sf_matrix_value(x, start + i) * mask.gain * kept;
    }
}

static void mask(const sf_matrix *x, int64_t row, sf_mask chosen, double *out) {
    if (sf_matrix_is_sparse(x)) {
        SF_SPECIALISE_SPARSE(mask_row, x, row, true, chosen, out);
    } else {
        SF_SPECIALISE_DENSE(mask_row, x, row, false, chosen, out);
    }
}

SF_INLINE void clamp_row(const sf_matrix *x, int64_t row, double bound, double *out) {
    const int64_t start = sf_matrix_start(x, row);
    const int64_t count = sf_matrix_start(x, row + 1) - start;
#pragma omp simd
    for (int64_t i = 0; i < count; i++) {
        out[i] = sf_clamp(sf_matrix_value(x, start + i), -bound, bound);
    }
}

static void clamp(const sf_matrix *x, int64_t row, double bound, double *out) {
    SF_SPECIALISE_VALUES(clamp_row, x, false, row, bound, out);
}

const sf_step_kernels SF_STEPS_OF(SF_SET) = {.dual_steps = dual_steps,
                                             .plain_steps = plain_steps,
                                             .dot = dot,
                                             .add = add,
                                             .flush = flush,
                                             .mask = mask,
                                             .clamp = clamp};
