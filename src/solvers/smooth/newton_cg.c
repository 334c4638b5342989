/* Truncated Newton: conjugate gradients on Hessian-vector products, for problems whose Hessian
 * is too large to factor (Lin, Weng and Keerthi 2008; the preconditioner follows Hsia, Chiang and
 * Lin 2018). Its memory is a few vectors. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/gram.h"
#include "solvers/footprint.h"
#include "solvers/smooth/descent.h"

/* The pure diagonal splits the large cluster of eigenvalues at lambda; a part of it does not. */
static const double DIAGONAL_SHARE = 0.01;

/* No loss is negative. A quadratic model that sinks this many times F below 0 has met a flat
 * direction, along which more steps would only overflow. */
static const double ABSURD_FALL = 100;

static const double CYCLES_PER_COEFFICIENT = 16; /* for the vectors of one step */
static const double TYPICAL_PASSES = 70;
static const double QUADRATIC_PASSES = 30; /* one linear system is the whole problem */

/* The first step writes the five below that have an entry for each coefficient, and its direction.
 */
enum { STEP_VECTORS = 6 };

typedef struct truncated_newton {
    sf_descent descent;
    double *inverse_diagonal;
    double *row_factors;
    double *residual;
    double *preconditioned;
    double *search;
    double *product;
    double first_squares; /* of the gradient at the start */
} truncated_newton;

static steadfit_status update_diagonal(truncated_newton *state) {
    const sf_problem *problem = state->descent.problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_problem_global_rows(problem);
    const int64_t width = sf_design_width(problem->design);
    /* One diagonal serves all outputs, which keeps the steps free of a common shift. */
    sf_problem_row_curvatures(problem, state->descent.now.curvatures, state->row_factors);
    double *diagonal = state->product;
    SF_TRY(sf_gram_diagonal(problem->design, state->row_factors, diagonal));
    state->descent.passes.count++;
    /* With more columns than rows and no penalty, plain steps lead to the shortest solution. */
    const double share = problem->penalty.lambda == 0 && width > rows ? 0 : DIAGONAL_SHARE;
    const double lambda = problem->penalty.lambda;
    const double of_intercept =
        problem->penalty.free_intercept ? sf_min(lambda, sf_problem_curvature(problem)) : lambda;
    for (int64_t j = 0; j < width; j++) {
        const double penalty =
            j < problem->design->x->columns ? sf_penalty_diagonal(problem, j) : of_intercept;
        const double entry = share * diagonal[j] + penalty;
        for (int32_t k = 0; k < outputs; k++) {
            state->inverse_diagonal[j * outputs + k] = entry > 0 ? 1 / entry : 1;
        }
    }
    return STEADFIT_OK;
}

static double precondition(const truncated_newton *state) {
    const sf_problem *problem = state->descent.problem;
    const int64_t size = sf_problem_size(problem);
    for (int64_t j = 0; j < size; j++) {
        state->preconditioned[j] = state->inverse_diagonal[j] * state->residual[j];
    }
    sf_remove_common_shift(problem, state->preconditioned);
    return problem->loss.kernels->dot(size, state->residual, state->preconditioned);
}

/* Solves H direction = -gradient, until the preconditioned residual's square has fallen to
 * `reduction` of its start, or the residual is a gradient that would meet the stopping rule. */
static steadfit_status solve_newton_system(truncated_newton *state, double reduction) {
    sf_descent *descent = &state->descent;
    const sf_problem *problem = descent->problem;
    const sf_kernels *kernels = problem->loss.kernels;
    const int64_t size = sf_problem_size(problem);
    for (int64_t j = 0; j < size; j++) {
        descent->direction[j] = 0;
        state->residual[j] = -descent->now.gradient[j];
    }
    double squares = precondition(state);
    const double enough = reduction * squares;
    double objective = descent->now.objective;
    memcpy(state->search, state->preconditioned, (size_t)size * sizeof(double));
    for (int64_t count = 0; squares > enough && count < 20 + 4 * size; count++) {
        sf_problem_hessian_product(problem, &descent->passes, descent->now.curvatures,
                                   state->search, state->product);
        const double curvature = kernels->dot(size, state->search, state->product);
        if (!(curvature > 0)) { /* flat: the line search finds how far to go */
            kernels->add(size, count == 0, state->search, descent->direction);
            break;
        }
        kernels->add(size, squares / curvature, state->search, descent->direction);
        kernels->add(size, -squares / curvature, state->product, state->residual);
        objective -= squares * squares / curvature / 2;
        const double wanted =
            sf_min(sf_allowed_gap(descent->stopping, sf_max(objective, 0)), descent->next_proof);
        if (objective < -ABSURD_FALL * descent->now.objective ||
            2 * sf_descent_gap_at(descent, state->residual) <= wanted ||
            (double)descent->passes.count >= descent->stopping->max_passes) {
            break;
        }
        const double previous = squares;
        squares = precondition(state);
        for (int64_t j = 0; j < size; j++) {
            state->search[j] = state->preconditioned[j] + squares / previous * state->search[j];
        }
        SF_TRY(sf_run_poll(problem->design->run, "fitting", NAN));
    }
    return STEADFIT_OK;
}

