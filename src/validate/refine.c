/* Small problems have every unit finished. Large ones tighten the widest brackets, and finish the
 * units whose class is still open, and then those whose loss is least certain, until the mean loss
 * is known to 1% or the budget is spent. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "validate/brackets.h"

/* Processor cycles: finishing everything is worth about a tenth of a second. */
static const double AFFORDABLE_FOR_ALL = 6e8;
static const double STEPS_TO_FINISH = 8;
static const double STEPS_TO_SETTLE = 2;
static const double EXACT_ERROR = 1e-9;

/* A refit's score counts as exact in a bracket. The rows that need one are those that little holds
 * in place, such as the only row of a level, and the usual gap would let them stop visibly short.
 */
static const double BRACKETED_TOLERANCE = 1e-18;

/* A proof is worth far more waiting than a better estimate is, if it can be had. */
static const double PROOF_BUDGET = 20 * SF_REFIT_BUDGET;

/* Less, since it is spent before it is known whether the proof can be completed. */
static const double TIGHTENING_BUDGET = 5 * SF_REFIT_BUDGET;

static void pin(sf_error_bounds *work, int64_t unit, double error) {
    const int32_t outputs = work->validator->problem.loss.outputs;
    const sf_range members = sf_unit_members(&work->validator->units, unit);
    for (int64_t k = members.first; k < members.first + members.count; k++) {
        const int64_t row = work->validator->units.rows[k];
        for (int64_t at = row * outputs; at < (row + 1) * outputs; at++) {
            work->brackets.nearest[at] = work->validator->result.scores[at] - error;
            work->brackets.farthest[at] = work->validator->result.scores[at] + error;
        }
    }
}

/* The error that finishing may leave in the score of a unit of one row, which is one of `count`.
 * NaN if it has no step or makes a level fall, and 0 if another process has it. */
static double allowed_error(const sf_error_bounds *work, bool exactly, int64_t unit,
                            int64_t count) {
    const sf_validator *validator = work->validator;
    const int64_t row = sf_unit_first_row(&validator->units, unit);
    if (row < 0) {
        return 0;
    }
    if (isnan(validator->result.scores[row]) || sf_drops_level(&validator->drops, row)) {
        return NAN;
    }
    const double fair = SF_FINISHED_SHARE * work->least_loss /
                        (2 * (double)count * sf_problem_share(&validator->problem, row));
    const double scale = 1 + fabs(validator->point.scores[row]);
    return exactly ? EXACT_ERROR * scale : fair / sf_max(1, fabs(validator->slopes[row]));
}

