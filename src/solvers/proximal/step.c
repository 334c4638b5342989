/* Evaluating a point, and the backtracking line search. */
#include <string.h>

#include "solvers/proximal/solver.h"

enum { MOST_CUTS = 40 };

static const double CUT = 0.4;
static const double ENOUGH = 0.01;

/* The last steps before a proof change F by less than the rounding of its sum. */
static const double ROUNDING = 1e-13;

static sf_totals evaluate_block(const void *context, const sf_block *block) {
    const sf_lasso *lasso = context;
    const sf_problem *problem = &lasso->smooth;
    const sf_loss *loss = &problem->loss;
    const sf_range rows = block->rows;
    const int64_t first = rows.first * loss->outputs;
    double *values = block->scratch[0];
    loss->kind->evaluate(loss, rows.count, block->scores, problem->targets + rows.first, values,
                         lasso->slopes + first, lasso->now.curvatures + first);
    memcpy(block->factors, lasso->slopes + first,
           (size_t)(rows.count * loss->outputs) * sizeof(double));
    sf_problem_weigh(problem, rows, loss->outputs, block->factors);
    return (sf_totals){{sf_problem_mean(problem, rows, values)}};
}

void sf_lasso_evaluate(sf_lasso *lasso, unsigned flags) {
    const sf_pass pass = {.coefficients = flags & SF_LASSO_RESCORE ? lasso->now.coefficients : NULL,
                          .scores = lasso->now.scores,
                          .map = evaluate_block,
                          .context = lasso,
                          .sum = flags & SF_LASSO_GRADIENT ? lasso->now.gradient : NULL};
    lasso->now.objective = sf_passes_run(&lasso->passes, pass).of[0];
    lasso->solution->passes += flags != 0;
    lasso->rows_stale = false;
    lasso->dual_state = SF_DUALS_STALE;
}

void sf_lasso_catch_up(sf_lasso *lasso) {
    if (lasso->rows_stale) {
        sf_lasso_evaluate(lasso, SF_LASSO_RESCORE | SF_LASSO_GRADIENT);
    }
}

double sf_lasso_objective(const sf_lasso *lasso) {
    return lasso->now.objective + sf_penalty_value(&lasso->penalty, lasso->live_count, lasso->live,
                                                   lasso->now.coefficients);
}

void sf_lasso_damp(const sf_lasso *lasso, sf_range rows) {
    const int64_t end = lasso->smooth.loss.outputs == 1 ? rows.first + rows.count : 0;
    const double least = lasso->damping;
    for (int64_t i = rows.first; i < end; i++) {
        lasso->now.curvatures[i] = sf_max(lasso->now.curvatures[i], least);
    }
}

static int64_t score_count(const sf_lasso *lasso) {
    return sf_problem_rows(&lasso->smooth) * lasso->smooth.loss.outputs;
}

void sf_lasso_mark(sf_lasso *lasso) {
    for (int64_t k = 0; k < lasso->live_count; k++) {
        lasso->before.coefficients[lasso->live[k]] = lasso->now.coefficients[lasso->live[k]];
    }
    memcpy(lasso->before.scores, lasso->now.scores, (size_t)score_count(lasso) * sizeof(double));
    lasso->before.objective = sf_lasso_objective(lasso);
}

static double pulled_back(double start, double share, double value) {
    return share > 0 ? start + share * (value - start) : start;
}

static void pull_back(sf_lasso *lasso, double share) {
    const sf_point *before = &lasso->before;
    const sf_point *now = &lasso->now;
    for (int64_t k = 0; k < lasso->live_count; k++) {
        const int64_t j = lasso->live[k];
        now->coefficients[j] = pulled_back(before->coefficients[j], share, now->coefficients[j]);
    }
    for (int64_t i = 0; i < score_count(lasso); i++) {
        now->scores[i] = pulled_back(before->scores[i], share, now->scores[i]);
    }
}

double sf_lasso_backtrack(sf_lasso *lasso, double model_change) {
    const sf_point *before = &lasso->before;
    const double level = before->objective * (1 + ROUNDING) + lasso->goal->floor;
    const double slope = ENOUGH * sf_min(0, model_change);
    double step = 1;
    for (int cuts = 0; step > 0 && !(sf_lasso_objective(lasso) <= level + step * slope); cuts++) {
        const double share = cuts < MOST_CUTS ? CUT : 0;
        pull_back(lasso, share);
        sf_lasso_evaluate(lasso, 0);
        step *= share;
    }
    /* A step that was far too long leant on rows where the loss is straight. */
    if (step < CUT) {
        lasso->damping = sf_min(lasso->damping / sf_max(step, 1e-9), 1);
    } else if (step == 1) {
        lasso->damping = sf_max(lasso->damping / 4, SF_LEAST_DAMPING);
    }
    return step;
}
