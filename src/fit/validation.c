#include "fit/validation.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "dataset/rare_levels.h"
#include "fit/constant_guess.h"
#include "fit/forward.h"
#include "fit/rescaling.h"
#include "fit/terms/terms.h"
#include "model/predict.h"
#include "solvers/solver.h"

/* A row's gain over the constant guess, in mean losses, beyond which it is simply large. */
static const double GAIN_CAP = 4;

/* These two were set by simulation; bench/suites/truth measures what they give. */
static const double TYPICAL_EIGENVALUE = 0.7;
static const double LASTING_DEPENDENCE = 0.18;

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
        .times = data->groups == NULL ? fit->spec->time.values : NULL,
        .groups = data->groups,
        .group_count = data->group_count,
        .levels = {.data = drops_levels ? data : NULL, .least_rows = (double)least_rows},
        .seed = fit->draw.seed};
}

sf_held_out_request sf_fit_request(const sf_fit *fit, sf_purpose purpose) {
    sf_learner *rerun = purpose == SF_FOR_SEARCH ? rerun_to_search : rerun_to_refit;
    sf_sampling sampling = sf_fit_sampling(fit);
    sampling.absorbed = fit->absorbed.rows;
    return (sf_held_out_request){.problem = &fit->problem,
                                 .sampling = sampling,
                                 .cut = sf_score_cut(&fit->spec->task, fit->spec->threshold),
                                 .learner = sf_fit_is_exact(fit) ? NULL : rerun,
                                 .learner_context = fit,
                                 .estimator = fit->spec->estimator,
                                 .flattery = fit->basis != NULL ? fit->basis->flattery : 0,
                                 .shifts = fit->basis != NULL ? fit->basis->end_shifts : NULL,
                                 .shared = sf_fit_shared_ridge(fit)};
}

sf_sample sf_fit_sample(const sf_fit *fit, sf_arena *memory) {
    const sf_sampling sampling = sf_fit_sampling(fit);
    sf_sample sample = {.rows = sf_problem_rows(&fit->problem),
                        .weights = fit->problem.weights,
                        .counts = sampling.copies,
                        .x = fit->problem.design->x};
    sf_sample_group(&sample, sampling.groups, sampling.group_count, memory);
    return sample;
}

/* A mean that leaves out the rows that the step failed on would flatter the fit. */
static sf_moments loss_moments(const sf_sample *sample, const sf_held_out *result) {
    bool failed = false;
    for (int64_t i = 0; i < sample->rows && result->method != SF_HELD_OUT_K_FOLD; i++) {
        failed |= isnan(result->losses[i]) && !result->alone[i];
    }
    return sf_rows_any(sample->x, failed) ? (sf_moments){.mean = NAN, .variance = NAN}
                                          : sf_moments_of(sample, result->losses);
}

steadfit_status sf_held_out_loss(const sf_fit *fit, const sf_held_out *result, sf_moments *loss) {
    SF_SCOPED_ARENA(memory);
    const sf_sample sample = sf_fit_sample(fit, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *loss = loss_moments(&sample, result);
    return STEADFIT_OK;
}

/* ---- Summing up ------------------------------------------------------------------------- */

typedef struct summing {
    const sf_fit *fit;
    const sf_held_out *result;
    const double *guesses;
    /* Each row's fit had all the rest, so what leaves is just what the others lack. */
    bool is_complement;
    double constant_training_loss; /* if so */
    sf_sample sample;
    sf_moments loss;
    double *values; /* scratch: a number for each row */
} summing;

/* How many parameters' worth tuning may flatter the figures by. An l1 also picks among columns. */
static double tuned_parameters(const sf_fit *fit) {
    return fit->spec->tunes == SF_TUNE_L1 ? 2 : fit->spec->tunes != SF_TUNE_NOTHING;
}

static double share_of_a_row(const summing *work) {
    const bool by_groups = work->sample.groups != NULL;
    return 1 / (by_groups ? (double)sf_global_rows(work->sample.x) : work->loss.units);
}

static bool is_scored(const summing *work, int64_t row) {
    return !isnan(work->result->losses[row]);
}

/* Marks the rows that these scores get wrong. A row whose class leaves with it counts as an error.
 * `chance` is how often the same answers would be wrong if they were dealt out at random. */
static steadfit_status mark_errors(const summing *work, const double *scores, double threshold,
                                   double *chance) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = work->fit;
    const int32_t classes = fit->spec->task.classes.count;
    double *actual = SF_NEW(&memory, double, 2 * (int64_t)classes);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    double *answered = actual + classes;
    double *wrong = work->values;
    sf_fit_decide(fit, threshold, sf_problem_all(&fit->problem), scores, wrong);
    for (int64_t i = 0; i < work->sample.rows; i++) {
        const int32_t own = sf_row_class(fit, i);
        const double weight = sf_sample_weight(&work->sample, i);
        if (is_scored(work, i)) {
            actual[own] += weight;
            answered[(int32_t)wrong[i]] += weight;
            wrong[i] = wrong[i] != own;
        } else {
            wrong[i] = work->result->alone[i] ? 1 : NAN;
            actual[own] += work->result->alone[i] ? weight : 0;
        }
    }
    sf_rows_sum_array(work->sample.x, 2 * (int64_t)classes, actual);
    double total = 0;
    double agreement = 0;
    for (int32_t k = 0; k < classes; k++) {
        total += actual[k];
    }
    for (int32_t k = 0; k < classes; k++) {
        agreement += actual[k] / total * (answered[k] / total);
    }
    *chance = 1 - agreement;
    return STEADFIT_OK;
}

