/* From ALO towards the truth. Each unit's Newton step gets error bounds (brackets.h). The widest
 * are tightened, and then units are carried to their optima, by the chord method or by refits:
 * first those whose class is still open, and then those whose loss is least certain, until the mean
 * loss is known to 1% or the budget is spent. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "validate/brackets.h"

/* This many units are refined whatever the budget. */
static const double FEWEST_REFINED = 20;

static const double EXACT_ERROR = 1e-9;

/* A refit's score counts as exact in a bracket. The rows that need one are those that little holds
 * in place, such as the only row of a level, and the usual gap would let them stop visibly short.
 */
static const double BRACKETED_TOLERANCE = 1e-18;

static void pin(sf_error_bounds *bounds, int64_t unit, double error) {
    const int32_t outputs = bounds->validator->problem.loss.outputs;
    const sf_range members = sf_unit_members(&bounds->validator->units, unit);
    for (int64_t k = members.first; k < members.first + members.count; k++) {
        const int64_t row = bounds->validator->units.rows[k];
        for (int64_t at = row * outputs; at < (row + 1) * outputs; at++) {
            bounds->brackets.nearest[at] = bounds->validator->result.scores[at] - error;
            bounds->brackets.farthest[at] = bounds->validator->result.scores[at] + error;
        }
    }
}

/* The error that the chord method may leave in the score of a unit of one row, which is one of
 * `count`. NaN if it has no step or weight, or drops a level, and 0 if another process has it. */
static double allowed_error(const sf_error_bounds *bounds, bool exactly, int64_t unit,
                            int64_t count) {
    const sf_validator *validator = bounds->validator;
    const int64_t row = sf_unit_first_row(&validator->units, unit);
    if (row < 0) {
        return 0;
    }
    if (isnan(validator->result.scores[row]) || sf_drops_level(&validator->drops, row) ||
        validator->units.leaving[row] == 0) {
        return NAN;
    }
    const double fair = SF_FINISHED_SHARE * bounds->least_loss /
                        (2 * (double)count * sf_problem_share(&validator->problem, row));
    const double scale = 1 + fabs(validator->point.scores[row]);
    return exactly ? EXACT_ERROR * scale : fair / sf_max(1, fabs(validator->slopes[row]));
}

