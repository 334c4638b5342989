/* A Newton step can fall far short for a row of high leverage. Without one of a rare level's few
 * rows, the others may be separable, and then the true move grows without limit as lambda falls.
 * A search that believed the steps would run to the weakest penalty. So a survey refits the
 * units of most leverage, and goes on down the list for as long as that changes the loss. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/scalar.h"
#include "validate/validator.h"

enum { FIRST_BATCH = 4 };

static const double HIGH_LEVERAGE = 0.2;

/* Shares of the mean loss's standard error: what is at stake, and what a batch must change. */
static const double MATERIAL_STAKE = 0.2;
static const double MATERIAL_CHANGE = 0.02;

/* Effects that cancel count only from this share of the loss, below which no choice suffers. */
static const double MATERIAL_SCATTER = 1e-3;

typedef struct candidate {
    int64_t unit;
    double stake; /* the step's own effect on the mean loss, times the leverage */
} candidate;

static int highest_stake_first(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    if (a->stake != b->stake) {
        return a->stake < b->stake ? 1 : -1;
    }
    return (a->unit > b->unit) - (a->unit < b->unit);
}

/* The unit's part of the mean held-out loss, less its part of the training loss. */
static double rise_of(const sf_validator *validator, int64_t unit, double *slopes) {
    const sf_problem *problem = &validator->problem;
    double rise = 0;
    const sf_range members = sf_unit_members(&validator->units, unit);
    for (int64_t k = members.first; k < members.first + members.count; k++) {
        const int64_t row = validator->units.rows[k];
        const double *scores = validator->result.scores + row * problem->loss.outputs;
        double value = 0;
        sf_problem_losses(problem, (sf_range){row, 1}, scores, &value, slopes, NULL);
        rise += isnan(scores[0])
                    ? 0
                    : sf_problem_share(problem, row) * (value - validator->losses[row]);
    }
    return rise;
}

static int64_t list_candidates(const sf_validator *validator, double *slopes, candidate *candidates,
                               double *at_stake) {
    const sf_units *units = &validator->units;
    int64_t count = 0;
    for (int64_t unit = 0; unit < units->count; unit++) {
        double leverage = 0;
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            leverage += validator->result.leverages[units->rows[k]];
        }
        if (leverage > HIGH_LEVERAGE) {
            const int64_t listed = units->place.first + unit;
            const double rise = sf_max(rise_of(validator, listed, slopes), 0);
            candidates[count++] = (candidate){listed, rise * sf_min(leverage, 1)};
            *at_stake += rise;
        }
    }
    *at_stake = sf_rows_sum(validator->problem.design->x, *at_stake);
    return count;
}

/* `change` is the size of what the refits did to the mean loss, or would have done, had their
 * effects not cancelled by chance. It spoils the stakes. */
static steadfit_status refit_batch(sf_validator *validator, candidate *candidates, int64_t count,
                                   int64_t *listed, double *slopes, double *change) {

    sf_refitting refitting = {.count = count,
                              .units = listed,
                              .scores = validator->result.scores,
                              .tolerance = validator->tiny ? 1e-10 : sf_check_tolerance(validator)};
    for (int64_t k = 0; k < count; k++) {
        listed[k] = candidates[k].unit;
        candidates[k].stake = rise_of(validator, listed[k], slopes);
    }
    SF_TRY(sf_refit_units(validator, &refitting));
    double sum = 0;
    double squares = 0;
    for (int64_t k = 0; k < count; k++) {
        const double effect = rise_of(validator, listed[k], slopes) - candidates[k].stake;
        sum += effect;
        squares += effect * effect;
    }
    SF_ROWS_SUM_EACH(validator->problem.design->x, &sum, &squares);
    const double scatter = sqrt(squares);
    *change = sf_max(fabs(sum), scatter > MATERIAL_SCATTER * validator->train_loss ? scatter : 0);
    validator->result.refitted += count;
    return STEADFIT_OK;
}

steadfit_status sf_refit_high_leverage(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    candidate *candidates = SF_NEW(&memory, candidate, validator->units.count);
    double *slopes = SF_NEW(&memory, double, problem->loss.outputs);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    double at_stake = 0;

    const int64_t own = list_candidates(validator, slopes, candidates, &at_stake);
    sf_place place;
    candidates =
        sf_rows_gather(problem->design->x, candidates, own, sizeof *candidates, &memory, &place);
    const int64_t found = place.total;
    int64_t *listed = SF_NEW(&memory, int64_t, found);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    qsort(candidates, (size_t)found, sizeof *candidates, highest_stake_first);
    const int64_t count =
        sf_min_count(found, (int64_t)sf_affordable_refits(validator, SF_FOR_HIGH_LEVERAGE));
    /* Losses spread about as widely as they are large. */
    const double noise =
        (validator->train_loss + at_stake) / sqrt((double)validator->units.place.total);
    const bool negligible = (double)found <= sf_affordable_refits(validator, SF_FOR_NEGLIGIBLE);
    double change = negligible || at_stake > MATERIAL_STAKE * noise ? INFINITY : 0;
    for (int64_t done = 0; done < count && change > MATERIAL_CHANGE * noise;) {
        const int64_t size = negligible ? count : sf_min_count(count - done, FIRST_BATCH + done);
        SF_TRY(refit_batch(validator, candidates + done, size, listed, slopes, &change));
        done += size;
    }
    return STEADFIT_OK;
}
