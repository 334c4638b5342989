/* Each loss in the table, against finite differences and the definitions of its facts. */
#include <math.h>

#include "base/random.h"
#include "check.h"
#include "generated.h"
#include "kernels/kernels.h"
#include "objective/problem.h"

enum { CLASSES = 3, TRIALS = 300 };

typedef struct sample {
    sf_loss loss;
    double target;
    double scores[CLASSES];
    double value;
    double slopes[CLASSES];
    double curvatures[CLASSES];
} sample;

static sample evaluated(sample at) {
    at.loss.kind->evaluate(&at.loss, 1, at.scores, &at.target, &at.value, at.slopes, at.curvatures);
    return at;
}

static sample draw(const sf_loss_kind *kind, uint64_t trial) {
    sample at = {
        .loss = {kind, kind->task == SF_MANY_CLASSES ? CLASSES : 1, 0.8, sf_kernels_best(), 0}};
    const double targets[] = {[SF_TWO_CLASSES] = trial % 2 == 0 ? 1 : -1,
                              [SF_MANY_CLASSES] = (double)(trial % CLASSES),
                              [SF_REGRESSION] = generated_normal(1, trial)};
    at.target = targets[kind->task];
    if (sf_has_log_link(kind)) {
        at.loss.parameter = 1.02 + 0.16 * (double)(trial % 7);
        at.target = trial % 4 == 0 && !kind->needs_positive_targets ? 0 : exp(at.target);
    }
    for (int k = 0; k < at.loss.outputs; k++) {
        at.scores[k] = 2 * generated_normal(sf_random(2, trial), k);
    }
    return evaluated(at);
}

static void on_every_loss(void check(sample at)) {
    for (const sf_loss_kind *const *kind = sf_losses; *kind != NULL; kind++) {
        for (uint64_t trial = 0; trial < TRIALS; trial++) {
            check(draw(*kind, trial));
        }
    }
}

static void check_derivatives(sample at) {
    const double step = 1e-6;
    for (int k = 0; k < at.loss.outputs; k++) {
        sample above = at;
        sample below = at;
        above.scores[k] += step;
        below.scores[k] -= step;
        above = evaluated(above);
        below = evaluated(below);
        assert_close(at.slopes[k], (above.value - below.value) / (2 * step), 1e-7);
        double unit[CLASSES] = {0};
        double column[CLASSES];
        unit[k] = 1;
        sf_loss_hessian_product(&at.loss, 1, at.curvatures, unit, column);
        for (int l = 0; l < at.loss.outputs; l++) {
            assert_close(column[l], (above.slopes[l] - below.slopes[l]) / (2 * step), 1e-7);
        }
    }
    if (at.loss.kind->kinked && at.loss.rounding == 0) {
        at.loss.rounding = 0.8;
        check_derivatives(evaluated(at));
    }
}

/* Fenchel and Young: loss + conjugate + a p is 0 at a = -slope. */
static void check_conjugate(sample at) {
    double duals[CLASSES];
    double gap = at.value;
    for (int k = 0; k < at.loss.outputs; k++) {
        duals[k] = -at.slopes[k];
        gap += duals[k] * at.scores[k];
    }
    double conjugate = 0;
    at.loss.kind->conjugate(&at.loss, 1, duals, &at.target, &conjugate);
    assert_close(gap + conjugate, 0, 1e-12);
}

static double dual_gain(const sample *at, double from, double to, double stiffness) {
    double conjugates[2];
    at->loss.kind->conjugate(&at->loss, 2, (double[]){from, to}, (double[]){at->target, at->target},
                             conjugates);
    return conjugates[0] - conjugates[1] -
           (to - from) * (at->scores[0] + stiffness * (to - from) / 2);
}

/* Each step gains, and repeated steps reach the dual that the moved score asks for. */
static void check_dual_step(sample at) {
    const double stiffness = 3;
    double dual = 0;
    for (int count = 0; count < 60 && at.loss.kind->dual_step != NULL; count++) {
        const double next =
            at.loss.kind->dual_step(at.loss.parameter, at.target, dual, at.scores[0], stiffness);
        assert_true(dual_gain(&at, dual, next, stiffness) >= -1e-14);
        at.scores[0] += stiffness * (next - dual);
        dual = next;
    }
    if (at.loss.kind->dual_step != NULL) {
        double conjugate = 0;
        at.loss.kind->conjugate(&at.loss, 1, &dual, &at.target, &conjugate);
        assert_close(evaluated(at).value + conjugate + dual * at.scores[0], 0, 1e-10);
    }
}

