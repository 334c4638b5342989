/* The bootstrap of the whole procedure: how far predictions and coefficients would differ on
 * another sample of this size (Riley and Collins 2023), and optimism-corrected performance.
 *
 * Resamples are fitted a wave at a time. Only a wave's results are held, and they are added up in
 * order, so neither memory nor any sum depends on how the threads were scheduled. */
#include <math.h>
#include <string.h>

#include "audit/experiments.h"
#include "audit/retrain.h"
#include "base/error.h"
#include "base/random.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "dataset/dataset.h"
#include "fit/validation.h"
#include "linalg/statistics.h"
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
    const sf_audit *audit;
    sf_units units;
    sf_scorer scorer;
    sf_bootstrap *resamples;
    sf_retrainer retrainer;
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

static steadfit_status keep_refit(const wave *work, const sf_fit *fit, slot *kept,
                                  sf_resample *resample) {
    SF_SCOPED_ARENA(memory);
    const sf_audit *audit = work->audit;
    const sf_solution *solution = &fit->solution;
    if (!solution->converged && sf_fit_is_exact(fit)) {
        return SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED, "the solver missed its tolerance");
    }
    const sf_matrix *x = fit->problem.design->x;
    const double *weights = sf_gather_by_row(x, fit->problem.weights, 1, &memory);
    const double *scores =
        sf_gather_by_row(x, solution->scores, fit->problem.loss.outputs, &memory);
    const sf_predictions predicted = sf_predictions_of(audit->global, scores, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    memcpy(kept->coefficients, solution->coefficients,
           (size_t)sf_problem_size(&fit->problem) * sizeof(double));
    sf_penalty_to_raw(&fit->problem, kept->coefficients);
    const double *chosen = audit->predicted.values;
    for (int64_t i = 0; i < sf_global_rows(x); i++) {
        kept->predictions[i] = sf_prediction_at(&predicted, i, chosen[i]);
        kept->flips[i] = predicted.values[i] != chosen[i];
    }
    read_settings(fit, resample->settings);
    return sf_score_model(&work->scorer, &predicted, weights, &resample->on_resample,
                          &resample->on_data, sf_fit_error(fit));
}

