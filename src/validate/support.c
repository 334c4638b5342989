/* ALO for a model of one output with an L1 penalty or bounds: a Newton step for each row, as if the
 * zeros, the signs and the coefficients on a bound stayed as they are (Rahnama Rad and Maleki
 * 2020). The support is the rest. That is approximate even for squared loss, and poor once the
 * support is a large share of the rows. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "linalg/submatrix.h"
#include "validate/validator.h"

enum { MOST_REFITS = 16 };

/* A row with more leverage all but holds a column up alone, and the support would change. */
static const double TRUSTED_LEVERAGE = 0.8;

/* On standardised columns. It keeps a support with dependent columns factorable. */
static const double TOKEN_LAMBDA = 1e-8;
static const double TOKEN_FACTOR = 1e-10;

/* Small beside a held-out row's own effect on the fit. */
static const double REFIT_TOLERANCE = 1e-7;

/* A ridge problem with the same Hessian on the support. Scales carry the penalty factors, and a
 * large support is left in place, with the other columns scaled to 0. Each column gets its
 * place in that design, or -1, and its coefficient there. */
static steadfit_status pose_on_support(const sf_problem *whole, const double *coefficients,
                                       sf_arena *memory, sf_design *design, sf_problem *problem,
                                       int64_t *places, double *weights) {
    const int64_t width = whole->design->x->columns;
    int64_t *columns = SF_NEW(memory, int64_t, width);
    double *scales = SF_NEW(memory, double, width);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(whole->design->run->error);
    }
    int64_t count = 0;
    for (int64_t j = 0; j < width; j++) {
        columns[count] = j;
        count += coefficients[j] != 0 && !sf_penalty_binds(whole, j, coefficients[j]);
        places[j] = -1;
    }
    /* A design with no column at all could not be factored. */
    const bool copied = count <= width / 2 && count + whole->design->intercept > 0;
    *design = *whole->design;
    if (copied) {
        SF_TRY(sf_design_subset(whole->design, count, columns, memory, design));
    }
    if (whole->penalty.lambda == 0) {
        SF_TRY(
            sf_design_adapt(design, whole->weights, whole->penalty.free_intercept, true, memory));
    }
    for (int64_t k = 0; k < count; k++) {
        const int64_t place = copied ? k : columns[k];
        const double factor = whole->penalty.lambda > 0 && whole->penalty.factors != NULL
                                  ? whole->penalty.factors[columns[k]]
                                  : 1;
        scales[place] = sf_design_scale(design, place) / sqrt(fmax(factor, TOKEN_FACTOR));
        places[columns[k]] = place;
        weights[columns[k]] =
            coefficients[columns[k]] * sf_design_scale(whole->design, columns[k]) / scales[place];
    }
    design->scales = scales;
    *problem = *whole;
    problem->design = design;
    problem->penalty =
        (sf_penalty){.lambda = whole->penalty.lambda > 0 ? whole->penalty.lambda : TOKEN_LAMBDA,
                     .free_intercept = whole->penalty.free_intercept};
    return STEADFIT_OK;
}

static bool needs_refit(const sf_held_out *stepped, int64_t row) {
    return isnan(stepped->scores[row]) || stepped->leverages[row] > TRUSTED_LEVERAGE;
}

/* Takes over the steps, and refits the rows where they cannot be trusted, if those are few.
 * Otherwise it leaves the result without scores. */
