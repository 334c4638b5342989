#include "bounds/rates.h"

#include <math.h>
#include <string.h>

#include "base/scalar.h"
#include "bounds/guarantee.h"
#include "bounds/rlm.h"
#include "bounds/sgd.h"

static sf_way way_of(const char *solver, double lambda) {
    return (sf_way){.solver = solver,
                    .rows = NAN,
                    .lambda = lambda,
                    .step = NAN,
                    .steps = NAN,
                    .epochs = NAN,
                    .radius = NAN};
}

/* ---- The exact solver ------------------------------------------------------------------ */

static sf_way from_rlm(const char *solver, sf_rlm_plan plan) {
    sf_way way = way_of(solver, plan.lambda);
    way.obstacle = plan.obstacle;
    way.rows = plan.rows;
    return way;
}

static sf_way rlm_lipschitz(const sf_wish *wish, const char *solver) {
    return from_rlm(solver,
                    sf_rlm_plan_lipschitz(&wish->premises, wish->weight_norm, wish->epsilon));
}

static sf_way rlm_smooth(const sf_wish *wish, const char *solver) {
    return from_rlm(solver, sf_rlm_plan_smooth(&wish->premises, wish->weight_norm, wish->epsilon));
}

/* ---- The gradient methods -------------------------------------------------------------- */

static bool is_descent(const char *solver) {
    return strcmp(solver, "gd") == 0;
}

/* Of a row's loss plus the penalty, within the ball. */
static sf_constants whole_constants(const sf_wish *wish, double lambda) {
    sf_constants constants = sf_constants_within(&wish->premises, wish->weight_norm);
    constants.lipschitz += lambda * wish->weight_norm;
    constants.smoothness += lambda;
    return constants;
}

static double plain_lambda(const sf_wish *wish) {
    return isnan(wish->lambda) ? 0 : wish->lambda;
}

/* By default the penalty of `rlm-oracle`, which costs the best weights at most epsilon / 2. */
static double strong_lambda(const sf_wish *wish) {
    return isnan(wish->lambda) ? wish->epsilon / pow(wish->weight_norm, 2) : wish->lambda;
}

/* SGD takes a fresh row for each step, or draws from the rows that there are in whole epochs. */
static sf_way stepping(const sf_wish *wish, const char *solver, double lambda, double steps) {
    const double rows = wish->premises.rows;
    sf_way way = way_of(solver, lambda);
    way.radius = wish->weight_norm;
    way.steps = way.epochs = sf_count_from(steps);
    way.schedule = "constant";
    if (!is_descent(solver)) {
        way.order = isnan(rows) ? "shuffle-once" : "replacement";
        way.rows = isnan(rows) ? way.steps : NAN;
        way.epochs = isnan(rows) ? 1 : ceil(way.steps / rows);
    }
    return way;
}

/* Whole epochs may add steps, which with the same step size only lowers the bound. */
static sf_way lipschitz(const sf_wish *wish, const char *solver) {
    const double lambda = plain_lambda(wish);
    const double rho = whole_constants(wish, lambda).lipschitz;
    sf_way way = stepping(wish, solver, lambda, pow(wish->weight_norm * rho / wish->epsilon, 2));
    way.step = wish->weight_norm / (rho * sqrt(way.steps));
    way.average = "visited";
    return way;
}

static sf_way strongly_convex(const sf_wish *wish, const char *solver) {
    const bool descent = is_descent(solver);
    const double lambda = strong_lambda(wish);
    const double rho = whole_constants(wish, lambda).lipschitz;
    sf_way way =
        stepping(wish, solver, lambda, (descent ? 2 : 15) * rho * rho / (lambda * wish->epsilon));
    way.obstacle = lambda > 0 ? NULL : sf_no_penalty;
    way.step = 1 / lambda;
    way.schedule = descent ? "strong-shifted" : "strong";
    way.average = descent ? "by-time" : "tail";
    return way;
}

static sf_way smooth(const sf_wish *wish, const char *solver) {
    const bool descent = is_descent(solver);
    const double epsilon = wish->epsilon;
    const sf_constants constants = whole_constants(wish, plain_lambda(wish));
    const double work = constants.smoothness * pow(wish->weight_norm, 2) / epsilon;
    sf_way way =
        stepping(wish, solver, plain_lambda(wish), descent ? work / 2 : 12 * work / epsilon);
    way.obstacle = descent ? sf_roughness(constants) : sf_small_loss_obstacle(constants, epsilon);
    way.step = 1 / (constants.smoothness * (descent ? 1 : 1 + 3 / epsilon));
    way.average = descent ? "none" : "visited";
    return way;
}

static sf_way smooth_and_strongly_convex(const sf_wish *wish, const char *solver) {
    const bool descent = is_descent(solver);
    const double lambda = strong_lambda(wish);
    const sf_constants constants = whole_constants(wish, lambda);
    const double beta = constants.smoothness;
    const double steps =
        descent ? beta / lambda * log(beta * pow(wish->weight_norm, 2) / (2 * wish->epsilon))
                : 2 * beta * pow(constants.lipschitz / lambda, 2) / wish->epsilon;
    sf_way way = stepping(wish, solver, lambda, steps);
    way.obstacle = lambda > 0 ? sf_roughness(constants) : sf_no_penalty;
    way.step = 1 / (descent ? beta : lambda);
    way.schedule = descent ? "constant" : "strong";
    way.average = "none";
    return way;
}

