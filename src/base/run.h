/* What one call of the API runs with: threads, kernels, the caller's monitor and error. */
#ifndef SF_BASE_RUN_H
#define SF_BASE_RUN_H

#include "steadfit.h"

typedef struct sf_run {
    int threads;
    const struct sf_kernels *kernels;
    steadfit_monitor monitor;
    void *monitor_context;
    steadfit_error *error;
    steadfit_cluster *cluster; /* NULL for one process */
    double memory_allowance;   /* in bytes, where processes of a cluster share memory; or 0 */
    struct sf_stages *stages;  /* what a checkpoint keeps; NULL without one, and within a job */
} sf_run;

/* Tells the caller of progress. Call it only on the thread that the caller called from, which runs
 * part 0 of a parallel loop. */
steadfit_status sf_run_poll(const sf_run *run, const char *stage, double done);

/* How many threads a job of this many multiply-adds repays. Small jobs stay serial. */
int sf_run_threads_for(const sf_run *run, double work);

/* For work in which this process needs no other. */
static inline sf_run sf_run_alone(const sf_run *run) {
    sf_run alone = *run;
    alone.cluster = NULL;
    alone.stages = NULL;
    return alone;
}

#endif
