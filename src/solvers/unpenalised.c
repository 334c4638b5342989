#include "solvers/unpenalised.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/submatrix.h"
#include "solvers/smooth/hessian.h"
#include "solvers/solver.h"

/* The gradient's error is the root of this, and a path's first l1 inherits it. */
static const double TOLERANCE = 1e-14;

/* A loss that is never 0 gets this low only as the weights grow without limit. */
static const double SEPARATED = 1e-11;

steadfit_status sf_unpenalised_find(sf_unpenalised *part, const sf_problem *whole,
                                    sf_arena *memory) {
    const sf_design *design = whole->design;
    const int64_t candidates = whole->penalty.factors != NULL ? design->x->columns : 0;
    *part = (sf_unpenalised){.columns = SF_NEW(memory, int64_t, candidates),
                             .problem = sf_problem_unpenalised(whole)};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t j = 0; j < candidates; j++) {
        part->columns[part->count] = j;
        const sf_limits limits = sf_penalty_limits(whole, j);
        part->count += whole->penalty.factors[j] == 0 && isinf(limits.low) && isinf(limits.high);
    }
    SF_TRY(sf_design_subset(design, part->count, part->columns, memory, &part->design));
    part->design.intercept = whole->penalty.free_intercept;
    part->problem.design = &part->design;

    return STEADFIT_OK;
}

steadfit_status sf_unpenalised_fit(const sf_unpenalised *part, const sf_problem *whole,
                                   sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &part->problem;
    const int32_t outputs = problem->loss.outputs;
    steadfit_error *error = whole->design->run->error;
    sf_solution fitted = {.coefficients = SF_NEW(&memory, double, sf_problem_size(problem)),
                          .scores = solution->scores};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (sf_problem_size(problem) == 0) {
        return STEADFIT_OK;
    }
    const sf_stopping stopping = sf_stopping_for(problem, TOLERANCE);
    SF_TRY(sf_solve(problem, &stopping, NULL, &fitted));
    if (part->count > 0 && problem->loss.kind->never_zero && fitted.objective < SEPARATED) {
        return SF_FAIL(error, STEADFIT_FIT_FAILED,
                       "the columns with a penalty factor of 0 separate the classes, so their "
                       "weights grow without limit; give them a positive factor");
    }
    for (int64_t j = 0; j < sf_design_width(&part->design); j++) {
        const int64_t column = j < part->count ? part->columns[j] : whole->design->x->columns;
        memcpy(solution->coefficients + column * outputs, fitted.coefficients + j * outputs,
               (size_t)outputs * sizeof(double));
    }
    return STEADFIT_OK;
}

/* ---- Duals that suit them ---- */

/* What may be left of v = mean a_i z_i, as a share of the bound on it, is rounding. */
static const double BALANCED = 1e-12;

typedef struct projection {
    const sf_problem *problem; /* of the free part */
    sf_passes passes;
    sf_hessian hessian;
    double *duals;
    double *room; /* plays the part of the curvatures */
    double *sum;
    double *shifts; /* of the scores */
    double *moves;
} projection;

/* Sets `sum` to v. Returns its largest entry beside the Cauchy-Schwarz bound on it. */
static double imbalance(projection *work) {
    const sf_problem *problem = work->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_problem_rows(problem);
    double total = 0;
    for (int64_t i = 0; i < rows * outputs; i++) {
        work->moves[i] = sf_problem_share(problem, i / outputs) * work->duals[i];
        total += fabs(work->moves[i]);
    }
    total = sf_rows_sum(problem->design->x, total);
    sf_passes_transpose(&work->passes, work->moves, work->sum);
    double worst = 0;
    for (int64_t j = 0; j < sf_problem_size(problem); j++) {
        worst = sf_max(worst, fabs(work->sum[j]) / sqrt(total * work->hessian.diagonal[j]));
    }
    return worst;
}

/* A Newton step of the free coefficients, applied to first order. It moves a dual by its room
 * times the shift of its score; the shifts' largest size is returned. */
static double project_once(projection *work) {
    const int32_t outputs = work->problem->loss.outputs;
    const int64_t rows = sf_problem_rows(work->problem);
    sf_hessian_solve(&work->hessian, work->sum);
    sf_passes_run(&work->passes, (sf_pass){.coefficients = work->sum, .scores = work->shifts});
    sf_loss_hessian_product(&work->problem->loss, rows, work->room, work->shifts, work->moves);
    double largest = 0;
    for (int64_t i = 0; i < rows * outputs; i++) {
        work->duals[i] -= work->moves[i];
        largest = sf_max(largest, fabs(work->shifts[i]));
    }
    return sf_rows_max(work->problem->design->x, largest);
}

/* With one output a dual's room is its size, so shifts below 1 keep its sign, and a final shrink
 * keeps it between 0 and where it was. Softmax's probabilities stay positive below 1/2. The duals
 * of a quadratic loss may go anywhere. */
static steadfit_status project(projection *work, const double *probabilities, bool *feasible) {
    const int32_t outputs = work->problem->loss.outputs;
    const int64_t count = sf_problem_rows(work->problem) * outputs;
    const bool simplex = sf_loss_is_simplex(&work->problem->loss);
    const bool unbounded = work->problem->loss.kind->quadratic;
    for (int64_t i = 0; i < count; i++) {
        work->room[i] = unbounded ? 1 : simplex ? probabilities[i] : fabs(work->duals[i]);
    }
    SF_TRY(sf_hessian_update(&work->hessian, (sf_hessian_plan){.sample = INFINITY}, work->room));
    double shift = 0;
    bool balanced = imbalance(work) <= BALANCED;
    for (int round = 0; round < 3 && !balanced; round++) {
        const double largest = project_once(work);
        shift += unbounded ? 0 : largest;
        balanced = imbalance(work) <= BALANCED;
    }
    for (int64_t i = 0; i < count && !simplex; i++) {
        work->duals[i] /= 1 + shift;
    }
    *feasible = balanced && shift < 0.5;
    return STEADFIT_OK;
}

steadfit_status sf_unpenalised_balance(const sf_unpenalised *part, const double *curvatures,
                                       double *duals, bool *feasible) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &part->problem;
    const int64_t count = sf_problem_rows(problem) * problem->loss.outputs;
    projection work = {.problem = problem,
                       .passes = sf_passes_create(problem->design, problem->loss.outputs, &memory),
                       .hessian = {.problem = problem},
                       .duals = duals,
                       .room = SF_NEW(&memory, double, count),
                       .sum = SF_NEW(&memory, double, sf_problem_size(problem)),
                       .shifts = SF_NEW(&memory, double, count),
                       .moves = SF_NEW(&memory, double, count)};
    const steadfit_status status = memory.failed ? SF_OUT_OF_MEMORY(problem->design->run->error)
                                                 : project(&work, curvatures, feasible);
    sf_arena_release(&work.hessian.memory);
    return status;
}
