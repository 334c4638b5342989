#include "bounds/plan.h"

#include <math.h>
#include <string.h>

#include "base/scalar.h"
#include "bounds/guarantee.h"
#include "bounds/rlm.h"
#include "bounds/sgd.h"

static sf_plan way_of(const char *solver, double lambda) {
    return (sf_plan){.solver = solver,
                     .rows = NAN,
                     .lambda = lambda,
                     .step = NAN,
                     .steps = NAN,
                     .epochs = NAN,
                     .radius = NAN};
}

/* ---- The exact solver ------------------------------------------------------------------ */

static sf_plan from_rlm(const char *solver, sf_rlm_plan rlm) {
    sf_plan plan = way_of(solver, rlm.lambda);
    plan.obstacle = rlm.obstacle;
    plan.rows = rlm.rows;
    return plan;
}

static sf_plan rlm_lipschitz(const sf_plan_goal *goal, const char *solver) {
    return from_rlm(solver,
                    sf_rlm_plan_lipschitz(&goal->hypotheses, goal->weight_norm, goal->epsilon));
}

static sf_plan rlm_smooth(const sf_plan_goal *goal, const char *solver) {
    return from_rlm(solver,
                    sf_rlm_plan_smooth(&goal->hypotheses, goal->weight_norm, goal->epsilon));
}

/* ---- The gradient methods -------------------------------------------------------------- */

static bool is_descent(const char *solver) {
    return strcmp(solver, "gd") == 0;
}

/* Of a row's loss plus the penalty, within the ball. */
static sf_constants whole_constants(const sf_plan_goal *goal, double lambda) {
    sf_constants constants = sf_constants_within(&goal->hypotheses, goal->weight_norm);
    constants.lipschitz += lambda * goal->weight_norm;
    constants.smoothness += lambda;
    return constants;
}

static double plain_lambda(const sf_plan_goal *goal) {
    return isnan(goal->lambda) ? 0 : goal->lambda;
}

/* By default the penalty of `rlm-oracle`, which costs the best weights at most epsilon / 2. */
static double strong_lambda(const sf_plan_goal *goal) {
    return isnan(goal->lambda) ? goal->epsilon / pow(goal->weight_norm, 2) : goal->lambda;
}

/* SGD takes a fresh row for each step, or draws from the rows that there are in whole epochs. */
static sf_plan stepping(const sf_plan_goal *goal, const char *solver, double lambda, double steps) {
    const double rows = goal->hypotheses.rows;
    sf_plan plan = way_of(solver, lambda);
    plan.radius = goal->weight_norm;
    plan.steps = plan.epochs = sf_count_from(steps);
    plan.schedule = "constant";
    if (!is_descent(solver)) {
        plan.order = isnan(rows) ? "shuffle-once" : "replacement";
        plan.rows = isnan(rows) ? plan.steps : NAN;
        plan.epochs = isnan(rows) ? 1 : ceil(plan.steps / rows);
    }
    return plan;
}

/* Whole epochs may add steps, which with the same step size only lowers the bound. */
static sf_plan lipschitz(const sf_plan_goal *goal, const char *solver) {
    const double lambda = plain_lambda(goal);
    const double rho = whole_constants(goal, lambda).lipschitz;
    sf_plan plan = stepping(goal, solver, lambda, pow(goal->weight_norm * rho / goal->epsilon, 2));
    plan.step = goal->weight_norm / (rho * sqrt(plan.steps));
    plan.average = "visited";
    return plan;
}

static sf_plan strongly_convex(const sf_plan_goal *goal, const char *solver) {
    const bool descent = is_descent(solver);
    const double lambda = strong_lambda(goal);
    const double rho = whole_constants(goal, lambda).lipschitz;
    sf_plan plan =
        stepping(goal, solver, lambda, (descent ? 2 : 15) * rho * rho / (lambda * goal->epsilon));
    plan.obstacle = lambda > 0 ? NULL : sf_no_penalty;
    plan.step = 1 / lambda;
    plan.schedule = descent ? "strong-shifted" : "strong";
    plan.average = descent ? "by-time" : "tail";
    return plan;
}

static sf_plan smooth(const sf_plan_goal *goal, const char *solver) {
    const bool descent = is_descent(solver);
    const double epsilon = goal->epsilon;
    const sf_constants constants = whole_constants(goal, plain_lambda(goal));
    const double work = constants.smoothness * pow(goal->weight_norm, 2) / epsilon;
    sf_plan plan =
        stepping(goal, solver, plain_lambda(goal), descent ? work / 2 : 12 * work / epsilon);
    plan.obstacle = descent ? sf_roughness(constants) : sf_small_loss_obstacle(constants, epsilon);
    plan.step = 1 / (constants.smoothness * (descent ? 1 : 1 + 3 / epsilon));
    plan.average = descent ? "none" : "visited";
    return plan;
}

static sf_plan smooth_and_strongly_convex(const sf_plan_goal *goal, const char *solver) {
    const bool descent = is_descent(solver);
    const double lambda = strong_lambda(goal);
    const sf_constants constants = whole_constants(goal, lambda);
    const double beta = constants.smoothness;
    const double steps =
        descent ? beta / lambda * log(beta * pow(goal->weight_norm, 2) / (2 * goal->epsilon))
                : 2 * beta * pow(constants.lipschitz / lambda, 2) / goal->epsilon;
    sf_plan plan = stepping(goal, solver, lambda, steps);
    plan.obstacle = lambda > 0 ? sf_roughness(constants) : sf_no_penalty;
    plan.step = 1 / (descent ? beta : lambda);
    plan.schedule = descent ? "constant" : "strong";
    plan.average = "none";
    return plan;
}

