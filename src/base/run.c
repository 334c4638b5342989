#include "base/run.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "base/error.h"

/* Waking a thread and merging its sums takes about as long as this many multiply-adds. */
static const double WORK_PER_THREAD = 40000;

/* The largest team that this thread has started. OpenMP keeps one for each calling thread. */
static _Thread_local int team_size;

static void disband_threads(void) {
    team_size = 0;
    (void)omp_pause_resource_all(omp_pause_soft);
}

/* A forked child has none of OpenMP's threads, and GCC's runtime would wait for them for ever.
 * Ending them first lets both processes start new ones. */
__attribute__((constructor)) static void survive_forks(void) {
    (void)pthread_atfork(disband_threads, NULL, NULL);
}

steadfit_status sf_run_poll(const sf_run *run, const char *stage, double done) {
    if (run->monitor != NULL && !run->monitor(run->monitor_context, stage, done)) {
        return SF_FAIL(run->error, STEADFIT_CANCELLED, "interrupted");
    }
    return STEADFIT_OK;
}

/* Moves this thread to another of its CPUs, and leaves it free to return. */
static void leave_cpu(int cpu) {
    cpu_set_t allowed;
    if (cpu >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpu_set_t others = allowed;
        CPU_CLR(cpu, &others);
        if (sched_setaffinity(0, sizeof others, &others) == 0) {
            (void)sched_setaffinity(0, sizeof allowed, &allowed);
        }
    }
}

/* In a virtual machine Linux often starts a thread on its parent's CPU. The two then spin in turns
 * at each barrier, for 10 to 40 ms, until it parts them. */
int sf_start_threads(int count) {
    if (count > 1 && count > team_size && omp_get_level() == 0) {
        const int home = sched_getcpu();
        team_size = count;
#pragma omp parallel num_threads(count)
        if (omp_get_thread_num() > 0 && sched_getcpu() == home) {
            leave_cpu(home);
        }
    }
    return count;
}

int sf_run_threads_for(const sf_run *run, double work) {
    const double repaid = work / WORK_PER_THREAD;
    if (repaid >= run->threads) {
        return sf_start_threads(run->threads);
    }
    return repaid < 1 ? 1 : sf_start_threads((int)repaid);
}

double sf_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
