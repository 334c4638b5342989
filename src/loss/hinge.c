/* max(0, 1 - y p), and its envelope, which rounds the kink over a given width. */
#include <math.h>

#include "base/scalar.h"
#include "loss/pointwise.h"

static sf_loss_point at(double parameter, double score, double target) {
    (void)parameter;
    const double shortfall = sf_max(1 - target * score, 0);
    return (sf_loss_point){shortfall, shortfall > 0 ? -target : 0.0, 0};
}

static sf_loss_point envelope_at(double width, double score, double target) {
    const double shortfall = 1 - target * score;
    const double widths = shortfall * (1 / width);
    const double pull = sf_clamp(widths, 0, 1);
    return (sf_loss_point){pull * (shortfall - pull * width / 2), -target * pull,
                           pull == widths ? 1 / width : 0.0};
}

static double row_slope(double parameter, double score, double target) {
    return at(parameter, score, target).slope;
}

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    sf_evaluate_pointwise(at, loss, count, scores, targets, values, slopes, curvatures);
}

static void evaluate_envelope(const sf_loss *loss, int64_t count, const double *scores,
                              const double *targets, double *values, double *slopes,
                              double *curvatures) {
    sf_evaluate_pointwise(envelope_at, loss, count, scores, targets, values, slopes, curvatures);
}

/* The domain is 0 <= y a <= 1. */
static void conjugate(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values) {
    (void)loss;
    for (int64_t i = 0; i < count; i++) {
        values[i] = -duals[i] * targets[i];
    }
}

static double dual_step(const sf_loss *loss, double target, double dual, double score,
                        double stiffness) {
    (void)loss;
    const double shortfall = 1 - target * score;
    /* An empty row has no stiffness, and its dual goes straight to a bound. */
    const double step = shortfall / sf_max(stiffness, 1e-300);
    return target * sf_clamp(target * dual + step, 0, 1);
}

static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    const double worst = at(loss->parameter, -domain.score_bound, 1).value;
    const double best = at(loss->parameter, domain.score_bound, 1).value;
    return (sf_loss_constants){
        .slope = 1, .curvature = INFINITY, .range = worst - best, .at_zero = 1};
}

static const sf_loss_kind envelope = {
    .name = "rounded hinge",
    .task = SF_TWO_CLASSES,
    .evaluate = evaluate_envelope,
};

const sf_loss_kind sf_hinge = {
    .name = "hinge",
    .task = SF_TWO_CLASSES,
    .evaluate = evaluate,
    .slope = row_slope,
    .conjugate = conjugate,
    .dual_step = dual_step,
    .envelope = &envelope,
    .constants = constants,
};
