/* max(0, 1 - y p) */
#include "objective/losses/kinked.h"

static sf_dual_range duals_of(double parameter, double target) {
    (void)parameter;
    /* A minimum or maximum would compile to a branch, which the labels defeat. */
    return (sf_dual_range){(target - 1) / 2, (target + 1) / 2};
}

static double row_slope(double parameter, double score, double target) {
    return sf_kinked_at(duals_of(parameter, target), target - score).slope;
}

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    sf_evaluate_kinked(duals_of, loss, count, scores, targets, values, slopes, curvatures);
}

static double dual_step(double parameter, double target, double dual, double score,
                        double row_curvature) {
    return sf_kinked_dual_step(duals_of(parameter, target), dual, target - score, row_curvature);
}

static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    (void)loss;
    const double range = 1 + domain.score_bound - sf_max(1 - domain.score_bound, 0);
    return (sf_loss_constants){.slope = 1, .curvature = INFINITY, .range = range, .at_zero = 1};
}

const sf_loss_kind sf_hinge = {
    .name = "hinge",
    .task = SF_TWO_CLASSES,
    .link = &sf_identity_link,
    .kinked = true,
    .evaluate = evaluate,
    .slope = row_slope,
    .conjugate = sf_kinked_conjugate,
    .dual_step = dual_step,
    .constants = constants,
};
