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

sf_judge sf_judge_create(const sf_training *training, sf_arena *memory) {
    const int64_t rows = sf_problem_rows(&training->problem);
    const sf_classes *classes = &training->task.classes;
    const bool probable = training->task.loss->probabilities != NULL;
    const sf_judge judge = {.training = training,
                            .applies = {[SF_LOSS] = true,
                                        [SF_ERROR] = classes->count > 0,
                                        [SF_AUC] = classes->count == 2,
                                        [SF_BRIER] = probable,
                                        [SF_R2] = classes->count == 0,
                                        [SF_CALIBRATION_SLOPE] = classes->count == 0 ||
                                                                 (classes->count == 2 && probable)},
                            .weights = ones_unless(training->problem.weights, rows, memory),
                            .classes = SF_NEW(memory, double, rows),
                            .signs = SF_NEW(memory, double, rows)};
    for (int64_t i = 0; i < rows && classes->count > 0 && !memory->failed; i++) {
        judge.classes[i] = sf_row_class(training, i);
        judge.signs[i] = judge.classes[i] == classes->positive ? 1 : -1;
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
    const sf_problem *problem = &judge->training->problem;
    const int64_t first = rows.first;
    if (metric == SF_LOSS) {
        problem->loss.kind->evaluate(&problem->loss, rows.count,
                                     verdicts->scores + first * problem->loss.outputs,
                                     problem->targets + first, terms, scratch, NULL);
        return;
    }
    for (int64_t i = 0; i < rows.count; i++) {
        const int64_t row = first + i;
        if (metric == SF_ERROR) {
            terms[i] = verdicts->predictions[row] != judge->classes[row];
        } else if (verdicts->probability_count > 1) {
            terms[i] = brier_term(judge, verdicts, row);
        } else {
            const double miss = metric == SF_R2
                                    ? verdicts->scores[row] - problem->targets[row]
                                    : verdicts->probabilities[row] - (judge->signs[row] + 1) / 2;
            terms[i] = miss * miss;
        }
    }
}

static double sum_of(int64_t count, const double *values) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

static double target_variance(const sf_problem *problem, const double *weights) {
    const int64_t rows = sf_problem_rows(problem);
    const double total = sum_of(rows, weights);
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
static double area_under_curve(const sf_judge *judge, const sf_ranked *order,
                               const double *weights) {
    const int64_t rows = sf_problem_rows(&judge->training->problem);
    double negatives = 0;
    double negatives_below = 0;
    double positives = 0;
    double positives_below = 0;
    double wins = 0;
    for (int64_t i = 0; i < rows; i++) {
        const double weight = weights[order[i].position];
        const double positive = weight * (judge->signs[order[i].position] + 1) / 2;
        positives += positive;
        negatives += weight - positive;
        if (i + 1 == rows || order[i + 1].value != order[i].value) {
            wins += (positives - positives_below) * (negatives + negatives_below) / 2;
            positives_below = positives;
            negatives_below = negatives;
        }
    }
    return wins / positives / negatives;
}

static void take_means(const sf_judge *judge, const sf_verdicts *verdicts, sf_metric metric,
                       const double *const weights[2], double *scratch, sf_performance *sums[2]) {
    const sf_problem *problem = &judge->training->problem;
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
        sums[side]->of[metric] /= sum_of(all.count, weights[side]);
    }
}

static void finish(const sf_judge *judge, const sf_verdicts *verdicts, const sf_ranked *order,
                   const double *weights, sf_performance *result) {
    const sf_problem *problem = &judge->training->problem;
    const bool regression = judge->applies[SF_R2];
    if (regression) {
        result->of[SF_R2] = 1 - result->of[SF_R2] / target_variance(problem, weights);
    }
    if (judge->applies[SF_AUC]) {
        result->of[SF_AUC] = area_under_curve(judge, order, weights);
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
    const sf_problem *problem = &judge->training->problem;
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
    for (int side = 0; side < 2; side++) {
        finish(judge, verdicts, order, weights[side], results[side]);
    }
    return STEADFIT_OK;
}
