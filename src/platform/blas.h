/* BLAS and LAPACK. They only ever run on the calling thread: our own loops share out the work,
 * so there is one pool of threads, and results do not depend on how BLAS would split a job. */
#ifndef SF_PLATFORM_BLAS_H
#define SF_PLATFORM_BLAS_H

#include <cblas.h>
#include <lapack.h>

#include "steadfit.h"

/* Every call goes through this, and has its value. It waits while OpenBLAS can take no further
 * caller, so it must not be nested. */
#define SF_BLAS(call)                                                                              \
    __extension__({                                                                                \
        const int sf_hosts_threads __attribute__((cleanup(sf_blas_leave), unused)) =               \
            sf_blas_enter();                                                                       \
        call;                                                                                      \
    })

int sf_blas_enter(void);
void sf_blas_leave(const int *hosts_threads);

/* Comes before a fit's first call. Fails if `ulimit -d` or `-v` leaves OpenBLAS no room to work. */
steadfit_status sf_blas_prepare(steadfit_error *error);

#endif
