/* From a specification and a draw of weights to a problem. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "bounds/recurrence.h"
#include "fit/fit.h"
#include "fit/guarantees.h"
#include "fit/resume.h"
#include "linalg/schur.h"
#include "objective/categories.h"
#include "platform/blas.h"
#include "solvers/footprint.h"

/* What even the easiest fit of each kind writes. tests/test_memory.py holds these below the
 * measured peaks. */
static sf_footprint least_footprint(const sf_spec *spec) {
    const bool exact = spec->solver == SF_SOLVER_EXACT;
    if (spec->tunes == SF_TUNE_L1) {
        return (sf_footprint){.scores = 5, .coefficients = 5};
    }
    if (spec->tunes == SF_TUNE_LAMBDA || spec->tunes == SF_TUNE_TERMS) {
        return (sf_footprint){.scores = exact ? 6 : 5, .coefficients = exact ? 6 : 8};
    }
    if (!exact) {
        return (sf_footprint){.scores = 1, .coefficients = 2};
    }
    if (spec->penalty.l1 > 0) {
        return (sf_footprint){.scores = 4, .coefficients = 3};
    }
    return (sf_footprint){.scores = 2, .coefficients = spec->intercept ? 3 : 1};
}

steadfit_status sf_fit_start_solution(sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    fit->solution = (sf_solution){
        .coefficients = SF_NEW(fit->memory, double, sf_problem_size(problem)),
        .scores = SF_NEW(fit->memory, double, (sf_problem_rows(problem) * problem->loss.outputs))};
    return fit->memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}

/* ---- Weights and penalty --------------------------------------------------------------- */

/* Weights that are all 1 are no weights. */
static void take_weights(sf_problem *problem, const double *weights) {
    const int64_t rows = sf_problem_rows(problem);
    bool all_one = true;
    double total = weights == NULL ? (double)rows : 0;
    for (int64_t i = 0; i < rows && weights != NULL; i++) {
        total += weights[i];
        all_one &= weights[i] == 1;
    }
    problem->total_weight = sf_rows_sum(problem->design->x, total);
    problem->weights = sf_rows_any(problem->design->x, !all_one) ? weights : NULL;
}

static steadfit_status take_penalty(sf_fit *fit) {
    const sf_penalty_spec *penalty = &fit->spec->penalty;
    sf_problem *problem = &fit->problem;
    problem->penalty.lambda = penalty->lambda_source == SF_LAMBDA_FROM_C
                                  ? 1 / (penalty->c * problem->total_weight)
                                  : penalty->lambda;
    problem->penalty.l1 = penalty->l1;
    problem->penalty.factors = penalty->factors;
    problem->penalty.bounds = penalty->bounds;
    problem->penalty.categories = penalty->categories;
    if (!isfinite(problem->penalty.lambda) || !isfinite(problem->total_weight) ||
        !isfinite(1 / problem->total_weight)) {
        return SF_FAIL(
            sf_fit_error(fit), STEADFIT_BAD_ARGUMENT,
            "the weights' sum, or the lambda that --C gives, is beyond double precision");
    }
    return STEADFIT_OK;
}

/* Every class gets the same total weight, and the total of all stays as it was. */
static steadfit_status balance_classes(sf_fit *fit) {
    sf_arena *memory = fit->memory;
    sf_problem *problem = &fit->problem;
    const int32_t classes = fit->spec->task.classes.count;
    const int64_t rows = fit->data->x.rows;

    double *factors = SF_NEW(memory, double, classes);
    double *weights = SF_NEW(memory, double, rows);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t i = 0; i < rows; i++) {
        weights[i] = problem->weights == NULL ? 1 : problem->weights[i];
        factors[sf_row_class(fit, i)] += weights[i];
    }
    sf_rows_sum_array(problem->design->x, classes, factors);
    for (int32_t k = 0; k < classes; k++) {
        factors[k] = problem->total_weight / classes / factors[k];
    }
    for (int64_t i = 0; i < rows; i++) {
        weights[i] *= factors[sf_row_class(fit, i)];
    }
    problem->weights = weights;
    fit->class_weights = factors;
    return STEADFIT_OK;
}

/* A resumed model has no say in its levels, and must learn from rows that lack them. */
static steadfit_status absorb_rows(sf_fit *fit) {
    sf_problem *problem = &fit->problem;
    const int64_t rows = sf_problem_rows(problem);
    fit->absorbed =
        (sf_absorbed){.weights = problem->weights, .total_weight = problem->total_weight};
    if (fit->spec->resumed != NULL || !sf_has_free_category(problem)) {
        return STEADFIT_OK;
    }
    bool *lacks = NULL;
    SF_TRY(sf_find_rows_without_level(problem, NULL, fit->memory, &lacks));
    double *weights = SF_NEW(fit->memory, double, rows);
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    int64_t count = 0;
    for (int64_t i = 0; i < rows; i++) {
        lacks[i] &= sf_problem_weight(problem, i) > 0;
        weights[i] = lacks[i] ? 0 : sf_problem_weight(problem, i);
        count += lacks[i];
    }
    fit->absorbed.count = sf_rows_count(problem->design->x, count);
    if (fit->absorbed.count == 0) {
        return STEADFIT_OK;
    }
    fit->absorbed.rows = lacks;
    take_weights(problem, weights);
    return take_penalty(fit);
}

