#include "fit/validation.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "dataset/rare_levels.h"
#include "model/predict.h"
#include "solvers/solver.h"

static steadfit_status rerun_to_refit(const void *fit, const sf_problem *problem,
                                      sf_solution *solution) {
    return sf_refit_by_gradients(fit, problem, SF_FOR_REFIT, solution);
}

static steadfit_status rerun_to_search(const void *fit, const sf_problem *problem,
                                       sf_solution *solution) {
    return sf_refit_by_gradients(fit, problem, SF_FOR_SEARCH, solution);
}

sf_sampling sf_fit_sampling(const sf_fit *fit) {
    const steadfit_data *data = fit->data;
    const int64_t least_rows = fit->spec->min_level_rows;
    const bool drops_levels =
        least_rows > 1 && fit->spec->resumed == NULL && sf_schema_has_levels(data->schema);
    return (sf_sampling){
        .copies = fit->draw.are_counts ? fit->draw.weights : NULL,
        .groups = data->groups,
        .group_count = data->group_count,
        .levels = {.data = drops_levels ? data : NULL, .least_rows = (double)least_rows},
        .seed = fit->draw.seed};
}

sf_held_out_request sf_fit_request(const sf_fit *fit, sf_purpose purpose) {
    sf_learner *rerun = purpose == SF_FOR_SEARCH ? rerun_to_search : rerun_to_refit;
    return (sf_held_out_request){.problem = &fit->problem,
                                 .sampling = sf_fit_sampling(fit),
                                 .cut = sf_score_cut(&fit->spec->task, fit->spec->threshold),
                                 .learner = sf_fit_is_exact(fit) ? NULL : rerun,
                                 .learner_context = fit,
                                 .estimator = fit->spec->estimator};
}

/* One value and weight for each independent observation. Rows whose value is NaN are left out. */
typedef struct observations {
    sf_sample sample;
    double *values;
    double total;
} observations;

static observations observe(const sf_fit *fit, const double *values, sf_arena *memory) {
    const steadfit_data *data = fit->data;
    const sf_problem *problem = &fit->problem;
    const int64_t count = data->groups != NULL ? data->group_count : data->x.rows;
    double *weights = SF_NEW(memory, double, count);
    const double *counts = fit->draw.are_counts && data->groups == NULL ? fit->draw.weights : NULL;
    observations seen = {
        {count, weights, counts, problem->design->x}, SF_NEW(memory, double, count), 0};
    for (int64_t i = 0; i < data->x.rows && !memory->failed; i++) {
        const double weight = sf_problem_weight(problem, i);
        const int64_t at = data->groups != NULL ? data->groups[i] : i;
        if (weight > 0 && !isnan(values[i])) {
            weights[at] += weight;
            seen.values[at] += weight / weights[at] * (values[i] - seen.values[at]);
            seen.total += weight;
        }
    }
    return seen;
}

static steadfit_status estimate(const sf_fit *fit, const double *values,
                                sf_estimate (*estimator)(const sf_sample *, const double *),
                                sf_estimate *result) {
    SF_SCOPED_ARENA(memory);
    const observations seen = observe(fit, values, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *result = sf_rows_any(seen.sample.x, seen.total > 0) ? estimator(&seen.sample, seen.values)
                                                         : (sf_estimate){NAN, NAN, NAN};
    return STEADFIT_OK;
}

steadfit_status sf_held_out_loss(const sf_fit *fit, const sf_held_out *result, sf_estimate *loss) {
    SF_TRY(estimate(fit, result->losses, sf_mean_loss, loss));
    /* A mean that leaves out the rows that the step failed on would flatter the fit. */
    bool failed = false;
    for (int64_t i = 0; i < fit->data->x.rows && result->method != SF_HELD_OUT_K_FOLD; i++) {
        failed |= isnan(result->losses[i]) && !result->alone[i];
    }
    if (sf_rows_any(fit->problem.design->x, failed)) {
        *loss = (sf_estimate){NAN, NAN, NAN};
    }
    return STEADFIT_OK;
}

/* Marks the classes that leave whole with one row or group. `holders` and `tallies` have room
 * for each class. */
static void mark_lost_classes(const sf_fit *fit, const sf_held_out *result, int64_t *holders,
                              double *tallies, bool *lost) {
    const int32_t *groups = fit->data->groups;
    for (int32_t k = 0; k < fit->spec->task.classes.count; k++) {
        holders[k] = -1;
    }
    for (int64_t i = 0; i < fit->data->x.rows; i++) {
        if (sf_problem_share(&fit->problem, i) > 0) {
            const int32_t own = sf_row_class(fit, i);
            const int64_t holder = groups != NULL ? groups[i] : i;
            lost[own] = holders[own] < 0 ? result->alone[i] : lost[own] && holders[own] == holder;
            holders[own] = holder;
        }
    }
    /* 1 from a process where the class is lost, and 2 from one where it stays. */
    for (int32_t k = 0; k < fit->spec->task.classes.count; k++) {
        tallies[k] = holders[k] < 0 ? 0 : 2 - lost[k];
    }
    sf_rows_sum_array(fit->problem.design->x, fit->spec->task.classes.count, tallies);
    for (int32_t k = 0; k < fit->spec->task.classes.count; k++) {
        lost[k] = tallies[k] == 1;
    }
}

/* `wrong` holds a number for each row. A row whose class leaves with it counts as an error; the
 * other rows of its group have no held-out fit either, and do not count at all. */
static steadfit_status sum_up_errors(const sf_fit *fit, const sf_held_out *result, double *wrong,
                                     sf_held_out_figures *figures) {
    const sf_problem *problem = &fit->problem;
    const int32_t classes = fit->spec->task.classes.count;
    double *shares = SF_NEW(fit->memory, double, classes);
    int64_t *holders = SF_NEW(fit->memory, int64_t, classes);
    double *tallies = SF_NEW(fit->memory, double, classes);
    bool *lost = SF_NEW(fit->memory, bool, classes);
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    sf_decide(&fit->spec->task, fit->spec->threshold, sf_problem_rows(problem), result->scores,
              wrong);
    mark_lost_classes(fit, result, holders, tallies, lost);
    figures->errors = 0;
    figures->constant_error = 1;
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        const int32_t own = sf_row_class(fit, i);
        const double weight = sf_problem_weight(problem, i);
        const bool unscored = isnan(result->losses[i]) && !lost[own];
        wrong[i] = unscored ? NAN : (double)(lost[own] || wrong[i] != own);
        figures->errors += unscored ? 0 : weight * wrong[i];
        shares[own] += sf_problem_share(problem, i);
    }
    figures->errors = sf_rows_sum(problem->design->x, figures->errors);
    sf_rows_sum_array(problem->design->x, classes, shares);
    for (int32_t k = 0; k < classes; k++) {
        figures->constant_error = sf_clamp(1 - shares[k], 0, figures->constant_error);
    }
    figures->alone_classes = lost;
    return estimate(fit, wrong, sf_rate, &figures->error);
}