/* Rough solves far from the optimum, and closer ones as the gradient falls. */
static double wanted_reduction(truncated_newton *state) {
    const sf_problem *problem = state->descent.problem;
    const double *gradient = state->descent.now.gradient;
    const double squares = problem->loss.kernels->dot(sf_problem_size(problem), gradient, gradient);
    state->first_squares = sf_max(state->first_squares, squares);
    if (problem->loss.kind->quadratic) {
        return 1e-16;
    }
    return sf_clamp(sqrt(squares / state->first_squares), 1e-8, 0.05);
}

static steadfit_status iterate(truncated_newton *state) {
    sf_descent *descent = &state->descent;
    bool over = false;
    bool met_before = false;
    SF_TRY(sf_descent_check(descent, &over));
    if (!over) {
        const sf_problem *problem = descent->problem;
        SF_TRY(sf_require_footprint(problem->design, problem->loss.outputs,
                                    (sf_footprint){.coefficients = STEP_VECTORS}));
    }
    for (int64_t count = 0; !over; count++) {
        /* The diagonal stops changing early, so it is renewed ever more rarely. */
        if ((count & (count - 1)) == 0 && count != 1) {
            SF_TRY(update_diagonal(state));
        }
        SF_TRY(solve_newton_system(state, wanted_reduction(state)));
        const bool cut_short = (double)descent->passes.count >= descent->stopping->max_passes;
        const bool meets_decrement = !cut_short && sf_descent_meets_decrement(descent);
        if ((meets_decrement && (met_before || descent->stopping->estimate_suffices)) ||
            sf_descent_is_stuck(descent)) {
            break;
        }
        /* A rough solve sees only the stiffest directions. Once they are gone, the rest show. */
        met_before = meets_decrement;
        descent->solution->converged = false;
        sf_descent_step(descent);
        SF_TRY(sf_descent_check(descent, &over));
    }
    return sf_descent_finish(descent);
}

static steadfit_status solve(const sf_problem *problem, const sf_stopping *stopping,
                             sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const int64_t size = sf_problem_size(problem);
    truncated_newton state = {.inverse_diagonal = SF_NEW(&memory, double, size),
                              .row_factors = SF_NEW(&memory, double, sf_problem_rows(problem)),
                              .residual = SF_NEW(&memory, double, size),
                              .preconditioned = SF_NEW(&memory, double, size),
                              .search = SF_NEW(&memory, double, size),
                              .product = SF_NEW(&memory, double, size)};
    SF_TRY(sf_descent_start(&state.descent, problem, stopping, solution, &memory));
    return iterate(&state);
}

/* A strong penalty bounds the condition number, and so the passes. It helps Newton's method
 * and sparse dual ascent as much, so it is counted only where they are out of the running. */
static double cost(const sf_problem *problem) {
    const double pass_cost = sf_pass_cost(problem->design, problem->loss.outputs) +
                             CYCLES_PER_COEFFICIENT * (double)sf_problem_size(problem);
    const double passes = problem->loss.kind->quadratic ? QUADRATIC_PASSES : TYPICAL_PASSES;
    if (problem->penalty.lambda == 0 || problem->design->scales != NULL ||
        problem->loss.kind->kinked || sf_matrix_is_sparse(problem->design->x) ||
        sf_newton.cost(problem) < passes * pass_cost) {
        return passes * pass_cost;
    }
    const double condition = sf_problem_condition(problem) * problem->total_weight;
    return sf_min(passes, 5 + 4 * pow(condition, 0.25)) * pass_cost;
}

const sf_method sf_newton_cg = {
    .name = "newton-cg",
    .needs = SF_NEEDS_SMOOTH_PENALTY | SF_NEEDS_CONVEXITY_AT_KINKS,
    .cost = cost,
    .rounds_kinks = true,
    .solve = solve,
};