static steadfit_status fit_resample(void *context, int64_t job, int worker, const sf_run *run) {
    (void)worker;
    SF_SCOPED_ARENA(memory);
    const wave *work = context;
    const sf_bootstrap *resamples = work->resamples;
    const sf_fit *original = work->audit->global;
    sf_resample *resample = &resamples->each[work->first + job];
    const uint64_t key = resample_key(original->draw.seed, work->first + job);
    double *weights = SF_NEW(&memory, double, original->data->x.rows);
    if (weights == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    SF_TRY(sf_weigh_bootstrap(&original->problem, &work->units, original->data->weights, key,
                              weights, &resample->lost_class, run->error));

    /* A row that was drawn twice is one row of twice the weight. Were its draws held out one at a
     * time, tuning would reward a model for remembering the other. */
    const bool are_counts = work->units.kind == SF_COPY_UNITS;
    const double *own_weights = weights + sf_first_row(&work->audit->fit->data->x);
    sf_fit refit;
    steadfit_status status =
        sf_retrain(&work->retrainer, (sf_draw){own_weights, are_counts, key}, run, &memory, &refit);
    if (status == STEADFIT_OK) {
        status = keep_refit(work, &refit, &work->slots[job], resample);
    }
    resample->fitted = status == STEADFIT_OK;
    if (status == STEADFIT_FIT_FAILED || status == STEADFIT_BAD_DATA) {
        work->slots[job].failure = *run->error;
        return STEADFIT_OK;
    }
    return status;
}

static void add_wave(const wave *work) {
    sf_bootstrap *resamples = work->resamples;
    const sf_run *run = sf_fit_run(work->audit->global);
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
    const sf_run *run = sf_fit_run(work->audit->global);
    const double finished = (double)work->first + done * (double)work->count;
    return run->monitor == NULL ||
           run->monitor(run->monitor_context, stage, finished / (double)work->resamples->count);
}

static void serialise_wave(sf_state *state, void *context) {
    const wave *work = context;
    const sf_bootstrap *resamples = work->resamples;
    SF_SERIALISE_ARRAY(state, resamples->each + work->first, work->count);
    for (slot *kept = work->slots; kept < work->slots + work->count; kept++) {
        SF_SERIALISE_ARRAY(state, kept->coefficients, resamples->coefficients.count);
        SF_SERIALISE_ARRAY(state, kept->predictions, resamples->predictions.count);
        SF_SERIALISE_ARRAY(state, kept->flips, resamples->predictions.count);
        SF_SERIALISE(state, kept->failure);
    }
}

static void serialise_earlier_waves(sf_state *state, void *context) {
    wave *work = context;
    sf_bootstrap *resamples = work->resamples;
    work->first = sf_serialise_count(state, work->first, resamples->count);
    SF_SERIALISE_ARRAY(state, resamples->each, work->first);
    sf_spread_serialise(state, &resamples->coefficients, work->first);
    sf_spread_serialise(state, &resamples->predictions, work->first);
    SF_SERIALISE_ARRAY(state, resamples->flips, resamples->predictions.count);
    SF_SERIALISE(state, resamples->first_failure);
}

static steadfit_status fit_waves(wave *work) {
    const int64_t total = work->resamples->count;
    SF_TRY(sf_retrainer_start(&work->retrainer, total));
    sf_run run = *sf_fit_run(work->audit->global);
    run.monitor = tell_progress;
    run.monitor_context = work;
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, run.stages, "bootstrap", serialise_earlier_waves, work));
    while (work->first < total) {
        work->count = sf_min_count(work->capacity, total - work->first);
        SF_TRY(sf_run_checkpointed_jobs(&run, "bootstrapping", work->count, work->retrainer.cost,
                                        fit_resample, serialise_wave, work));
        add_wave(work);
        work->first += work->count;
        SF_TRY(sf_stage_mark(&stage));
    }
    return STEADFIT_OK;
}

