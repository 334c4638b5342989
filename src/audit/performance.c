#include "audit/performance.h"

#include <math.h>

#include "base/error.h"
#include "linalg/rows.h"
#include "model/calibration.h"
#include "model/metrics.h"
#include "model/predict.h"

/* ---- Predictions ----------------------------------------------------------------------- */

sf_predictions sf_predictions_of(const sf_fit *fit, const double *own_scores, sf_arena *memory) {
    const sf_task *task = &fit->spec->task;
    const int64_t rows = sf_problem_rows(&fit->problem);
    sf_loss loss = fit->problem.loss;
    const bool two_outputs = loss.outputs == 2;
    double *differences = SF_NEW(memory, double, two_outputs ? rows : 0);
    double *room = SF_NEW(memory, double, fit->problem.offsets != NULL ? rows : 0);
    const double *scores =
        memory->failed ? own_scores
                       : sf_problem_full_scores(&fit->problem, sf_problem_all(&fit->problem),
                                                own_scores, room);
    sf_predictions predicted = {.own_scores = own_scores,
                                .scores = scores,
                                .values = SF_NEW(memory, double, rows),
                                .decision_values = two_outputs ? differences : scores};
    predicted.numbers = task->classes.count == 0 ? predicted.values : scores;
    if (loss.kind->link->probabilities != NULL) {
        predicted.probability_count = two_outputs ? 1 : loss.outputs;
        predicted.probabilities = SF_NEW(memory, double, rows *predicted.probability_count);
    }
    if (memory->failed) {
        return predicted;
    }
    sf_decide(task, fit->spec->threshold, rows, scores, predicted.values);
    if (two_outputs) {
        for (int64_t i = 0; i < rows; i++) {
            differences[i] = sf_positive_score(task, scores + 2 * i);
        }
        loss = (sf_loss){.kind = sf_loss_find("logistic"), .outputs = 1, .kernels = loss.kernels};
    }
    if (predicted.probabilities != NULL) {
        loss.kind->link->probabilities(&loss, rows, predicted.decision_values,
                                       predicted.probabilities);
    }
    return predicted;
}

/* ---- Metrics --------------------------------------------------------------------------- */

static const double *ones_unless(const double *weights, int64_t rows, sf_arena *memory) {
    double *ones = weights == NULL ? SF_NEW(memory, double, rows) : NULL;
    for (int64_t i = 0; i < rows && ones != NULL; i++) {
        ones[i] = 1;
    }
    return weights != NULL ? weights : ones;
}

sf_scorer sf_scorer_create(const sf_fit *fit, sf_arena *memory) {
    const int64_t rows = sf_problem_rows(&fit->problem);
    const sf_classes *classes = &fit->spec->task.classes;
    const bool probable = fit->spec->task.loss->link->probabilities != NULL;
    const sf_scorer scorer = {
        .fit = fit,
        .applies = {[SF_LOSS] = true,
                    [SF_ERROR] = classes->count > 0,
                    [SF_AUC] = classes->count == 2,
                    [SF_BRIER] = probable,
                    [SF_R2] = classes->count == 0,
                    [SF_CALIBRATION_SLOPE] =
                        classes->count == 0 || (classes->count == 2 && probable)},
        .weights = ones_unless(fit->problem.weights, rows, memory),
        .classes = SF_NEW(memory, double, rows),
        .signs = SF_NEW(memory, double, rows),
        .positives = SF_NEW(memory, double, rows)};
    for (int64_t i = 0; i < rows && classes->count > 0 && !memory->failed; i++) {
        scorer.classes[i] = sf_row_class(fit, i);
        scorer.positives[i] = scorer.classes[i] == classes->positive;
        scorer.signs[i] = 2 * scorer.positives[i] - 1;
    }
    return scorer;
}

/* The rows' terms of a metric that is a mean. For R^2 they are the squared residuals. */
static void terms_of(const sf_scorer *scorer, const sf_predictions *predicted, sf_metric metric,
                     sf_range rows, double *scratch, double *terms) {
    const sf_problem *problem = &scorer->fit->problem;
    const int64_t first = rows.first;
    if (metric == SF_LOSS) {
        sf_problem_losses(problem, rows, predicted->own_scores + first * problem->loss.outputs,
                          terms, scratch, NULL);
        return;
    }
    const double *classes = scorer->classes + first;
    if (metric == SF_ERROR) {
        const double *predictions = predicted->values + first;
#pragma omp simd
        for (int64_t i = 0; i < rows.count; i++) {
            terms[i] = predictions[i] != classes[i] ? 1 : 0;
        }
    } else if (predicted->probability_count > 1) {
        for (int64_t i = 0; i < rows.count; i++) {
            terms[i] = sf_brier_term_of_many(predicted->probability_count,
                                             predicted->probabilities +
                                                 (first + i) * predicted->probability_count,
                                             (int32_t)classes[i]);
        }
    } else {
        const double *guesses =
            (metric == SF_R2 ? predicted->values : predicted->probabilities) + first;
        const double *truths = (metric == SF_R2 ? problem->targets : scorer->positives) + first;
#pragma omp simd
        for (int64_t i = 0; i < rows.count; i++) {
            terms[i] = (guesses[i] - truths[i]) * (guesses[i] - truths[i]);
        }
    }
}

