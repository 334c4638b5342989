#include "audit/performance.h"

#include <math.h>

#include "audit/calibration.h"
#include "base/error.h"
#include "base/ranking.h"

const char *const sf_metric_names[SF_METRIC_COUNT] = {"loss",  "error", "auc",
                                                      "brier", "r2",    "calibration_slope"};

static const double *ones_unless(const double *weights, int64_t rows, sf_arena *memory) {
    double *ones = weights == NULL ? SF_NEW(memory, double, rows) : NULL;
    for (int64_t i = 0; i < rows && ones != NULL; i++) {
        ones[i] = 1;
    }
    return weights != NULL ? weights : ones;
}

sf_judge sf_judge_create(const sf_fit *fit, sf_arena *memory) {
    const int64_t rows = sf_problem_rows(&fit->problem);
    const sf_classes *classes = &fit->spec->task.classes;
    const bool probable = fit->spec->task.loss->link->probabilities != NULL;
    const sf_judge judge = {.fit = fit,
                            .applies = {[SF_LOSS] = true,
                                        [SF_ERROR] = classes->count > 0,
                                        [SF_AUC] = classes->count == 2,
                                        [SF_BRIER] = probable,
                                        [SF_R2] = classes->count == 0,
                                        [SF_CALIBRATION_SLOPE] = classes->count == 0 ||
                                                                 (classes->count == 2 && probable)},
                            .weights = ones_unless(fit->problem.weights, rows, memory),
                            .classes = SF_NEW(memory, double, rows),
                            .signs = SF_NEW(memory, double, rows),
                            .positives = SF_NEW(memory, double, rows)};
    for (int64_t i = 0; i < rows && classes->count > 0 && !memory->failed; i++) {
        judge.classes[i] = sf_row_class(fit, i);
        judge.positives[i] = judge.classes[i] == classes->positive;
        judge.signs[i] = 2 * judge.positives[i] - 1;
    }
    return judge;
}

static double brier_term(const sf_judge *judge, const sf_verdicts *verdicts, int64_t row) {
    const int32_t count = verdicts->probability_count;
    const double *probabilities = verdicts->probabilities + row * count;
    double sum = 0;
    for (int32_t k = 0; k < count; k++) {
        const double miss = probabilities[k] - (k == judge->classes[row]);
        sum += miss * miss;
    }
    return sum;
}

