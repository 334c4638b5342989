/* For any duals a in the loss's domain, with v = mean a_i z_i,
 *
 *   D(a) = -mean conjugate(-a_i) - penalty*(v)  <=  F*.
 *
 * penalty* is finite only if v is 0 at the free coefficients and, without L2, within the L1
 * penalty elsewhere. The first is met by a small move of the duals, the second by shrinking them.
 *
 * A bound waives either on its own side. But a coefficient without a penalty that lies inside its
 * bounds needs v = 0 too, and the set of those changes. So the solver itself brings their slopes
 * down to rounding.
 */
#include <float.h>

#include "base/error.h"
#include "linalg/gram.h"
#include "objective/duality.h"
#include "solvers/proximal/proximal_newton.h"

/* Sums from a Gram matrix keep about this share of the loss that the stopping rule's floor comes
 * from. */
static const double GRAM_ROUNDING_IN_FLOORS = 1e5;

/* What counts as rounding in a slope: shares of the rows' slopes, and of what their scores add. */
static const double OF_SLOPES = 1e-11;
static const double OF_SCORES = 1e-14;

steadfit_status sf_lasso_size_unpenalised(sf_lasso *lasso) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &lasso->smooth;
    const sf_design *design = problem->design;
    const sf_elastic_net *penalty = &lasso->penalty;
    const bool absent = penalty->l1 == 0 && penalty->l2 == 0;
    bool needed = absent;
    for (int64_t j = 0; j < design->x->columns && penalty->limits != NULL; j++) {
        needed |= penalty->factors[j] == 0;
    }
    lasso->unpenalised_sizes = NULL;
    if (!needed || penalty->limits == NULL) {
        return STEADFIT_OK;
    }
    double *shares = SF_NEW(&memory, double, sf_problem_rows(problem));
    double *sizes = SF_NEW(&lasso->memory, double, penalty->count);
    if (memory.failed || lasso->memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        shares[i] = sf_problem_share(problem, i);
    }
    SF_TRY(sf_gram_diagonal(design, shares, sizes));
    for (int64_t j = 0; j < penalty->count; j++) {
        /* A pass sums a column before it takes the centre off. */
        const double center =
            j < design->x->columns ? sf_design_center(design, j) * sf_design_scale(design, j) : 0;
        sizes[j] = absent || penalty->factors[j] == 0
                       ? sqrt(sizes[j]) + OF_SCORES / OF_SLOPES * fabs(center)
                       : 0;
    }
    lasso->unpenalised_sizes = sizes;
    return STEADFIT_OK;
}

void sf_lasso_measure_rounding(sf_lasso *lasso) {
    const sf_problem *problem = &lasso->smooth;
    if (lasso->unpenalised_sizes == NULL || lasso->rows_stale) {
        return;
    }
    double squares = 0;
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        const double size = OF_SLOPES * fabs(lasso->slopes[i]) +
                            OF_SCORES * fabs(lasso->now.curvatures[i] * lasso->now.scores[i]);
        squares += sf_problem_share(problem, i) * size * size;
    }
    lasso->rounding = sqrt(sf_rows_sum(problem->design->x, squares));
}

typedef struct scaled_duals {
    const sf_lasso *lasso;
    double scale;
} scaled_duals;

static void scale_block(const scaled_duals *scaled, const sf_block *block) {
    const int32_t outputs = scaled->lasso->smooth.loss.outputs;
    const double *duals = scaled->lasso->duals + block->rows.first * outputs;
    const double scale = scaled->scale;
    for (int64_t i = 0; i < block->rows.count * outputs; i++) {
        block->multipliers[i] = scale * duals[i];
    }
}

static sf_totals weigh_block(const void *context, const sf_block *block) {
    const sf_problem *problem = &((const scaled_duals *)context)->lasso->smooth;
    scale_block(context, block);
    sf_problem_weigh(problem, block->rows, problem->loss.outputs, block->multipliers);
    return (sf_totals){{0}};
}

static sf_totals conjugate_block(const void *context, const sf_block *block) {
    const sf_problem *problem = &((const scaled_duals *)context)->lasso->smooth;
    scale_block(context, block);
    sf_problem_conjugates(problem, block->rows, block->multipliers, block->scratch[0]);
    return (sf_totals){{sf_problem_mean(problem, block->rows, block->scratch[0])}};
}

/* The coefficients that are outside the working set lie between those that are. */
static double steepest_of_others(const sf_lasso *lasso) {
    double steepest = 0;
    for (int64_t k = 0, first = 0; k <= lasso->working_count; k++) {
        const int64_t end = k < lasso->working_count ? lasso->working[k] : lasso->penalty.count;
        steepest = sf_elastic_net_steepest(&lasso->penalty, (sf_range){first, end - first},
                                           lasso->now.coefficients, lasso->dual_gradient, steepest);
        first = end + 1;
    }
    return steepest;
}