static steadfit_status adopt_steps(sf_validator *validator, const sf_held_out *stepped) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    sf_held_out *result = &validator->result;
    int64_t *listed = SF_NEW(&memory, int64_t, units->count + 1);
    int64_t count = 0;
    for (int64_t unit = 0; unit < units->count && !memory.failed; unit++) {
        listed[count] = units->place.first + unit;
        count += needs_refit(stepped, units->rows[units->starts[unit]]);
    }
    sf_place place;
    listed = sf_rows_gather(problem->design->x, listed, count, sizeof *listed, &memory, &place);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (place.total > MOST_REFITS) {
        return STEADFIT_OK;
    }
    const size_t bytes = (size_t)sf_problem_rows(problem) * sizeof(double);
    memcpy(result->scores, stepped->scores, bytes);
    memcpy(result->leverages, stepped->leverages, bytes);
    memcpy(result->influences, stepped->influences, bytes);
    sf_refitting refitting = {.count = place.total,
                              .units = listed,
                              .tolerance = REFIT_TOLERANCE,
                              .scores = result->scores,
                              .influences = result->influences};
    SF_TRY(place.total > 0 ? sf_refit_units(validator, &refitting) : STEADFIT_OK);
    result->refitted = place.total;
    if (place.total > 0 && !refitting.converged) {
        sf_start_result(validator, result->method, result->how, true);
    }
    return STEADFIT_OK;
}

/* `weights` has each feature's coefficient in the support's view, by its place in the data. */
static steadfit_status step_on_support(sf_validator *validator, sf_validator *on_support,
                                       const double *weights) {
    /* Folds on the support alone would know which columns the held-out rows had chosen. */
    if (!on_support->factored) {
        return STEADFIT_OK;
    }
    memcpy(on_support->point.scores, validator->point.scores,
           (size_t)sf_problem_rows(&validator->problem) * sizeof(double));
    for (int64_t level = 0; level < on_support->drops.by_units; level++) {
        on_support->point.coefficients[sf_dropped_column(on_support, level)] =
            weights[on_support->drops.features[level]];
    }
    SF_TRY(sf_optimum_accept(on_support, validator->surveying));
    SF_TRY(sf_alo(on_support,
                  validator->surveying ? sf_policy_leverage_rows(&on_support->shape) : INFINITY));
    return adopt_steps(validator, &on_support->result);
}

static steadfit_status estimate(sf_validator *validator, bool *done) {
    SF_SCOPED_ARENA(memory);
    const sf_design *whole = validator->problem.design;
    int64_t *places = SF_NEW(&memory, int64_t, whole->x->columns);
    double *weights = SF_NEW(&memory, double, whole->x->columns);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(whole->run->error);
    }
    SF_TRY(sf_optimum_find(validator, validator->surveying));
    sf_start_result(validator, SF_HELD_OUT_APPROXIMATE,
                    validator->problem.penalty.bounds != NULL
                        ? "one Newton step for each row, on the free coefficients"
                        : "one Newton step for each row, on the support",
                    true);
    sf_design design;
    sf_problem problem;
    SF_TRY(pose_on_support(&validator->problem, validator->point.coefficients, &memory, &design,
                           &problem, places, weights));
    sf_held_out_request request = {.problem = &problem, .sampling = validator->request.sampling};
    request.sampling.levels.columns = places;
    sf_validator *on_support = NULL;
    SF_TRY(sf_validator_create(&request, validator->effort, &on_support));
    const steadfit_status status = step_on_support(validator, on_support, weights);
    sf_validator_free(on_support);
    *done = sf_is_forced(validator) || status != STEADFIT_OK || !sf_lacks_scores(validator);
    return status;
}

/* Without bounds, an L1 penalty's search for lambda takes folds. */
static bool is_chosen(const sf_validator *validator) {
    return validator->surveying && validator->problem.penalty.bounds != NULL &&
           sf_policy_takes_support(validator->shape.rows, validator->shape.columns);
}

static const char *refusal(const sf_validator *validator) {
    if (!sf_penalty_is_separable(&validator->problem)) {
        return "a penalty on each column by itself";
    }
    return validator->problem.loss.kind->kinked ? "a loss without a kink"
                                                : sf_needs_scalar_units(validator);
}

const sf_estimator sf_support_alo = {
    .name = "support-alo", .refusal = refusal, .is_chosen = is_chosen, .estimate = estimate};
