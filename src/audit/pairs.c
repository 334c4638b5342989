#include "audit/pairs.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "bounds/recurrence.h"
#include "linalg/statistics.h"
#include "platform/jobs.h"

enum { REPLACE_STREAM = 0x9a12 };

typedef struct experiment {
    const sf_pairing *pairing;
    int64_t epochs; /* 1 for the exact solver */
    int64_t stride;
    int64_t marks;
    double *gaps;
    double *distances; /* pairs x marks */
    double *bounds;
} experiment;

typedef struct tracer {
    const experiment *work;
    bool is_second;
    double *first_outputs; /* marks x size */
    double *distances;
} tracer;

/* -1 between marks. */
static int64_t mark_of(const experiment *work, int64_t epoch) {
    return epoch % work->stride == 0 || epoch == work->epochs ? (epoch - 1) / work->stride : -1;
}

static void trace(const tracer *self, int64_t mark, const double *output) {
    const int64_t size = self->work->pairing->size;
    double *first = self->first_outputs + mark * size;
    if (!self->is_second) {
        memcpy(first, output, (size_t)size * sizeof *first);
        return;
    }
    double squares = 0;
    for (int64_t j = 0; j < size; j++) {
        squares += (output[j] - first[j]) * (output[j] - first[j]);
    }
    self->distances[mark] = sqrt(squares);
}

static steadfit_status see_epoch(void *context, const sf_epoch *epoch, bool *stop) {
    const tracer *self = context;
    const int64_t mark = mark_of(self->work, epoch->number);
    if (mark >= 0) {
        trace(self, mark, epoch->output);
    }
    *stop = false;
    return STEADFIT_OK;
}

static steadfit_status bound_pair(const experiment *work, const sf_side *side, const sf_run *run,
                                  double *bounds) {
    SF_SCOPED_ARENA(memory);
    const sf_pairing *pairing = work->pairing;
    if (pairing->obstacle != NULL || side->config == NULL) {
        for (int64_t mark = 0; mark < work->marks; mark++) {
            bounds[mark] = pairing->obstacle != NULL ? NAN : pairing->bound;
        }
        return STEADFIT_OK;
    }
    sf_recurrence recurrence = sf_recurrence_create(pairing->hypotheses, side->config, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const int64_t place = side->units[0] - (side->units[0] > side->units[1]);
    for (int64_t epoch = 1; epoch <= work->epochs; epoch++) {
        sf_recurrence_advance(&recurrence);
        if (mark_of(work, epoch) >= 0) {
            bounds[mark_of(work, epoch)] = sf_recurrence_distance(&recurrence, place);
        }
    }
    return STEADFIT_OK;
}

static steadfit_status run_pair(void *context, int64_t pair, int worker, const sf_run *run) {
    (void)worker;
    SF_SCOPED_ARENA(memory);
    const experiment *work = context;
    const sf_pairing *pairing = work->pairing;
    tracer tracing = {.work = work,
                      .first_outputs = SF_NEW(&memory, double, work->marks * pairing->size),
                      .distances = work->distances + pair * work->marks};
    double *coefficients = SF_NEW(&memory, double, pairing->size);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const uint64_t key =
        sf_random(sf_random(sf_random(pairing->seed, 0), REPLACE_STREAM), (uint64_t)pair);
    const int64_t first = sf_random_below(key, 0, pairing->units);
    const int64_t other = sf_random_below(key, 1, pairing->units - 1);
    sf_side side = {.units = {first, other + (other >= first)},
                    .observer = {.see = see_epoch, .context = &tracing}};
    sf_sgd_config config;
    if (pairing->config != NULL) {
        config = *pairing->config;
        config.rows = pairing->units - 1;
        config.batch = sf_min_count(config.batch, config.rows);
        config.seed = sf_random(key, 2);
        side.config = &config;
    }
    double losses[2][2];
    for (side.kept = 0; side.kept < 2; side.kept++) {
        tracing.is_second = side.kept == 1;
        SF_TRY(pairing->fit(pairing->context, &side, run, coefficients, losses[side.kept]));
        trace(&tracing, work->marks - 1, coefficients);
    }
    work->gaps[pair] = (losses[1][0] - losses[0][0] + losses[0][1] - losses[1][1]) / 2;
    return bound_pair(work, &side, run, work->bounds + pair * work->marks);
}

static void serialise_pairs(sf_state *state, void *context) {
    const experiment *work = context;
    SF_SERIALISE_ARRAY(state, work->gaps, work->pairing->pairs);
    SF_SERIALISE_ARRAY(state, work->distances, work->pairing->pairs * work->marks);
    SF_SERIALISE_ARRAY(state, work->bounds, work->pairing->pairs * work->marks);
}

static sf_distances distances_at(const experiment *work, int64_t mark) {
    const int64_t pairs = work->pairing->pairs;
    sf_distances sums = {.epoch = sf_min_count((mark + 1) * work->stride, work->epochs),
                         .largest_bound = work->bounds[mark],
                         .share_of_bound = isnan(work->bounds[mark]) ? NAN : 0};
    for (int64_t at = mark; at < pairs * work->marks; at += work->marks) {
        sums.mean += work->distances[at] / (double)pairs;
        sums.largest = sf_max(sums.largest, work->distances[at]);
        sums.mean_bound += work->bounds[at] / (double)pairs;
        sums.largest_bound = sf_max(sums.largest_bound, work->bounds[at]);
        sums.share_of_bound = sf_max(sums.share_of_bound, work->distances[at] / work->bounds[at]);
    }
    return sums;
}

steadfit_status sf_run_pairs(const sf_pairing *pairing, const sf_run *run, sf_paired_runs *result) {
    SF_SCOPED_ARENA(memory);
    experiment work = {.pairing = pairing,
                       .epochs = pairing->config != NULL ? pairing->config->epochs : 1};
    work.stride = (work.epochs + SF_MOST_MARKS - 1) / SF_MOST_MARKS;
    work.marks = (work.epochs + work.stride - 1) / work.stride;
    work.gaps = SF_NEW(&memory, double, pairing->pairs);
    work.distances = SF_NEW(&memory, double, pairing->pairs *work.marks);
    work.bounds = SF_NEW(&memory, double, pairing->pairs *work.marks);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    SF_TRY(sf_run_checkpointed_jobs(run, "running pairs", pairing->pairs, 2 * pairing->cost,
                                    run_pair, serialise_pairs, &work));
    *result =
        (sf_paired_runs){.pairs = pairing->pairs,
                         .unit_name = pairing->unit_name,
                         .obstacle = pairing->obstacle,
                         .gap = sf_normal_mean(&(sf_sample){.rows = pairing->pairs}, work.gaps),
                         .has_epochs = pairing->config != NULL,
                         .mark_count = work.marks};
    for (int64_t mark = 0; mark < work.marks; mark++) {
        result->marks[mark] = distances_at(&work, mark);
    }
    return STEADFIT_OK;
}
