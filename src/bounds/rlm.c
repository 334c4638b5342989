#include "bounds/rlm.h"

#include <math.h>

#include "base/scalar.h"
#include "bounds/guarantee.h"
#include "solvers/solver.h"

/* Its fourth power, which the bounds take, is still finite. */
static const double ENORMOUS_SLOPE = 1e60;

static double smooth_oracle_lambda(double rival_norm, double epsilon) {
    return 2 * epsilon / (3 * rival_norm * rival_norm);
}

/* n epsilon, which at that lambda is 150 beta B^2 / epsilon. */
static double smooth_oracle_product(double smoothness, double lambda) {
    return 100 * smoothness / lambda;
}

static double minimiser_distance(double lipschitz, double lambda, double rows) {
    return 2 * lipschitz / (lambda * rows);
}

double sf_rlm_lambda_for(double lipschitz, double rows, double gamma) {
    return lipschitz * minimiser_distance(lipschitz, 1, rows) / gamma;
}

double sf_rlm_weight_norm(const sf_hypotheses *hypotheses, double lambda) {
    const sf_constants anywhere = sf_constants_within(hypotheses, INFINITY);
    return sf_min(sqrt(anywhere.at_zero / lambda), anywhere.lipschitz / lambda);
}

static double convexity(const sf_rlm *rlm) {
    return rlm->lambda * rlm->least_factor;
}

/* e: how far from the minimiser the solver may stop. F* is at most the loss at 0, and so is the
 * loss of a constant, which the solver's floor goes by. */
static double solver_distance(const sf_hypotheses *hypotheses, const sf_rlm *rlm) {
    const double at_zero = sf_constants_within(hypotheses, 0).at_zero;
    const double floor = sf_max(rlm->floor, sf_rounding_floor(hypotheses->loss) * at_zero);
    const double largest_gap = (rlm->tolerance * at_zero + floor) / (1 - rlm->tolerance);
    return sqrt(2 * largest_gap / convexity(rlm));
}

double sf_rlm_tolerance(const sf_hypotheses *hypotheses, double lambda, double share) {
    const sf_constants within =
        sf_constants_within(hypotheses, sf_rlm_weight_norm(hypotheses, lambda));
    const double wanted =
        share / 2 * minimiser_distance(within.lipschitz, lambda, hypotheses->rows);
    return lambda * wanted * wanted / 2 / within.at_zero;
}

const char *sf_rlm_obstacle(const sf_hypotheses *hypotheses, const sf_rlm *rlm) {
    if (sf_rows_obstacle(hypotheses) != NULL) {
        return sf_rows_obstacle(hypotheses);
    }
    if (rlm->lambda == 0) {
        return rlm->l1 > 0 ? "the lasso alone is not uniformly stable; it needs lambda > 0"
                           : sf_no_penalty;
    }
    if (rlm->excludes_zero) {
        return "a coefficient's bounds exclude 0";
    }
    if (rlm->least_factor == 0) {
        return "a column is not penalised";
    }
    if (hypotheses->free_intercept) {
        return "the intercept is not penalised; --certify R penalises it";
    }
    if (hypotheses->loss->kind->needs_positive_targets) {
        return "the loss has no bound, as a target may be as near 0 as it likes";
    }
    return rlm->reached ? NULL : "no duality gap met the tolerance";
}

sf_stability sf_rlm_stability(const sf_hypotheses *hypotheses, const sf_rlm *rlm) {
    sf_stability result = {.obstacle = sf_rlm_obstacle(hypotheses, rlm), .over_orders = INFINITY};
    if (result.obstacle != NULL) {
        return result;
    }
    const double slack = solver_distance(hypotheses, rlm);
    result.weight_norm = sf_rlm_weight_norm(hypotheses, convexity(rlm)) + slack;
    result.constants = sf_constants_within(hypotheses, result.weight_norm);
    const double lipschitz = result.constants.lipschitz;
    if (sf_has_log_link(hypotheses->loss->kind) && !(lipschitz < ENORMOUS_SLOPE)) {
        result.obstacle = "at this lambda the scores may be too large for any bound on the slope";
        return result;
    }
    result.distance = minimiser_distance(lipschitz, convexity(rlm), hypotheses->rows) + 2 * slack;
    result.largest = result.mean = lipschitz * result.distance;
    result.mean_square = result.mean * result.mean;
    return result;
}

/* ---- Guarantees ------------------------------------------------------------------------ */

static const char *smooth_obstacle(const sf_rlm *rlm, const sf_stability *stability) {
    if (stability->obstacle != NULL) {
        return stability->obstacle;
    }
    if (rlm->l1 > 0 || rlm->has_factors) {
        return "it needs the L2 penalty alone, the same on every column";
    }
    if (rlm->has_bounds) {
        return "it needs coefficients without bounds";
    }
    return sf_roughness(stability->constants);
}

