/* The pinball loss: q (y - p) for a target above the score, and (1 - q) (p - y) below it. */
#include "objective/losses/kinked.h"

static sf_dual_range duals_of(double quantile, double target) {
    (void)target;
    return (sf_dual_range){quantile - 1, quantile};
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
    const double slope = sf_max(loss->parameter, 1 - loss->parameter);
    return (sf_loss_constants){.slope = slope,
                               .curvature = INFINITY,
                               .range = slope * (domain.score_bound + domain.target_bound),
                               .at_zero = slope * domain.target_bound};
}

static const sf_loss_setting QUANTILE = {
    .option = "quantile",
    .key = "quantile",
    .title = "the quantile",
    .range = SF_BETWEEN_0_AND_1,
    .initial = "0.5",
    .help = "the share of the targets that quantile loss puts below the prediction",
};

const sf_loss_kind sf_quantile = {
    .name = "quantile",
    .task = SF_REGRESSION,
    .link = &sf_identity_link,
    .setting = &QUANTILE,
    .kinked = true,
    .evaluate = evaluate,
    .slope = row_slope,
    .conjugate = sf_kinked_conjugate,
    .dual_step = dual_step,
    .constants = constants,
};
