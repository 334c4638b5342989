#include "audit/performance.h"

#include <math.h>

#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "model/predict.h"

/* ---- Predictions ----------------------------------------------------------------------- */

sf_predictions sf_predictions_of(const sf_fit *fit, const double *scores, sf_arena *memory) {
    const sf_task *task = &fit->spec->task;
    const int64_t rows = sf_problem_rows(&fit->problem);
    sf_loss loss = fit->problem.loss;
    const bool two_outputs = loss.outputs == 2;
    double *differences = SF_NEW(memory, double, two_outputs ? rows : 0);
    sf_predictions predicted = {.scores = scores,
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

/* ---- The calibration slope ------------------------------------------------------------- */

typedef struct scored_rows {
    int64_t count;
    const double *scores;
    const double *targets;
    const double *weights;
} scored_rows;

enum { MOST_STEPS = 40 };

/* Newton's method squares the error, so the one that is left is near 1e-6. */
static const double SETTLED = 1e-3;

/* From a slope of 1, a longer first step may overshoot. */
static const double SAFE_STEP = 0.3;

/* score -> level + slope (score - center) */
typedef struct line {
    double center;
    double level;
    double slope;
} line;

/* Returns how far the step moves the scores or, if that is more, the slope. */
static double newton_step(const sf_loss *loss, const scored_rows *rows, line *fit) {
    double pull = 0;
    double tilt = 0;
    double mass = 0;
    double first = 0;
    double second = 0;
    for (int64_t done = 0; done < rows->count; done += SF_BLOCK_ROWS) {
        const int64_t count = sf_min_count(SF_BLOCK_ROWS, rows->count - done);
        double offsets[SF_BLOCK_ROWS];
        double mapped[SF_BLOCK_ROWS];
        double slopes[SF_BLOCK_ROWS];
        double curvatures[SF_BLOCK_ROWS];
        for (int64_t i = 0; i < count; i++) {
            offsets[i] = rows->scores[done + i] - fit->center;
            mapped[i] = fit->level + fit->slope * offsets[i];
        }
        loss->kind->evaluate(loss, count, mapped, rows->targets + done, NULL, slopes, curvatures);
#pragma omp simd reduction(+ : pull, tilt, mass, first, second)
        for (int64_t i = 0; i < count; i++) {
            const double slope = rows->weights[done + i] * slopes[i];
            const double curvature = rows->weights[done + i] * curvatures[i];
            pull += slope;
            tilt += slope * offsets[i];
            mass += curvature;
            first += curvature * offsets[i];
            second += curvature * offsets[i] * offsets[i];
        }
    }
    const double mean = first / mass;
    const double variance = second / mass - mean * mean;
    const double slope_step = (mean * pull - tilt) / mass / variance;
    fit->slope += slope_step;
    fit->level -= pull / mass + mean * slope_step;
    return fabs(pull / mass) +
           fabs(slope_step) * sf_max(sqrt(variance), 1 / (1 + fabs(fit->slope)));
}

/* NaN if the scores are all the same. */
static double mean_score(const scored_rows *rows) {
    double origin = NAN;
    for (int64_t i = 0; i < rows->count && isnan(origin); i++) {
        origin = rows->weights[i] > 0 ? rows->scores[i] : NAN;
    }
    double total = 0;
    double sum = 0;
    double size = 0;
#pragma omp simd reduction(+ : total, sum, size)
    for (int64_t i = 0; i < rows->count; i++) {
        total += rows->weights[i];
        sum += rows->weights[i] * (rows->scores[i] - origin);
        size += rows->weights[i] * fabs(rows->scores[i] - origin);
    }
    return size > 0 ? origin + sum / total : NAN;
}

static double log_of_mean_target(const scored_rows *rows) {
    double total = 0;
    double sum = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        total += rows->weights[i];
        sum += rows->weights[i] * rows->targets[i];
    }
    return log(sum / total);
}

/* What the scores must be multiplied by to fit the targets best, with an intercept. Below 1 they
 * are too extreme. `loss` is logistic, squared or has a log link. NaN if the scores are constant,
 * or separate the classes. */
static double calibration_slope(const sf_loss *loss, const scored_rows *rows) {
    const double center = mean_score(rows);
    if (isnan(center)) {
        return NAN;
    }
    line fit = {center, center, 1};
    double step = newton_step(loss, rows, &fit);
    if (loss->kind->quadratic) {
        return fit.slope;
    }
    if (!(step <= SAFE_STEP)) {
        fit = (line){center, sf_has_log_link(loss->kind) ? log_of_mean_target(rows) : 0, 0};
        step = INFINITY;
    }
    for (int steps = 0; steps < MOST_STEPS && step > SETTLED; steps++) {
        step = newton_step(loss, rows, &fit);
    }
    return step <= SETTLED ? fit.slope : NAN;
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

static double brier_term(const sf_scorer *scorer, const sf_predictions *predicted, int64_t row) {
    const int32_t count = predicted->probability_count;
    const double *probabilities = predicted->probabilities + row * count;
    double sum = 0;
    for (int32_t k = 0; k < count; k++) {
        const double miss = probabilities[k] - (k == scorer->classes[row]);
        sum += miss * miss;
    }
    return sum;
}

/* The rows' terms of a metric that is a mean. For R^2 they are the squared residuals. */
static void terms_of(const sf_scorer *scorer, const sf_predictions *predicted, sf_metric metric,
                     sf_range rows, double *scratch, double *terms) {
    const sf_problem *problem = &scorer->fit->problem;
    const int64_t first = rows.first;
    if (metric == SF_LOSS) {
        sf_problem_losses(problem, rows, predicted->scores + first * problem->loss.outputs, terms,
                          scratch, NULL);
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
            terms[i] = brier_term(scorer, predicted, first + i);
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

/* Each positive row beats the negative ones below it, and half of those that tie with it. */
static void find_areas(const sf_scorer *scorer, const sf_ranked *order,
                       const double *const weights[2], sf_performance *results[2]) {
    const int64_t rows = sf_problem_rows(&scorer->fit->problem);
    double negatives[2] = {0};
    double negatives_below[2] = {0};
    double positives[2] = {0};
    double positives_below[2] = {0};
    double wins[2] = {0};
    for (int64_t i = 0; i < rows; i++) {
        const bool ends_tie = i + 1 == rows || order[i + 1].value != order[i].value;
        for (int side = 0; side < 2; side++) {
            const double weight = weights[side][order[i].position];
            const double positive = weight * scorer->positives[order[i].position];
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
        const scored_rows rows = {sf_problem_rows(problem), predicted->decision_values,
                                  regression ? problem->targets : scorer->signs, weights};
        result->of[SF_CALIBRATION_SLOPE] =
            calibration_slope(sf_has_log_link(problem->loss.kind) ? &problem->loss : &loss, &rows);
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
    const sf_ranked *order =
        sf_rank(scorer->applies[SF_AUC] ? rows : 0, predicted->decision_values, &memory);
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
        find_areas(scorer, order, weights, results);
    }
    for (int side = 0; side < 2; side++) {
        finish(scorer, predicted, weights[side], results[side]);
    }
    return STEADFIT_OK;
}
