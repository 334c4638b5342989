/* This program poses as another build of OpenBLAS: one with its own pool, and few buffers. */
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"
#include "platform/blas.h"
#include "platform/parallel.h"

enum { MAX_THREADS = 3, HOSTS_THREADS = 7, CALLERS = 3, THREADS = 4, CALLS = 40 };

static _Atomic int pool_threads = HOSTS_THREADS;

char *openblas_get_config(void) {
    return "OpenBLAS 0.3.21 DYNAMIC_ARCH Zen MAX_THREADS=3";
}

int openblas_get_parallel(void) {
    return OPENBLAS_THREAD;
}

int openblas_get_num_threads(void) {
    return pool_threads;
}

void openblas_set_num_threads(int num_threads) {
    pool_threads = num_threads;
}

static _Atomic int inside;
static atomic_bool was_full;
static _Atomic int faults;

static void routine(void) {
    const int count = ++inside;
    was_full |= count == MAX_THREADS;
    (void)usleep(1000);
    faults += count > MAX_THREADS || pool_threads != 1 || omp_get_max_threads() != 1;
    inside--;
}

static void call(const void *unused, int64_t item) {
    (void)unused, (void)item;
    SF_BLAS(routine());
}

static void *call_in_parallel(void *unused) {
    omp_set_num_threads(HOSTS_THREADS);
    sf_for_each(THREADS, CALLS, 1, call, unused);
    faults += omp_get_max_threads() != HOSTS_THREADS;
    return NULL;
}

static void all_callers_together_keep_within_the_build(void **state) {
    (void)state;
    pthread_t callers[CALLERS];
    for (int k = 0; k < CALLERS; k++) {
        assert_int_equal(pthread_create(&callers[k], NULL, call_in_parallel, NULL), 0);
    }
    for (int k = 0; k < CALLERS; k++) {
        assert_int_equal(pthread_join(callers[k], NULL), 0);
    }
    assert_int_equal(faults, 0);
    assert_true(was_full);
    assert_int_equal(pool_threads, HOSTS_THREADS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_callers_together_keep_within_the_build),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
