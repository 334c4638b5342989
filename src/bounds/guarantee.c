#include "bounds/guarantee.h"

#include <math.h>
#include <string.h>

#include "base/scalar.h"

const char sf_no_penalty[] = "it needs lambda > 0";
const char sf_not_lipschitz[] = "this loss is Lipschitz only on a bounded set";

const char *sf_rows_obstacle(const sf_hypotheses *hypotheses) {
    if (hypotheses->has_copies) {
        return "some rows are copies of others";
    }
    if (hypotheses->weighted) {
        return "the rows have weights";
    }
    return hypotheses->has_offsets ? "the rows have offsets" : NULL;
}

sf_guarantee *sf_add_guarantee(sf_guarantees *all, sf_bound bound, double value, double trivial,
                               const sf_hypotheses *hypotheses) {
    sf_guarantee *added = &all->list[all->count++];
    *added = (sf_guarantee){
        .bound = bound, .value = value, .trivial = trivial, .hypotheses = *hypotheses};
    return added;
}

sf_guarantee *sf_add_likely_guarantee(sf_guarantees *all, sf_bound bound, double value,
                                      double trivial, const sf_hypotheses *hypotheses) {
    sf_guarantee *added = sf_add_guarantee(all, bound, value, trivial, hypotheses);
    added->is_likely = true;
    added->hypotheses.dependent.selection = false; /* a union bound covers the choice */
    return added;
}

bool sf_rule_out(sf_guarantees *all, sf_bound bound, const char *obstacle) {
    if (obstacle != NULL) {
        all->list[all->count++] = (sf_guarantee){.bound = bound, .obstacle = obstacle};
    }
    return obstacle != NULL;
}

bool sf_is_proven(const sf_guarantee *guarantee) {
    static const sf_data_dependence NONE = {0};
    return guarantee->obstacle == NULL &&
           memcmp(&guarantee->hypotheses.dependent, &NONE, sizeof NONE) == 0;
}

const char *sf_roughness(sf_constants constants) {
    return isfinite(constants.smoothness) ? NULL : "the loss's curvature has no bound";
}

const char *sf_small_loss_obstacle(sf_constants constants, double epsilon) {
    if (!isfinite(constants.smoothness)) {
        return sf_roughness(constants);
    }
    if (constants.at_zero > 1) {
        return "it needs a loss of at most 1 at w = 0";
    }
    return epsilon < 1 ? NULL : "it holds only for an excess risk below 1";
}

/* ---- From stability to the gap --------------------------------------------------------- */

/* Row i moves the gap by at most 2 gamma_i + M / n (Bousquet and Elisseeff 2002). */
static double mcdiarmid(const sf_hypotheses *hypotheses, const sf_stability *stability) {
    const double own = stability->constants.range / hypotheses->rows;
    const double squares =
        hypotheses->rows * (4 * stability->mean_square + 4 * stability->mean * own + own * own);
    return stability->mean + sqrt(-log(sf_delta_share(hypotheses)) / 2 * squares);
}

/* Bousquet, Klochkov and Zhivotovskiy 2020 */
static double moments(const sf_hypotheses *hypotheses, const sf_stability *stability) {
    const double gamma = stability->largest;
    const double order = sf_max(2, -log(sf_delta_share(hypotheses)));
    return 2 * gamma + M_E * (24 * M_SQRT2 * gamma * ceil(log2(hypotheses->rows)) * order +
                              4 * stability->constants.range * sqrt(order / hypotheses->rows));
}

double sf_likely_gap(const sf_hypotheses *hypotheses, const sf_stability *stability) {
    return sf_min(mcdiarmid(hypotheses, stability), moments(hypotheses, stability));
}

void sf_add_gap_guarantees(sf_guarantees *all, const sf_hypotheses *hypotheses,
                           double training_loss) {
    static const struct {
        sf_bound bound;
        double (*gap)(const sf_hypotheses *hypotheses, const sf_stability *stability);
    } LIKELY[] = {{SF_GAP_MCDIARMID, mcdiarmid}, {SF_GAP_MOMENTS, moments}};
    const sf_stability *stability = &all->stability;
    const double trivial = sf_trivial_bound(stability->constants);
    const char *obstacle = stability->obstacle;
    if (!sf_rule_out(all, SF_EXPECTED_GAP, obstacle)) {
        const bool over_seeds = stability->over_orders < stability->mean;
        const double gap = over_seeds ? stability->over_orders : stability->mean;
        sf_add_guarantee(all, SF_EXPECTED_GAP, gap, trivial, hypotheses)->over_seeds = over_seeds;
        obstacle = isfinite(stability->constants.range) ? NULL : "the loss has no known range";
    }
    for (size_t k = 0; k < sizeof LIKELY / sizeof *LIKELY; k++) {
        if (!sf_rule_out(all, LIKELY[k].bound, obstacle)) {
            const double gap = LIKELY[k].gap(hypotheses, stability);
            sf_add_likely_guarantee(all, LIKELY[k].bound, gap, trivial, hypotheses)->detail =
                training_loss + gap;
        }
    }
}