static double steepest_of_all(const sf_lasso *lasso) {
    double steepest = lasso->steepest_other;
    for (int64_t k = 0; k < lasso->working_count; k++) {
        steepest = sf_elastic_net_steepest(&lasso->penalty, (sf_range){lasso->working[k], 1},
                                           lasso->now.coefficients, lasso->dual_gradient, steepest);
    }
    return steepest;
}

steadfit_status sf_lasso_find_duals(sf_lasso *lasso) {
    const sf_problem *problem = &lasso->smooth;
    const int64_t count = sf_problem_rows(problem) * problem->loss.outputs;
    for (int64_t i = 0; i < count; i++) {
        lasso->duals[i] = -lasso->slopes[i];
    }
    bool feasible = true;
    SF_TRY(lasso->free.count > 0 ? sf_unpenalised_balance(&lasso->free, lasso->now.curvatures,
                                                          lasso->duals, &feasible)
                                 : sf_duals_balance(problem, lasso->duals, &feasible));
    const scaled_duals slopes = {lasso, -1};
    sf_passes_run(&lasso->passes,
                  (sf_pass){.map = weigh_block, .context = &slopes, .sum = lasso->dual_gradient});
    lasso->solution->passes++;
    lasso->steepest_other = steepest_of_others(lasso);
    lasso->dual_state = feasible ? SF_DUALS_FEASIBLE : SF_DUALS_INFEASIBLE;
    return STEADFIT_OK;
}

/* -mean conjugate(-scale a_i). For squared loss the gradient gives it without the rows: the
 * duals are the residuals, less their mean if the intercept is free. */
static double dual_loss(sf_lasso *lasso, double scale) {
    if (!lasso->rows_stale) {
        const scaled_duals scaled = {lasso, scale};
        const sf_pass pass = {.map = conjugate_block, .context = &scaled};
        return -sf_passes_run(&lasso->passes, pass).of[0];
    }
    const sf_problem *problem = &lasso->smooth;
    const sf_point *now = &lasso->now;
    const int64_t penalised = sf_problem_penalised(problem);
    const double mean = problem->penalty.free_intercept ? now->gradient[penalised] : 0;
    return scale * (2 - scale) * (now->objective - mean * mean / 2) -
           scale * problem->loss.kernels->dot(penalised, lasso->dual_gradient, now->coefficients);
}

/* penalty*(scale v). The duals were moved to suit the free intercept, and without bounds also the
 * columns of factor 0. */
static double dual_penalty(const sf_lasso *lasso, double scale) {
    const sf_elastic_net *penalty = &lasso->penalty;
    double sum = 0;
    for (int64_t j = 0; j < sf_problem_penalised(&lasso->smooth); j++) {
        const double pull = -scale * lasso->dual_gradient[j];
        const double slack = sf_lasso_slack(lasso, j);
        if (slack > 0 && fabs(pull) <= slack) {
            sum += pull * lasso->now.coefficients[j];
        } else if (penalty->limits != NULL ||
                   (penalty->factors[j] > 0 && fabs(pull) > penalty->factors[j] * penalty->l1)) {
            sum += sf_elastic_net_conjugate(penalty, j, pull);
        }
    }
    return sum;
}

static bool gram_can_prove(const sf_lasso *lasso, double wanted) {
    return lasso->free.count == 0 && wanted > GRAM_ROUNDING_IN_FLOORS * lasso->stopping->floor;
}

steadfit_status sf_lasso_gap(sf_lasso *lasso, double *gap) {
    const sf_elastic_net *penalty = &lasso->penalty;
    const double wanted = sf_allowed_gap(lasso->stopping, sf_lasso_objective(lasso));
    if (!gram_can_prove(lasso, wanted)) {
        sf_lasso_catch_up(lasso);
    }
    if (!lasso->rows_stale && lasso->dual_state == SF_DUALS_STALE) {
        SF_TRY(sf_lasso_find_duals(lasso));
    }
    const double objective = sf_lasso_objective(lasso);
    double bound = 0; /* no loss is negative */
    if (lasso->rows_stale || lasso->dual_state == SF_DUALS_FEASIBLE) {
        if (penalty->l2 > 0 || penalty->l1 == 0) {
            bound = sf_max(bound, dual_loss(lasso, 1) - dual_penalty(lasso, 1));
        }
        if (penalty->l1 > 0 && objective - bound > wanted) {
            /* A little more, so that rounding leaves no pull above l1. */
            const double scale =
                sf_min(1, (1 - 4 * DBL_EPSILON) * penalty->l1 / steepest_of_all(lasso));
            const double at_bounds = penalty->limits != NULL ? dual_penalty(lasso, scale) : 0;
            bound = sf_max(bound, dual_loss(lasso, scale) - at_bounds);
        }
    }
    *gap = sf_max(objective - bound, 0);
    return STEADFIT_OK;
}
