/* Loop bodies for sparse rows. They are scalar: hardware gathers are no faster. */
#ifndef SF_KERNELS_ISA_SPARSE_H
#define SF_KERNELS_ISA_SPARSE_H

#include "kernels/isa/dense.h"

/* The sum over a row of value * w[column], or of value^2 if `with_itself`. */
SF_INLINE double sparse_term(const sf_matrix *x, int64_t entry, bool with_itself, const double *w) {
    const double value = sf_matrix_value(x, entry);
    return value * (with_itself ? value : w[sf_matrix_index(x, entry)]);
}

SF_INLINE double sparse_product(const sf_matrix *x, int64_t row, bool with_itself,
                                const double *w) {
    const int64_t end = sf_matrix_start(x, row + 1);
    int64_t entry = sf_matrix_start(x, row);
    double sums[GROUP] = {0};
    for (; entry + GROUP <= end; entry += GROUP) {
        for (int k = 0; k < GROUP; k++) {
            sums[k] += sparse_term(x, entry + k, with_itself, w);
        }
    }
    for (; entry < end; entry++) {
        sums[0] += sparse_term(x, entry, with_itself, w);
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

SF_INLINE double sparse_row_dot(const sf_matrix *x, int64_t row, const double *w) {
    return sparse_product(x, row, false, w);
}

SF_INLINE void sparse_row_add(const sf_matrix *x, int64_t row, double factor, double *w) {
    const int64_t end = sf_matrix_start(x, row + 1);
    int64_t entry = sf_matrix_start(x, row);
    for (; entry + GROUP <= end; entry += GROUP) {
        for (int k = 0; k < GROUP; k++) {
            w[sf_matrix_index(x, entry + k)] += factor * sf_matrix_value(x, entry + k);
        }
    }
    for (; entry < end; entry++) {
        w[sf_matrix_index(x, entry)] += factor * sf_matrix_value(x, entry);
    }
}

SF_INLINE void sparse_scores(const sf_matrix *x, sf_range rows, const double *w, double *scores) {
    for (int64_t i = 0; i < rows.count; i++) {
        scores[i] = sparse_row_dot(x, rows.first + i, w);
    }
}

SF_INLINE void sparse_row_squares(const sf_matrix *x, sf_range rows, double *squares) {
    for (int64_t i = 0; i < rows.count; i++) {
        squares[i] = sparse_product(x, rows.first + i, true, NULL);
    }
}

SF_INLINE void sparse_accumulate(const sf_matrix *x, sf_range rows, const double *factors,
                                 double *sum) {
    for (int64_t i = 0; i < rows.count; i++) {
        if (factors[i] != 0) {
            sparse_row_add(x, rows.first + i, factors[i], sum);
        }
    }
}

SF_INLINE void sparse_moments(const sf_matrix *x, sf_range rows, const double *weights,
                              sf_moment_sums sums) {
    for (int64_t i = 0; i < rows.count; i++) {
        const double weight = weights[i];
        const int64_t end = sf_matrix_start(x, rows.first + i + 1);
        for (int64_t entry = sf_matrix_start(x, rows.first + i); entry < end; entry++) {
            const int64_t j = sf_matrix_index(x, entry);
            const double deviation = sf_matrix_value(x, entry) - sums.shifts[j];
            sums.weights[j] += weight;
            sums.firsts[j] += weight * deviation;
            sums.seconds[j] += weight * deviation * deviation;
        }
    }
}

SF_INLINE void sparse_row_pack(const sf_matrix *x, int64_t row, const double *centers,
                               const double *scales, double factor, bool to_floats, void *out) {
#pragma omp simd
    for (int64_t j = 0; j < x->columns; j++) {
        put_packed(to_floats, out, j, -factor * scales[j] * centers[j]);
    }
    const int64_t end = sf_matrix_start(x, row + 1);
    for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
        const int64_t j = sf_matrix_index(x, entry);
        const double centered = sf_matrix_value(x, entry) - centers[j];
        put_packed(to_floats, out, j, factor * scales[j] * centered);
    }
}

/* Two lines of the triangle at a time, which halves the loads and the loop exits. */
SF_INLINE void sparse_row_outer(const sf_matrix *x, int64_t row, double factor, int64_t stride,
                                double *triangle) {
    const int64_t start = sf_matrix_start(x, row);
    int64_t entry = sf_matrix_start(x, row + 1) - 1;
    for (; entry > start; entry -= 2) {
        double *lower = triangle + sf_matrix_index(x, entry) * stride;
        double *upper = triangle + sf_matrix_index(x, entry - 1) * stride;
        const double lower_factor = factor * sf_matrix_value(x, entry);
        const double upper_factor = factor * sf_matrix_value(x, entry - 1);
        for (int64_t other = start; other < entry; other++) {
            const int64_t j = sf_matrix_index(x, other);
            const double value = sf_matrix_value(x, other);
            lower[j] += lower_factor * value;
            upper[j] += upper_factor * value;
        }
        lower[sf_matrix_index(x, entry)] += lower_factor * sf_matrix_value(x, entry);
    }
    if (entry == start) {
        const double value = sf_matrix_value(x, entry);
        triangle[sf_matrix_index(x, entry) * (stride + 1)] += factor * value * value;
    }
}

#endif