static wave create_wave(const sf_audit *audit, sf_bootstrap *resamples, sf_arena *memory) {
    const sf_fit *fit = audit->global;
    const int64_t rows = resamples->predictions.count;
    const int64_t size = resamples->coefficients.count;
    const int threads = sf_fit_run(fit)->threads;
    const double affordable = WAVE_BUDGET / (double)(rows + size) / threads;
    const int64_t capacity = sf_min_count(
        resamples->count, threads * (int64_t)sf_clamp(affordable, 1, MOST_JOBS_PER_THREAD));
    const wave work = {.audit = audit,
                       .scorer = sf_scorer_create(fit, memory),
                       .resamples = resamples,
                       .retrainer = {.original = audit->fit,
                                     .start = audit->coefficients.values,
                                     .keeps_lambda = resamples->keeps_lambda},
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

/* ---- Summing up ------------------------------------------------------------------------ */

static void sum_up_predictions(const sf_fit *global, sf_bootstrap *resamples) {
    const sf_spread *spread = &resamples->predictions;
    for (int64_t row = 0; row < spread->count; row++) {
        const sf_variation variation = sf_spread_at(spread, row);
        const double share = sf_problem_share(&global->problem, row);
        resamples->mean_change += share * variation.absolute_change;
        resamples->mean_width += share * (variation.high - variation.low);
        resamples->mean_flips += share * (resamples->flips[row] / (double)spread->samples);
    }
}

/* The same ranks as in audit/spread.h. */
static double quantile(int64_t count, const sf_ranked *sorted, double level) {
    if (count == 0) {
        return NAN;
    }
    const double rank = fmin(fmax(level * (double)(count + 1) - 1, 0), (double)(count - 1));
    const double below = sorted[(int64_t)rank].value;
    return below + (rank - floor(rank)) * (sorted[(int64_t)ceil(rank)].value - below);
}

/* Check `memory` afterwards. */
static sf_percentiles percentiles_of(const sf_bootstrap *resamples, sf_setting setting,
                                     sf_arena *memory) {
    double *values = SF_NEW(memory, double, resamples->count);
    int64_t count = 0;
    for (int64_t k = 0; k < resamples->count && values != NULL; k++) {
        if (resamples->each[k].fitted) {
            values[count++] = resamples->each[k].settings[setting];
        }
    }
    const sf_ranked *sorted = sf_rank(count, values, memory);
    const double tail = (1 - SF_CONFIDENCE) / 2;
    count = memory->failed ? 0 : count;
    return (sf_percentiles){quantile(count, sorted, 0.5), quantile(count, sorted, tail),
                            quantile(count, sorted, 1 - tail)};
}

static sf_optimism optimism_of(const sf_bootstrap *resamples, sf_metric metric, double apparent) {
    double sum = 0;
    int64_t count = 0;
    for (const sf_resample *one = resamples->each; one < resamples->each + resamples->count;
         one++) {
        const double difference = one->on_resample.of[metric] - one->on_data.of[metric];
        if (one->fitted && isfinite(difference)) {
            sum += difference;
            count++;
        }
    }
    return (sf_optimism){apparent, sum / (double)count, count};
}

static steadfit_status sum_up(const wave *work) {
    SF_SCOPED_ARENA(memory);
    const sf_audit *audit = work->audit;
    steadfit_error *error = sf_fit_error(audit->fit);
    sf_bootstrap *resamples = work->resamples;
    sf_performance apparent;
    sf_performance same;
    SF_TRY(sf_score_model(&work->scorer, &audit->predicted, work->scorer.weights, &apparent, &same,
                          error));
    for (sf_metric metric = 0; metric < SF_METRIC_COUNT; metric++) {
        resamples->applies[metric] = work->scorer.applies[metric];
        resamples->metrics[metric] = optimism_of(resamples, metric, apparent.of[metric]);
    }
    for (sf_setting setting = 0; setting < SF_SETTING_COUNT; setting++) {
        resamples->settings[setting] = percentiles_of(resamples, setting, &memory);
    }
    for (int64_t k = 0; k < resamples->count; k++) {
        resamples->lost_class += resamples->each[k].lost_class;
    }
    for (int64_t at = 0; at < resamples->coefficients.count; at++) {
        resamples->sign_stability[at] = sf_spread_at(&resamples->coefficients, at).same_sign;
    }
    sum_up_predictions(audit->global, resamples);
    return memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

steadfit_status sf_run_bootstrap(sf_audit *audit, int64_t count) {
    SF_SCOPED_ARENA(scratch);
    const sf_fit *global = audit->global;
    sf_arena *memory = audit->fit->memory;
    const int64_t rows = global->data->x.rows;
    const int64_t size = sf_problem_size(&global->problem);
    double *originals = SF_NEW(memory, double, rows);
    sf_bootstrap *resamples = SF_NEW(memory, sf_bootstrap, 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(global));
    }
    for (int64_t i = 0; i < rows; i++) {
        originals[i] = sf_prediction_at(&audit->predicted, i, audit->predicted.values[i]);
    }
    *resamples = (sf_bootstrap){
        .keeps_lambda = sf_resamples_keep_lambda(audit->fit),
        .count = count,
        .each = SF_NEW(memory, sf_resample, count),
        .coefficients = sf_spread_create(size, audit->coefficients.values, count, memory),
        .sign_stability = SF_NEW(memory, double, size),
        .predictions = sf_spread_create(rows, originals, count, memory),
        .flips = SF_NEW(memory, int32_t, rows)};
    wave work = create_wave(audit, resamples, &scratch);
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(global));
    }
    const sf_sampling sampling = sf_fit_sampling(global);
    SF_TRY(
        sf_units_to_draw(&global->problem, &sampling, global->data->name, &scratch, &work.units));
    resamples->unit_name = sf_units_name(&work.units);
    audit->bootstrap = resamples;
    const steadfit_status status = fit_waves(&work);
    sf_arena_release(&work.retrainer.hessian.memory);
    return status == STEADFIT_OK ? sum_up(&work) : status;
}