/* ---- The view -------------------------------------------------------------------------- */

/* Centring changes where gradient steps lead, so they get it only with the scaling. */
static steadfit_status adapt_design(const sf_fit *fit, sf_design *design) {
    const sf_spec *spec = fit->spec;
    const bool center = spec->intercept && (sf_fit_is_exact(fit) || spec->standardises);
    if (spec->standardises && spec->resumed != NULL && spec->resumed->spreads != NULL) {
        return sf_resume_scaling(spec->resumed, center, fit->memory, design);
    }
    return sf_design_adapt(design, fit->problem.weights, center, spec->standardises, fit->memory);
}

/* The theorem itself says which steps it covers. */
static steadfit_status require_bounded_steps(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    sf_sgd_config config =
        sf_sgd_config_of(fit->spec, fit->draw.seed, sf_problem_rows(problem), fit->epochs,
                         problem->penalty.lambda, problem->penalty.l1);
    config.step = fit->spec->gradient.step;
    sf_hypotheses hypotheses;
    SF_TRY(sf_fit_hypotheses(fit, &hypotheses));
    const char *reason = sf_recurrence_obstacle(&hypotheses, &config);
    return reason == NULL ? STEADFIT_OK
                          : SF_FAIL(sf_fit_error(fit), STEADFIT_BAD_ARGUMENT,
                                    "--certify cannot cover these steps: %s", reason);
}

/* Scales the rows down, and clips a regression's targets, as the theorems assume. */
static steadfit_status certify_rows(sf_fit *fit, sf_design *design) {
    const sf_bounds_spec *limits = &fit->spec->bounds;
    sf_problem *problem = &fit->problem;
    if (!sf_fit_is_exact(fit)) {
        SF_TRY(require_bounded_steps(fit));
    }
    if (fit->spec->task.loss->task == SF_REGRESSION) {
        const int64_t rows = sf_problem_rows(problem);
        double *clipped = SF_NEW(fit->memory, double, rows);
        if (clipped == NULL) {
            return SF_OUT_OF_MEMORY(sf_fit_error(fit));
        }
        for (int64_t i = 0; i < rows; i++) {
            clipped[i] = sf_clamp(problem->targets[i], -limits->target_bound, limits->target_bound);
            fit->clipped_targets += clipped[i] != problem->targets[i];
        }
        problem->targets = clipped;
    }
    problem->penalty.free_intercept = false;
    return sf_design_shrink(design, limits->row_norm, fit->memory);
}

/* ---- Posing ---------------------------------------------------------------------------- */

steadfit_status sf_fit_pose(const sf_run *run, const sf_spec *spec, const steadfit_data *data,
                            sf_draw draw, sf_arena *memory, sf_fit *fit) {
    const int32_t outputs = sf_task_outputs(&spec->task);
    sf_design *design = SF_NEW(memory, sf_design, 1);
    if (design == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    *design = (sf_design){.run = run,
                          .x = &data->x,
                          .row_squares = data->row_squares,
                          .fixed_spreads = data->fixed_spreads,
                          .intercept = spec->intercept};
    *fit = (sf_fit){.spec = spec,
                    .data = data,
                    .draw = draw,
                    .memory = memory,
                    .problem = {.design = design,
                                .loss = {.kind = spec->task.loss,
                                         .outputs = outputs,
                                         .parameter = spec->loss_parameter,
                                         .kernels = run->kernels},
                                .offsets = data->offsets,
                                .penalty.free_intercept = spec->intercept},
                    .learns_loss_parameter = spec->learns_loss_parameter,
                    .epochs = spec->gradient.epochs};
    SF_TRY(sf_require_footprint(design, outputs, least_footprint(spec)));
    SF_TRY(sf_blas_prepare(run->error));
    SF_TRY(sf_fit_start_solution(fit));
    take_weights(&fit->problem, draw.weights);
    SF_TRY(take_penalty(fit));
    SF_TRY(sf_task_encode(&spec->task, data, memory, &fit->problem.targets, run->error));
    if (spec->balances_classes) {
        SF_TRY(balance_classes(fit));
    }
    SF_TRY(absorb_rows(fit));
    SF_TRY(spec->bounds.certifies ? certify_rows(fit, design) : adapt_design(fit, design));
    if (sf_fit_is_exact(fit)) {
        SF_TRY(sf_leave_out_references(&fit->problem, memory, design));
        design->levels = sf_find_one_hot_block(design->x);
    }
    return STEADFIT_OK;
}

steadfit_status sf_fit_pose_like(const sf_run *run, const sf_fit *original, sf_draw draw,
                                 sf_arena *memory, sf_fit *fit) {
    *fit = (sf_fit){.spec = original->spec,
                    .data = original->data,
                    .draw = draw,
                    .memory = memory,
                    .problem = sf_problem_bind(&original->problem, run, memory),
                    .epochs = original->epochs,
                    .basis = original->basis,
                    .absorbed = original->absorbed};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    if (draw.weights != original->draw.weights) {
        take_weights(&fit->problem, draw.weights);
        SF_TRY(absorb_rows(fit));
    }
    return sf_fit_start_solution(fit);
}
