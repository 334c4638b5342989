/* BLAS and LAPACK. They only ever run on the calling thread: our own loops share out the work,
 * so there is one pool of threads, and results do not depend on how BLAS would split a job. */
#ifndef SF_BASE_BLAS_H
#define SF_BASE_BLAS_H

#include <cblas.h>
#include <lapack.h>
#include <omp.h>

/* OpenBLAS's OpenMP build takes its thread count from the calling thread's setting. */
static inline int sf_blas_confine(void) {
    const int before = omp_get_max_threads();
    omp_set_num_threads(1);
    return before;
}

static inline void sf_blas_restore(const int *before) {
    omp_set_num_threads(*before);
}

/* Confines BLAS until the scope ends. Our parallel regions name their own thread counts. */
#define SF_SERIAL_BLAS                                                                             \
    const int sf_callers_threads __attribute__((cleanup(sf_blas_restore), unused)) =               \
        sf_blas_confine()

#endif
