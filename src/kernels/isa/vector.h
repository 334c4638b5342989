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

SF_INLINE vector load_floats(const float *from) {
    float_vector narrow;
    memcpy(&narrow, from, sizeof narrow);
    /* GCC 12 splits the generic conversion into halves. */
#if defined(SF_X86_VECTORS) && SF_LANES == 8
    return _mm512_cvtps_pd(narrow);
#elif defined(SF_X86_VECTORS)
    return _mm256_cvtps_pd(narrow);
#else
    return __builtin_convertvector(narrow, vector);
#endif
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

SF_INLINE double sum_lanes(vector value) {
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    pair sum = {value[0], value[1]};
    for (int lane = 2; lane < SF_LANES; lane += 2) {
        sum += (pair){value[lane], value[lane + 1]};
    }
    return sum[0] + sum[1];
}

#endif