/* 2 rho e */
static double solver_slack(const sf_hypotheses *hypotheses, const sf_rlm *rlm,
                           const sf_stability *stability) {
    return 2 * stability->constants.lipschitz * solver_distance(hypotheses, rlm);
}

static void add_uniform(sf_guarantees *all, const sf_hypotheses *hypotheses, const sf_rlm *rlm) {
    const sf_stability *stability = &all->stability;
    if (sf_rule_out(all, SF_RLM_STABILITY, stability->obstacle)) {
        return;
    }
    const double lambda = convexity(rlm);
    const double lipschitz =
        sf_constants_within(hypotheses, sf_rlm_weight_norm(hypotheses, lambda)).lipschitz;
    sf_guarantee *added = sf_add_guarantee(all, SF_RLM_STABILITY, stability->largest,
                                           sf_trivial_bound(stability->constants), hypotheses);
    added->detail = lipschitz * minimiser_distance(lipschitz, lambda, hypotheses->rows);
}

static void add_smooth(sf_guarantees *all, const sf_hypotheses *hypotheses, const sf_rlm *rlm) {
    const sf_constants constants = all->stability.constants;
    if (sf_rule_out(all, SF_RLM_SMOOTH, smooth_obstacle(rlm, &all->stability))) {
        return;
    }
    const double ratio = constants.smoothness / (rlm->lambda * hypotheses->rows);
    if (sf_rule_out(all, SF_RLM_SMOOTH, 4 * ratio > 1 ? "it needs lambda >= 4 beta / n" : NULL)) {
        return;
    }
    const double factor = 96 * ratio;
    const double value =
        factor * constants.at_zero + solver_slack(hypotheses, rlm, &all->stability);
    sf_add_guarantee(all, SF_RLM_SMOOTH, value, sf_trivial_bound(constants), hypotheses)->detail =
        factor;
}

static void add_smooth_oracle(sf_guarantees *all, const sf_hypotheses *hypotheses,
                              const sf_rlm *rlm) {
    const sf_constants constants = all->stability.constants;
    if (sf_rule_out(all, SF_RLM_SMOOTH_ORACLE, smooth_obstacle(rlm, &all->stability))) {
        return;
    }
    const double epsilon =
        smooth_oracle_product(constants.smoothness, rlm->lambda) / hypotheses->rows;
    if (sf_rule_out(all, SF_RLM_SMOOTH_ORACLE, sf_small_loss_obstacle(constants, epsilon))) {
        return;
    }
    const double value = epsilon + solver_slack(hypotheses, rlm, &all->stability);
    sf_guarantee *added =
        sf_add_guarantee(all, SF_RLM_SMOOTH_ORACLE, value, sf_trivial_bound(constants), hypotheses);
    added->detail = sqrt(smooth_oracle_lambda(1, epsilon) / rlm->lambda);
}

void sf_add_rlm_guarantees(sf_guarantees *all, const sf_hypotheses *hypotheses, const sf_rlm *rlm) {
    const sf_stability *stability = &all->stability;
    add_uniform(all, hypotheses, rlm);
    add_smooth(all, hypotheses, rlm);
    if (!sf_rule_out(all, SF_RLM_ORACLE, stability->obstacle)) {
        sf_add_guarantee(all, SF_RLM_ORACLE, stability->largest,
                         sf_trivial_bound(stability->constants), hypotheses)
            ->within_bounds = rlm->has_bounds;
    }
    add_smooth_oracle(all, hypotheses, rlm);
}

/* ---- Plans ----------------------------------------------------------------------------- */

/* lambda B^2 / 2 + gamma is least, and 2 rho B / sqrt(n), at lambda = 2 rho / (B sqrt(n)). */
sf_rlm_plan sf_rlm_plan_lipschitz(const sf_hypotheses *hypotheses, double rival_norm,
                                  double epsilon) {
    const double lipschitz = sf_constants_within(hypotheses, INFINITY).lipschitz;
    if (!isfinite(lipschitz)) {
        return (sf_rlm_plan){.obstacle = sf_not_lipschitz};
    }
    const double rows = sf_count_from(pow(2 * lipschitz * rival_norm / epsilon, 2));
    return (sf_rlm_plan){.rows = rows, .lambda = 2 * lipschitz / (rival_norm * sqrt(rows))};
}

sf_rlm_plan sf_rlm_plan_smooth(const sf_hypotheses *hypotheses, double rival_norm, double epsilon) {
    const sf_constants constants = sf_constants_within(hypotheses, 0);
    const double lambda = smooth_oracle_lambda(rival_norm, epsilon);
    return (sf_rlm_plan){
        .obstacle = sf_small_loss_obstacle(constants, epsilon),
        .rows = sf_count_from(smooth_oracle_product(constants.smoothness, lambda) / epsilon),
        .lambda = lambda};
}
