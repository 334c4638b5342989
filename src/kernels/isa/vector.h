/* A vector of SF_LANES doubles. The build sets SF_LANES for each instruction set. */
#ifndef SF_KERNELS_ISA_VECTOR_H
#define SF_KERNELS_ISA_VECTOR_H

#include <string.h>

#include "kernels/specialise.h"

#if SF_LANES == 8 && defined(__AVX512F__) || SF_LANES == 4 && defined(__AVX2__)
#define SF_X86_VECTORS
#include <immintrin.h>
#endif

typedef double vector __attribute__((vector_size(SF_LANES * sizeof(double))));
typedef float float_vector __attribute__((vector_size(SF_LANES * sizeof(float))));

SF_INLINE vector load(const double *from) {
    vector result;
    memcpy(&result, from, sizeof result);
    return result;
}

SF_INLINE void store(double *to, vector value) {
    memcpy(to, &value, sizeof value);
}

SF_INLINE vector widen(float_vector narrow) {
    /* GCC 12 splits the generic conversion into halves. */
#if defined(SF_X86_VECTORS) && SF_LANES == 8
    return _mm512_cvtps_pd(narrow);
#elif defined(SF_X86_VECTORS)
    return _mm256_cvtps_pd(narrow);
#else
    return __builtin_convertvector(narrow, vector);
#endif
}

SF_INLINE vector load_floats(const float *from) {
    float_vector narrow;
    memcpy(&narrow, from, sizeof narrow);
    return widen(narrow);
}

SF_INLINE void store_floats(float *to, vector value) {
    const float_vector narrow = __builtin_convertvector(value, float_vector);
    memcpy(to, &narrow, sizeof narrow);
}

/* SF_LANES stored values of a matrix that has them. */
SF_INLINE vector load_entries(const sf_matrix *x, int64_t entry) {
    return x->value_type == SF_FLOATS ? load_floats((const float *)x->values + entry)
                                      : load((const double *)x->values + entry);
}

/* ---- The first `count` lanes, which are fewer than all. Loads set the others to 0. ---- */

SF_INLINE vector load_first(const double *from, int64_t count) {
#if defined(SF_X86_VECTORS) && SF_LANES == 8
    return _mm512_maskz_loadu_pd((__mmask8)((1U << count) - 1), from);
#elif defined(SF_X86_VECTORS)
    return _mm256_maskload_pd(from, (__m256i){0, 1, 2, 3} < count);
#else
    vector result = {0};
    for (int lane = 0; lane < SF_LANES - 1; lane++) {
        result[lane] = lane < count ? from[lane] : 0;
    }
    return result;
#endif
}

SF_INLINE vector load_first_floats(const float *from, int64_t count) {
#if defined(SF_X86_VECTORS) && SF_LANES == 8
    return widen(_mm256_maskz_loadu_ps((__mmask8)((1U << count) - 1), from));
#elif defined(SF_X86_VECTORS)
    return widen(_mm_maskload_ps(
        from, _mm_cmpgt_epi32(_mm_set1_epi32((int)count), _mm_setr_epi32(0, 1, 2, 3))));
#else
    vector result = {0};
    for (int lane = 0; lane < SF_LANES - 1; lane++) {
        result[lane] = lane < count ? from[lane] : 0;
    }
    return result;
#endif
}

SF_INLINE vector load_first_entries(const sf_matrix *x, int64_t entry, int64_t count) {
    return x->value_type == SF_FLOATS ? load_first_floats((const float *)x->values + entry, count)
                                      : load_first((const double *)x->values + entry, count);
}

/* AVX2 has masked stores too, but AMD's take longer than single lanes. */
SF_INLINE void store_first(double *to, int64_t count, vector value) {
#if defined(SF_X86_VECTORS) && SF_LANES == 8
    _mm512_mask_storeu_pd(to, (__mmask8)((1U << count) - 1), value);
#else
    for (int lane = 0; lane < SF_LANES - 1 && lane < count; lane++) {
        to[lane] = value[lane];
    }
#endif
}

SF_INLINE void store_first_floats(float *to, int64_t count, vector value) {
#if defined(SF_X86_VECTORS) && SF_LANES == 8
    _mm256_mask_storeu_ps(to, (__mmask8)((1U << count) - 1), _mm512_cvtpd_ps(value));
#else
    for (int lane = 0; lane < SF_LANES - 1 && lane < count; lane++) {
        to[lane] = (float)value[lane];
    }
#endif
}

/* ---- Sums across lanes ---- */

SF_INLINE double sum_lanes(vector value) {
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    pair sum = {value[0], value[1]};
    for (int lane = 2; lane < SF_LANES; lane += 2) {
        sum += (pair){value[lane], value[lane + 1]};
    }
    return sum[0] + sum[1];
}

/* The sums of neighbouring lanes: those of `a`, and then those of `b`. */
SF_INLINE vector add_neighbours(vector a, vector b) {
#if SF_LANES == 8
    return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14) +
           __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15);
#elif SF_LANES == 4
    return __builtin_shufflevector(a, b, 0, 2, 4, 6) + __builtin_shufflevector(a, b, 1, 3, 5, 7);
#else
    return __builtin_shufflevector(a, b, 0, 2) + __builtin_shufflevector(a, b, 1, 3);
#endif
}

/* Four sums take about as long as one. */
SF_INLINE void sum_lanes_of_four(const vector values[4], double sums[4]) {
    vector halves[] = {add_neighbours(values[0], values[1]), add_neighbours(values[2], values[3])};
    for (int lanes = SF_LANES; lanes > 2; lanes /= 2) {
        halves[0] = add_neighbours(halves[0], halves[1]);
    }
    memcpy(sums, halves, 4 * sizeof *sums);
}

#endif
