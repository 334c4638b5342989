/* r^2 / 2 for |r| <= k, and k (|r| - k / 2) beyond, where r = p - y. */
#include <math.h>

#include "base/scalar.h"
#include "objective/losses/pointwise.h"

extern const sf_loss_kind sf_squared;

/* Beyond k the curvature is 0, which would leave a column whose rows all lie there with a slope
 * but no Newton step. This trace of the reweighted least-squares curvature k / |r| gives it one. */
static const double TRACE = 1e-8;

static sf_loss_point at(double k, double score, double target) {
    const double residual = score - target;
    const double slope = sf_clamp(residual, -k, k);
    const double beyond = TRACE * k / sf_max(fabs(residual), k);
    return (sf_loss_point){slope * (residual - slope / 2), slope, slope == residual ? 1.0 : beyond};
}

static double row_slope(double parameter, double score, double target) {
    return at(parameter, score, target).slope;
}

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    sf_evaluate_pointwise(at, loss, count, scores, targets, values, slopes, curvatures);
}

/* The dual is that of squared loss, confined to [-k, k]. */
static void conjugate(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values) {
    sf_squared.conjugate(loss, count, duals, targets, values);
}

static double dual_step(double parameter, double target, double dual, double score,
                        double row_curvature) {
    const double unconfined = sf_squared.dual_step(parameter, target, dual, score, row_curvature);
    return sf_clamp(unconfined, -parameter, parameter);
}

static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    const double k = loss->parameter;
    return (sf_loss_constants){.slope = k,
                               .curvature = 1,
                               .range = at(k, domain.score_bound + domain.target_bound, 0).value,
                               .at_zero = at(k, 0, domain.target_bound).value};
}

static const sf_loss_setting K = {
    .option = "huber-k",
    .key = "huber_k",
    .title = "Huber's k",
    .per_median_residual = 1.35 / 0.6744897501960817, /* the normal's third quartile */
    .otherwise = "1.35 robust standard deviations of the residuals",
    .help = "the residual at which the Huber loss turns linear",
};

const sf_loss_kind sf_huber = {
    .name = "huber",
    .task = SF_REGRESSION,
    .link = &sf_identity_link,
    .setting = &K,
    .evaluate = evaluate,
    .slope = row_slope,
    .conjugate = conjugate,
    .dual_step = dual_step,
    .constants = constants,
};
