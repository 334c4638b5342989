#include "resample/folds.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "platform/jobs.h"

sf_folds sf_deal_folds(const sf_problem *problem, const sf_units *units, int32_t count,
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

/* Splits each row's weight, and returns the sum of what is held out. A counted row's copies go
 * round the folds, starting at its own. */
static double split_weights(const sf_problem *problem, const sf_folds *folds, int32_t fold,
                            double *kept, double *held) {
    const sf_units *units = folds->units;
    double sum = 0;
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        kept[i] = sf_problem_weight(problem, i);
    }
    for (int64_t unit = 0; unit < units->count; unit++) {
        const int32_t turn = (fold + folds->count - folds->of_unit[unit]) % folds->count;
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            const int64_t row = units->rows[k];
            const double copies = units->kind == SF_COPY_UNITS ? units->sampling.copies[row] : 1;
            held[row] = kept[row] * (ceil((copies - turn) / folds->count) / copies);
            kept[row] -= held[row];
            sum += held[row];
        }
    }
    return sf_rows_sum(problem->design->x, sum);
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
    fold.held_weight = split_weights(problem, fold.folds, fold.number, kept, held);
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