static steadfit_status name_lost_classes(const summing *work, sf_held_out_figures *figures) {
    const sf_fit *fit = work->fit;
    const int32_t classes = fit->spec->task.classes.count;
    double *rows = SF_NEW(fit->memory, double, classes);
    bool *lost = SF_NEW(fit->memory, bool, classes);
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t i = 0; i < work->sample.rows && figures->alone_rows > 0; i++) {
        rows[sf_row_class(fit, i)] += work->result->alone[i];
    }
    sf_rows_sum_array(work->sample.x, classes, rows);
    for (int32_t k = 0; k < classes; k++) {
        lost[k] = rows[k] > 0;
    }
    figures->alone_classes = lost;
    return STEADFIT_OK;
}

static double total_of(const sf_sample *sample, const double *values, double *weight) {
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        sum += isnan(values[i]) ? 0 : sf_sample_weight(sample, i) * values[i];
        total += isnan(values[i]) ? 0 : sf_sample_weight(sample, i);
    }
    SF_ROWS_SUM_EACH(sample->x, &sum, &total);
    *weight = total;
    return sum;
}

/* Where nothing tells the classes apart, leaving a row out tips the fit against it, and up to all
 * rows are wrong. New rows meet no such bias, so an error well above chance gives way to chance. */
static steadfit_status sum_up_errors(const summing *work, sf_held_out_figures *figures) {
    const sf_fit *fit = work->fit;
    double chance = 0;
    double total = 0;
    SF_TRY(mark_errors(work, work->guesses, 0.5, &chance));
    const double guessing = total_of(&work->sample, work->values, &total) / total;
    figures->constant_error = work->is_complement && guessing > chance + 1e-12 ? chance : guessing;

    SF_TRY(mark_errors(work, work->result->scores, fit->spec->threshold, &chance));
    figures->errors = total_of(&work->sample, work->values, &total);
    double rate = 0;
    const double rows = sf_rate_rows(&work->sample, work->values, &rate);
    const double noise = sqrt(chance * (1 - chance) / (rows * (1 + work->sample.dependence)));
    figures->error_is_chance = work->is_complement && rate > chance + noise + 1e-12;
    figures->error = sf_rate_interval(figures->error_is_chance ? chance : rate, rows);
    const double flattery = tuned_parameters(fit) / 2 * share_of_a_row(work);
    figures->error.high = figures->error.high + flattery > 1 ? 1 : figures->error.high + flattery;
    return name_lost_classes(work, figures);
}

/* The most of `sign` times the values, once the one row that has more than any other is left out.
 */
static double runner_up(const sf_sample *sample, const double *values, double sign) {
    double best[2] = {-INFINITY, -INFINITY};
    for (int64_t i = 0; i < sample->rows; i++) {
        const double value = sign * values[i];
        if (value > best[1] && sf_sample_weight(sample, i) > 0) {
            const bool repeats = sample->counts != NULL && sample->counts[i] > 1;
            best[1] = repeats ? value : fmin(value, best[0]);
            best[0] = fmax(value, best[0]);
        }
    }
    return sf_rows_max(sample->x, best[sf_rows_hold_max(sample->x, best[0])]);
}

