/* (p - y)^2 / 2 */
#include "objective/losses/pointwise.h"

static sf_loss_point at(double parameter, double score, double target) {
    (void)parameter;
    const double residual = score - target;
    return (sf_loss_point){residual * residual / 2, residual, 1};
}

static double row_slope(double parameter, double score, double target) {
    return at(parameter, score, target).slope;
}

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    sf_evaluate_pointwise(at, loss, count, scores, targets, values, slopes, curvatures);
}

static void conjugate(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values) {
    (void)loss;
    for (int64_t i = 0; i < count; i++) {
        values[i] = duals[i] * (duals[i] / 2 - targets[i]);
    }
}

static double dual_step(double parameter, double target, double dual, double score,
                        double row_curvature) {
    (void)parameter;
    return dual + (target - dual - score) * (1 / (1 + row_curvature));
}

static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    const double residual = domain.score_bound + domain.target_bound;
    return (sf_loss_constants){.slope = residual,
                               .curvature = 1,
                               .range = at(loss->parameter, residual, 0).value,
                               .at_zero = at(loss->parameter, 0, domain.target_bound).value};
}

const sf_loss_kind sf_squared = {
    .name = "squared",
    .task = SF_REGRESSION,
    .link = &sf_identity_link,
    .quadratic = true,
    .evaluate = evaluate,
    .slope = row_slope,
    .conjugate = conjugate,
    .dual_step = dual_step,
    .constants = constants,
};
