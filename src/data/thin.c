#include "data/thin.h"

#include "base/random.h"
#include "base/scalar.h"
#include "data/whole.h"

void sf_thin_rows(const sf_matrix *x, double sample, uint64_t key, double *factors) {
    const int64_t rows = x->rows;
    const int64_t first = sf_first_row(x);
    double total = 0;
    double positive = 0;
#pragma omp simd reduction(+ : total, positive)
    for (int64_t i = 0; i < rows; i++) {
        total += factors[i];
        positive += factors[i] > 0 ? 1.0 : 0.0;
    }
    SF_SUM_EACH(sf_cluster_of(x), &total, &positive);
    if (positive <= sample) {
        return;
    }
    const double threshold = total / sample;
    for (int64_t i = 0; i < rows; i++) {
        const double kept = sf_random_unit(key, (uint64_t)(first + i)) * threshold < factors[i];
        factors[i] = kept * sf_max(factors[i], threshold);
    }
}

int64_t sf_list_positive(int64_t rows, const double *factors, int64_t *listed) {
    int64_t count = 0;
    for (int64_t i = 0; i < rows; i++) {
        listed[count] = i;
        count += factors[i] > 0;
    }
    return count;
}