static bool gains_clearly(const summing *work, double least, double most, double margin) {
    double *gains = work->values;
    for (int64_t i = 0; i < work->sample.rows; i++) {
        gains[i] = gains[i] < least ? least : gains[i] > most ? most : gains[i];
    }
    return sf_mean(&work->sample, gains).low > margin;
}

/* The scratch holds each row's gain over the constant. The best and the worst are pulled in to the
 * next. Gains that span orders of magnitude can still hide their mean in their own spread, so they
 * are tried again with a cap, which can only lower that mean. */
static bool has_skill(const summing *work, double loss, double margin) {
    const double most = runner_up(&work->sample, work->values, 1);
    const double least = -runner_up(&work->sample, work->values, -1);
    const double cap = GAIN_CAP * loss + 2 * margin;
    return least <= most &&
           (gains_clearly(work, least, most, margin) || gains_clearly(work, least, cap, margin));
}

/* What fitting one more parameter adds to the loss on new rows, and takes from it in training: the
 * dispersion over the units. A regression's is read off the spread of its losses, which a kink
 * halves. */
static double parameter_cost(const summing *work, const sf_moments *loss) {
    const sf_problem *problem = &work->fit->problem;
    const double by_spread = sqrt(2 * loss->variance / loss->units);
    if (problem->loss.kind->task == SF_REGRESSION) {
        return problem->loss.kind->kinked ? 2 * by_spread : by_spread;
    }
    return fmax(by_spread, share_of_a_row(work));
}

/* With G the slopes' covariance and H the Hessian, held-out losses covary by tr (G / H)^2 / n^2 in
 * all, and overfit by tr (G / H) / n. An eigenvalue is at most the dispersion, and a penalty lowers
 * it. The sum can double the variance, but on many rows the bound is far from sharp. */
static double dependence_of(const summing *work, const sf_moments *loss, double cost) {
    const double overfit = fmax(loss->mean - sf_fit_loss(work->fit), 0);
    const double most = LASTING_DEPENDENCE + (1 - LASTING_DEPENDENCE) * sf_fewness(loss->units);
    return loss->variance > 0 ? fmin(TYPICAL_EIGENVALUE * cost * overfit / loss->variance, most)
                              : 0;
}

static steadfit_status sum_up_losses(summing *work, sf_held_out_figures *figures) {
    const sf_fit *fit = work->fit;
    const sf_problem *problem = &fit->problem;
    const sf_moments loss = loss_moments(&work->sample, work->result);
    work->loss = loss;
    const double cost = parameter_cost(work, &loss);
    figures->standard_error = sqrt(loss.variance);
    figures->dependence = dependence_of(work, &loss, cost);
    figures->loss = sf_loss_interval(&loss, figures->dependence);
    figures->loss.high += tuned_parameters(fit) * cost;
    const sf_scored_sample scored = {.sample = &work->sample,
                                     .loss = &problem->loss,
                                     .scores =
                                         sf_problem_full_scores(problem, sf_problem_all(problem),
                                                                work->result->scores, work->values),
                                     .targets = problem->targets,
                                     .losses = work->result->losses};
    return sf_allow_for_tail(&scored, &figures->loss, &figures->tail, sf_fit_error(fit));
}

/* The losses' moments, with the largest of a heavy tail pulled in to the next. */
static sf_moments tamed_loss(const summing *work, const sf_tail *tail) {
    if (tail->kind != SF_HEAVY_LOSSES) {
        return work->loss;
    }
    const double *losses = work->result->losses;
    const double most = runner_up(&work->sample, losses, 1);
    for (int64_t i = 0; i < work->sample.rows; i++) {
        work->values[i] = losses[i] > most ? most : losses[i];
    }
    return sf_moments_of(&work->sample, work->values);
}

