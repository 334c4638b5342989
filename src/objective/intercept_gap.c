#include "objective/intercept_gap.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scalar.h"
#include "linalg/paging.h"
#include "linalg/sampling.h"
#include "objective/duality.h"

enum { LEAST_STRIDE = 16, FEWEST_ROWS = 16, MOST_ROWS = 2048 };

/* The few rows, as a problem without their values. */
typedef struct few_rows {
    sf_matrix shape;
    sf_design design;
    sf_problem problem;
    int64_t *rows;
    double *scores;
    double *duals;
    double *moved;
    double *conjugates;
} few_rows;

static double *pick_outputs(const few_rows *few, const double *values, sf_arena *memory) {
    const int32_t outputs = few->problem.loss.outputs;
    double *picked = SF_NEW(memory, double, few->shape.rows *outputs);
    for (int64_t i = 0; i < few->shape.rows && picked != NULL && values != NULL; i++) {
        memcpy(picked + i * outputs, values + few->rows[i] * outputs, outputs * sizeof *picked);
    }
    return picked;
}

static void pick_rows(const sf_problem *problem, sf_unbalanced point, sf_arena *memory,
                      few_rows *few) {
    const sf_matrix *x = problem->design->x;
    const int64_t stride = LEAST_STRIDE + sf_global_rows(x) / MOST_ROWS;
    few->rows = SF_NEW(memory, int64_t, x->rows / stride + 3);
    const int64_t count = few->rows != NULL ? sf_list_evenly(x, stride, few->rows) : 0;
    few->shape = (sf_matrix){.rows = count, .global = x->global};
    few->design = (sf_design){.run = problem->design->run, .x = &few->shape};
    few->problem = *problem;
    few->problem.design = &few->design;
    few->problem.targets = sf_pick(problem->targets, count, few->rows, memory);
    few->problem.weights = sf_pick(problem->weights, count, few->rows, memory);
    few->problem.offsets = sf_pick(problem->offsets, count, few->rows, memory);
    few->scores = pick_outputs(few, point.scores, memory);
    few->duals = pick_outputs(few, point.duals, memory);
    few->moved = pick_outputs(few, NULL, memory);
    few->conjugates = SF_NEW(memory, double, count);
}

/* The part of their terms that depends on the duals. */
static double row_terms(const few_rows *few, const double *duals) {
    const sf_loss *loss = &few->problem.loss;
    sf_problem_conjugates(&few->problem, sf_problem_all(&few->problem), duals, few->conjugates);
    for (int64_t i = 0; i < few->shape.rows; i++) {
        for (int64_t at = i * loss->outputs; at < (i + 1) * loss->outputs; at++) {
            few->conjugates[i] += duals[at] * few->scores[at];
        }
    }
    return sf_problem_global_mean(&few->problem, few->conjugates);
}

/* change = mean (a_i - moved_i) z_i. It spoils the duals. */
static void find_change(const sf_problem *problem, const few_rows *few, double *change) {
    const sf_matrix *x = problem->design->x;
    const sf_kernels *kernels = problem->loss.kernels;
    const int32_t outputs = problem->loss.outputs;
    kernels->add(few->shape.rows * outputs, -1, few->moved, few->duals);
    sf_problem_weigh(&few->problem, (sf_range){0, few->shape.rows}, outputs, few->duals);
    for (int64_t i = 0; i < few->shape.rows; i++) {
        const double *factors = few->duals + i * outputs;
        if (!sf_all_zero(outputs, factors)) {
            kernels->accumulate(x, (sf_range){few->rows[i], 1}, outputs, factors, change);
            kernels->add(outputs, 1, factors, change + x->columns * outputs);
        }
        sf_listed_row_passed(x, few->rows, i);
    }
    sf_sum_across(sf_problem_cluster(problem), sf_problem_size(problem), change);
    sf_design_view_sum(problem->design, outputs, change);
}

steadfit_status sf_intercept_gap(const sf_problem *problem, sf_unbalanced point, double *gap) {
    *gap = INFINITY;
    if (sf_problem_global_rows(problem) / LEAST_STRIDE < FEWEST_ROWS) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    const sf_kernels *kernels = problem->loss.kernels;
    const int32_t outputs = problem->loss.outputs;
    const int64_t penalised = sf_problem_penalised(problem);
    few_rows few;
    pick_rows(problem, point, &memory, &few);
    double *excess = SF_NEW(&memory, double, outputs);
    double *residual = SF_NEW(&memory, double, sf_problem_size(problem));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (point.duals == NULL) {
        sf_duals_at(&few.problem, few.scores, few.duals);
    }
    memcpy(few.moved, few.duals, (size_t)(few.shape.rows * outputs) * sizeof(double));
    kernels->add(outputs, -1, point.residual + penalised, excess);
    bool feasible = false;
    SF_TRY(sf_duals_shift_mean(&few.problem, excess, few.moved, &feasible));
    if (feasible) {
        const double before = row_terms(&few, few.duals);
        const double rows_part = point.row_terms + (row_terms(&few, few.moved) - before);
        find_change(problem, &few, residual);
        kernels->add(penalised, 1, point.residual, residual);
        *gap = sf_max(rows_part, 0) + sf_penalty_conjugate(problem, residual, 0);
    }
    return STEADFIT_OK;
}

steadfit_status sf_intercept_gap_or_pass(const sf_problem *problem, sf_passes *passes,
                                         sf_unbalanced point, double objective, double wanted,
                                         double *gap) {
    SF_TRY(sf_intercept_gap(problem, point, gap));
    if (*gap <= wanted) {
        return STEADFIT_OK;
    }
    double bound = 0;
    SF_TRY(point.duals != NULL ? sf_dual_bound(problem, passes, point.duals, &bound)
                               : sf_dual_bound_at_scores(problem, passes, point.scores, &bound));
    *gap = sf_max(objective - bound, 0);
    return STEADFIT_OK;
}
