#include "platform/jobs.h"

#include <stdatomic.h>
#include <stddef.h>

#include "base/error.h"
#include "base/scalar.h"
#include "platform/parallel.h"

/* Longer jobs keep all threads busy themselves, and one at a time they take less memory. */
static const double LONGEST_SIDE_JOB = 1e9;

/* Below this, threads within a job gain too little to make up for a shortage of jobs. */
static const double SHORTEST_SHARED_JOB = 2e7;

typedef struct batch {
    const sf_run *run;
    const char *stage;
    int64_t count;
    sf_job *job;
    sf_serialiser *serialise;
    void *context;
    _Atomic int64_t finished;
    _Atomic steadfit_status status;
} batch;

typedef struct worker {
    batch *shared;
    bool is_caller;
} worker;

/* The first failure is the one reported. */
static void fail(batch *shared, steadfit_status status, const char *message) {
    steadfit_status none = STEADFIT_OK;
    if (atomic_compare_exchange_strong(&shared->status, &none, status)) {
        sf_error_set(shared->run->error, status, "%s", message);
    }
}

static bool keep_going(void *context, const char *stage, double done) {
    (void)stage;
    (void)done;
    const worker *self = context;
    batch *shared = self->shared;
    steadfit_error error;
    sf_run parent = *shared->run;
    parent.error = &error;
    const double progress = (double)shared->finished / (double)shared->count;
    if (self->is_caller && shared->status == STEADFIT_OK &&
        sf_run_poll(&parent, shared->stage, progress) != STEADFIT_OK) {
        fail(shared, error.status, error.message);
    }
    return shared->status == STEADFIT_OK;
}

static void run_job(batch *shared, int number, int threads, int64_t index) {
    worker self = {shared, number == 0};
    steadfit_error error = {0};
    const sf_run own = {.threads = threads,
                        .kernels = shared->run->kernels,
                        .monitor = keep_going,
                        .monitor_context = &self,
                        .error = &error,
                        .cluster = shared->run->cluster,
                        .memory_allowance = shared->run->memory_allowance};
    if (keep_going(&self, NULL, 0)) {
        const steadfit_status status = shared->job(shared->context, index, number, &own);
        if (status != STEADFIT_OK) {
            fail(shared, status, error.message);
        }
        shared->finished++;
    }
}

static void serialise_jobs(sf_state *state, void *context) {
    batch *shared = context;
    shared->finished = sf_serialise_count(state, shared->finished, shared->count);
    shared->serialise(state, shared->context);
}

typedef struct stretch {
    batch *shared;
    const sf_stage *kept;
    _Atomic int64_t *next;
    atomic_bool *is_over;
} stretch;

static void take_jobs(const void *context, int64_t number) {
    const stretch *self = context;
    while (!*self->is_over) {
        const int64_t index = (*self->next)++;
        if (index < self->shared->count) {
            run_job(self->shared, (int)number, 1, index);
        }
        if (index >= self->shared->count || sf_stage_is_due(self->kept)) {
            *self->is_over = true;
        }
    }
}

/* Only the caller's thread may ask whether to cancel, so it goes on asking. */
static void poll_caller(const void *context) {
    (void)keep_going(&(worker){((const stretch *)context)->shared, true}, NULL, 0);
}

/* Until the jobs are done or a checkpoint is due. Those that are finished are then the first. */
static void run_stretch(batch *shared, int workers, const sf_stage *kept) {
    _Atomic int64_t next = shared->finished;
    atomic_bool is_over = false;
    if (workers == 1) {
        run_job(shared, 0, shared->run->threads, next);
    } else {
        sf_for_each_part_polling(workers, take_jobs, poll_caller,
                                 &(stretch){shared, kept, &next, &is_over});
    }
}

steadfit_status sf_run_checkpointed_jobs(const sf_run *run, const char *stage, int64_t count,
                                         double job_cost, sf_job *job, sf_serialiser *serialise,
                                         void *context) {
    batch shared = {.run = run,
                    .stage = stage,
                    .count = count,
                    .job = job,
                    .serialise = serialise,
                    .context = context};
    const int workers =
        (int)sf_min_count(count, sf_run_threads_for(run, (double)count * job_cost / 4));
    const bool too_few = count < run->threads && job_cost > SHORTEST_SHARED_JOB;
    const bool in_turn =
        workers <= 1 || too_few || job_cost > LONGEST_SIDE_JOB || run->cluster != NULL;
    sf_stage kept;
    SF_TRY(sf_stage_enter(&kept, serialise != NULL ? run->stages : NULL, stage, serialise_jobs,
                          &shared));
    while (shared.finished < count) {
        run_stretch(&shared, in_turn ? 1 : workers, &kept);
        SF_TRY(shared.status);
        SF_TRY(shared.finished < count ? sf_stage_offer(&kept) : sf_stage_finish(&kept));
    }
    return STEADFIT_OK;
}

steadfit_status sf_run_jobs(const sf_run *run, const char *stage, int64_t count, double job_cost,
                            sf_job *job, void *context) {
    return sf_run_checkpointed_jobs(run, stage, count, job_cost, job, NULL, context);
}
