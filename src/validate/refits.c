/* Real refits, each warm-started from the full fit where that cannot show in the result. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "platform/jobs.h"
#include "validate/validator.h"

/* A margin within this of the kink may be on it, for all that the solver can tell. */
static const double NEAR_KINK = 1e-3;

/* A decrease of F by so many tolerances is followed to about 1% of the move. */
static const double CLEAR_DECREASE = 1e4;
static const double SLIGHT_MOVE = 1e-3;

typedef struct refit_batch {
    const sf_validator *validator;
    const sf_refitting *refitting;
    atomic_bool converged;
} refit_batch;

static sf_unit_work refit_work(const sf_validator *validator) {
    if (!validator->factored) {
        return SF_REFIT_WITHOUT_FACTOR;
    }
    return sf_starts_warm(validator) ? SF_REFIT_FROM_FACTOR : SF_REFIT_FROM_ZERO;
}

double sf_affordable_refits(const sf_validator *validator, sf_budget budget) {
    return sf_policy_affords(&validator->shape, refit_work(validator), budget);
}

/* A score's error goes with the root of the gap, or at a kink with the gap itself. */
double sf_refit_tolerance(const sf_problem *problem) {
    return problem->loss.kind->kinked ? 1e-9 : 1e-13;
}

double sf_check_tolerance(const sf_validator *validator) {
    const sf_problem *problem = &validator->problem;
    if (problem->loss.kind->kinked) {
        return 1e-5;
    }
    /* With no factor to step by, a refit must be closer than one row's effect on F, which is about
     * 1 / n^2. Otherwise it stays at its start, or differs from it by the solver's noise. */
    if (!validator->factored && sf_starts_warm(validator)) {
        const double rows = (double)sf_problem_global_rows(problem);
        return sf_clamp(1e-3 / (rows * rows), 2 * sf_refit_tolerance(problem), 1e-7);
    }
    return 1e-7;
}

sf_refit sf_validator_refit(const sf_validator *validator, const sf_run *run, const double *weights,
                            bool drops_levels) {
    const sf_held_out_request *request = &validator->request;
    return (sf_refit){.run = run,
                      .problem = &validator->problem,
                      .weights = weights,
                      .levels = drops_levels ? &request->sampling.levels : NULL,
                      .learner = request->learner,
                      .learner_context = request->learner_context};
}

sf_stopping sf_validator_stopping(const sf_validator *validator, double tolerance) {
    const sf_problem *problem = &validator->problem;
    sf_stopping stopping = sf_stopping_for(problem, tolerance);
    stopping.estimate_suffices = tolerance > sf_refit_tolerance(problem);
    stopping.seed = validator->request.sampling.seed;
    /* Under a negligible penalty a row's whole effect on F lies below the floor for rounding, and
     * the fit that saw the row would pass for its refit. */
    if (validator->factored && problem->penalty.lambda > 0 && !stopping.estimate_suffices) {
        stopping.floor = 0;
    }
    return stopping;
}

/* The full objective at the refit, less the optimum. */
static double influence(const sf_validator *validator, sf_range members,
                        const sf_solution *solution, double *slopes) {
    const sf_problem *problem = &validator->problem;
    double objective = solution->objective;
    for (int64_t k = members.first; k < members.first + members.count; k++) {
        const int64_t row = validator->units.rows[k];
        double value = 0;
        sf_problem_losses(problem, (sf_range){row, 1},
                          solution->scores + row * problem->loss.outputs, &value, slopes, NULL);
        objective += validator->units.leaving[row] * value;
    }
    return problem->total_weight * sf_max(objective - validator->point.objective, 0);
}

/* A row that is alone in a column can move far and yet lower F by no more than a weak penalty on
 * that weight. The fit that saw it would then pass for an exact refit. So may one with no step.
 * It passes even for a rough refit once F is so near 0 that the floor for rounding stops that. */