static double target_variance(const sf_problem *problem, const double *weights) {
    const int64_t rows = sf_problem_rows(problem);
    const double total = problem->loss.kernels->sum(rows, weights);
    const double mean = problem->loss.kernels->dot(rows, weights, problem->targets) / total;
    double squares = 0;
    bool varies = false;
    double last = NAN;
    for (int64_t i = 0; i < rows; i++) {
        if (weights[i] > 0) {
            squares += weights[i] * (problem->targets[i] - mean) * (problem->targets[i] - mean);
            varies |= fabs(problem->targets[i] - last) > 0;
            last = problem->targets[i];
        }
    }
    return varies ? squares / total : NAN;
}

static void take_means(const sf_scorer *scorer, const sf_predictions *predicted, sf_metric metric,
                       const double *const weights[2], double *scratch, sf_performance *sums[2]) {
    const sf_problem *problem = &scorer->fit->problem;
    const sf_range all = {0, sf_problem_rows(problem)};
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        double terms[SF_BLOCK_ROWS];
        terms_of(scorer, predicted, metric, rows, scratch, terms);
        for (int side = 0; side < 2; side++) {
            sums[side]->of[metric] +=
                problem->loss.kernels->dot(rows.count, weights[side] + done, terms);
        }
    }
    for (int side = 0; side < 2; side++) {
        sums[side]->of[metric] /= problem->loss.kernels->sum(all.count, weights[side]);
    }
}

static void finish(const sf_scorer *scorer, const sf_predictions *predicted, const double *weights,
                   sf_performance *result) {
    const sf_problem *problem = &scorer->fit->problem;
    const bool regression = scorer->applies[SF_R2];
    if (regression) {
        result->of[SF_R2] = 1 - result->of[SF_R2] / target_variance(problem, weights);
    }
    if (scorer->applies[SF_CALIBRATION_SLOPE]) {
        const sf_loss loss = {.kind = sf_loss_find(regression ? "squared" : "logistic"),
                              .outputs = 1,
                              .kernels = problem->loss.kernels};
        const sf_scored_rows rows = {sf_problem_rows(problem), predicted->decision_values,
                                     regression ? problem->targets : scorer->signs, weights};
        result->of[SF_CALIBRATION_SLOPE] =
            sf_calibrate(sf_has_log_link(problem->loss.kind) ? &problem->loss : &loss, &rows).slope;
    }
}

steadfit_status sf_score_model(const sf_scorer *scorer, const sf_predictions *predicted,
                               const double *resample_weights, sf_performance *on_resample,
                               sf_performance *on_data, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &scorer->fit->problem;
    const int64_t rows = sf_problem_rows(problem);
    const double *const weights[2] = {ones_unless(resample_weights, rows, &memory),
                                      scorer->weights};
    double *scratch = SF_NEW(&memory, double, (int64_t)SF_BLOCK_ROWS * problem->loss.outputs);
    sf_sample sample = {.rows = scorer->applies[SF_AUC] ? rows : 0, .weights = weights[0]};
    sf_tally tally = sf_tally_of(&sample, predicted->decision_values, scorer->signs, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    sf_performance *results[2] = {on_resample, on_data};
    for (sf_metric metric = 0; metric < SF_METRIC_COUNT; metric++) {
        on_resample->of[metric] = on_data->of[metric] = scorer->applies[metric] ? 0 : NAN;
        if (scorer->applies[metric] && metric != SF_AUC && metric != SF_CALIBRATION_SLOPE) {
            take_means(scorer, predicted, metric, weights, scratch, results);
        }
    }
    if (scorer->applies[SF_AUC]) {
        on_resample->of[SF_AUC] = sf_area_under_roc(&tally);
        sample.weights = weights[1];
        sf_tally_weigh(&tally, &sample);
        on_data->of[SF_AUC] = sf_area_under_roc(&tally);
    }
    for (int side = 0; side < 2; side++) {
        finish(scorer, predicted, weights[side], results[side]);
    }
    return STEADFIT_OK;
}
