/* Many independent fits: small ones side by side with a thread each, large ones in turn. */
#ifndef SF_PLATFORM_JOBS_H
#define SF_PLATFORM_JOBS_H

#include "platform/stages.h"

/* `run` is the job's own: its threads, error and monitor. `worker` tells apart the jobs that are
 * running at once, from 0 up to the parent's threads. */
typedef steadfit_status sf_job(void *context, int64_t job, int worker, const sf_run *run);

/* As a cost, it keeps jobs side by side: for long ones that cannot use several threads. */
#define SF_SERIAL_JOB 2e6

/* Stops at the first failure. `job_cost` is in processor cycles. In a cluster the jobs run in turn,
 * since all processes take part in each. */
steadfit_status sf_run_jobs(const sf_run *run, const char *stage, int64_t count, double job_cost,
                            sf_job *job, void *context);

/* The same, with checkpoints between jobs. `serialise` gets `context`, and lists all that jobs
 * write. */
steadfit_status sf_run_checkpointed_jobs(const sf_run *run, const char *stage, int64_t count,
                                         double job_cost, sf_job *job, sf_serialiser *serialise,
                                         void *context);

#endif