/* Iterates the listed units that have a step, and leaves in the list those still to refit. */
static steadfit_status iterate(sf_error_bounds *bounds, bool exactly, int64_t *listed,
                               int64_t *count) {
    sf_validator *validator = bounds->validator;
    int64_t *units = SF_NEW(bounds->memory, int64_t, *count);
    double *allowed = SF_NEW(bounds->memory, double, *count);
    sf_chord_request chord = {0, units, allowed, bounds->brackets.largest_form,
                              SF_NEW(bounds->memory, double, *count)};
    if (bounds->memory->failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    for (int64_t k = 0; k < *count; k++) {
        allowed[k] = allowed_error(bounds, exactly, listed[k], *count);
    }
    sf_rows_sum_array(validator->problem.design->x, *count, allowed);
    for (int64_t k = 0; k < *count; k++) {
        units[chord.count] = listed[k];
        allowed[chord.count] = allowed[k];
        chord.count += !isnan(allowed[k]);
    }
    SF_TRY(sf_chord_iterate(validator, &chord));
    int64_t left = 0;
    for (int64_t k = 0, item = 0; k < *count; k++) {
        const double error =
            item < chord.count && units[item] == listed[k] ? chord.errors[item++] : INFINITY;
        if (isfinite(error)) {
            pin(bounds, listed[k], error);
        } else {
            listed[left++] = listed[k];
        }
    }
    *count = left;
    return STEADFIT_OK;
}

/* Whether each of these refits is sure to have one optimum. Under a partial penalty, a unit with no
 * Newton step may be all that holds a coefficient in place, and a loss that never reaches 0 may let
 * the remaining rows be separated. */
static bool have_one_optimum(const sf_validator *validator, const int64_t *listed, int64_t count) {
    const sf_problem *problem = &validator->problem;
    if (count == 0 || !sf_is_partly_penalised(validator)) {
        return true;
    }
    const sf_loss_kind *loss = problem->loss.kind;
    bool unsure = loss->never_zero || (sf_has_log_link(loss) && !loss->needs_positive_targets);
    for (int64_t k = 0; k < count; k++) {
        const int64_t row = sf_unit_first_row(&validator->units, listed[k]);
        unsure |= row >= 0 && isnan(validator->result.scores[row * problem->loss.outputs]);
    }
    return !sf_rows_any(problem->design->x, unsure);
}

/* `complete` is cleared unless all of the listed units are refitted to their optima. */
static steadfit_status refit(sf_error_bounds *bounds, sf_budget budget, const int64_t *listed,
                             int64_t count, bool *complete) {
    sf_validator *validator = bounds->validator;
    sf_refitting refitting = {
        .count = (int64_t)sf_min((double)count,
                                 FEWEST_REFINED + sf_affordable_refits(validator, budget)),
        .units = listed,
        .tolerance =
            bounds->brackets.proven ? BRACKETED_TOLERANCE : sf_refit_tolerance(&validator->problem),
        .scores = validator->result.scores,
        .influences = validator->result.influences};
    *complete &= have_one_optimum(validator, listed, refitting.count);
    SF_TRY(sf_refit_units(validator, &refitting));
    for (int64_t k = 0; k < refitting.count; k++) {
        pin(bounds, listed[k], 0);
    }
    validator->result.refitted -= count - refitting.count;
    *complete &= refitting.count == count && refitting.converged;
    return STEADFIT_OK;
}

/* Neither a bracket nor iteration covers a row that drops a level. Such rows are all refitted,
 * or else their steps stand. */
static steadfit_status refit_dropping_rows(sf_error_bounds *bounds, bool affordable,
                                           bool *complete) {
    sf_validator *validator = bounds->validator;
    const sf_level_drops *drops = &validator->drops;
    const int64_t *listed = sf_rows_gather(validator->problem.design->x, drops->units, drops->count,
                                           sizeof *listed, bounds->memory, NULL);
    if (bounds->memory->failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    for (int64_t k = 0; k < drops->count; k++) {
        pin(bounds, drops->units[k], 0);
    }
    *complete = affordable;
    validator->result.refitted += affordable ? drops->total : 0;
    return affordable ? refit(bounds, SF_UNLIMITED, listed, drops->total, complete) : STEADFIT_OK;
}

static bool has_closed_form(const sf_validator *validator) {
    return validator->problem.loss.kind->quadratic && validator->well_conditioned;
}

static bool can_iterate(const sf_validator *validator) {
    return sf_has_scalar_units(validator) && validator->well_conditioned &&
           !has_closed_form(validator);
}

static bool affords_dropping_rows(const sf_validator *validator) {
    return (double)validator->drops.total <=
           sf_affordable_refits(validator, SF_FOR_BETTER_ESTIMATE);
}

/* How many units may be iterated so far, or refitted where they cannot be iterated. */
static double affordable(const sf_validator *validator, sf_unit_work iteration, sf_budget budget) {
    return can_iterate(validator) ? sf_policy_affords(&validator->shape, iteration, budget)
                                  : sf_affordable_refits(validator, budget);
}

static steadfit_status step_and_bracket(sf_validator *validator, sf_arena *memory,
                                        sf_error_bounds *bounds) {
    SF_TRY(sf_alo(validator, INFINITY));
    *bounds = sf_error_bounds_create(validator, memory);
    return memory->failed ? SF_OUT_OF_MEMORY(validator->problem.design->run->error)
                          : sf_bracket(validator, &bounds->brackets);
}

/* Carries the first `count` of the listed units to their optima. */
static steadfit_status resolve(sf_error_bounds *bounds, bool exactly, sf_budget budget,
                               int64_t *units, int64_t count, bool *complete) {
    bounds->validator->result.refitted += count;
    if (can_iterate(bounds->validator)) {
        SF_TRY(iterate(bounds, exactly, units, &count));
    }
    SF_TRY(refit(bounds, budget, units, count, complete));
    sf_update_error_bounds(bounds);
    return STEADFIT_OK;
}

static void label(sf_validator *validator, sf_held_out_method method, const char *how) {
    validator->result.method = method;
    validator->result.how = how;
}

static void label_approximate(sf_validator *validator) {
    label(validator, SF_HELD_OUT_APPROXIMATE,
          "one Newton step each, with the doubtful ones refitted");
}

static bool is_small(const sf_validator *validator) {
    const sf_budget budget = validator->well_conditioned ? SF_FOR_SMALL_PROBLEM : SF_FOR_EXACTNESS;
    return !has_closed_form(validator) &&
           (affords_dropping_rows(validator) || !can_iterate(validator)) &&
           validator->shape.units <= affordable(validator, SF_CHORD_TO_OPTIMUM, budget);
}

steadfit_status sf_refine_all(sf_validator *validator, bool *done) {
    SF_SCOPED_ARENA(memory);
    SF_TRY(sf_optimum_find(validator, false));
    *done = sf_is_forced(validator) || is_small(validator);
    if (!*done) {
        return STEADFIT_OK;
    }
    sf_error_bounds bounds;
    SF_TRY(step_and_bracket(validator, &memory, &bounds));
    const sf_bound_ranking all = sf_rank_error_bounds(&bounds, true);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    bool complete = true;
    SF_TRY(resolve(&bounds, true, SF_UNLIMITED, all.units, all.count, &complete));
    if (complete) {
        label(validator, SF_HELD_OUT_EXACT, "each refit carried to its optimum");
    } else {
        label_approximate(validator);
    }
    return STEADFIT_OK;
}

static steadfit_status estimate(sf_validator *validator, bool *done) {
    SF_SCOPED_ARENA(memory);
    sf_error_bounds bounds;
    SF_TRY(sf_optimum_find(validator, false));
    SF_TRY(step_and_bracket(validator, &memory, &bounds));
    const bool proven = bounds.brackets.proven;
    bool complete = true;
    if (can_iterate(validator) && validator->drops.total > 0) {
        SF_TRY(refit_dropping_rows(&bounds, affords_dropping_rows(validator), &complete));
    }
    if (proven) {
        SF_TRY(sf_solve_within_levels(&bounds));
        SF_TRY(sf_tighten_widest(&bounds));
    }
    const sf_bound_ranking widest = sf_rank_error_bounds(&bounds, false);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    const int64_t wanted = sf_count_to_resolve(&bounds, &widest, SF_UNFINISHED_SHARE);
    const bool provable = complete && proven &&
                          (double)wanted <= affordable(validator, SF_CHORD_TO_DECIDE, SF_FOR_PROOF);
    const sf_budget budget =
        provable || has_closed_form(validator) ? SF_FOR_PROOF : SF_FOR_BETTER_ESTIMATE;
    const int64_t count = (int64_t)sf_min(
        (double)wanted, FEWEST_REFINED + affordable(validator, SF_CHORD_TO_DECIDE, budget));
    complete &= count == wanted;
    if (count < wanted && !proven && isinf(widest.bounds[count].width)) {
        *done = false; /* some unit would be left without scores */
        return STEADFIT_OK;
    }
    SF_TRY(resolve(&bounds, false, budget, widest.units, count, &complete));
    if (complete && proven) {
        label(validator, SF_HELD_OUT_BRACKETED,
              "a proven bracket for each row, with the open rows finished");
    } else if (!complete || !has_closed_form(validator)) {
        label_approximate(validator);
    }
    return STEADFIT_OK;
}

static bool is_chosen(const sf_validator *validator) {
    return !validator->surveying;
}

const sf_estimator sf_refined_alo = {
    .name = "refined-alo", .factor = SF_NEEDS_FACTOR, .is_chosen = is_chosen, .estimate = estimate};
