#include "validate/support.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "linalg/submatrix.h"
#include "solvers/solver.h"
#include "validate/dropped_levels.h"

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
        count += coefficients[j] != 0;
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
    problem->penalty.lambda = whole->penalty.lambda > 0 ? whole->penalty.lambda : TOKEN_LAMBDA;
    problem->penalty.l1 = 0;
    problem->penalty.factors = NULL;
    return STEADFIT_OK;
}

/* The row's score after a real fit without it. As in the step, n l1 and n lambda stay fixed.
 * The row is -1 if another process has it. */
static steadfit_status refit_row(const sf_held_out_request *request, const sf_solution *solution,
                                 int64_t row, sf_held_out *result) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = request->problem;
    const int64_t rows = sf_problem_rows(problem);
    const int64_t size = sf_problem_size(problem);
    double *weights = SF_NEW(&memory, double, rows);
    sf_solution refit = {.coefficients = SF_NEW(&memory, double, size),
                         .scores = SF_NEW(&memory, double, rows)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t i = 0; i < rows; i++) {
        weights[i] = sf_problem_weight(problem, i);
    }
    if (row >= 0) {
        const double *copies = request->sampling.copies;
        weights[row] -= weights[row] / (copies != NULL ? copies[row] : 1);
    }
    memcpy(refit.coefficients, solution->coefficients, (size_t)size * sizeof(double));
    const sf_refit without_row = {.run = problem->design->run,
                                  .problem = problem,
                                  .weights = weights,
                                  .levels = &request->sampling.levels};
    const sf_stopping goal = sf_stopping_for(problem, REFIT_TOLERANCE);
    SF_TRY(sf_refit_solve(&without_row, &goal, &refit));
    if (row >= 0) {
        double slope = 0;
        result->scores[row] = refit.converged ? refit.scores[row] : NAN;
        problem->loss.kind->evaluate(&problem->loss, 1, &result->scores[row],
                                     &problem->targets[row], &result->losses[row], &slope, NULL);
    }
    return STEADFIT_OK;
}

static bool is_doubtful(const sf_held_out *stepped, int64_t row) {
    return !stepped->alone[row] &&
           (isnan(stepped->scores[row]) || stepped->leverages[row] > TRUSTED_LEVERAGE);
}

static steadfit_status finish_rows(const sf_held_out_request *request, const sf_solution *solution,
                                   const sf_held_out *stepped, sf_held_out *result) {
    const sf_problem *problem = request->problem;
    const int64_t rows = sf_problem_rows(problem);
    int64_t own = 0;
    for (int64_t i = 0; i < rows; i++) {
        own += is_doubtful(stepped, i);
    }
    const sf_place place = sf_place_of(sf_problem_cluster(problem), own);
    const int64_t doubtful = place.total;
    /* Folds on the support alone would know which columns the held-out rows had chosen. */
    const bool usable = stepped->method != SF_HELD_OUT_K_FOLD && doubtful <= MOST_REFITS;
    result->method = SF_HELD_OUT_APPROXIMATE;
    result->how = "one Newton step for each row, on the support";
    result->refitted = doubtful;
    for (int64_t i = 0; i < rows; i++) {
        result->scores[i] = usable ? stepped->scores[i] : NAN;
        result->losses[i] = usable ? stepped->losses[i] : NAN;
    }
    for (int64_t k = 0, next = 0; k < doubtful && usable; k++) {
        const bool is_own = k >= place.first && k < place.first + own;
        while (is_own && !is_doubtful(stepped, next)) {
            next++;
        }
        SF_TRY(refit_row(request, solution, is_own ? next++ : -1, result));
    }
    return STEADFIT_OK;
}

steadfit_status sf_hold_out_on_support(const sf_held_out_request *request,
                                       const sf_solution *solution, sf_held_out *result) {
    SF_SCOPED_ARENA(memory);
    sf_design design;
    sf_problem problem;
    int64_t *places = SF_NEW(&memory, int64_t, request->problem->design->x->columns);
    double *weights = SF_NEW(&memory, double, request->problem->design->x->columns);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(request->problem->design->run->error);
    }
    SF_TRY(pose_on_support(request->problem, solution->coefficients, &memory, &design, &problem,
                           places, weights));
    sf_held_out_request on_support = *request;
    on_support.problem = &problem;
    on_support.sampling.levels.columns = places;
    sf_validator *validator = NULL;
    SF_TRY(sf_validator_create(&on_support, SF_SURVEY, &validator));
    steadfit_status status = sf_validator_alo_at(validator, solution->scores, weights);
    if (status == STEADFIT_OK) {
        status = finish_rows(request, solution, sf_validator_result(validator), result);
    }
    sf_validator_free(validator);
    return status;
}
