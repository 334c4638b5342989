#include "audit/resamples.h"

#include <string.h>

#include "audit/budget.h"
#include "audit/retrain.h"
#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "dataset/dataset.h"
#include "fit/validation.h"
#include "platform/jobs.h"

enum { BOOTSTRAP_STREAM = 0xb007, MOST_JOBS_PER_THREAD = 25 };

/* The numbers that a wave may hold, unless that leaves threads idle. */
static const double WAVE_BUDGET = 1 << 22;

typedef struct slot {
    double *coefficients;
    double *predictions;
    bool *flips;
    steadfit_error failure;
} slot;

typedef struct wave {
    sf_resamples *resamples;
    sf_retrainer refitter;
    int64_t capacity;
    int64_t first;
    int64_t count;
    slot *slots;
    const double **samples; /* scratch */
} wave;

/* The key that resample `number` is drawn with. */
static uint64_t resample_key(uint64_t seed, int64_t number) {
    return sf_random(sf_random(sf_random(seed, 0), BOOTSTRAP_STREAM), (uint64_t)number);
}

static void read_settings(const sf_fit *fit, double settings[SF_SETTING_COUNT]) {
    settings[SF_CHOSEN_LAMBDA] = fit->problem.penalty.lambda;
    settings[SF_CHOSEN_L1] = fit->problem.penalty.l1;
    settings[SF_CHOSEN_LOSS_SETTING] = fit->problem.loss.parameter;
}

static steadfit_status keep_refit(const sf_resamples *resamples, const sf_fit *fit, slot *kept,
                                  sf_resample *resample) {
    SF_SCOPED_ARENA(memory);
    const sf_audit *audit = resamples->audit;
    const sf_solution *solution = &fit->solution;
    if (!solution->converged && sf_fit_is_exact(fit)) {
        return SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED, "the solver missed its tolerance");
    }
    const sf_matrix *x = fit->problem.design->x;
    const double *weights = sf_gather_by_row(x, fit->problem.weights, 1, &memory);
    const double *scores =
        sf_gather_by_row(x, solution->scores, fit->problem.loss.outputs, &memory);
    const sf_verdicts verdicts = sf_verdicts_of(audit->fit, audit->threshold, scores, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    memcpy(kept->coefficients, solution->coefficients,
           (size_t)sf_problem_size(&fit->problem) * sizeof(double));
    sf_design_to_raw(fit->problem.design, fit->problem.loss.outputs, kept->coefficients);
    const double *chosen = audit->verdicts.predictions;
    for (int64_t i = 0; i < sf_global_rows(x); i++) {
        kept->predictions[i] = sf_verdict_at(&verdicts, i, chosen[i]);
        kept->flips[i] = verdicts.predictions[i] != chosen[i];
    }
    read_settings(fit, resample->settings);
    return sf_judge_model(&resamples->judge, &verdicts, weights, &resample->on_resample,
                          &resample->on_data, sf_fit_error(fit));
}

