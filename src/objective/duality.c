#include "objective/duality.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "platform/blas.h"

typedef struct balancing {
    const sf_problem *problem;
    const double *duals;
    double *scales; /* of each separate output's positive and negative duals; or NULL */
    double *shift;  /* of a simplex; or NULL */
} balancing;

typedef struct output_duals {
    const sf_problem *problem;
    const double *duals; /* the first row's */
} output_duals;

static sf_totals sum_signs(const void *context, sf_range rows) {
    const output_duals *own = context;
    const int32_t outputs = own->problem->loss.outputs;
    double positives[SF_BLOCK_ROWS];
    double negatives[SF_BLOCK_ROWS];
    for (int64_t i = 0; i < rows.count; i++) {
        const double dual = own->duals[(rows.first + i) * outputs];
        positives[i] = (fabs(dual) + dual) / 2;
        negatives[i] = (fabs(dual) - dual) / 2;
    }
    return (sf_totals){{sf_problem_mean(own->problem, rows, positives),
                        sf_problem_mean(own->problem, rows, negatives)}};
}

/* Shrinks whichever sign outweighs the other. Every domain holds 0, so the duals stay inside. */
static bool balance_signs(balancing *balance, int32_t output) {
    const sf_problem *problem = balance->problem;
    sf_totals sums = sf_map_rows(problem->design->run, sf_problem_rows(problem), sum_signs,
                                 &(output_duals){problem, balance->duals + output});
    sf_rows_sum_array(problem->design->x, 2, sums.of);
    const double positive = sums.of[0];
    const double negative = sums.of[1];
    double *scales = balance->scales + 2LL * output;
    scales[0] = negative < positive ? negative / positive : 1;
    scales[1] = positive < negative ? positive / negative : 1;
    return !isnan(positive + negative);
}

static void probabilities_of(const sf_problem *problem, int64_t row, const double *duals,
                             double *probabilities) {
    for (int32_t k = 0; k < problem->loss.outputs; k++) {
        probabilities[k] = -duals[row * problem->loss.outputs + k];
    }
    probabilities[(int32_t)problem->targets[row]] += 1;
}

/* Softmax: the Newton step u of the intercepts, applied to first order, moves the probabilities
 * by (diag(p) - p p') u. That meets the condition, and keeps them positive while |u| < 1/2. */
static steadfit_status balance_classes(balancing *balance, sf_arena *memory, bool *feasible) {
    const sf_problem *problem = balance->problem;
    const int32_t outputs = problem->loss.outputs;
    double *shift = balance->shift = SF_NEW(memory, double, outputs);
    double *diagonal = SF_NEW(memory, double, outputs);
    double *panel = SF_NEW(memory, double, (int64_t)SF_BLOCK_ROWS *outputs);
    double *hessian = SF_NEW(memory, double, (int64_t)outputs *outputs);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    /* The last class's shift stays 0, which removes the common shift. */
    const int size = outputs - 1;
    for (int64_t done = 0; done < sf_problem_rows(problem); done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(sf_problem_all(problem), done, SF_BLOCK_ROWS);
        for (int64_t i = done; i < done + rows.count; i++) {
            const double share = sf_problem_share(problem, i);
            const double root = sqrt(share);
            double *p = panel + (i - done) * outputs;
            probabilities_of(problem, i, balance->duals, p);
            for (int k = 0; k < size; k++) {
                shift[k] += share * balance->duals[i * outputs + k];
                diagonal[k] += share * p[k] * (1 - p[k]);
                p[k] *= root;
            }
        }
        SF_BLAS(cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, size, (int)rows.count, -1, panel,
                            outputs, 1, hessian, size));
    }
    for (int64_t k = 0; k < size; k++) {
        hessian[k * size + k] = diagonal[k];
    }
    sf_rows_sum_array(problem->design->x, size, shift);

    sf_rows_sum_array(problem->design->x, (int64_t)size * size, hessian);
    SF_TRY(sf_cholesky(problem->design->run, size, hessian, feasible));
    if (*feasible) {
        sf_cholesky_solve(size, hessian, shift, 1);
    }
    for (int64_t k = 0; k < size; k++) {
        *feasible &= fabs(shift[k]) < 0.5;
    }
    return STEADFIT_OK;
}

static steadfit_status plan_balance(balancing *balance, sf_arena *memory, bool *feasible) {
    const sf_problem *problem = balance->problem;
    *feasible = true;
    if (problem->penalty.free_intercept && !sf_loss_is_simplex(&problem->loss)) {
        balance->scales = SF_NEW(memory, double, 2LL * problem->loss.outputs);
        if (memory->failed) {
            return SF_OUT_OF_MEMORY(problem->design->run->error);
        }
        for (int32_t k = 0; k < problem->loss.outputs; k++) {
            *feasible &= balance_signs(balance, k);
        }
    } else if (problem->penalty.free_intercept) {
        SF_TRY(balance_classes(balance, memory, feasible));
    }
    return STEADFIT_OK;
}

