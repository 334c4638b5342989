/* A process has one libopenblas.so.0, which may not be the build that we were linked with. */
#include "platform/blas.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/error.h"
#include "base/run.h"
#include "platform/clock.h"
#include "platform/limits.h"

/* OpenBLAS maps a buffer for each call that overlaps the others, keeps it, and retries for ever if
 * that fails. This is its size on x86-64, the largest, and a margin. */
enum { BUFFER_MIB = 128, BUFFER_BYTES = (BUFFER_MIB + 1) << 20 };

static int threading; /* OPENBLAS_SEQUENTIAL, OPENBLAS_THREAD or OPENBLAS_OPENMP */
static int most_callers;
static _Atomic int callers;
static atomic_bool is_limited;

/* The pthread build has one count of threads for the whole process. It is 1 while any of our calls
 * runs. */
static pthread_mutex_t confining = PTHREAD_MUTEX_INITIALIZER;
static int confined;
static int unconfined_threads;

static void forget_other_threads(void) {
    callers = 0;
    confined = 0;
    (void)pthread_mutex_init(&confining, NULL);
}

/* The table of buffers has two for each of MAX_THREADS, and OpenBLAS's own threads may hold half.
 * The sequential build names no such number, and may have no locks. */
__attribute__((constructor)) static void identify_build(void) {
    static const char KEY[] = "MAX_THREADS=";
    const char *most = strstr(openblas_get_config(), KEY);
    threading = openblas_get_parallel();
    most_callers = most != NULL ? (int)strtol(most + strlen(KEY), NULL, 10) : 1;
    (void)pthread_atfork(NULL, NULL, forget_other_threads);
}

static bool has_room(int buffers) {
    const size_t bytes = (size_t)buffers * BUFFER_BYTES;
    void *trial = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* Only the first buffer is known to be mapped. A trial costs more than a small call does, so one
 * that succeeds stands for a millisecond. */
static bool may_join(int others) {
    static _Thread_local double room_until;
    if (others == 0 || others >= most_callers) {
        return others == 0;
    }
    if (is_limited && sf_seconds() > room_until) {
        if (!has_room(others)) {
            return false;
        }
        room_until = sf_seconds() + 1e-3;
    }
    return true;
}

static void confine_pool(int change) {
    (void)pthread_mutex_lock(&confining);
    if (confined == 0) {
        unconfined_threads = openblas_get_num_threads();
    }
    confined += change;
    openblas_set_num_threads(confined > 0 ? 1 : unconfined_threads);
    (void)pthread_mutex_unlock(&confining);
}

int sf_blas_enter(void) {
    int others = callers;
    do {
        for (; !may_join(others); others = callers) {
            (void)nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
        }
    } while (!atomic_compare_exchange_weak(&callers, &others, others + 1));
    if (threading == OPENBLAS_THREAD) {
        confine_pool(1);
    }
    /* The OpenMP build takes its count from the calling thread's setting. */
    const int hosts_threads = omp_get_max_threads();
    omp_set_num_threads(1);
    return hosts_threads;
}

void sf_blas_leave(const int *hosts_threads) {
    omp_set_num_threads(*hosts_threads);
    if (threading == OPENBLAS_THREAD) {
        confine_pool(-1);
    }
    callers--;
}

steadfit_status sf_blas_prepare(steadfit_error *error) {
    static atomic_bool has_buffer;
    is_limited = sf_mapping_limit() < INFINITY;
    if (!is_limited || has_buffer) {
        return STEADFIT_OK;
    }
    if (!has_room(1)) {
        return SF_FAIL(error, STEADFIT_NO_MEMORY,
                       "out of memory: `ulimit -d` or `-v` leaves no room for the further %d MiB "
                       "in which OpenBLAS works; raise the limit, or lower OMP_NUM_THREADS",
                       BUFFER_MIB);
    }
    /* Even the smallest factorisation maps it, before the fit can take its room. */
    const int one = 1;
    double matrix = 1;
    int info = 0;
    SF_BLAS(LAPACK_dpotrf("U", &one, &matrix, &one, &info));
    has_buffer = true;
    return STEADFIT_OK;
}

const char *steadfit_blas_core(void) {
    return openblas_get_corename();
}
