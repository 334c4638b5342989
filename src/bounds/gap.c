#include "bounds/gap.h"

#include <math.h>

#include "base/format.h"
#include "base/report.h"
#include "base/scalar.h"
#include "bounds/entry.h"

/* Row i moves the gap by at most 2 gamma_i + M / n (Bousquet and Elisseeff 2002). */
static double mcdiarmid(const sf_premises *premises, const sf_stability *stability) {
    const double own = stability->constants.range / premises->rows;
    const double squares =
        premises->rows * (4 * stability->mean_square + 4 * stability->mean * own + own * own);
    return stability->mean + sqrt(-log(sf_delta_share(premises)) / 2 * squares);
}

/* Bousquet, Klochkov and Zhivotovskiy 2020 */
static double moments(const sf_premises *premises, const sf_stability *stability) {
    const double gamma = stability->largest;
    const double order = sf_max(2, -log(sf_delta_share(premises)));
    return 2 * gamma + M_E * (24 * M_SQRT2 * gamma * ceil(log2(premises->rows)) * order +
                              4 * stability->constants.range * sqrt(order / premises->rows));
}

double sf_likely_gap(const sf_premises *premises, const sf_stability *stability) {
    return sf_min(mcdiarmid(premises, stability), moments(premises, stability));
}

json_t *sf_stability_guarantee(const char *name, const sf_premises *premises,
                               const sf_stability *stability) {
    if (stability->obstacle != NULL) {
        return sf_no_guarantee(name, stability->obstacle);
    }
    const sf_constants constants = stability->constants;
    json_t *entry = sf_guarantee(
        name, stability->largest, sf_trivial_bound(constants), premises,
        sf_json_format("replacing one training row changes the loss at any point by at most %.3g",
                       sf_rounded_up(stability->largest)));
    sf_json_set(&entry, "distance", sf_json_number(stability->distance));
    sf_json_set(&entry, "constants",
                json_pack("{so so so so so}", "row_norm", sf_json_number(premises->row_norm),
                          "weight_norm", sf_json_number(stability->weight_norm), "lipschitz",
                          sf_json_number(constants.lipschitz), "smoothness",
                          sf_json_number(constants.smoothness), "range",
                          sf_json_number(constants.range)));
    return entry;
}

static json_t *expected_gap(const sf_premises *premises, const sf_stability *stability) {
    static const char NAME[] = "expected-gap";
    if (stability->obstacle != NULL) {
        return sf_no_guarantee(NAME, stability->obstacle);
    }
    const bool over_orders = stability->over_orders < stability->mean;
    const double value = over_orders ? stability->over_orders : stability->mean;
    return sf_guarantee(NAME, value, sf_trivial_bound(stability->constants), premises,
                        sf_json_format("averaged over training sets%s, the loss on new rows is "
                                       "within %.3g of the training loss",
                                       over_orders ? " and seeds" : "", sf_rounded_up(value)));
}

static json_t *likely_gap(const char *name,
                          double (*bound)(const sf_premises *, const sf_stability *),
                          const sf_premises *premises, const sf_stability *stability,
                          double training_loss) {
    if (stability->obstacle != NULL) {
        return sf_no_guarantee(name, stability->obstacle);
    }
    if (!isfinite(stability->constants.range)) {
        return sf_no_guarantee(name, "the loss has no known range");
    }
    const double value = bound(premises, stability);
    json_t *entry = sf_likely_guarantee(
        name, value, sf_trivial_bound(stability->constants), premises,
        sf_json_format("the loss on new rows is at most %.3g: the training loss plus %.3g",
                       sf_rounded_up(training_loss + value), sf_rounded_up(value)));
    sf_json_set(&entry, "risk", sf_json_number(training_loss + value));
    return entry;
}

void sf_gap_guarantees(const sf_premises *premises, const sf_stability *stability,
                       double training_loss, json_t **list) {
    sf_json_append(list, expected_gap(premises, stability));
    sf_json_append(list,
                   likely_gap("gap-mcdiarmid", mcdiarmid, premises, stability, training_loss));
    sf_json_append(list, likely_gap("gap-moments", moments, premises, stability, training_loss));
}