static bool hides_in_tolerance(const sf_validator *validator, sf_range members,
                               const sf_stopping *stopping) {
    const double tolerance = stopping->tolerance;
    if (!validator->factored || stopping->estimate_suffices) {
        return validator->factored && tolerance * validator->point.objective < stopping->floor;
    }
    const int32_t outputs = validator->problem.loss.outputs;
    double decrease = 0;
    double moves = 0;
    for (int64_t k = members.first; k < members.first + members.count; k++) {
        const int64_t row = validator->units.rows[k];
        for (int64_t at = row * outputs; at < (row + 1) * outputs; at++) {
            const double move = validator->result.scores[at] - validator->point.scores[at];
            decrease += validator->units.leaving[row] * validator->slopes[at] * move / 2;
            moves += fabs(move) / (1 + fabs(validator->point.scores[at]));
        }
    }
    SF_ROWS_SUM_EACH(validator->problem.design->x, &decrease, &moves);
    return !(moves <= SLIGHT_MOVE ||
             decrease > CLEAR_DECREASE * tolerance * validator->point.objective);
}

/* With no penalty, wide data has many fits that meet every row. The shortest is the one that a fit
 * without the unit would give, and least squares finds it for any loss of the residuals. */
static steadfit_status start_at_shortest(const sf_validator *validator, sf_refit refit,
                                         const sf_stopping *stopping, sf_solution *solution) {
    sf_problem squared = validator->problem;
    const sf_loss_kind *loss = squared.loss.kind;
    if (!validator->kernel_form || squared.penalty.lambda > 0 || loss->quadratic ||
        loss->task != SF_REGRESSION || loss->link != &sf_identity_link) {
        return STEADFIT_OK;
    }
    squared.loss.kind = sf_loss_find("squared");
    refit.problem = &squared;
    return sf_refit_solve(&refit, stopping, solution);
}

