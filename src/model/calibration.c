#include "model/calibration.h"

#include <math.h>

#include "base/scalar.h"
#include "linalg/rows.h"

enum { MOST_STEPS = 40 };

/* Newton's method squares the error, so the one that is left is near 1e-6. */
static const double SETTLED = 1e-3;

/* From a slope of 1, a longer first step may overshoot. */
static const double SAFE_STEP = 0.3;

/* Returns how far the step moves the scores or, if that is more, the slope. */
static double newton_step(const sf_loss *loss, const sf_scored_rows *rows, sf_calibration *fit) {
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
    fit->mean = mean;
    fit->information = mass * variance;
    fit->slope += slope_step;
    fit->level -= pull / mass + mean * slope_step;
    return fabs(pull / mass) +
           fabs(slope_step) * sf_max(sqrt(variance), 1 / (1 + fabs(fit->slope)));
}

/* NaN if the scores are all the same. */
static double mean_score(const sf_scored_rows *rows) {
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

static double log_of_mean_target(const sf_scored_rows *rows) {
    double total = 0;
    double sum = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        total += rows->weights[i];
        sum += rows->weights[i] * rows->targets[i];
    }
    return log(sum / total);
}

sf_calibration sf_calibrate(const sf_loss *loss, const sf_scored_rows *rows) {
    const double center = mean_score(rows);
    if (isnan(center)) {
        return (sf_calibration){.slope = NAN};
    }
    sf_calibration fit = {.center = center, .level = center, .slope = 1};
    double step = newton_step(loss, rows, &fit);
    if (loss->kind->quadratic) {
        return fit;
    }
    if (!(step <= SAFE_STEP)) {
        fit = (sf_calibration){.center = center,
                               .level = sf_has_log_link(loss->kind) ? log_of_mean_target(rows) : 0};
        step = INFINITY;
    }
    for (int steps = 0; steps < MOST_STEPS && step > SETTLED; steps++) {
        step = newton_step(loss, rows, &fit);
    }
    return step <= SETTLED ? fit : (sf_calibration){.slope = NAN};
}
