/* Small problems have every unit finished. Large ones finish those whose class is open, and then
 * those whose loss is least certain, until the mean loss is known to 1% or the budget is spent. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/scalar.h"
#include "held_out/bracket.h"

/* Of the mean loss: what unfinished units may leave uncertain, and what finished ones may. */
static const double UNFINISHED_SHARE = 0.0085;
static const double FINISHED_SHARE = 0.0014;

/* Processor cycles: finishing everything is worth about a tenth of a second. */
static const double AFFORDABLE_FOR_ALL = 6e8;
static const double STEPS_TO_FINISH = 8;
static const double STEPS_TO_SETTLE = 2;
static const double EXACT_ERROR = 1e-9;

/* A proof is worth far more waiting than a better estimate is, if it can be had. */
static const double PROOF_BUDGET = 20 * SF_REFIT_BUDGET;

typedef struct doubt {
    int64_t unit;
    bool open;    /* no step, or an unsettled class */
    double width; /* of its part of the mean loss */
} doubt;

typedef struct settling {
    sf_validator *validator;
    sf_arena *memory;
    sf_brackets brackets;
    double *near_losses;
    double *far_losses;
    double *slopes; /* scratch */
    doubt *doubts;
    double least_loss;
} settling;

static int most_doubtful_first(const void *left, const void *right) {
    const doubt *a = left;
    const doubt *b = right;
    if (a->open != b->open) {
        return b->open - a->open;
    }
    if (a->width != b->width) {
        return a->width < b->width ? 1 : -1;
    }
    return (a->unit > b->unit) - (a->unit < b->unit);
}

/* Fills the doubts from the brackets, and the range of the mean loss. */
static void weigh_doubts(settling *work) {
    sf_validator *validator = work->validator;
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    const sf_loss *loss = &problem->loss;
    const int64_t rows = sf_problem_rows(problem);
    loss->kind->evaluate(loss, rows, work->brackets.nearest, problem->targets, work->near_losses,
                         work->slopes, NULL);
    loss->kind->evaluate(loss, rows, work->brackets.farthest, problem->targets, work->far_losses,
                         work->slopes, NULL);
    double total = 0;
    double widths = 0;
    work->least_loss = 0;
    for (int64_t unit = 0; unit < units->count; unit++) {
        doubt *own = &work->doubts[unit];
        *own = (doubt){.unit = units->place.first + unit};
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            const int64_t row = units->rows[k];
            const double share = sf_problem_share(problem, row);
            const bool stepless = isnan(validator->result.scores[row * loss->outputs]);
            own->open |= stepless || sf_class_is_open(validator, &work->brackets, row);
            own->width +=
                stepless ? INFINITY : share * fabs(work->far_losses[row] - work->near_losses[row]);
            work->least_loss +=
                stepless ? 0 : share * sf_min(work->near_losses[row], work->far_losses[row]);
            total += share;
        }
        widths += own->width;
    }
    SF_SUM_EACH(sf_problem_cluster(problem), &total, &widths, &work->least_loss);
    validator->result.loss_low = work->least_loss / total;
    validator->result.loss_high = (work->least_loss + widths) / total;
}

/* All processes' doubts, or NULL when memory runs out. Unless `all`, those of no size are left out.
 */
static doubt *gather_doubts(const settling *work, bool all, int64_t *count) {
    int64_t kept = 0;
    for (int64_t unit = 0; unit < work->validator->units.count; unit++) {
        const doubt own = work->doubts[kept] = work->doubts[unit];
        kept += all || own.open || own.width != 0;
    }
    sf_place place;
    doubt *doubts = sf_gather_across(sf_problem_cluster(&work->validator->problem), work->doubts,
                                     kept, sizeof *doubts, work->memory, &place);
    *count = place.total;
    return doubts;
}

/* Sorts the doubts, and counts those that need finishing. */
static int64_t count_doubtful(const settling *work, doubt *doubts, int64_t count) {
    qsort(doubts, (size_t)count, sizeof *doubts, most_doubtful_first);
    for (double left = UNFINISHED_SHARE * work->least_loss; count > 0 && !doubts[count - 1].open;
         count--) {
        left -= doubts[count - 1].width;
        if (left < 0) {
            break;
        }
    }
    return count;
}

