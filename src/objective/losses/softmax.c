/* log(sum_k exp(p_k)) - p_y */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/scalar.h"
#include "kernels/kernels.h"
#include "objective/losses/loss.h"

enum { CHUNK = 256 };

static void probabilities(const sf_loss *loss, int64_t count, const double *scores,
                          double *result) {
    loss->kernels->softmax(count, loss->outputs, scores, result, NULL);
}

static const sf_link LINK = {sf_logistic_function, sf_log_odds, probabilities};

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    const int32_t classes = loss->outputs;
    loss->kernels->softmax(count, classes, scores, slopes, values);
    if (values != NULL) {
        loss->kernels->log(count, values);
        for (int64_t i = 0; i < count; i++) {
            const double *row = scores + i * classes;
            values[i] += loss->kernels->largest(classes, row) - row[(int32_t)targets[i]];
        }
    }
    if (curvatures != NULL) {
        memcpy(curvatures, slopes, (size_t)(count * classes) * sizeof *slopes);
    }
    for (int64_t i = 0; i < count; i++) {
        slopes[i * classes + (int32_t)targets[i]] -= 1;
    }
}

/* sum_k q_k log q_k, for the probabilities q = e_y - a. */
static void conjugate(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values) {
    const int32_t classes = loss->outputs;
    for (int64_t i = 0; i < count; i++) {
        values[i] = 0;
        for (int32_t first = 0; first < classes; first += CHUNK) {
            const int64_t size = sf_min_count(classes - first, CHUNK);
            double shares[CHUNK];
            double logs[CHUNK];
            for (int32_t k = 0; k < size; k++) {
                const double own = first + k == (int32_t)targets[i];
                shares[k] = logs[k] = sf_max(own - duals[i * classes + first + k], DBL_MIN);
            }
            loss->kernels->log(size, logs);
            values[i] += loss->kernels->dot(size, shares, logs);
        }
    }
}

/* Where |p| <= s, a rival's score is within sqrt(2) s of the true class's. That bounds the range.
 */
static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    const double rivals = loss->outputs - 1;
    const double gap = M_SQRT2 * domain.score_bound;
    const double worst = gap + log(rivals + exp(-gap));
    const double best = log1p(rivals * exp(-gap));
    return (sf_loss_constants){
        .slope = M_SQRT2, .curvature = 0.5, .range = worst - best, .at_zero = log(loss->outputs)};
}

const sf_loss_kind sf_softmax = {
    .name = "softmax",
    .task = SF_MANY_CLASSES,
    .link = &LINK,
    .structure = SF_SIMPLEX_OUTPUTS,
    .never_zero = true,
    .evaluate = evaluate,
    .conjugate = conjugate,
    .constants = constants,
};
