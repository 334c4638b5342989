#include "bounds/sgd.h"

#include <math.h>

#include "base/error.h"
#include "base/format.h"
#include "base/report.h"
#include "base/scalar.h"
#include "bounds/entry.h"
#include "bounds/recurrence.h"

steadfit_status sf_sgd_stability(const sf_premises *premises, const sf_sgd_config *recipe,
                                 const sf_run *run, sf_stability *stability) {
    *stability = (sf_stability){.obstacle = sf_recurrence_obstacle(premises, recipe)};
    if (stability->obstacle != NULL) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    sf_recurrence recurrence = sf_recurrence_create(premises, recipe, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    while (recurrence.epochs < recipe->epochs) {
        SF_TRY(sf_run_poll(run, "bounding", (double)recurrence.epochs / (double)recipe->epochs));
        sf_recurrence_advance(&recurrence);
    }
    *stability = sf_recurrence_stability(&recurrence);
    return STEADFIT_OK;
}

/* The theorems on convergence are about the loss's own gradients. */
static const char *alteration(const sf_premises *premises, const sf_sgd_config *recipe) {
    const char *reason = sf_gradient_obstacle(premises, recipe);
    if (reason != NULL) {
        return reason;
    }
    if (!premises->convex) {
        return "it needs a convex loss";
    }
    if (premises->own_projection) {
        return "it does not cover the objective's own projection";
    }
    const bool altered =
        isfinite(recipe->clip) || recipe->dropout > 0 || recipe->gradient_dropout > 0;
    return altered ? "it does not cover clipping or dropout" : NULL;
}

/* ---- One pass -------------------------------------------------------------------------- */

double sf_one_pass_deviation(double delta) {
    return sqrt(-2 * log(delta));
}

static const char *one_pass_obstacle(const sf_premises *premises, const sf_sgd_config *recipe) {
    const char *altered = alteration(premises, recipe);
    if (altered != NULL) {
        return altered;
    }
    if (recipe->planned_epochs > 1 || recipe->batch > 1 || recipe->order == SF_ORDER_REPLACEMENT) {
        return "it needs each row once, singly";
    }
    if (isinf(recipe->radius) || recipe->lambda > 0 || recipe->l1 > 0) {
        return "it needs --radius and no penalty";
    }
    const bool by_step =
        recipe->average == SF_AVERAGE_BY_STEP ||
        (recipe->average == SF_AVERAGE_VISITED && recipe->schedule == SF_SCHEDULE_CONSTANT);
    return by_step ? NULL : "it needs --average by-step";
}

/* At the constant step D / (rho sqrt(n)), the expected excess is D rho / sqrt(n). */
static void one_pass(const sf_premises *premises, const sf_sgd_config *recipe, json_t **list) {
    static const char LIKELY[] = "sgd-one-pass";
    static const char EXPECTED[] = "sgd-one-pass-mean";
    const char *reason = one_pass_obstacle(premises, recipe);
    if (reason != NULL) {
        sf_json_append(list, sf_no_guarantee(LIKELY, reason));
        sf_json_append(list, sf_no_guarantee(EXPECTED, reason));
        return;
    }
    const double diameter = 2 * sf_max(recipe->radius, recipe->start_norm);
    const sf_constants constants = sf_constants_within(premises, diameter / 2);
    const double lipschitz = constants.lipschitz;
    double steps = 0;
    double squares = 0;
    for (int64_t t = 1; t <= recipe->rows; t++) {
        const double step = sf_sgd_step(recipe, t);
        steps += step;
        squares += step * step;
    }
    const double mean = (diameter * diameter + lipschitz * lipschitz * squares) / (2 * steps);
    const double likely = mean + diameter * lipschitz / sqrt(premises->rows) *
                                     sf_one_pass_deviation(sf_delta_share(premises));
    const double trivial = sf_trivial_bound(constants);
    sf_json_append(
        list, recipe->schedule != SF_SCHEDULE_CONSTANT
                  ? sf_no_guarantee(LIKELY, "it needs --schedule constant")
                  : sf_likely_guarantee(LIKELY, likely, trivial, premises,
                                        sf_json_format("the loss on new rows is at most %.3g above "
                                                       "that of the best weights in the ball",
                                                       sf_rounded_up(likely))));
    sf_json_append(list, sf_guarantee(EXPECTED, mean, trivial, premises,
                                      sf_json_format("averaged over training sets, the loss on new "
                                                     "rows is at most %.3g above that of the best "
                                                     "weights in the ball",
                                                     sf_rounded_up(mean))));
}

/* ---- Steps of 1 / (lambda t) ----------------------------------------------------------- */

static const char *convergence_obstacle(const sf_premises *premises, const sf_sgd_config *recipe) {
    const char *altered = alteration(premises, recipe);
    if (altered != NULL) {
        return altered;
    }
    if (recipe->schedule != SF_SCHEDULE_INVERSE ||
        fabs(recipe->step * recipe->lambda - 1) > 1e-12 || recipe->order != SF_ORDER_REPLACEMENT ||
        recipe->average != SF_AVERAGE_NONE) {
        return "it needs --schedule strong, --order replacement and --average none";
    }
    if (premises->free_intercept || recipe->start_norm > 0 || recipe->earlier_steps > 0) {
        return "it needs a start at 0, and every weight penalised";
    }
    if (isfinite(recipe->radius) || recipe->l1 > 0 || recipe->proximal_l2) {
        return "it does not cover projection or proximal steps";
    }
    return isfinite(sf_constants_within(premises, INFINITY).lipschitz) ? NULL : sf_not_lipschitz;
}

static json_t *convergence(const sf_premises *premises, const sf_sgd_config *recipe) {
    static const char NAME[] = "sgd-convergence";
    const char *reason = convergence_obstacle(premises, recipe);
    if (reason != NULL) {
        return sf_no_guarantee(NAME, reason);
    }
    const sf_constants constants = sf_constants_within(premises, INFINITY);
    const double widest = pow(2 * constants.lipschitz / recipe->lambda, 2);
    const double square = widest / (double)sf_sgd_steps(recipe);
    json_t *entry = sf_guarantee(NAME, square, widest, premises,
                                 sf_json_format("averaged over seeds, the squared distance to the "
                                                "minimiser is at most %.3g",
                                                sf_rounded_up(square)));
    sf_json_set(&entry, "objective_gap",
                sf_json_number((constants.smoothness + recipe->lambda) / 2 * square));
    return entry;
}

void sf_sgd_guarantees(const sf_premises *premises, const sf_sgd_config *recipe,
                       const sf_stability *stability, json_t **list) {
    json_t *entry = sf_stability_guarantee("sgd-stability", premises, stability);
    if (stability->obstacle == NULL) {
        sf_json_set(&entry, "mean", sf_json_number(stability->mean));
    }
    sf_json_append(list, entry);
    one_pass(premises, recipe, list);
    sf_json_append(list, convergence(premises, recipe));
}