/* `spread` times D rho / sqrt(n) is to be epsilon. */
static sf_plan one_pass_with(const sf_plan_goal *goal, double spread) {
    sf_plan_goal fresh = *goal;
    fresh.hypotheses.rows = NAN;
    const double diameter = 2 * goal->weight_norm;
    const double rho = whole_constants(goal, 0).lipschitz;
    sf_plan plan = stepping(&fresh, "sgd", 0, pow(spread * diameter * rho / goal->epsilon, 2));
    plan.step = diameter / (rho * sqrt(plan.steps));
    plan.average = "visited";
    return plan;
}

static sf_plan one_pass(const sf_plan_goal *goal, const char *solver) {
    (void)solver;
    return one_pass_with(goal, 1);
}

const sf_theorem sf_theorems[] = {
    {"rlm-oracle", rlm_lipschitz, "exact"},
    {"rlm-smooth-oracle", rlm_smooth, "exact"},
    {"sgd-one-pass", one_pass, "sgd"},
    {"sgd-lipschitz", lipschitz, "sgd"},
    {"sgd-strongly-convex", strongly_convex, "sgd"},
    {"sgd-smooth", smooth, "sgd"},
    {"sgd-smooth-strongly-convex", smooth_and_strongly_convex, "sgd"},
    {"gd-lipschitz", lipschitz, "gd"},
    {"gd-strongly-convex", strongly_convex, "gd"},
    {"gd-smooth", smooth, "gd"},
    {"gd-smooth-strongly-convex", smooth_and_strongly_convex, "gd"},
    {0},
};

sf_plan sf_plan_in_expectation(const sf_theorem *theorem, const sf_plan_goal *goal) {
    return theorem->in_expectation(goal, theorem->solver);
}

/* ---- From expectation to high probability ---------------------------------------------- */

static sf_plan way_to_share(const sf_theorem *theorem, const sf_plan_goal *goal, double share) {
    sf_plan_goal harder = *goal;
    harder.epsilon *= share;
    /* The objective must stay the one that epsilon is about. */
    harder.lambda = sf_plan_in_expectation(theorem, goal).lambda;
    return sf_plan_in_expectation(theorem, &harder);
}

static double total_rows(const sf_likely_plan *plan) {
    return plan->runs * plan->each.rows + plan->validation_rows;
}

/* By Markov's inequality each run is within twice its expected excess half of the time. The exact
 * solver's output may leave the ball, but the same argument holds for its penalised risk. */
static sf_likely_plan best_on_new_rows(const sf_theorem *theorem, const sf_plan_goal *goal,
                                       double share) {
    const sf_hypotheses *hypotheses = &goal->hypotheses;
    const sf_plan each = way_to_share(theorem, goal, share);
    const double runs = ceil(1 - log2(hypotheses->delta));
    const double norm =
        isnan(each.radius) ? sf_rlm_weight_norm(hypotheses, each.lambda) : each.radius;
    const double range = sf_constants_within(hypotheses, norm).range;
    const double left = (1 - 2 * share) * goal->epsilon;
    const double confidence = log(4 * runs) - log(hypotheses->delta);
    return (sf_likely_plan){each, runs, sf_count_from(2 * confidence * pow(range / left, 2))};
}

sf_likely_plan sf_plan_with_high_probability(const sf_theorem *theorem, const sf_plan_goal *goal) {
    const double delta = goal->hypotheses.delta;
    const sf_plan expected = sf_plan_in_expectation(theorem, goal);
    if (is_descent(theorem->solver)) {
        return (sf_likely_plan){expected, 1, 0};
    }
    if (theorem->in_expectation == one_pass) {
        return (sf_likely_plan){one_pass_with(goal, 1 + sf_one_pass_deviation(delta)), 1, 0};
    }
    if (isnan(expected.rows)) {
        /* The training objective is known exactly, so choosing among seeds costs nothing. */
        return (sf_likely_plan){way_to_share(theorem, goal, 0.5), sf_count_from(-log2(delta)), 0};
    }
    sf_likely_plan best = best_on_new_rows(theorem, goal, 0.05);
    for (int twentieths = 2; twentieths < 10; twentieths++) {
        const sf_likely_plan next = best_on_new_rows(theorem, goal, twentieths / 20.0);
        best = total_rows(&next) < total_rows(&best) ? next : best;
    }
    return best;
}

/* ---- Stability ------------------------------------------------------------------------- */

/* The recurrence's mean over T constant steps is rho^2 step times 2 T / n; with a kink, times
 * 2 sqrt(T) + 4 T / n. */
sf_plan sf_plan_for_stability(const sf_plan_goal *goal, double gamma, double step) {
    const double rows = goal->hypotheses.rows;
    const sf_constants constants = whole_constants(goal, 0);
    const bool kinked = isinf(constants.smoothness);
    const double rho = constants.lipschitz;
    const double longest = kinked ? INFINITY : 2 / constants.smoothness;
    if (isnan(step)) {
        const double for_one_epoch = gamma / (rho * rho * (kinked ? 2 * sqrt(rows) + 4 : 2));
        step = sf_min(sf_min(goal->weight_norm / (rho * sqrt(rows)), longest), for_one_epoch);
    }
    const double budget = gamma / (rho * rho * step);
    const double steps =
        kinked ? pow(budget / (1 + sqrt(1 + 4 * budget / rows)), 2) : budget * rows / 2;
    sf_plan plan = way_of("sgd", 0);
    plan.obstacle = step > longest ? "a step above 2 / beta can stretch distances" : NULL;
    plan.schedule = "constant";
    plan.average = "none";
    plan.order = "reshuffle";
    plan.step = step;
    plan.steps = floor(steps * (1 + 1e-12));
    plan.epochs = floor(plan.steps / rows);
    plan.radius = goal->weight_norm;
    return plan;
}
