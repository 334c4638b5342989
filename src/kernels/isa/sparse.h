/* Loop bodies for sparse rows. Lanes are gathered singly: hardware gathers are no faster. */
#ifndef SF_KERNELS_ISA_SPARSE_H
#define SF_KERNELS_ISA_SPARSE_H

#include "base/scalar.h"
#include "kernels/isa/dense.h"

/* Four entries at a time in every set, since many rows are short. */
enum { QUAD = 4 };

typedef double quad __attribute__((vector_size(QUAD * sizeof(double))));

SF_INLINE quad stored_quad(const sf_matrix *x, int64_t entry) {
    quad values;
    if (x->value_type == SF_DOUBLES) {
        memcpy(&values, (const double *)x->values + entry, sizeof values);
        return values;
    }
    return (quad){sf_matrix_value(x, entry), sf_matrix_value(x, entry + 1),
                  sf_matrix_value(x, entry + 2), sf_matrix_value(x, entry + 3)};
}

SF_INLINE quad gathered_quad(const sf_matrix *x, int64_t entry, const double *w) {
    return (quad){w[sf_matrix_index(x, entry)], w[sf_matrix_index(x, entry + 1)],
                  w[sf_matrix_index(x, entry + 2)], w[sf_matrix_index(x, entry + 3)]};
}

/* A row's last one to four entries. Lanes past its end repeat the last index with a value of 0:
 * a second loop of unforeseeable length would cost more in missed branches. */
typedef struct row_tail {
    int64_t indices[QUAD];
    quad values;
} row_tail;

SF_INLINE row_tail tail_at(const sf_matrix *x, int64_t entry, int64_t end) {
    static const double MASKS[] = {1, 1, 1, 1, 0, 0, 0};
    row_tail tail;
    quad values = {0};
    for (int k = 0; k < QUAD; k++) {
        const int64_t clamped = k == 0 ? entry : sf_min_count(entry + k, end - 1);
        tail.indices[k] = sf_matrix_index(x, clamped);
        values[k] = sf_matrix_value(x, clamped);
    }
    memcpy(&tail.values, MASKS + QUAD - (end - entry), sizeof tail.values);
    tail.values *= values;
    return tail;
}

SF_INLINE quad gathered_tail(const row_tail *tail, const double *w) {
    return (quad){w[tail->indices[0]], w[tail->indices[1]], w[tail->indices[2]],
                  w[tail->indices[3]]};
}

/* The row's product with w, or with itself if `with_itself`. */
SF_INLINE double sparse_product(const sf_matrix *x, int64_t row, bool with_itself,
                                const double *w) {
    const int64_t end = sf_matrix_start(x, row + 1);
    int64_t entry = sf_matrix_start(x, row);
    if (entry == end) {
        return 0;
    }
    quad sums = {0};
    for (; entry + QUAD < end; entry += QUAD) {
        const quad values = stored_quad(x, entry);
        sums += values * (with_itself ? values : gathered_quad(x, entry, w));
    }
    const row_tail tail = tail_at(x, entry, end);
    sums += tail.values * (with_itself ? tail.values : gathered_tail(&tail, w));
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

SF_INLINE double sparse_row_dot(const sf_matrix *x, int64_t row, const double *w) {
    return sparse_product(x, row, false, w);
}

/* A row's indices differ, so four updates can be loaded before any is stored. */
SF_INLINE void sparse_row_add(const sf_matrix *x, int64_t row, double multiplier, double *w) {
    const int64_t end = sf_matrix_start(x, row + 1);
    int64_t entry = sf_matrix_start(x, row);
    if (entry == end) {
        return;
    }
    for (; entry + QUAD < end; entry += QUAD) {
        const quad sums = gathered_quad(x, entry, w) + multiplier * stored_quad(x, entry);
        for (int k = 0; k < QUAD; k++) {
            w[sf_matrix_index(x, entry + k)] = sums[k];
        }
    }
    const row_tail tail = tail_at(x, entry, end);
    const quad sums = gathered_tail(&tail, w) + multiplier * tail.values;
    for (int k = QUAD - 1; k >= 0; k--) { /* backwards, so that the real update is stored last */
        w[tail.indices[k]] = sums[k];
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

SF_INLINE void sparse_accumulate(const sf_matrix *x, sf_range rows, const double *multipliers,
                                 double *sum) {
    for (int64_t i = 0; i < rows.count; i++) {
        if (multipliers[i] != 0) {
            sparse_row_add(x, rows.first + i, multipliers[i], sum);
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
                               const double *scales, int64_t first_index, double multiplier,
                               bool single, void *out) {
#pragma omp simd
    for (int64_t j = 0; j < x->columns; j++) {
        put_packed(single, out, j, -multiplier * scales[j] * centers[j]);
    }
    const int64_t end = sf_matrix_start(x, row + 1);
    for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
        const int64_t j = sf_matrix_index(x, entry) - first_index;
        const double centered = sf_matrix_value(x, entry) - centers[j];
        put_packed(single, out, j, multiplier * scales[j] * centered);
    }
}

#endif
