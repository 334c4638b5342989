/* The inner loops of one gradient step, each on one row. */
#ifndef SF_KERNELS_STEPS_H
#define SF_KERNELS_STEPS_H

#include "kernels/matrix.h"

/* Weights that owe a soft threshold: v_j is stored_j, moved towards 0 by `threshold`. Thresholds
 * add up, so raising this one shrinks every weight without touching any. */
typedef struct sf_lazy_vector {
    double *stored;
    double threshold;
    double *sum;       /* sum + sum_factor v is a running sum, which changing v leaves alone */
    double sum_factor; /* 0 if there is a threshold */
} sf_lazy_vector;

/* A dense row that will be wanted soon. Asking for it piece by piece hides the wait for memory. */
typedef struct sf_upcoming {
    const char *start;
    int64_t item_size;
} sf_upcoming;

/* Keeps a column if a hash of its number and the key reaches `cut`, and multiplies it by `gain`. */
typedef struct sf_mask {
    uint64_t key;
    uint32_t cut;
    double gain;
} sf_mask;

static inline bool sf_mask_keeps(sf_mask mask, int64_t column) {
    uint32_t bits = ((uint32_t)column ^ (uint32_t)mask.key) * UINT32_C(0x7feb352d);
    bits = (bits ^ (bits >> 15) ^ (uint32_t)(mask.key >> 32)) * UINT32_C(0x846ca68b);
    return bits >= mask.cut;
}

typedef struct sf_step_kernels {
    /* x_row . v */
    double (*dot)(const sf_matrix *x, int64_t row, const double *stored, double threshold,
                  sf_upcoming upcoming);
    /* v += factor x_row. If it `measures`, without a threshold, returns the growth of |v|^2. */
    double (*add)(const sf_matrix *x, int64_t row, double factor, const sf_lazy_vector *v,
                  bool measures);
    /* Completes the sum, stores scale v outright, and returns its squared norm. */
    double (*settle)(int64_t count, double scale, const sf_lazy_vector *v);

    /* These write one value for each of the row's entries, and may do so in place. */
    void (*mask)(const sf_matrix *x, int64_t row, sf_mask mask, double *out);
    void (*clamp)(const sf_matrix *x, int64_t row, double bound, double *out);
} sf_step_kernels;

/* The table of the kernel set that is being compiled. */
#define SF_JOIN(set, suffix) set##suffix
#define SF_STEPS_OF(set) SF_JOIN(set, _steps)

#endif