/* The rows' terms of a metric that is a mean. For R^2 they are the squared residuals. */
static void terms_of(const sf_judge *judge, const sf_verdicts *verdicts, sf_metric metric,
                     sf_range rows, double *scratch, double *terms) {
    const sf_problem *problem = &judge->fit->problem;
    const int64_t first = rows.first;
    if (metric == SF_LOSS) {
        problem->loss.kind->evaluate(&problem->loss, rows.count,
                                     verdicts->scores + first * problem->loss.outputs,
                                     problem->targets + first, terms, scratch, NULL);
        return;
    }
    const double *classes = judge->classes + first;
    if (metric == SF_ERROR) {
        const double *predictions = verdicts->predictions + first;
#pragma omp simd
        for (int64_t i = 0; i < rows.count; i++) {
            terms[i] = predictions[i] != classes[i] ? 1 : 0;
        }
    } else if (verdicts->probability_count > 1) {
        for (int64_t i = 0; i < rows.count; i++) {
            terms[i] = brier_term(judge, verdicts, first + i);
        }
    } else {
        const double *guesses =
            (metric == SF_R2 ? verdicts->scores : verdicts->probabilities) + first;
        const double *truths = (metric == SF_R2 ? problem->targets : judge->positives) + first;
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

/* Each positive row beats the negative ones below it, and half of those that tie with it. */
static void find_areas(const sf_judge *judge, const sf_ranked *order,
                       const double *const weights[2], sf_performance *results[2]) {
    const int64_t rows = sf_problem_rows(&judge->fit->problem);
    double negatives[2] = {0};
    double negatives_below[2] = {0};
    double positives[2] = {0};
    double positives_below[2] = {0};
    double wins[2] = {0};
    for (int64_t i = 0; i < rows; i++) {
        const bool ends_tie = i + 1 == rows || order[i + 1].value != order[i].value;
        for (int side = 0; side < 2; side++) {
            const double weight = weights[side][order[i].position];
            const double positive = weight * judge->positives[order[i].position];
            positives[side] += positive;
            negatives[side] += weight - positive;
        }
        for (int side = 0; side < 2 && ends_tie; side++) {
            wins[side] += (positives[side] - positives_below[side]) *
                          (negatives[side] + negatives_below[side]) / 2;
            positives_below[side] = positives[side];
            negatives_below[side] = negatives[side];
        }
    }
    for (int side = 0; side < 2; side++) {
        results[side]->of[SF_AUC] = wins[side] / positives[side] / negatives[side];
    }
}

static void take_means(const sf_judge *judge, const sf_verdicts *verdicts, sf_metric metric,
                       const double *const weights[2], double *scratch, sf_performance *sums[2]) {
    const sf_problem *problem = &judge->fit->problem;
    const sf_range all = {0, sf_problem_rows(problem)};
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        double terms[SF_BLOCK_ROWS];
        terms_of(judge, verdicts, metric, rows, scratch, terms);
        for (int side = 0; side < 2; side++) {
            sums[side]->of[metric] +=
                problem->loss.kernels->dot(rows.count, weights[side] + done, terms);
        }
    }
    for (int side = 0; side < 2; side++) {
        sums[side]->of[metric] /= problem->loss.kernels->sum(all.count, weights[side]);
    }
}

static void finish(const sf_judge *judge, const sf_verdicts *verdicts, const double *weights,
                   sf_performance *result) {
    const sf_problem *problem = &judge->fit->problem;
    const bool regression = judge->applies[SF_R2];
    if (regression) {
        result->of[SF_R2] = 1 - result->of[SF_R2] / target_variance(problem, weights);
    }
    if (judge->applies[SF_CALIBRATION_SLOPE]) {
        const sf_loss loss = {.kind = sf_loss_find(regression ? "squared" : "logistic"),
                              .outputs = 1,
                              .kernels = problem->loss.kernels};
        const sf_scored_rows rows = {sf_problem_rows(problem), verdicts->leanings,
                                     regression ? problem->targets : judge->signs, weights};
        result->of[SF_CALIBRATION_SLOPE] = sf_calibration_slope(&loss, &rows);
    }
}

steadfit_status sf_judge_model(const sf_judge *judge, const sf_verdicts *verdicts,
                               const double *resample_weights, sf_performance *on_resample,
                               sf_performance *on_data, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &judge->fit->problem;
    const int64_t rows = sf_problem_rows(problem);
    const double *const weights[2] = {ones_unless(resample_weights, rows, &memory), judge->weights};
    double *scratch = SF_NEW(&memory, double, (int64_t)SF_BLOCK_ROWS * problem->loss.outputs);
    const sf_ranked *order =
        sf_rank(judge->applies[SF_AUC] ? rows : 0, verdicts->leanings, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    sf_performance *results[2] = {on_resample, on_data};
    for (sf_metric metric = 0; metric < SF_METRIC_COUNT; metric++) {
        on_resample->of[metric] = on_data->of[metric] = judge->applies[metric] ? 0 : NAN;
        if (judge->applies[metric] && metric != SF_AUC && metric != SF_CALIBRATION_SLOPE) {
            take_means(judge, verdicts, metric, weights, scratch, results);
        }
    }
    if (judge->applies[SF_AUC]) {
        find_areas(judge, order, weights, results);
    }
    for (int side = 0; side < 2; side++) {
        finish(judge, verdicts, weights[side], results[side]);
    }
    return STEADFIT_OK;
}
