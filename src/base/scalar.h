/* Minima and maxima that compile to one instruction, unlike fmin and fmax, which sort out NaN. */
#ifndef SF_BASE_SCALAR_H
#define SF_BASE_SCALAR_H

#include <stdint.h>

/* Both give `a` if either is NaN. */
static inline double sf_min(double a, double b) {
    return b < a ? b : a;
}

static inline double sf_max(double a, double b) {
    return b > a ? b : a;
}

static inline double sf_clamp(double value, double low, double high) {
    return sf_min(sf_max(value, low), high);
}

/* The soft threshold: moves the value towards 0, and no further. */
static inline double sf_shrink(double value, double threshold) {
    return value - sf_clamp(value, -threshold, threshold);
}

static inline int64_t sf_max_count(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t sf_min_count(int64_t a, int64_t b) {
    return b < a ? b : a;
}

#endif