/* `duals` may be the given ones. `p` and `move` are scratch for one row's outputs. */
static void balance_rows(const balancing *balance, sf_range rows, double *p, double *move,
                         double *duals) {
    const sf_problem *problem = balance->problem;
    const int32_t outputs = problem->loss.outputs;
    const double *given = balance->duals + rows.first * outputs;
    const int64_t separate = balance->scales != NULL ? outputs : 1;
    for (int64_t k = 0; k < separate; k++) {
        const double positive_scale = balance->scales != NULL ? balance->scales[2 * k] : 1;
        const double negative_scale = balance->scales != NULL ? balance->scales[2 * k + 1] : 1;
#pragma omp simd
        for (int64_t i = k; i < rows.count * outputs; i += separate) {
            duals[i] = given[i] * (given[i] > 0 ? positive_scale : negative_scale);
        }
    }
    for (int64_t i = 0; i < rows.count && balance->shift != NULL; i++) {
        probabilities_of(problem, rows.first + i, balance->duals, p);
        sf_loss_hessian_product(&problem->loss, 1, p, balance->shift, move);
        for (int32_t k = 0; k < outputs; k++) {
            duals[i * outputs + k] -= move[k];
        }
    }
}

steadfit_status sf_duals_balance(const sf_problem *problem, double *duals, bool *feasible) {
    SF_SCOPED_ARENA(memory);
    double *p = SF_NEW(&memory, double, problem->loss.outputs);
    double *move = SF_NEW(&memory, double, problem->loss.outputs);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    balancing balance = {problem, duals, NULL, NULL};
    SF_TRY(plan_balance(&balance, &memory, feasible));
    if (*feasible) {
        balance_rows(&balance, (sf_range){0, sf_problem_rows(problem)}, p, move, duals);
    }
    return STEADFIT_OK;
}

static sf_totals balanced_block(const void *context, const sf_block *block) {
    const balancing *balance = context;
    const sf_problem *problem = balance->problem;
    const int32_t outputs = problem->loss.outputs;
    const sf_range rows = block->rows;
    double *duals = block->multipliers;
    balance_rows(balance, rows, block->scratch[0], block->scratch[1], duals);
    double *conjugates = block->scratch[0];
    sf_problem_conjugates(problem, rows, duals, conjugates);
    sf_problem_weigh(problem, rows, outputs, duals);
    return (sf_totals){{sf_problem_mean(problem, rows, conjugates)}};
}

steadfit_status sf_dual_bound(const sf_problem *problem, sf_passes *passes, const double *duals,
                              double *bound) {
    SF_SCOPED_ARENA(memory);
    double *sum = SF_NEW(&memory, double, sf_problem_size(problem));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    balancing balance = {problem, duals, NULL, NULL};
    bool feasible = true;
    SF_TRY(plan_balance(&balance, &memory, &feasible));
    *bound = 0; /* no loss is negative */
    if (feasible) {
        const sf_pass pass = {.map = balanced_block, .context = &balance, .sum = sum};
        const double conjugates = sf_passes_run(passes, pass).of[0];
        *bound = sf_max(0, -conjugates - sf_penalty_conjugate(problem, sum, 0));
    }
    return STEADFIT_OK;
}

typedef struct scored_duals {
    const sf_problem *problem;
    const double *scores;
    double *duals;
} scored_duals;

static sf_totals find_duals(const void *context, sf_range rows) {
    const scored_duals *work = context;
    const int32_t outputs = work->problem->loss.outputs;
    double *duals = work->duals + rows.first * outputs;
    sf_problem_losses(work->problem, rows, work->scores + rows.first * outputs, NULL, duals, NULL);
    for (int64_t i = 0; i < rows.count * outputs; i++) {
        duals[i] = -duals[i];
    }
    return (sf_totals){{0}};
}

void sf_duals_at(const sf_problem *problem, const double *scores, double *duals) {
    sf_map_rows(problem->design->run, sf_problem_rows(problem), find_duals,
                &(scored_duals){problem, scores, duals});
}

steadfit_status sf_dual_bound_at_scores(const sf_problem *problem, sf_passes *passes,
                                        const double *scores, double *bound) {
    SF_SCOPED_ARENA(memory);
    double *duals = SF_NEW(&memory, double, sf_problem_rows(problem) * problem->loss.outputs);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_duals_at(problem, scores, duals);
    return sf_dual_bound(problem, passes, duals, bound);
}