static steadfit_status fit_resample(void *context, int64_t job, int worker, const sf_run *run) {
    (void)worker;
    SF_SCOPED_ARENA(memory);
    const wave *work = context;
    const sf_resamples *resamples = work->resamples;
    const sf_fit *original = resamples->audit->fit;
    sf_resample *resample = &resamples->each[work->first + job];
    const uint64_t key = resample_key(original->draw.seed, work->first + job);
    double *weights = SF_NEW(&memory, double, original->data->x.rows);
    if (weights == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    SF_TRY(sf_weigh_bootstrap(&original->problem, &resamples->units, original->data->weights, key,
                              weights, &resample->lost_class, run->error));

    /* A row that was drawn twice is one row of twice the weight. Were its draws held out one at a
     * time, tuning would reward a model for remembering the other. */
    const bool are_counts = resamples->units.kind == SF_COPY_UNITS;
    const double *own_weights = weights + sf_first_row(&resamples->audit->share->data->x);
    sf_fit refit;
    steadfit_status status =
        sf_retrain(&work->refitter, (sf_draw){own_weights, are_counts, key}, run, &memory, &refit);
    if (status == STEADFIT_OK) {
        status = keep_refit(resamples, &refit, &work->slots[job], resample);
    }
    resample->fitted = status == STEADFIT_OK;
    if (status == STEADFIT_FIT_FAILED || status == STEADFIT_BAD_DATA) {
        work->slots[job].failure = *run->error;
        return STEADFIT_OK;
    }
    return status;
}

static void add_wave(const wave *work) {
    sf_resamples *resamples = work->resamples;
    const sf_run *run = sf_fit_run(resamples->audit->fit);
    const double **predictions = work->samples;
    const double **coefficients = work->samples + work->capacity;
    int64_t fitted = 0;
    for (int64_t job = 0; job < work->count; job++) {
        const slot *kept = &work->slots[job];
        if (!resamples->each[work->first + job].fitted) {
            if (resamples->first_failure.status == STEADFIT_OK) {
                resamples->first_failure = kept->failure;
            }
            continue;
        }
        predictions[fitted] = kept->predictions;
        coefficients[fitted++] = kept->coefficients;
#pragma omp simd
        for (int64_t i = 0; i < resamples->predictions.count; i++) {
            resamples->flips[i] += kept->flips[i];
        }
    }
    sf_spread_add(run, &resamples->predictions, fitted, predictions);
    sf_spread_add(run, &resamples->coefficients, fitted, coefficients);
}

/* Turns a wave's progress into that of all resamples. */
static bool tell_progress(void *context, const char *stage, double done) {
    const wave *work = context;
    const sf_run *run = sf_fit_run(work->resamples->audit->fit);
    const double finished = (double)work->first + done * (double)work->count;
    return run->monitor == NULL ||
           run->monitor(run->monitor_context, stage, finished / (double)work->resamples->count);
}

static void keep_wave(sf_state *state, void *context) {
    const wave *work = context;
    const sf_resamples *resamples = work->resamples;
    SF_KEEP_ARRAY(state, resamples->each + work->first, work->count);
    for (slot *kept = work->slots; kept < work->slots + work->count; kept++) {
        SF_KEEP_ARRAY(state, kept->coefficients, resamples->coefficients.count);
        SF_KEEP_ARRAY(state, kept->predictions, resamples->predictions.count);
        SF_KEEP_ARRAY(state, kept->flips, resamples->predictions.count);
        SF_KEEP(state, kept->failure);
    }
}

static void keep_earlier_waves(sf_state *state, void *context) {
    wave *work = context;
    sf_resamples *resamples = work->resamples;
    work->first = sf_keep_count(state, work->first, resamples->count);
    SF_KEEP_ARRAY(state, resamples->each, work->first);
    sf_spread_keep(state, &resamples->coefficients, work->first);
    sf_spread_keep(state, &resamples->predictions, work->first);
    SF_KEEP_ARRAY(state, resamples->flips, resamples->predictions.count);
    SF_KEEP(state, resamples->first_failure);
}

static steadfit_status fit_waves(wave *work) {
    const int64_t total = work->resamples->count;
    SF_TRY(sf_retrainer_start(&work->refitter, total));
    sf_run run = *sf_fit_run(work->resamples->audit->fit);
    run.monitor = tell_progress;
    run.monitor_context = work;
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, run.stages, "bootstrap", keep_earlier_waves, work));
    while (work->first < total) {
        work->count = sf_min_count(work->capacity, total - work->first);
        SF_TRY(sf_run_kept_jobs(&run, "bootstrapping", work->count, work->refitter.cost,
                                fit_resample, keep_wave, work));
        add_wave(work);
        work->first += work->count;
        SF_TRY(sf_stage_mark(&stage));
    }
    return STEADFIT_OK;
}

static wave create_wave(sf_resamples *resamples, sf_arena *memory) {
    const sf_fit *fit = resamples->audit->fit;
    const int64_t rows = resamples->predictions.count;
    const int64_t size = resamples->coefficients.count;
    const int threads = sf_fit_run(fit)->threads;
    const double affordable = WAVE_BUDGET / (double)(rows + size) / threads;
    const int64_t capacity = sf_min_count(
        resamples->count, threads * (int64_t)sf_clamp(affordable, 1, MOST_JOBS_PER_THREAD));
    const wave work = {
        .resamples = resamples,
        .refitter = {.original = resamples->audit->share,
                     .start = resamples->audit->coefficients,
                     .keeps_lambda = sf_resamples_keep_lambda(resamples->audit->share)},
        .capacity = capacity,
        .slots = SF_NEW(memory, slot, capacity),
        .samples = SF_NEW(memory, const double *, 2 * capacity)};
    for (int64_t job = 0; job < capacity && !memory->failed; job++) {
        work.slots[job].coefficients = SF_NEW(memory, double, size);
        work.slots[job].predictions = SF_NEW(memory, double, rows);
        work.slots[job].flips = SF_NEW(memory, bool, rows);
    }
    return work;
}

steadfit_status sf_fit_resamples(const sf_audit *audit, sf_arena *memory, sf_resamples *resamples) {
    const sf_fit *fit = audit->fit;
    const int64_t rows = fit->data->x.rows;
    const int64_t count = sf_resamples_to_fit(audit->share);
    double *originals = SF_NEW(memory, double, rows);
    *resamples =
        (sf_resamples){.audit = audit,
                       .judge = sf_judge_create(fit, memory),
                       .count = count,
                       .each = SF_NEW(memory, sf_resample, count),
                       .coefficients = sf_spread_create(audit->coefficient_table->length,
                                                        audit->coefficients, count, memory),
                       .predictions = sf_spread_create(rows, originals, count, memory),
                       .flips = SF_NEW(memory, int32_t, rows)};
    SF_SCOPED_ARENA(scratch);
    wave work = create_wave(resamples, &scratch);
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    const sf_sampling sampling = sf_fit_sampling(fit);
    SF_TRY(sf_units_to_draw(&fit->problem, &sampling, fit->data->name, memory, &resamples->units));
    for (int64_t i = 0; i < rows; i++) {
        originals[i] = sf_verdict_at(&audit->verdicts, i, audit->verdicts.predictions[i]);
    }
    const steadfit_status status = fit_waves(&work);
    sf_arena_release(&work.refitter.hessian.memory);
    return status;
}
