/* log(1 + exp(-y p)) */
#include <float.h>
#include <math.h>

#include "base/scalar.h"
#include "kernels/kernels.h"
#include "objective/losses/loss.h"

enum { CHUNK = 256 };

/* exp of less would be subnormal or slow to multiply; the loss there is 0 for any purpose. */
static const double LOWEST_EXPONENT = -300;

/* exp(-|score|), which never overflows. */
static void tails_of(const sf_loss *loss, int64_t count, const double *scores, double *tails) {
    for (int64_t i = 0; i < count; i++) {
        tails[i] = sf_max(-fabs(scores[i]), LOWEST_EXPONENT);
    }
    loss->kernels->exp(count, tails);
}

static double sigmoid(double score, double tail) {
    return (score > 0 ? 1 : tail) / (1 + tail);
}

static double row_slope(double parameter, double score, double target) {
    (void)parameter;
    return -target / (1 + exp(sf_min(target * score, -LOWEST_EXPONENT)));
}

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    double *tails = slopes;
    tails_of(loss, count, scores, tails);
    if (values != NULL) {
        for (int64_t i = 0; i < count; i++) {
            values[i] = 1 + tails[i];
        }
        loss->kernels->log(count, values);
        for (int64_t i = 0; i < count; i++) {
            /* What 1 + tail rounded away; adding it back makes the logarithm a log1p. */
            const double lost = tails[i] - ((1 + tails[i]) - 1);
            values[i] += lost + sf_max(-targets[i] * scores[i], 0);
        }
    }
    for (int64_t i = 0; i < count; i++) {
        const double tail = tails[i];
        const double larger = 1 / (1 + tail);
        slopes[i] = -targets[i] * larger * (targets[i] * scores[i] > 0 ? tail : 1);
        if (curvatures != NULL) {
            curvatures[i] = tail * larger * larger;
        }
    }
}

/* u log u + (1 - u) log(1 - u), for u = y a in [0, 1]. */
static void conjugate(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values) {
    for (int64_t first = 0; first < count; first += CHUNK) {
        const int64_t size = sf_min_count(count - first, CHUNK);
        double logs[2 * CHUNK];
        for (int64_t i = 0; i < size; i++) {
            const double u = duals[first + i] * targets[first + i];
            logs[2 * i] = sf_max(u, DBL_MIN);
            logs[2 * i + 1] = sf_max(1 - u, DBL_MIN);
        }
        loss->kernels->log(2 * size, logs);
        for (int64_t i = 0; i < size; i++) {
            const double u = duals[first + i] * targets[first + i];
            const double lost = (1 - (1 - u)) - u;
            values[first + i] = u * logs[2 * i] + (1 - u) * logs[2 * i + 1] + lost;
        }
    }
}

/* One Newton step towards the dual that the score asks for, with the largest curvature on the
 * way. It never passes the maximum, and needs one exp where solving for it needs several. */
static double dual_step(double parameter, double target, double dual, double score,
                        double row_curvature) {
    (void)parameter;
    const double held = target * dual;
    const double margin = target * score;
    const double at_half = copysign(0.25, (held - 0.5) * margin); /* negative if not on the way */
    const double odds = exp(sf_clamp(margin, LOWEST_EXPONENT, -LOWEST_EXPONENT));
    /* The dual asked for is 1 / total. Terms are multiplied by total^2, to leave one division. */
    const double total = 1 + odds;
    const double curvature = sf_max(odds, sf_max(held * (1 - held), at_half) * (total * total));
    const double inertia = sf_min(row_curvature * curvature, DBL_MAX / 2);
    return target * (total + held * inertia) / (total * total + inertia);
}

static void probabilities(const sf_loss *loss, int64_t count, const double *scores,
                          double *result) {
    tails_of(loss, count, scores, result);
    for (int64_t i = 0; i < count; i++) {
        result[i] = sigmoid(scores[i], result[i]);
    }
}

static const sf_link LINK = {sf_logistic_function, sf_log_odds, probabilities};

/* log(1 + e^s) - log(1 + e^-s) = s */
static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    (void)loss;
    return (sf_loss_constants){
        .slope = 1, .curvature = 0.25, .range = domain.score_bound, .at_zero = M_LN2};
}

const sf_loss_kind sf_logistic = {
    .name = "logistic",
    .task = SF_TWO_CLASSES,
    .link = &LINK,
    .never_zero = true,
    .self_concordant = true,
    .evaluate = evaluate,
    .slope = row_slope,
    .conjugate = conjugate,
    .dual_step = dual_step,
    .constants = constants,
};