static void pin(settling *work, int64_t unit, double error) {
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
 * NaN if it has no step, and 0 if another process has it. */
static double allowed_error(const settling *work, bool exactly, int64_t unit, int64_t count) {
    const sf_validator *validator = work->validator;
    const sf_range members = sf_unit_members(&validator->units, unit);
    if (members.count == 0) {
        return 0;
    }
    const int64_t row = validator->units.rows[members.first];
    if (isnan(validator->result.scores[row])) {
        return NAN;
    }
    const double fair = FINISHED_SHARE * work->least_loss /
                        (2 * (double)count * sf_problem_share(&validator->problem, row));
    const double scale = 1 + fabs(validator->point.scores[row]);
    return exactly ? EXACT_ERROR * scale : fair / sf_max(1, fabs(validator->slopes[row]));
}

/* Iterates the listed units that have a step, and leaves in the list those still to refit. */
static steadfit_status iterate(settling *work, bool exactly, int64_t *listed, int64_t *count) {
    sf_validator *validator = work->validator;
    int64_t *units = SF_NEW(work->memory, int64_t, *count);
    double *allowed = SF_NEW(work->memory, double, *count);
    sf_finishing finishing = {0, units, allowed, work->brackets.largest_form,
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
    SF_TRY(sf_finish_rows(validator, &finishing));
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
static steadfit_status refit(settling *work, double budget, const int64_t *listed, int64_t count,
                             bool *complete) {
    sf_validator *validator = work->validator;
    sf_refitting refitting = {
        .count = (int64_t)sf_min((double)count, 20 + budget / sf_refit_cost(validator)),
        .units = listed,
        .tolerance = sf_refit_tolerance(&validator->problem),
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

static void name_method(sf_validator *validator, bool all, bool proven, bool complete) {
    sf_held_out *result = &validator->result;
    if (complete &&
        (all || (validator->problem.loss.kind->quadratic && validator->trusts_factor))) {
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

steadfit_status sf_settle(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const int64_t rows = sf_problem_rows(problem);
    const int64_t scores = rows * problem->loss.outputs;
    const int64_t units = validator->units.place.total;
    settling work = {
        validator,
        &memory,
        {.nearest = SF_NEW(&memory, double, scores), .farthest = SF_NEW(&memory, double, scores)},
        SF_NEW(&memory, double, rows),
        SF_NEW(&memory, double, rows),
        SF_NEW(&memory, double, scores),
        SF_NEW(&memory, doubt, validator->units.count),
        0};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    SF_TRY(sf_bracket(validator, &work.brackets));
    weigh_doubts(&work);
    const bool closed_form = problem->loss.kind->quadratic && validator->trusts_factor;
    const bool iterates = sf_steps_singly(validator) && validator->trusts_factor && !closed_form;
    const double each_to_finish =
        iterates ? STEPS_TO_FINISH * sf_finish_row_cost(problem) : sf_refit_cost(validator);
    const double each_to_settle =
        iterates ? STEPS_TO_SETTLE * sf_finish_row_cost(problem) : each_to_finish;
    const bool all =
        !closed_form && (double)units * each_to_finish <=
                            (validator->trusts_factor ? AFFORDABLE_FOR_ALL : SF_REFIT_BUDGET);
    int64_t wanted = 0;
    doubt *doubts = gather_doubts(&work, all, &wanted);
    int64_t *listed = SF_NEW(&memory, int64_t, wanted);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    wanted = all ? wanted : count_doubtful(&work, doubts, wanted);
    const bool provable = work.brackets.proven && (double)wanted * each_to_settle <= PROOF_BUDGET;
    const double budget = provable || closed_form ? PROOF_BUDGET : SF_REFIT_BUDGET / 2;
    int64_t count = validator->result.refitted =
        (int64_t)sf_min((double)wanted, all ? INFINITY : 20 + budget / each_to_settle);
    bool complete = count == wanted;
    for (int64_t k = 0; k < count; k++) {
        listed[k] = doubts[k].unit;
    }
    if (iterates) {
        SF_TRY(iterate(&work, all, listed, &count));
    }
    SF_TRY(refit(&work, budget, listed, count, &complete));
    weigh_doubts(&work);
    name_method(validator, all, work.brackets.proven, complete);
    return STEADFIT_OK;
}
