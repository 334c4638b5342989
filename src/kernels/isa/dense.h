/* Loop bodies for dense rows. */
#ifndef SF_KERNELS_ISA_DENSE_H
#define SF_KERNELS_ISA_DENSE_H

#include "kernels/isa/vector.h"
#include "kernels/kernels.h"
#include "kernels/prefetch.h"

/* Rows handled together share each load of w. */
enum { GROUP = 4 };

/* Long rows are taken a quarter of a block apart, so that memory sees four streams. Those of short
 * rows would end before the hardware had caught on, so these go in order, and ask ahead. */
enum { LONG_ROW_BYTES = 1024, AHEAD_BYTES = 8192 };

/* A shorter row costs less to add than to skip. */
enum { SKIPPED_COLUMNS = 48 };

SF_INLINE double dense_row_dot(const sf_matrix *x, int64_t row, const double *w) {
    const int64_t d = x->columns;
    const int64_t start = row * d;
    vector sums[GROUP] = {{0}};
    int64_t j = 0;
    for (; j + (int64_t)GROUP * SF_LANES <= d; j += (int64_t)GROUP * SF_LANES) {
        for (int64_t k = 0; k < GROUP; k++) {
            sums[k] += load_entries(x, start + j + k * SF_LANES) * load(w + j + k * SF_LANES);
        }
    }
    for (; j + SF_LANES <= d; j += SF_LANES) {
        sums[0] += load_entries(x, start + j) * load(w + j);
    }
    double sum = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; j < d; j++) {
        sum += sf_matrix_value(x, start + j) * w[j];
    }
    return sum;
}

SF_INLINE void dense_row_add(const sf_matrix *x, int64_t row, double multiplier, double *w) {
    const int64_t d = x->columns;
    int64_t j = 0;
#pragma GCC unroll 2
    for (; j + SF_LANES <= d; j += SF_LANES) {
        store(w + j, load(w + j) + multiplier * load_entries(x, row * d + j));
    }
    for (; j < d; j++) {
        w[j] += multiplier * sf_matrix_value(x, row * d + j);
    }
}

/* Each row's product with w, or with itself if `with_itself`. */
SF_INLINE void dense_group_products(const sf_matrix *x, int64_t row, int64_t apart,
                                    bool with_itself, bool asks, const double *w,
                                    double products[GROUP]) {
    const int64_t d = x->columns;
    const int64_t size = sf_value_size(x);
    const char *ahead = (const char *)x->values + row * d * size + AHEAD_BYTES;
    vector sums[GROUP] = {{0}};
    int64_t j = 0;
    for (; j + SF_LANES <= d; j += SF_LANES) {
        for (int k = 0; k < GROUP; k++) {
            const vector entries = load_entries(x, (row + k * apart) * d + j);
            sums[k] += entries * (with_itself ? entries : load(w + j));
        }
        for (int64_t at = 0; at < size * GROUP * SF_LANES && asks; at += SF_PREFETCH_LINE) {
            __builtin_prefetch(ahead + size * GROUP * j + at, 0, 2);
        }
    }
    for (int k = 0; k < GROUP && j < d; k++) {
        const vector entries = load_first_entries(x, (row + k * apart) * d + j, d - j);
        sums[k] += entries * (with_itself ? entries : load_first(w + j, d - j));
    }
    for (int64_t at = size * GROUP * j; at < size * GROUP * d && asks; at += SF_PREFETCH_LINE) {
        __builtin_prefetch(ahead + at, 0, 2);
    }
    sum_lanes_of_four(sums, products);
}

SF_INLINE void dense_products(const sf_matrix *x, sf_range rows, bool with_itself, const double *w,
                              double *products) {
    const int64_t groups = rows.count / GROUP;
    double four[GROUP];
    if (x->columns * sf_value_size(x) < LONG_ROW_BYTES) {
        for (int64_t i = 0; i < GROUP * groups; i += GROUP) {
            dense_group_products(x, rows.first + i, 1, with_itself, true, w, products + i);
        }
    } else {
        for (int64_t i = 0; i < groups; i++) {
            dense_group_products(x, rows.first + i, groups, with_itself, false, w, four);
            for (int k = 0; k < GROUP; k++) {
                products[i + k * groups] = four[k];
            }
        }
    }
    /* As a group of one row four times, so that a row's bits never depend on its place. */
    for (int64_t i = GROUP * groups; i < rows.count; i++) {
        dense_group_products(x, rows.first + i, 0, with_itself, false, w, four);
        products[i] = four[0];
    }
}

SF_INLINE void dense_scores(const sf_matrix *x, sf_range rows, const double *w, double *scores) {
    dense_products(x, rows, false, w, scores);
}

SF_INLINE void dense_row_squares(const sf_matrix *x, sf_range rows, double *squares) {
    dense_products(x, rows, true, NULL, squares);
}