/* The losses of the best constant score. */
static steadfit_status constant_losses(const sf_fit *fit, double *losses) {
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_problem_rows(&fit->problem);
    const int32_t outputs = fit->problem.loss.outputs;
    sf_matrix no_columns = {.rows = rows, .values = losses};
    sf_rows_derive(fit->problem.design->x, &no_columns, &memory);
    const sf_design design = {.run = sf_fit_run(fit),
                              .x = &no_columns,
                              .row_squares = SF_NEW(&memory, double, rows),
                              .intercept = true};
    const sf_problem problem = {.design = &design,
                                .loss = fit->problem.loss,
                                .targets = fit->problem.targets,
                                .weights = fit->problem.weights,
                                .total_weight = fit->problem.total_weight,
                                .penalty.lambda = 1,
                                .penalty.free_intercept = true};
    sf_solution solution = {.coefficients = SF_NEW(&memory, double, outputs),
                            .scores = SF_NEW(&memory, double, (rows * outputs))};
    double *slopes = SF_NEW(&memory, double, (rows * outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    sf_stopping stopping = sf_stopping_for(&problem, sf_default_tolerance(&problem.loss));
    stopping.estimate_suffices = true;
    SF_TRY(sf_solve(&problem, &stopping, sf_newton.name, &solution));
    sf_problem_losses(&problem, sf_problem_all(&problem), solution.scores, losses, slopes, NULL);
    return STEADFIT_OK;
}

steadfit_status sf_held_out_sum_up(const sf_fit *fit, const sf_held_out *result,
                                   sf_held_out_figures *figures) {
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_problem_rows(&fit->problem);
    double *values = SF_NEW(&memory, double, rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *figures = (sf_held_out_figures){
        .basis = *result, .by_groups = fit->data->groups != NULL, .error = {NAN, NAN, NAN}};
    SF_TRY(sf_held_out_loss(fit, result, &figures->loss));
    SF_TRY(constant_losses(fit, values));
    for (int64_t i = 0; i < rows; i++) {
        values[i] = result->losses[i] - values[i];
        figures->alone_rows += result->alone[i];
    }
    figures->alone_rows = sf_rows_count(fit->problem.design->x, figures->alone_rows);
    sf_estimate excess;
    SF_TRY(estimate(fit, values, sf_mean_loss, &excess));
    figures->constant_loss = figures->loss.value - excess.value;
    /* Two fits of the same constant differ by what the solver leaves. */
    const double tolerance = sf_default_tolerance(&fit->problem.loss);
    figures->has_skill = excess.high < -tolerance * figures->constant_loss;
    return fit->spec->task.classes.count > 0 ? sum_up_errors(fit, result, values, figures)
                                             : STEADFIT_OK;
}

steadfit_status sf_fit_keep_held_out(sf_fit *fit, const sf_held_out *result) {
    sf_held_out_figures *figures = SF_NEW(fit->memory, sf_held_out_figures, 1);
    fit->held_out = figures;
    return figures != NULL ? sf_held_out_sum_up(fit, result, figures)
                           : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

double sf_error_rate(const sf_fit *fit, const double *weights, const double *scores) {
    const sf_problem *problem = &fit->problem;
    const int32_t outputs = problem->loss.outputs;
    const sf_range all = {0, fit->spec->task.classes.count > 0 ? sf_problem_rows(problem) : 0};
    double wrong = 0;
    double total = 0;
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        double decided[SF_BLOCK_ROWS];
        sf_decide(&fit->spec->task, fit->spec->threshold, rows.count, scores + done * outputs,
                  decided);
        for (int64_t i = done; i < done + rows.count; i++) {
            const double given = weights != NULL ? weights[i] : 1;
            const double weight = isnan(scores[i * outputs]) ? 0 : given;
            wrong += decided[i - done] != sf_row_class(fit, i) ? weight : 0;
            total += weight;
        }
    }
    SF_ROWS_SUM_EACH(problem->design->x, &wrong, &total);
    return total > 0 ? wrong / total : NAN;
}
