/* OpenBLAS maps a buffer for each thread that calls it, and retries for ever if that fails. */
#ifndef SF_BASE_BLAS_BUFFERS_H
#define SF_BASE_BLAS_BUFFERS_H

#include "base/run.h"

/* Under `ulimit -d` or `-v`, has them mapped for all of the run's threads now, or fails. They last
 * as long as the process, so no later call can find the memory gone. */
steadfit_status sf_reserve_blas_buffers(const sf_run *run);

#endif
