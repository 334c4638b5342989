/* A step's model is minimised by sweeps over the columns, until these would have paid for a matrix
 * of the set's Hessian. */
#include "solvers/proximal/working_set.h"

#include "base/error.h"
#include "solvers/proximal/subproblem.h"

enum { MOST_STEPS = 30 };

/* Sweeps over the columns that divide the KKT residual by e. */
static const double SWEEPS_PER_NAT = 3;

/* A model is minimised to a share of the KKT residual. That of a matrix starts here, and loosens as
 * minimising takes more of a step's time. */
static const double MATRIX_FORCING = 3e-3;
static const double LOOSEST_FORCING = 0.1;

/* With the KKT residual so many times the accuracy, the duals' gradient is as good as the loss's.
 * Not so with unpenalised columns, for which the duals may have to move far. */
static const double FAR_TO_GO = 30;

/* The cycles that sweeps over the columns may still take before a matrix is the better buy. Those
 * that are sure to come count as spent. */
static double sweeping_budget(const sf_working_set *set, double reduction) {
    const sf_subproblem *quadratic = &set->model.quadratic;
    const double sweep = 2 * quadratic->visit_cost * (double)quadratic->penalty.count;
    const double sweeps =
        SWEEPS_PER_NAT * log(sf_clamp(reduction, 2, 1e6)) * sqrt((double)set->model.lasso->solves);
    const double budget = set->hessian.cost - set->swept;
    return isinf(budget) || budget > sweep * sweeps ? budget : 0;
}

/* The state of the steps on one working set. */
typedef struct descent {
    double accuracy;
    double kkt_residual;
    double last_kkt_residual; /* infinite before the first step */
    double change;            /* that the model foresaw */
    double share; /* of the last step that was taken, if a matrix gave it; otherwise 0 */
    bool new_l1;  /* so a single-precision matrix is trusted to solve a quadratic in one step */
    bool solved;  /* the model was minimised, and is the problem itself */
} descent;

static steadfit_status step_by_columns(sf_working_set *set, double budget, descent *now) {
    sf_subproblem *quadratic = &set->model.quadratic;
    const bool exact = set->model.lasso->smooth.loss.kind->quadratic;
    /* A Newton step's own error is about the square of the KKT residual, both as shares. */
    const double forcing =
        exact ? 1e-10
              : sf_clamp(now->kkt_residual / now->last_kkt_residual / 2, 0.02, LOOSEST_FORCING);
    const double before = quadratic->spent;
    SF_TRY(sf_subproblem_minimise(quadratic, sf_max(now->accuracy, forcing * now->kkt_residual),
                                  before + budget));
    set->swept += quadratic->cut_short ? budget : quadratic->spent - before;
    now->change = sf_subproblem_change(quadratic);
    now->solved = exact && !quadratic->cut_short;
    return STEADFIT_OK;
}

static steadfit_status step_by_matrix(sf_working_set *set, descent *now) {
    sf_column_model *model = &set->model;
    sf_set_gram *hessian = &set->hessian;
    const bool exact = set->model.lasso->smooth.loss.kind->quadratic;
    sf_subproblem quadratic = model->quadratic;
    const double reading = sf_column_model_step_cost(model);
    const double forcing = sf_min(MATRIX_FORCING * hessian->step_cost / reading, LOOSEST_FORCING);
    const double forced = (exact ? 1e-10 : forcing) * now->kkt_residual;
    SF_TRY(sf_matrix_model_step(&hessian->held, &quadratic, sf_max(now->accuracy / 4, forced)));
    hessian->step_cost = reading + quadratic.spent - model->quadratic.spent;
    model->quadratic.spent = quadratic.spent;
    now->change = sf_subproblem_change(&quadratic);
    now->solved = exact && (!hessian->in_float || now->new_l1);
    sf_column_model_follow(model);
    return STEADFIT_OK;
}