static steadfit_status refit_unit(void *context, int64_t job, int worker, const sf_run *run) {
    (void)worker;
    SF_SCOPED_ARENA(memory);
    refit_batch *batch = context;
    const sf_validator *validator = batch->validator;
    const sf_refitting *refitting = batch->refitting;
    const sf_problem *problem = &validator->problem;
    const int64_t rows = sf_problem_rows(problem);
    const int32_t outputs = problem->loss.outputs;
    const size_t bytes = (size_t)sf_problem_size(problem) * sizeof(double);
    double *weights = SF_NEW(&memory, double, rows);
    double *slopes = SF_NEW(&memory, double, outputs);
    sf_solution solution = {.coefficients = SF_NEW(&memory, double, sf_problem_size(problem)),
                            .scores = SF_NEW(&memory, double, (rows * outputs))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const sf_range members = sf_unit_members(&validator->units, refitting->units[job]);
    const int64_t *unit_rows = validator->units.rows + members.first;
    sf_weigh_without(problem, &validator->units, refitting->units[job], weights);
    const sf_stopping stopping = sf_validator_stopping(validator, refitting->tolerance);
    if (sf_starts_warm(validator) && !hides_in_tolerance(validator, members, &stopping)) {
        memcpy(solution.coefficients, validator->point.coefficients, bytes);
        solution.preconditioner = validator->well_conditioned ? &validator->hessian : NULL;
    }
    const bool drops_levels =
        validator->drops.total > 0 &&
        sf_rows_any(problem->design->x, sf_unit_drops_level(validator, refitting->units[job]));
    const sf_refit refit = sf_validator_refit(validator, run, weights, drops_levels);
    SF_TRY(start_at_shortest(validator, refit, &stopping, &solution));
    SF_TRY(sf_refit_solve(&refit, &stopping, &solution));
    if (!solution.converged) {
        batch->converged = false;
    }
    const double rise = influence(validator, members, &solution, slopes);
    for (int64_t k = 0; k < members.count && refitting->scores != NULL; k++) {
        const int64_t at = unit_rows[k] * outputs;
        memcpy(refitting->scores + at, solution.scores + at, (size_t)outputs * sizeof(double));
        if (refitting->influences != NULL && !(refitting->influences[unit_rows[k]] > 0)) {
            refitting->influences[unit_rows[k]] = rise;
        }
    }
    if (refitting->coefficients != NULL) {
        memcpy(refitting->coefficients + job * sf_problem_size(problem), solution.coefficients,
               bytes);
    }
    return STEADFIT_OK;
}

static void serialise_refits(sf_state *state, void *context) {
    refit_batch *batch = context;
    const sf_problem *problem = &batch->validator->problem;
    const sf_refitting *refitting = batch->refitting;
    batch->converged = sf_serialise_flag(state, batch->converged);
    SF_SERIALISE_ARRAY(state, refitting->scores, sf_problem_rows(problem) * problem->loss.outputs);
    SF_SERIALISE_ARRAY(state, refitting->influences, sf_problem_rows(problem));
    SF_SERIALISE_ARRAY(state, refitting->coefficients, refitting->count * sf_problem_size(problem));
}

steadfit_status sf_refit_units(const sf_validator *validator, sf_refitting *refitting) {
    refit_batch batch = {validator, refitting, true};
    SF_TRY(sf_run_checkpointed_jobs(validator->problem.design->run, "refitting", refitting->count,
                                    sf_unit_operations(&validator->shape, refit_work(validator)),
                                    refit_unit, serialise_refits, &batch));
    refitting->converged = batch.converged;
    return STEADFIT_OK;
}

/* Holds an estimate to real refits of a few units, drawn at random. */

enum { FEWEST = 6, MOST = 32 };

steadfit_status sf_check_sample(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_loss *loss = &problem->loss;
    const sf_units *units = &validator->units;
    sf_held_out *result = &validator->result;
    int64_t *order = SF_NEW(&memory, int64_t, units->place.total);
    double *slopes = SF_NEW(&memory, double, loss->outputs);
    const double affordable = sf_clamp(sf_affordable_refits(validator, SF_FOR_CHECK), FEWEST, MOST);
    sf_refitting refitting = {
        .count = sf_min_count(units->place.total, (int64_t)affordable),
        .units = order,
        .tolerance = sf_check_tolerance(validator),
        .scores = SF_NEW(&memory, double, (sf_problem_rows(problem) * loss->outputs))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t unit = 0; unit < units->place.total; unit++) {
        order[unit] = unit;
    }
    sf_shuffle(sf_random(validator->request.sampling.seed, 3), units->place.total, order);
    SF_TRY(sf_refit_units(validator, &refitting));
    double squares = 0;
    double excess = 0;
    double rows = 0;
    for (int64_t item = 0; item < refitting.count; item++) {
        const sf_range members = sf_unit_members(units, order[item]);
        for (int64_t k = members.first; k < members.first + members.count; k++) {
            const int64_t at = units->rows[k] * loss->outputs;
            const sf_range row = {units->rows[k], 1};
            if (units->leaving[row.first] == 0) {
                continue;
            }
            double values[2];
            sf_problem_losses(problem, row, result->scores + at, &values[0], slopes, NULL);
            sf_problem_losses(problem, row, refitting.scores + at, &values[1], slopes, NULL);
            for (int32_t output = 0; output < loss->outputs; output++) {
                squares += pow(result->scores[at + output] - refitting.scores[at + output], 2);
            }
            excess += values[0] - values[1];
            rows++;
        }
    }
    SF_ROWS_SUM_EACH(problem->design->x, &squares, &excess, &rows);
    result->checked = refitting.count;
    result->check_score_rms = sqrt(squares / (rows * loss->outputs));
    result->check_loss_error = excess / rows;
    return STEADFIT_OK;
}

static double slope_of(const sf_problem *problem, int64_t row, int32_t output, double score) {
    const sf_loss_kind *each = problem->loss.kind->each_class;
    return each == NULL ? sf_problem_slope(problem, row, score)
                        : each->slope(problem->loss.parameter, score,
                                      sf_sign_against_rest(problem->targets[row], output));
}

/* A unit whose loss is flat around each of its scores leaves the optimum where it is, unless it
 * drops a level. */
static bool can_change(const sf_validator *validator, int64_t unit) {
    const sf_problem *problem = &validator->problem;
    bool pulls = !problem->loss.kind->kinked ||
                 sf_unit_drops_level(validator, validator->units.place.first + unit);
    for (int64_t k = validator->units.starts[unit]; k < validator->units.starts[unit + 1] && !pulls;
         k++) {
        const int64_t row = validator->units.rows[k];
        const double *scores = validator->point.scores + row * problem->loss.outputs;
        for (int32_t output = 0; output < problem->loss.outputs; output++) {
            pulls |= slope_of(problem, row, output, scores[output] - NEAR_KINK) != 0 ||
                     slope_of(problem, row, output, scores[output] + NEAR_KINK) != 0;
        }
    }
    return pulls;
}

/* Lists this process's own, and counts them. */
static int64_t list_changeable(sf_validator *validator, int64_t *listed) {
    int64_t count = 0;
    for (int64_t unit = 0; unit < validator->units.count; unit++) {
        listed[count] = validator->units.place.first + unit;
        count += can_change(validator, unit);
    }
    return count;
}

/* As many refits as there would be folds are always worth it. */
static steadfit_status refit_changeable(sf_validator *validator, bool *done) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    sf_held_out *result = &validator->result;
    int64_t *listed = SF_NEW(&memory, int64_t, units->count + 1);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    /* Where softmax's Hessian was too dear to factor, a refit for each row is dearer still. */
    const bool spares =
        sf_loss_is_simplex(&problem->loss) && sf_penalty_is_smooth(problem) && units->largest == 1;
    const sf_budget budget = sf_is_forced(validator) ? SF_UNLIMITED
                             : spares                ? SF_FOR_SMALL_PROBLEM
                                                     : SF_FOR_EXACTNESS;
    const double affordable = sf_max(SF_MOST_FOLDS, sf_affordable_refits(validator, budget));
    *done =
        validator->kernel_form ||
        sf_rows_sum(problem->design->x, (double)list_changeable(validator, listed)) <= affordable;
    if (!*done) {
        return STEADFIT_OK;
    }
    SF_TRY(sf_optimum_find(validator, false));
    sf_place place;
    listed = sf_rows_gather(problem->design->x, listed, list_changeable(validator, listed),
                            sizeof *listed, &memory, &place);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    *done = (double)place.total <= 2 * affordable;
    if (!*done) {
        return STEADFIT_OK;
    }
    sf_start_result(validator, SF_HELD_OUT_EXACT, "a refit for each one that can change the model",
                    true);
    for (int64_t k = 0; k < units->starts[units->count]; k++) {
        const int64_t at = units->rows[k] * problem->loss.outputs;
        memcpy(result->scores + at, validator->point.scores + at,
               (size_t)problem->loss.outputs * sizeof(double));
        result->influences[units->rows[k]] = 0;
    }
    sf_refitting refitting = {.count = place.total,
                              .units = listed,
                              .tolerance = sf_refit_tolerance(problem),
                              .scores = result->scores,
                              .influences = result->influences};
    SF_TRY(sf_refit_units(validator, &refitting));
    result->refitted = refitting.count;
    result->method = refitting.converged && !sf_is_partly_penalised(validator)
                         ? SF_HELD_OUT_EXACT
                         : SF_HELD_OUT_APPROXIMATE;
    return STEADFIT_OK;
}

static steadfit_status estimate(sf_validator *validator, bool *done) {
    return validator->factored ? sf_refine_all(validator, done) : refit_changeable(validator, done);
}

static bool is_chosen(const sf_validator *validator) {
    return !validator->surveying;
}

const sf_estimator sf_exact_refits = {
    .name = "refit", .factor = SF_MAY_USE_FACTOR, .is_chosen = is_chosen, .estimate = estimate};
