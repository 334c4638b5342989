#include "resample/folds.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/ranking.h"
#include "platform/jobs.h"

/* ---- Dealing --------------------------------------------------------------------------- */

static sf_folds deal_at_random(const sf_problem *problem, const sf_units *units, int32_t count,
                               sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    const int64_t total = units->place.total;
    int64_t *order = SF_NEW(&scratch, int64_t, total);
    int32_t *own_classes = SF_NEW(&scratch, int32_t, units->count);
    int64_t *next = SF_NEW(&scratch, int64_t, problem->loss.outputs + 2);
    const sf_folds folds = {units, count, SF_NEW(memory, int32_t, units->count)};
    for (int64_t unit = 0; unit < units->count && !scratch.failed; unit++) {
        own_classes[unit] = sf_stratum_of(problem, units->rows[units->starts[unit]]);
    }
    const int32_t *classes = scratch.failed
                                 ? NULL
                                 : sf_rows_gather(problem->design->x, own_classes, units->count,
                                                  sizeof *classes, &scratch, NULL);
    memory->failed |= scratch.failed;
    if (memory->failed) {
        return folds;
    }
    for (int64_t unit = 0; unit < total; unit++) {
        order[unit] = unit;
        next[1 + classes[unit]]++;
    }
    for (int32_t k = 1; k <= problem->loss.outputs; k++) {
        next[k] += next[k - 1];
    }
    sf_shuffle(sf_random(units->sampling.seed, 2), total, order);
    for (int64_t k = 0; k < total; k++) {
        const int32_t fold = (int32_t)(next[classes[order[k]]]++ % count);
        if (sf_unit_members(units, order[k]).count > 0) {
            folds.of_unit[order[k] - units->place.first] = fold;
        }
    }
    return folds;
}

/* No model can be fitted without a class, so the first row of each moves to the start of time. */
static double *times_of_units(const sf_problem *problem, const sf_units *units, sf_arena *memory) {
    const sf_matrix *x = problem->design->x;
    double *times = SF_NEW(memory, double, units->count);
    int32_t *strata = SF_NEW(memory, int32_t, units->count);
    int64_t *firsts = SF_NEW(memory, int64_t, problem->loss.outputs + 1); /* unit + 1 */
    if (memory->failed) {
        return NULL;
    }
    for (int64_t unit = 0; unit < units->count; unit++) {
        times[unit] = units->sampling.times[units->rows[units->starts[unit]]];
        strata[unit] = sf_stratum_of(problem, units->rows[units->starts[unit]]);
    }
    times = sf_rows_gather(x, times, units->count, sizeof *times, memory, NULL);
    strata = sf_rows_gather(x, strata, units->count, sizeof *strata, memory, NULL);
    double start = INFINITY;
    for (int64_t unit = 0; unit < units->place.total && !memory->failed; unit++) {
        int64_t *first = &firsts[strata[unit]];
        *first = *first == 0 || times[unit] < times[*first - 1] ? unit + 1 : *first;
        start = fmin(start, times[unit]);
    }
    for (int32_t k = 0; k <= problem->loss.outputs; k++) {
        if (firsts[k] > 0) {
            times[firsts[k] - 1] = start;
        }
    }
    return times;
}

/* The place in the order nearest to `wanted` where the time changes, or 0 if it never does. */
static int64_t nearest_change(int64_t count, const sf_ranked *order, int64_t wanted) {
    for (int64_t reach = 0; reach < count; reach++) {
        for (int side = -1; side <= 1; side += 2) {
            const int64_t at = wanted + side * reach;
            if (at > 0 && at < count && order[at - 1].value < order[at].value) {
                return at;
            }
        }
    }
    return 0;
}

