/* max(0, 1 - y p)^2 */
#include <math.h>

#include "base/scalar.h"
#include "objective/losses/pointwise.h"

static sf_loss_point at(double parameter, double score, double target) {
    (void)parameter;
    const double shortfall = sf_max(1 - target * score, 0);
    return (sf_loss_point){shortfall * shortfall, -2 * target * shortfall,
                           shortfall > 0 ? 2.0 : 0.0};
}

static double row_slope(double parameter, double score, double target) {
    return at(parameter, score, target).slope;
}

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    sf_evaluate_pointwise(at, loss, count, scores, targets, values, slopes, curvatures);
}

/* The domain is y a >= 0. */
static void conjugate(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values) {
    (void)loss;
    for (int64_t i = 0; i < count; i++) {
        values[i] = duals[i] * (duals[i] / 4 - targets[i]);
    }
}

static double dual_step(double parameter, double target, double dual, double score,
                        double row_curvature) {
    (void)parameter;
    const double unconfined = dual + (target - dual / 2 - score) * (1 / (0.5 + row_curvature));
    return (unconfined + target * fabs(unconfined)) / 2; /* 0 if its sign is not the target's */
}

static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    const sf_loss_point worst = at(loss->parameter, -domain.score_bound, 1);
    const sf_loss_point best = at(loss->parameter, domain.score_bound, 1);
    return (sf_loss_constants){
        .slope = -worst.slope, .curvature = 2, .range = worst.value - best.value, .at_zero = 1};
}

const sf_loss_kind sf_squared_hinge = {
    .name = "squared-hinge",
    .task = SF_TWO_CLASSES,
    .link = &sf_identity_link,
    .evaluate = evaluate,
    .slope = row_slope,
    .conjugate = conjugate,
    .dual_step = dual_step,
    .constants = constants,
};
