#include "bounds/hypotheses.h"

#include <float.h>
#include <math.h>
#include <stddef.h>

#include "base/scalar.h"

sf_constants sf_constants_within(const sf_hypotheses *hypotheses, double weight_norm) {
    const sf_loss *loss = hypotheses->loss;
    if (loss == NULL) {
        return hypotheses->declared;
    }
    const double norm = hypotheses->row_norm;
    const sf_loss_domain domain = {norm > 0 ? norm * weight_norm : 0, hypotheses->target_bound};
    const sf_loss_constants of_score = loss->kind->constants(loss, domain);
    return (sf_constants){.lipschitz = of_score.slope * norm,
                          .smoothness = norm > 0 ? of_score.curvature * norm * norm : 0,
                          .range = of_score.range,
                          .at_zero = of_score.at_zero};
}

double sf_trivial_bound(sf_constants constants) {
    return sf_min(constants.at_zero, constants.range);
}

double sf_count_from(double needed) {
    return sf_max(1, ceil(needed * (1 - 8 * DBL_EPSILON)));
}

static double if_known(double constant) {
    return constant > 0 ? constant : INFINITY;
}

sf_hypotheses sf_objective_hypotheses(const steadfit_objective *objective, double delta) {
    return (sf_hypotheses){.declared = {.lipschitz = if_known(objective->lipschitz),
                                        .smoothness = if_known(objective->smoothness),
                                        .range = if_known(objective->loss_range),
                                        .at_zero = INFINITY},
                           .convex = objective->convex,
                           .own_projection = objective->project != NULL,
                           .rows = (double)objective->rows,
                           .size = (double)objective->size,
                           .row_norm = NAN,
                           .delta = delta,
                           .choices = 1,
                           .dependent.declared = true};
}