/* `slopes` is scratch, with a number for each score. */
static void compare_with_constant(const summing *work, double *slopes,
                                  sf_held_out_figures *figures) {
    const sf_problem *problem = &work->fit->problem;
    const sf_moments tamed = tamed_loss(work, &figures->tail);
    sf_problem_all_losses(problem, work->guesses, work->values, slopes, NULL);
    for (int64_t i = 0; i < work->sample.rows; i++) {
        work->values[i] -= work->result->losses[i];
    }
    figures->constant_loss = work->loss.mean + sf_weighted_mean(&work->sample, work->values);
    figures->constant_training_loss =
        work->is_complement ? work->constant_training_loss : figures->constant_loss;
    /* Two fits of the same constant differ by what the solver leaves, and a model that was spared
     * learning it has no skill for that. */
    const double spared = fmax(1 - figures->constant_training_loss / figures->constant_loss, 0);
    const double margin = (sf_default_tolerance(&problem->loss) + spared) * tamed.mean;
    const double luck = fmax(tuned_parameters(work->fit), 1) * parameter_cost(work, &tamed) / 2;
    figures->has_skill = has_skill(work, tamed.mean, margin + luck);
}

static steadfit_status sum_up(summing *work, sf_held_out_figures *figures) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = work->fit;
    const sf_problem *problem = &fit->problem;
    const sf_held_out *result = work->result;
    work->sample = sf_fit_sample(fit, &memory);
    work->values = SF_NEW(&memory, double, work->sample.rows);
    double *slopes = SF_NEW(&memory, double, (work->sample.rows * problem->loss.outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *figures = (sf_held_out_figures){
        .basis = *result, .by_groups = work->sample.groups != NULL, .error = {NAN, NAN, NAN}};
    for (int64_t i = 0; i < work->sample.rows; i++) {
        figures->alone_rows += result->alone[i];
    }
    figures->alone_rows = sf_rows_count(problem->design->x, figures->alone_rows);
    SF_TRY(sum_up_losses(work, figures));
    compare_with_constant(work, slopes, figures);
    work->sample.dependence = figures->dependence;
    if (sf_has_log_link(problem->loss.kind)) {
        figures->amounts = sf_total_amounts(&(sf_scored_amounts){
            &problem->loss, &work->sample, problem->targets, result->scores, problem->offsets});
    }
    if (fit->spec->task.classes.count == 2) {
        SF_TRY(
            sf_measure_risk(fit, result, work->guesses, work->sample.dependence, &figures->risk));
        /* Tuning picks the luckiest penalty, which on noise lifts the AUC beyond its interval. */
        sf_estimate *auc = &figures->risk.ranking.auc;
        auc->low =
            !figures->has_skill && tuned_parameters(fit) > 0 && auc->low > 0.5 ? 0.5 : auc->low;
    }
    const bool has_classes = fit->spec->task.classes.count > 0;
    if (has_classes) {
        SF_TRY(sum_up_errors(work, figures));
    }
    return sf_fit_sampling(fit).times == NULL
               ? STEADFIT_OK
               : sf_allow_for_periods(fit, result->losses, has_classes ? work->values : NULL,
                                      figures);
}

steadfit_status sf_held_out_sum_up(const sf_fit *fit, const sf_held_out *result,
                                   sf_held_out_figures *figures) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    double *guesses = SF_NEW(&memory, double, (sf_problem_rows(problem) * problem->loss.outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    sf_fit whole = *fit;
    if (fit->absorbed.count > 0) {
        whole.problem.weights = fit->absorbed.weights;
        whole.problem.total_weight = fit->absorbed.total_weight;
    }
    summing work = {.fit = &whole,
                    .result = result,
                    .guesses = guesses,
                    .is_complement = sf_fit_sampling(fit).times == NULL};
    SF_TRY(sf_hold_out_constant(&whole, result, guesses, &work.constant_training_loss));
    return sum_up(&work, figures);
}

steadfit_status sf_fit_keep_held_out(sf_fit *fit, const sf_held_out *result) {
    sf_held_out rescaled = *result;
    SF_TRY(sf_rescale_held_out(fit, &rescaled));
    SF_TRY(sf_settle_threshold(fit, &rescaled));
    sf_held_out_figures *figures = SF_NEW(fit->memory, sf_held_out_figures, 1);
    const int64_t count = sf_problem_rows(&fit->problem) * fit->problem.loss.outputs;
    double *scores = SF_NEW(fit->memory, double, count);
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    fit->held_out = figures;
    fit->held_out_scores = memcpy(scores, rescaled.scores, (size_t)count * sizeof *scores);
    return sf_held_out_sum_up(fit, &rescaled, figures);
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
        sf_fit_decide(fit, fit->spec->threshold, rows, scores + done * outputs, decided);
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