static sf_folds deal_by_time(const sf_problem *problem, const sf_units *units, sf_arena *memory) {
    enum { PERIODS = 6 };
    SF_SCOPED_ARENA(scratch);
    const int64_t total = units->place.total;
    sf_folds folds = {units, 0, SF_NEW(memory, int32_t, units->count)};
    const double *times = times_of_units(problem, units, &scratch);
    const sf_ranked *order = scratch.failed ? NULL : sf_rank(total, times, &scratch);
    memory->failed |= scratch.failed;
    if (memory->failed) {
        return folds;
    }
    double starts[SF_FORWARD_FOLDS];
    for (int64_t period = PERIODS - SF_FORWARD_FOLDS, last = 0; period < PERIODS; period++) {
        const int64_t cut = nearest_change(total, order, total * period / PERIODS);
        if (cut > last) {
            starts[folds.count++] = order[cut].value;
            last = cut;
        }
    }
    for (int64_t unit = 0; unit < units->count; unit++) {
        int32_t fold = folds.count - 1;
        while (fold >= 0 && times[units->place.first + unit] < starts[fold]) {
            fold--;
        }
        folds.of_unit[unit] = fold;
    }
    return folds;
}

sf_folds sf_deal_folds(const sf_problem *problem, const sf_units *units, int32_t count,
                       sf_arena *memory) {
    return units->sampling.times != NULL ? deal_by_time(problem, units, memory)
                                         : deal_at_random(problem, units, count, memory);
}

/* ---- The loop -------------------------------------------------------------------------- */

/* Splits each row's weight. A counted row's copies go round the folds, starting at its own, unless
 * they have a time. Then the rows after the fold have no weight on either side. */
static void split_weights(const sf_problem *problem, sf_fold *fold, double *kept, double *held) {
    const sf_folds *folds = fold->folds;
    const sf_units *units = folds->units;
    const bool forward = units->sampling.times != NULL;
    double gone = 0;
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        kept[i] = sf_problem_weight(problem, i);
    }
    for (int64_t unit = 0; unit < units->count; unit++) {
        const int32_t own = folds->of_unit[unit];
        const int32_t turn = (fold->number + folds->count - own) % folds->count;
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            const int64_t row = units->rows[k];
            const double copies = units->kind == SF_COPY_UNITS ? units->sampling.copies[row] : 1;
            held[row] = kept[row] * (forward ? own == fold->number
                                             : ceil((copies - turn) / folds->count) / copies);
            const double leaving = forward && own > fold->number ? kept[row] : held[row];
            kept[row] -= leaving;
            gone += leaving;
            fold->held_weight += held[row];
        }
    }
    SF_ROWS_SUM_EACH(problem->design->x, &fold->held_weight, &gone);
    fold->kept_weight = problem->total_weight - gone;
}

static steadfit_status run_fold(void *context, int64_t number, int worker, const sf_run *run) {
    (void)worker;
    SF_SCOPED_ARENA(memory);
    const sf_cross_validation *validation = context;
    const sf_problem *problem = validation->refit.problem;
    double *kept = SF_NEW(&memory, double, sf_problem_rows(problem));
    double *held = SF_NEW(&memory, double, sf_problem_rows(problem));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    sf_fold fold = {.folds = validation->folds,
                    .number = (int32_t)number,
                    .refit = validation->refit,
                    .held = held};
    split_weights(problem, &fold, kept, held);
    fold.refit.run = run;
    fold.refit.weights = kept;
    return validation->fit(validation->context, &fold);
}

static void serialise_folds(sf_state *state, void *context) {
    const sf_cross_validation *validation = context;
    validation->serialise(state, validation->context);
}

steadfit_status sf_cross_validate(const sf_cross_validation *validation) {
    const char *stage = validation->stage != NULL ? validation->stage : "cross-validating";
    return sf_run_checkpointed_jobs(
        validation->refit.problem->design->run, stage, validation->used, validation->job_cost,
        run_fold, validation->serialise != NULL ? serialise_folds : NULL, (void *)validation);
}

void sf_fold_copy_rows(const sf_fold *fold, int32_t per_row, const double *from, double *to) {
    const sf_units *units = fold->folds->units;
    for (int64_t unit = 0; unit < units->count; unit++) {
        if (fold->folds->of_unit[unit] != fold->number) {
            continue;
        }
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            const int64_t at = units->rows[k] * per_row;
            memcpy(to + at, from + at, (size_t)per_row * sizeof *from);
        }
    }
}
