/* Takes a posed fit through tuning to its solver. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "fit/fit.h"
#include "fit/guarantees.h"
#include "fit/resume.h"
#include "fit/terms/terms.h"
#include "fit/tuning/tuning.h"
#include "fit/validation.h"
#include "model/predict.h"
#include "objective/categories.h"
#include "objective/penalty.h"
#include "solvers/footprint.h"
#include "solvers/solver.h"
#include "validate/shared_ridge.h"

/* The gap below which a gradient method's run is called converged. */
static const double GRADIENT_TOLERANCE = 1e-2;

sf_stopping sf_fit_stopping(const sf_fit *fit) {
    const sf_spec *spec = fit->spec;
    sf_stopping stopping = sf_stopping_for(&fit->problem, sf_default_tolerance(&fit->problem.loss));
    if (spec->has_tolerance) {
        stopping.tolerance = spec->tolerance;
    } else if (!sf_fit_is_exact(fit)) {
        stopping.tolerance = GRADIENT_TOLERANCE;
    } else if (spec->bounds.certifies) {
        stopping.tolerance = sf_min(stopping.tolerance, sf_certified_tolerance(fit));
    }
    stopping.seed = fit->draw.seed;
    if (spec->max_passes > 0) {
        stopping.max_passes = (double)spec->max_passes;
    }
    return stopping;
}

double sf_fit_loss(const sf_fit *fit) {
    const double penalty = sf_penalty_value(&fit->problem, fit->solution.coefficients);
    return sf_max(fit->solution.objective - penalty, 0);
}

void sf_fit_decide(const sf_fit *fit, double threshold, sf_range rows, const double *scores,
                   double *predictions) {
    sf_decide(&fit->spec->task, threshold, rows.count,
              sf_problem_full_scores(&fit->problem, rows, scores, predictions), predictions);
}

static bool wins_own_class(const sf_problem *problem, int64_t row, const double *scores) {
    const int32_t outputs = problem->loss.outputs;
    const double target = problem->targets[row];
    const double *own = scores + row * outputs;
    if (!sf_loss_is_simplex(&problem->loss)) {
        return target * own[0] > 0;
    }
    bool wins = true;
    for (int32_t k = 0; k < outputs; k++) {
        wins &= k == (int32_t)target || own[(int32_t)target] > own[k];
    }
    return wins;
}

static bool may_scale_up(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    bool may = true;
    for (int64_t j = 0; j < problem->design->x->columns && problem->penalty.bounds != NULL; j++) {
        const double weight = fit->solution.coefficients[j];
        const sf_limits limits = problem->penalty.bounds[j];
        may &= weight == 0 || isinf(weight > 0 ? limits.high : limits.low);
    }
    return may;
}

/* Scaling up a model that gets every row right lowers such a loss for ever. */
static steadfit_status refuse_separable(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    if (problem->penalty.lambda > 0 || problem->penalty.l1 > 0 || !problem->loss.kind->never_zero) {
        return STEADFIT_OK;
    }
    bool errs = false;
    for (int64_t i = 0; i < sf_problem_rows(problem) && !errs; i++) {
        errs =
            sf_problem_share(problem, i) > 0 && !wins_own_class(problem, i, fit->solution.scores);
    }
    if (sf_rows_any(problem->design->x, errs) || !may_scale_up(fit)) {
        return STEADFIT_OK;
    }
    return SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED,
                   "%s: the classes are separable, so with lambda = 0 the weights grow without "
                   "limit; give a positive --lambda",
                   fit->data->name);
}

steadfit_status sf_fit_train(sf_fit *fit, sf_purpose purpose) {
    fit->stopping = sf_fit_stopping(fit);
    if (!sf_fit_is_exact(fit)) {
        return sf_fit_by_gradients(fit, purpose);
    }
    sf_stopping stopping = fit->stopping;
    stopping.stages = sf_fit_run(fit)->stages;
    bool is_solved = false;
    SF_TRY(sf_shared_ridge_solve(sf_fit_shared_ridge(fit), &fit->problem, &stopping, &fit->solution,
                                 &is_solved));
    if (!is_solved || fit->spec->method != NULL) {
        SF_TRY(sf_solve(&fit->problem, &stopping, fit->spec->method, &fit->solution));
    }
    SF_TRY(
        sf_average_absent_levels(&fit->problem, fit->solution.coefficients, fit->solution.scores));
    return refuse_separable(fit);
}

steadfit_status sf_fit_solve_untuned(sf_fit *fit, sf_purpose purpose) {
    if (fit->learns_loss_parameter) {
        SF_TRY(sf_learn_loss_parameter(&fit->problem, &fit->solution));
    }
    return sf_fit_train(fit, purpose);
}

/* A fit that tuned nothing has held no rows out yet. */
static steadfit_status hold_out_for_threshold(sf_fit *fit) {
    const sf_held_out_request request = sf_fit_request(fit, SF_FOR_REFIT);
    sf_validator *validator = NULL;
    steadfit_status status = sf_validator_create(&request, SF_SURVEY, &validator);
    if (status == STEADFIT_OK) {
        status = sf_validator_measure(validator, &fit->solution);
    }
    if (status == STEADFIT_OK) {
        status = sf_fit_keep_held_out(fit, sf_validator_result(validator));
    }
    sf_validator_free(validator);
    return status;
}

steadfit_status sf_fit_solve(sf_fit *fit, sf_purpose purpose) {
    static steadfit_status (*const TUNERS[])(sf_fit *, sf_purpose) = {
        [SF_TUNE_NOTHING] = sf_fit_solve_untuned,
        [SF_TUNE_LAMBDA] = sf_tune_lambda,
        [SF_TUNE_L1] = sf_tune_l1,
        [SF_TUNE_TERMS] = sf_tune_terms,
        [SF_TUNE_BY_BOUND] = sf_tune_by_bound};
    const sf_problem *problem = &fit->problem;
    if (fit->spec->warm_start != NULL) {
        sf_resume_coefficients(fit->spec->warm_start, problem->design, fit->solution.coefficients);
        sf_remove_common_shift(problem, fit->solution.coefficients);
    }
    steadfit_status status = TUNERS[fit->spec->tunes](fit, purpose);
    if (status == STEADFIT_OK && purpose == SF_FOR_REPORT && fit->held_out == NULL &&
        fit->spec->threshold_rule.kind != SF_THRESHOLD_GIVEN) {
        status = hold_out_for_threshold(fit);
    }
    return sf_explain_footprint(problem->design, problem->loss.outputs, status);
}
