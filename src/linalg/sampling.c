#include "linalg/sampling.h"

#include "base/random.h"
#include "base/scalar.h"
#include "linalg/rows.h"

/* The weight from which a row is sure to be kept. */
static double sure_weight(const sf_matrix *x, int64_t count, const double *weights, double size) {
    if (size >= (double)sf_global_rows(x)) {
        return 0;
    }
    double total = 0;
    double positive = 0;
#pragma omp simd simdlen(8) reduction(+ : total, positive)
    for (int64_t i = 0; i < count; i++) {
        total += weights[i];
        positive += weights[i] > 0 ? 1.0 : 0.0;
    }
    SF_ROWS_SUM_EACH(x, &total, &positive);
    return positive <= size ? 0 : total / size;
}

/* Multiples of the golden ratio cost less than random draws, and spread more evenly. */
static bool is_kept(uint64_t key, uint64_t place, double weight, double sure) {
    const uint64_t draw = key + place * UINT64_C(0x9e3779b97f4a7c15);
    return (double)(int64_t)(draw >> 1) * (0x1p-63 * sure) < weight;
}

void sf_importance_sample(const sf_matrix *x, const int64_t *candidates, double size, uint64_t key,
                          sf_row_sample *sample) {
    const sf_row_sample all = *sample;
    const int64_t first = sf_first_row(x);
    const double sure = sure_weight(x, all.count, all.weights, size);
    int64_t count = 0;
    for (int64_t k = 0; k < all.count; k++) {
        const int64_t row = candidates != NULL ? candidates[k] : k;
        const double weight = all.weights[k];
        /* A second sample must not repeat the pattern of the first. */
        const uint64_t place = (uint64_t)(first + row);
        if (is_kept(key, candidates != NULL ? place * place : place, weight, sure)) {
            all.rows[count] = row;
            all.weights[count++] = sf_max(weight, sure);
        }
    }
    sample->count = count;
}

void sf_importance_weights(const sf_matrix *x, double size, uint64_t key, double *weights) {
    const int64_t first = sf_first_row(x);
    const double sure = sure_weight(x, x->rows, weights, size);
    for (int64_t i = 0; i < x->rows; i++) {
        weights[i] =
            is_kept(key, (uint64_t)(first + i), weights[i], sure) * sf_max(weights[i], sure);
    }
}

int64_t sf_list_positive(int64_t rows, const double *weights, int64_t *listed) {
    int64_t count = 0;
    for (int64_t i = 0; i < rows; i++) {
        listed[count] = i;
        count += weights[i] > 0;
    }
    return count;
}

int64_t sf_list_evenly(const sf_matrix *x, int64_t stride, int64_t *listed) {
    int64_t count = 0;
    for (int64_t k = sf_first_row(x) / stride; k * stride < sf_first_row(x) + x->rows; k++) {
        listed[count] = sf_local_row(x, k * stride + sf_random_below(0, (uint64_t)k, stride));
        count += listed[count] >= 0;
    }
    return count;
}
