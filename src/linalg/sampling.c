#include "linalg/sampling.h"

#include "base/random.h"
#include "base/scalar.h"
#include "linalg/row_loops.h"

typedef struct drawing {
    const int64_t *candidates;
    int64_t first_row;
    uint64_t key;
    double sure; /* the weight from which a row is sure to be kept */
    int64_t *rows;
    double *weights;
} drawing;

static sf_totals sum_weights(const void *context, sf_range items) {
    const double *weights = (const double *)context + items.first;
    double total = 0;
    double positive = 0;
#pragma omp simd simdlen(8) reduction(+ : total, positive)
    for (int64_t i = 0; i < items.count; i++) {
        total += weights[i];
        positive += weights[i] > 0 ? 1.0 : 0.0;
    }
    return (sf_totals){{total, positive}};
}

static double sure_weight(const sf_run *run, const sf_matrix *x, int64_t count,
                          const double *weights, double size) {
    if (size >= (double)sf_global_rows(x)) {
        return 0;
    }
    sf_totals sums = sf_map_rows(run, count, sum_weights, weights);
    sf_rows_sum_array(x, 2, sums.of);
    return sums.of[1] <= size ? 0 : sums.of[0] / size;
}

/* Multiples of the golden ratio cost less than random draws, and spread more evenly. */
static bool is_kept(drawing work, uint64_t place, double weight) {
    const uint64_t draw = work.key + place * UINT64_C(0x9e3779b97f4a7c15);
    return (double)(int64_t)(draw >> 1) * (0x1p-63 * work.sure) < weight;
}

/* Without a branch, which would often be missed. */
static int64_t keep_drawn(const void *context, sf_range items) {
    const drawing work = *(const drawing *)context;
    int64_t end = items.first;
    for (int64_t k = items.first; k < items.first + items.count; k++) {
        const int64_t row = work.candidates != NULL ? work.candidates[k] : k;
        const double weight = work.weights[k];
        /* A second sample must not repeat the pattern of the first. */
        const uint64_t place = (uint64_t)(work.first_row + row);
        work.rows[end] = row;
        work.weights[end] = sf_max(weight, work.sure);
        end += is_kept(work, work.candidates != NULL ? place * place : place, weight);
    }
    return end - items.first;
}

void sf_importance_sample(const sf_run *run, const sf_matrix *x, const int64_t *candidates,
                          double size, uint64_t key, sf_weighted_rows *sample) {
    const double sure = sure_weight(run, x, sample->count, sample->weights, size);
    const drawing work = {candidates, sf_first_row(x), key, sure, sample->rows, sample->weights};
    sample->count = sf_sift(run, sample->count, keep_drawn, &work, sample->rows, sample->weights);
}

static sf_totals clear_undrawn(const void *context, sf_range rows) {
    const drawing work = *(const drawing *)context;
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        work.weights[i] = is_kept(work, (uint64_t)(work.first_row + i), work.weights[i]) *
                          sf_max(work.weights[i], work.sure);
    }
    return (sf_totals){{0}};
}

void sf_importance_weights(const sf_run *run, const sf_matrix *x, double size, uint64_t key,
                           double *weights) {
    const double sure = sure_weight(run, x, x->rows, weights, size);
    sf_map_rows(run, x->rows, clear_undrawn,
                &(drawing){NULL, sf_first_row(x), key, sure, NULL, weights});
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