/* Iterates the listed units that have a step, and leaves in the list those still to refit. */
static steadfit_status iterate(sf_error_bounds *work, bool exactly, int64_t *listed,
                               int64_t *count) {
    sf_validator *validator = work->validator;
    int64_t *units = SF_NEW(work->memory, int64_t, *count);
    double *allowed = SF_NEW(work->memory, double, *count);
    sf_chord_request finishing = {0, units, allowed, work->brackets.largest_form,
                                  SF_NEW(work->memory, double, *count)};
    if (work->memory->failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    for (int64_t k = 0; k < *count; k++) {
        allowed[k] = allowed_error(work, exactly, listed[k], *count);
    }
    sf_sum_across(sf_problem_cluster(&validator->problem), *count, allowed);
    for (int64_t k = 0; k < *count; k++) {
        units[finishing.count] = listed[k];
        allowed[finishing.count] = allowed[k];
        finishing.count += !isnan(allowed[k]);
    }
    SF_TRY(sf_chord_iterate(validator, &finishing));
    int64_t left = 0;
    for (int64_t k = 0, item = 0; k < *count; k++) {
        const double error = item < finishing.count && units[item] == listed[k]
                                 ? finishing.errors[item++]
                                 : INFINITY;
        if (isfinite(error)) {
            pin(work, listed[k], error);
        } else {
            listed[left++] = listed[k];
        }
    }
    *count = left;
    return STEADFIT_OK;
}

/* `complete` is cleared unless all of the listed units are refitted to the tolerance. */
static steadfit_status refit(sf_error_bounds *work, double budget, const int64_t *listed,
                             int64_t count, bool *complete) {
    sf_validator *validator = work->validator;
    sf_refitting refitting = {
        .count = (int64_t)sf_min((double)count, 20 + budget / sf_refit_cost(validator)),
        .units = listed,
        .tolerance =
            work->brackets.proven ? BRACKETED_TOLERANCE : sf_refit_tolerance(&validator->problem),
        .scores = validator->result.scores,
        .influences = validator->result.influences};
    SF_TRY(sf_refit_units(validator, &refitting));
    for (int64_t k = 0; k < refitting.count; k++) {
        pin(work, listed[k], 0);
    }
    validator->result.refitted -= count - refitting.count;
    *complete &= refitting.count == count && refitting.converged;
    return STEADFIT_OK;
}

/* Neither a bracket nor iteration covers a row that makes a level fall. Such rows are all refitted,
 * or else their steps stand. */
static steadfit_status settle_falls(sf_error_bounds *work, bool affordable, bool *complete) {
    sf_validator *validator = work->validator;
    const sf_level_drops *drops = &validator->drops;
    const int64_t *listed = sf_gather_across(sf_problem_cluster(&validator->problem), drops->units,
                                             drops->count, sizeof *listed, work->memory, NULL);
    if (work->memory->failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    for (int64_t k = 0; k < drops->count; k++) {
        pin(work, drops->units[k], 0);
    }
    *complete = affordable;
    validator->result.refitted += affordable ? drops->total : 0;
    return affordable ? refit(work, INFINITY, listed, drops->total, complete) : STEADFIT_OK;
}

static void name_method(sf_validator *validator, bool all, bool proven, bool complete) {
    sf_held_out *result = &validator->result;
    if (complete &&
        (all || (validator->problem.loss.kind->quadratic && validator->well_conditioned))) {
        result->method = SF_HELD_OUT_EXACT;
        result->how =
            all ? "each refit carried to its optimum" : "the closed form for squared loss";
    } else if (complete && proven) {
        result->method = SF_HELD_OUT_BRACKETED;
        result->how = "a proven bracket for each row, with the open rows finished";
    } else {
        result->method = SF_HELD_OUT_APPROXIMATE;
        result->how = "one Newton step each, with the doubtful ones refitted";
    }
}

steadfit_status sf_refine(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const int64_t units = validator->units.place.total;
    sf_error_bounds work = sf_error_bounds_create(validator, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    SF_TRY(sf_bracket(validator, &work.brackets));
    const bool closed_form = problem->loss.kind->quadratic && validator->well_conditioned;
    const bool iterates =
        sf_has_scalar_units(validator) && validator->well_conditioned && !closed_form;
    const double each_to_finish =
        iterates ? STEPS_TO_FINISH * sf_chord_row_cost(problem) : sf_refit_cost(validator);
    const double each_to_settle =
        iterates ? STEPS_TO_SETTLE * sf_chord_row_cost(problem) : each_to_finish;
    const bool affords_falls =
        (double)validator->drops.total * sf_refit_cost(validator) <= SF_REFIT_BUDGET / 2;
    const bool all = !closed_form && (affords_falls || !iterates) &&
                     (double)units * each_to_finish <=
                         (validator->well_conditioned ? AFFORDABLE_FOR_ALL : SF_REFIT_BUDGET);
    bool complete = true;
    if (iterates && !all && validator->drops.total > 0) {
        SF_TRY(settle_falls(&work, affords_falls, &complete));
    }
    if (work.brackets.proven && !all) {
        SF_TRY(sf_tighten_widest(&work, TIGHTENING_BUDGET));
    }
    const sf_bound_ranking list = sf_rank_error_bounds(&work, all);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    const int64_t wanted =
        all ? list.count : sf_count_to_resolve(&work, &list, SF_UNFINISHED_SHARE);
    const bool provable =
        complete && work.brackets.proven && (double)wanted * each_to_settle <= PROOF_BUDGET;
    const double budget = provable || closed_form ? PROOF_BUDGET : SF_REFIT_BUDGET / 2;
    int64_t count = (int64_t)sf_min((double)wanted, all ? INFINITY : 20 + budget / each_to_settle);
    validator->result.refitted += count;
    complete &= count == wanted;
    if (count < wanted && !work.brackets.proven && isinf(list.bounds[count].width)) {
        return STEADFIT_OK; /* some unit would be left without scores, so folds must do it all */
    }
    if (iterates) {
        SF_TRY(iterate(&work, all, list.units, &count));
    }
    SF_TRY(refit(&work, budget, list.units, count, &complete));
    sf_update_error_bounds(&work);
    name_method(validator, all, work.brackets.proven, complete);
    return STEADFIT_OK;
}
