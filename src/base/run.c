#include "base/run.h"

#include "base/error.h"

/* Waking a thread and merging its sums takes about as long as this many multiply-adds. */
static const double WORK_PER_THREAD = 40000;

steadfit_status sf_run_poll(const sf_run *run, const char *stage, double done) {
    if (run->monitor != NULL && !run->monitor(run->monitor_context, stage, done)) {
        return SF_FAIL(run->error, STEADFIT_CANCELLED, "interrupted");
    }
    return STEADFIT_OK;
}

int sf_run_threads_for(const sf_run *run, double work) {
    const double repaid = work / WORK_PER_THREAD;
    if (repaid >= run->threads) {
        return run->threads;
    }
    return repaid < 1 ? 1 : (int)repaid;
}