/* The columns past the last whole vector are added to `tail`. */
SF_INLINE void dense_group_add(const sf_matrix *x, const int64_t rows[GROUP],
                               const double multipliers[GROUP], double *sum, vector *tail) {
    const int64_t d = x->columns;
    int64_t j = 0;
#pragma GCC unroll 2
    for (; j + SF_LANES <= d; j += SF_LANES) {
        vector total = multipliers[0] * load_entries(x, rows[0] * d + j);
        for (int k = 1; k < GROUP; k++) {
            total += multipliers[k] * load_entries(x, rows[k] * d + j);
        }
        store(sum + j, load(sum + j) + total);
    }
    if (j < d) {
        vector total = multipliers[0] * load_first_entries(x, rows[0] * d + j, d - j);
        for (int k = 1; k < GROUP; k++) {
            total += multipliers[k] * load_first_entries(x, rows[k] * d + j, d - j);
        }
        *tail += total;
    }
}

SF_INLINE void add_every_row(const sf_matrix *x, int64_t first, int64_t apart,
                             const double *multipliers, double *sum, vector *tail) {
    for (int64_t i = 0; i < apart; i++) {
        int64_t rows[GROUP];
        double own_multipliers[GROUP];
        for (int k = 0; k < GROUP; k++) {
            rows[k] = first + i + k * apart;
            own_multipliers[k] = multipliers[i + k * apart];
        }
        dense_group_add(x, rows, own_multipliers, sum, tail);
    }
}

SF_INLINE void add_rows_with_multipliers(const sf_matrix *x, int64_t first, int64_t apart,
                                         const double *multipliers, double *sum, vector *tail) {
    int64_t waiting_rows[GROUP] = {0};
    double waiting_multipliers[GROUP] = {0};
    int waiting = 0;
    for (int64_t turn = 0; turn < GROUP * apart; turn++) {
        const int64_t i = turn / GROUP + turn % GROUP * apart;
        waiting_rows[waiting] = first + i;
        waiting_multipliers[waiting] = multipliers[i];
        waiting += multipliers[i] != 0;
        if (waiting == GROUP) {
            dense_group_add(x, waiting_rows, waiting_multipliers, sum, tail);
            waiting = 0;
        }
    }
    for (int k = 0; k < waiting; k++) {
        dense_row_add(x, waiting_rows[k], waiting_multipliers[k], sum);
    }
}

SF_INLINE void dense_accumulate(const sf_matrix *x, sf_range rows, const double *multipliers,
                                double *sum) {
    const int64_t apart = rows.count / GROUP;
    const int64_t left = x->columns % SF_LANES;
    vector tail = {0};
    if (x->columns < SKIPPED_COLUMNS) {
        add_every_row(x, rows.first, apart, multipliers, sum, &tail);
    } else {
        add_rows_with_multipliers(x, rows.first, apart, multipliers, sum, &tail);
    }
    double *last = sum + x->columns - left;
    store_first(last, left, load_first(last, left) + tail);
    for (int64_t i = GROUP * apart; i < rows.count; i++) {
        dense_row_add(x, rows.first + i, multipliers[i], sum);
    }
}

SF_INLINE void dense_group_moments(const sf_matrix *x, int64_t row, int count, int64_t apart,
                                   const double *weights, sf_moment_sums sums) {
    const int64_t d = x->columns;
#pragma omp simd
    for (int64_t j = 0; j < d; j++) {
        double first = 0;
        double second = 0;
        for (int k = 0; k < count; k++) {
            const double deviation = sf_matrix_value(x, (row + k * apart) * d + j) - sums.shifts[j];
            first += weights[k * apart] * deviation;
            second += weights[k * apart] * deviation * deviation;
        }
        sums.firsts[j] += first;
        sums.seconds[j] += second;
    }
}

SF_INLINE void dense_moments(const sf_matrix *x, sf_range rows, const double *weights,
                             sf_moment_sums sums) {
    const int64_t apart = rows.count / GROUP;
    for (int64_t i = 0; i < apart; i++) {
        dense_group_moments(x, rows.first + i, GROUP, apart, weights + i, sums);
    }
    for (int64_t i = GROUP * apart; i < rows.count; i++) {
        dense_group_moments(x, rows.first + i, 1, 0, weights + i, sums);
    }
}

SF_INLINE void put_packed(bool single, void *out, int64_t column, double value) {
    if (single) {
        ((float *)out)[column] = (float)value;
    } else {
        ((double *)out)[column] = value;
    }
}

SF_INLINE void dense_row_pack(const sf_matrix *x, int64_t row, const double *centers,
                              const double *scales, double multiplier, bool single, void *out) {
    const int64_t d = x->columns;
    int64_t j = 0;
    for (; j + SF_LANES <= d; j += SF_LANES) {
        const vector centered = load_entries(x, row * d + j) - load(centers + j);
        const vector packed = multiplier * load(scales + j) * centered;
        if (single) {
            store_floats((float *)out + j, packed);
        } else {
            store((double *)out + j, packed);
        }
    }
    if (j < d) {
        const int64_t left = d - j;
        const vector centered =
            load_first_entries(x, row * d + j, left) - load_first(centers + j, left);
        const vector packed = multiplier * load_first(scales + j, left) * centered;
        if (single) {
            store_first_floats((float *)out + j, left, packed);
        } else {
            store_first((double *)out + j, left, packed);
        }
    }
}

#endif