static steadfit_status take_step(sf_working_set *set, double budget, descent *now) {
    sf_set_gram *hessian = &set->hessian;
    if (budget > 0) {
        return step_by_columns(set, budget, now);
    }
    if (now->share > 0 && now->kkt_residual > SF_SLOW_STEP * now->last_kkt_residual) {
        hessian->wasted += hessian->step_cost;
    }
    SF_TRY(sf_set_gram_prepare(hessian));
    if (sf_set_gram_in_use(hessian)) {
        return step_by_matrix(set, now);
    }
    now->kkt_residual = sf_column_model_pose(&set->model);
    return step_by_columns(set, hessian->cost, now);
}

/* Sets the KKT residual, and the model as far as the step needs it. */
static void pose(sf_working_set *set, bool by_matrix, descent *now) {
    const sf_lasso *lasso = set->model.lasso;
    sf_column_model *model = &set->model;
    const sf_matrix_model *held = &set->hessian.held;
    const sf_run *run = model->quadratic.run;
    sf_column_model_weigh(model);
    if (now->share > 0) {
        /* Members that lie far below l1 keep the gradient that the matrix foresaw. */
        run->kernels->add(held->size, now->share, held->hessian_step, model->gradient);
        now->kkt_residual = sf_column_model_measure(
            model, held->diagonal, SF_URGENT * lasso->penalty.l1 - now->last_kkt_residual);
        if (now->kkt_residual > now->accuracy) {
            sf_matrix_model_learn(held, run, model->gradient, now->share);
        }
    } else if (by_matrix && isinf(now->last_kkt_residual) &&
               now->kkt_residual > FAR_TO_GO * now->accuracy && lasso->free.count == 0 &&
               lasso->dual_state == SF_DUALS_FEASIBLE) {
        now->kkt_residual = sf_column_model_borrow_gradient(model);
    } else {
        now->kkt_residual = sf_column_model_pose(model);
    }
}

steadfit_status sf_working_set_solve(sf_working_set *set, double kkt_residual, double accuracy,
                                     double target, bool new_l1) {
    sf_lasso *lasso = set->model.lasso;
    descent now = {.accuracy = accuracy,
                   .kkt_residual = kkt_residual,
                   .last_kkt_residual = INFINITY,
                   .new_l1 = new_l1};
    sf_column_model *model = &set->model;
    const double pass_cost = sf_pass_cost(lasso->smooth.design, lasso->smooth.loss.outputs);
    for (int steps = 0; steps < MOST_STEPS && !now.solved; steps++) {
        const double budget =
            sf_set_gram_in_use(&set->hessian) ? 0 : sweeping_budget(set, now.kkt_residual / target);
        pose(set, budget == 0, &now);
        if (steps > 0 && now.kkt_residual <= now.accuracy) {
            break;
        }
        /* The solver asks again, so its KKT residual is the larger: balancing the duals adds to it.
         */
        if (!new_l1 && now.kkt_residual <= now.accuracy) {
            now.accuracy = LOOSEST_FORCING * now.kkt_residual;
        }
        SF_TRY(take_step(set, budget, &now));
        if (model->intercept_follows) {
            now.change -= model->slope_sum * model->slope_sum / model->curvature_sum / 2;
        }
        sf_lasso_mark(lasso);
        sf_column_model_apply(model);
        sf_lasso_evaluate(lasso, 0);
        const double share = sf_lasso_line_search(lasso, now.change);
        now.share = sf_set_gram_in_use(&set->hessian) ? share : 0;
        set->hessian.wasted += share < 1 ? set->hessian.step_cost * (1 - log(share) / 2) : 0;
        now.last_kkt_residual = now.kkt_residual;
        lasso->solution->iterations++;
        lasso->solution->passes += model->quadratic.spent / pass_cost;
        model->quadratic.spent = 0;
        SF_TRY(sf_run_poll(lasso->smooth.design->run, "fitting", NAN));
        SF_TRY(sf_offer_iterate(lasso->stopping, lasso->now.coefficients, NULL, 0));
    }
    return STEADFIT_OK;
}