static void check_constants(sample at) {
    const sf_kernels *kernels = at.loss.kernels;
    const sf_loss_domain domain = {sqrt(kernels->dot(at.loss.outputs, at.scores, at.scores)),
                                   fabs(at.target)};
    const sf_loss_constants constants = at.loss.kind->constants(&at.loss, domain);
    assert_true(sqrt(kernels->dot(at.loss.outputs, at.slopes, at.slopes)) <=
                constants.slope + 1e-12);
    assert_true(sf_hessian_diagonal(at.loss.kind->structure, at.curvatures[0]) <=
                constants.curvature);
    sample opposite = at;
    sample zero = at;
    for (int k = 0; k < at.loss.outputs; k++) {
        opposite.scores[k] = -at.scores[k];
        zero.scores[k] = 0;
    }
    assert_true(fabs(at.value - evaluated(opposite).value) <= constants.range + 1e-12);
    sample mirrored = zero;
    mirrored.target = at.loss.kind->task == SF_REGRESSION ? -at.target : at.target;
    if (sf_has_log_link(at.loss.kind)) {
        mirrored.target = 0;
        if (at.loss.kind->needs_positive_targets) {
            assert_true(isinf(constants.at_zero));
            return;
        }
    }
    assert_close(fmax(evaluated(zero).value, evaluated(mirrored).value), constants.at_zero, 1e-14);
}

static void derivatives_match_finite_differences(void **state) {
    (void)state;
    on_every_loss(check_derivatives);
}

static void conjugates_close_the_gap(void **state) {
    (void)state;
    on_every_loss(check_conjugate);
}

static void dual_steps_ascend_to_the_optimum(void **state) {
    (void)state;
    on_every_loss(check_dual_step);
}

static void constants_hold(void **state) {
    (void)state;
    on_every_loss(check_constants);
}

/* A loss is least where its link predicts the mean of the targets: here of -1, +1, +1 and +1. */
static void links_invert_and_predict_the_mean(void **state) {
    (void)state;
    for (const sf_loss_kind *const *kind = sf_losses; *kind != NULL; kind++) {
        assert_close((*kind)->link->prediction((*kind)->link->score(0.3)), 0.3, 1e-15);
    }
    const sf_loss_kind *logistic = sf_loss_find("logistic");
    const double odds = logistic->link->score(0.75);
    assert_close(logistic->slope(0, odds, -1) + 3 * logistic->slope(0, odds, 1), 0, 1e-15);
}

static void extreme_scores_keep_their_digits(void **state) {
    (void)state;
    sample at = draw(sf_loss_find("logistic"), 0);
    at.scores[0] = 50;
    assert_close(evaluated(at).value / exp(-50), 1, 1e-14);
    at.scores[0] = -1e300;
    assert_close(evaluated(at).value, 1e300, 1e-15);
    at = draw(sf_loss_find("softmax"), 0);
    at.scores[1] = 1e300;
    assert_close(evaluated(at).value, 1e300, 1e-15);
    assert_close(evaluated(at).curvatures[1], 1, 1e-15);
}

static void check_log_link(sample at) {
    if (!sf_has_log_link(at.loss.kind)) {
        return;
    }
    assert_close(at.loss.kind->slope(at.loss.parameter, at.scores[0], at.target), at.slopes[0],
                 1e-13);
    sample moved = at;
    moved.scores[0] += 1e-3;
    assert_true(fabs(log(evaluated(moved).curvatures[0] / at.curvatures[0])) <= 1e-3 + 1e-12);
    for (int side = -1; side <= 1; side += 2) {
        moved.scores[0] = side * 1e6;
        moved = evaluated(moved);
        assert_true(isfinite(moved.value + moved.slopes[0] + moved.curvatures[0]));
        assert_true(moved.value > at.value || (at.target == 0 && side < 0));
    }
    moved.scores[0] = INFINITY;
    assert_true(isinf(evaluated(moved).value));
    moved.scores[0] = NAN;
    assert_true(isnan(evaluated(moved).value));

    /* Near a perfect fit the loss is y^(2 - p) t^2 / 2, however large y is. */
    moved.target = 1e12;
    moved.scores[0] = log(moved.target) + 1e-7;
    const double size = pow(moved.target, 2 - sf_variance_power(&at.loss));
    assert_close(evaluated(moved).value / (size * 0.5e-14), 1, 1e-6);
}

static void log_links_are_self_concordant_and_never_overflow(void **state) {
    (void)state;
    on_every_loss(check_log_link);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_match_finite_differences),
        cmocka_unit_test(conjugates_close_the_gap),
        cmocka_unit_test(dual_steps_ascend_to_the_optimum),
        cmocka_unit_test(constants_hold),
        cmocka_unit_test(log_links_are_self_concordant_and_never_overflow),
        cmocka_unit_test(links_invert_and_predict_the_mean),
        cmocka_unit_test(extreme_scores_keep_their_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