/* `spread` times D rho / sqrt(n) is to be epsilon. */
static sf_way one_pass_with(const sf_wish *wish, double spread) {
    sf_wish fresh = *wish;
    fresh.premises.rows = NAN;
    const double diameter = 2 * wish->weight_norm;
    const double rho = whole_constants(wish, 0).lipschitz;
    sf_way way = stepping(&fresh, "sgd", 0, pow(spread * diameter * rho / wish->epsilon, 2));
    way.step = diameter / (rho * sqrt(way.steps));
    way.average = "visited";
    return way;
}

static sf_way one_pass(const sf_wish *wish, const char *solver) {
    (void)solver;
    return one_pass_with(wish, 1);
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

sf_way sf_expected_way(const sf_theorem *theorem, const sf_wish *wish) {
    return theorem->in_expectation(wish, theorem->solver);
}

/* ---- From expectation to high probability ---------------------------------------------- */

static sf_way way_to_share(const sf_theorem *theorem, const sf_wish *wish, double share) {
    sf_wish harder = *wish;
    harder.epsilon *= share;
    /* The objective must stay the one that epsilon is about. */
    harder.lambda = sf_expected_way(theorem, wish).lambda;
    return sf_expected_way(theorem, &harder);
}

static double total_rows(const sf_sure_way *way) {
    return way->runs * way->each.rows + way->validation_rows;
}

/* By Markov's inequality each run is within twice its expected excess half of the time. The exact
 * solver's output may leave the ball, but the same argument holds for its penalised risk. */
static sf_sure_way best_on_new_rows(const sf_theorem *theorem, const sf_wish *wish, double share) {
    const sf_premises *premises = &wish->premises;
    const sf_way each = way_to_share(theorem, wish, share);
    const double runs = ceil(1 - log2(premises->delta));
    const double norm =
        isnan(each.radius) ? sf_rlm_weight_norm(premises, each.lambda) : each.radius;
    const double range = sf_constants_within(premises, norm).range;
    const double left = (1 - 2 * share) * wish->epsilon;
    const double confidence = log(4 * runs) - log(premises->delta);
    return (sf_sure_way){each, runs, sf_count_from(2 * confidence * pow(range / left, 2))};
}

sf_sure_way sf_likely_way(const sf_theorem *theorem, const sf_wish *wish) {
    const double delta = wish->premises.delta;
    const sf_way expected = sf_expected_way(theorem, wish);
    if (is_descent(theorem->solver)) {
        return (sf_sure_way){expected, 1, 0};
    }
    if (theorem->in_expectation == one_pass) {
        return (sf_sure_way){one_pass_with(wish, 1 + sf_one_pass_deviation(delta)), 1, 0};
    }
    if (isnan(expected.rows)) {
        /* The training objective is known exactly, so choosing among seeds costs nothing. */
        return (sf_sure_way){way_to_share(theorem, wish, 0.5), sf_count_from(-log2(delta)), 0};
    }
    sf_sure_way best = best_on_new_rows(theorem, wish, 0.05);
    for (int twentieths = 2; twentieths < 10; twentieths++) {
        const sf_sure_way next = best_on_new_rows(theorem, wish, twentieths / 20.0);
        best = total_rows(&next) < total_rows(&best) ? next : best;
    }
    return best;
}

/* ---- Stability ------------------------------------------------------------------------- */

/* The recurrence's mean over T constant steps is rho^2 step times 2 T / n; with a kink, times
 * 2 sqrt(T) + 4 T / n. */
sf_way sf_stable_way(const sf_wish *wish, double gamma, double step) {
    const double rows = wish->premises.rows;
    const sf_constants constants = whole_constants(wish, 0);
    const bool kinked = isinf(constants.smoothness);
    const double rho = constants.lipschitz;
    const double longest = kinked ? INFINITY : 2 / constants.smoothness;
    if (isnan(step)) {
        const double for_one_epoch = gamma / (rho * rho * (kinked ? 2 * sqrt(rows) + 4 : 2));
        step = sf_min(sf_min(wish->weight_norm / (rho * sqrt(rows)), longest), for_one_epoch);
    }
    const double budget = gamma / (rho * rho * step);
    const double steps =
        kinked ? pow(budget / (1 + sqrt(1 + 4 * budget / rows)), 2) : budget * rows / 2;
    sf_way way = way_of("sgd", 0);
    way.obstacle = step > longest ? "a step above 2 / beta can stretch distances" : NULL;
    way.schedule = "constant";
    way.average = "none";
    way.order = "reshuffle";
    way.step = step;
    way.steps = floor(steps * (1 + 1e-12));
    way.epochs = floor(way.steps / rows);
    way.radius = wish->weight_norm;
    return way;
}
