#include "bounds/sgd.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "bounds/guarantee.h"
#include "bounds/recurrence.h"

steadfit_status sf_sgd_stability(const sf_hypotheses *hypotheses, const sf_sgd_config *config,
                                 const sf_run *run, sf_stability *stability) {
    *stability = (sf_stability){.obstacle = sf_recurrence_obstacle(hypotheses, config)};
    if (stability->obstacle != NULL) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    sf_recurrence recurrence = sf_recurrence_create(hypotheses, config, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    while (recurrence.epochs < config->epochs) {
        SF_TRY(sf_run_poll(run, "bounding", (double)recurrence.epochs / (double)config->epochs));
        sf_recurrence_advance(&recurrence);
    }
    *stability = sf_recurrence_stability(&recurrence);
    return STEADFIT_OK;
}

/* The theorems on convergence are about the loss's own gradients. */
static const char *alteration(const sf_hypotheses *hypotheses, const sf_sgd_config *config) {
    const char *reason = sf_gradient_obstacle(hypotheses, config);
    if (reason != NULL) {
        return reason;
    }
    if (!hypotheses->convex) {
        return "it needs a convex loss";
    }
    if (hypotheses->own_projection) {
        return "it does not cover the objective's own projection";
    }
    const bool altered =
        isfinite(config->clip) || config->dropout > 0 || config->gradient_dropout > 0;
    return altered ? "it does not cover clipping or dropout" : NULL;
}

/* ---- One pass -------------------------------------------------------------------------- */

double sf_one_pass_deviation(double delta) {
    return sqrt(-2 * log(delta));
}

static const char *one_pass_obstacle(const sf_hypotheses *hypotheses, const sf_sgd_config *config) {
    const char *altered = alteration(hypotheses, config);
    if (altered != NULL) {
        return altered;
    }
    if (config->planned_epochs > 1 || config->batch > 1 || config->order == SF_ORDER_REPLACEMENT) {
        return "it needs each row once, singly";
    }
    if (isinf(config->radius) || config->lambda > 0 || config->l1 > 0) {
        return "it needs --radius and no penalty";
    }
    const bool by_step =
        config->average == SF_AVERAGE_BY_STEP ||
        (config->average == SF_AVERAGE_VISITED && config->schedule == SF_SCHEDULE_CONSTANT);
    return by_step ? NULL : "it needs --average by-step";
}

/* At the constant step D / (rho sqrt(n)), the expected excess is D rho / sqrt(n). */
static void add_one_pass(sf_guarantees *all, const sf_hypotheses *hypotheses,
                         const sf_sgd_config *config) {
    const char *obstacle = one_pass_obstacle(hypotheses, config);
    if (obstacle != NULL) {
        sf_rule_out(all, SF_SGD_ONE_PASS, obstacle);
        sf_rule_out(all, SF_SGD_ONE_PASS_MEAN, obstacle);
        return;
    }
    const double diameter = 2 * sf_max(config->radius, config->start_norm);
    const sf_constants constants = sf_constants_within(hypotheses, diameter / 2);
    const double lipschitz = constants.lipschitz;
    double steps = 0;
    double squares = 0;
    for (int64_t t = 1; t <= config->rows; t++) {
        const double step = sf_sgd_step(config, t);
        steps += step;
        squares += step * step;
    }
    const double mean = (diameter * diameter + lipschitz * lipschitz * squares) / (2 * steps);
    const double likely = mean + diameter * lipschitz / sqrt(hypotheses->rows) *
                                     sf_one_pass_deviation(sf_delta_share(hypotheses));
    const double trivial = sf_trivial_bound(constants);
    obstacle = config->schedule != SF_SCHEDULE_CONSTANT ? "it needs --schedule constant" : NULL;
    if (!sf_rule_out(all, SF_SGD_ONE_PASS, obstacle)) {
        sf_add_likely_guarantee(all, SF_SGD_ONE_PASS, likely, trivial, hypotheses);
    }
    sf_add_guarantee(all, SF_SGD_ONE_PASS_MEAN, mean, trivial, hypotheses);
}

/* ---- Steps of 1 / (lambda t) ----------------------------------------------------------- */

static const char *convergence_obstacle(const sf_hypotheses *hypotheses,
                                        const sf_sgd_config *config) {
    const char *altered = alteration(hypotheses, config);
    if (altered != NULL) {
        return altered;
    }
    if (config->schedule != SF_SCHEDULE_INVERSE ||
        fabs(config->step * config->lambda - 1) > 1e-12 || config->order != SF_ORDER_REPLACEMENT ||
        config->average != SF_AVERAGE_NONE) {
        return "it needs --schedule strong, --order replacement and --average none";
    }
    if (hypotheses->free_intercept || config->start_norm > 0 || config->earlier_steps > 0) {
        return "it needs a start at 0, and every weight penalised";
    }
    if (isfinite(config->radius) || config->l1 > 0 || config->proximal_l2) {
        return "it does not cover projection or proximal steps";
    }
    return isfinite(sf_constants_within(hypotheses, INFINITY).lipschitz) ? NULL : sf_not_lipschitz;
}

static void add_convergence(sf_guarantees *all, const sf_hypotheses *hypotheses,
                            const sf_sgd_config *config) {
    if (sf_rule_out(all, SF_SGD_CONVERGENCE, convergence_obstacle(hypotheses, config))) {
        return;
    }
    const sf_constants constants = sf_constants_within(hypotheses, INFINITY);
    const double widest = pow(2 * constants.lipschitz / config->lambda, 2);
    const double square = widest / (double)sf_sgd_steps(config);
    sf_guarantee *added = sf_add_guarantee(all, SF_SGD_CONVERGENCE, square, widest, hypotheses);
    added->detail = (constants.smoothness + config->lambda) / 2 * square;
}

void sf_add_sgd_guarantees(sf_guarantees *all, const sf_hypotheses *hypotheses,
                           const sf_sgd_config *config) {
    const sf_stability *stability = &all->stability;
    if (!sf_rule_out(all, SF_SGD_STABILITY, stability->obstacle)) {
        sf_guarantee *added = sf_add_guarantee(all, SF_SGD_STABILITY, stability->largest,
                                               sf_trivial_bound(stability->constants), hypotheses);
        added->detail = stability->mean;
    }
    add_one_pass(all, hypotheses, config);
    add_convergence(all, hypotheses, config);
}
