#include "bounds/objective.h"

#include <math.h>

#include "base/report.h"
#include "bounds/sgd.h"

static double if_known(double constant) {
    return constant > 0 ? constant : INFINITY;
}

sf_premises sf_objective_premises(const steadfit_objective *objective, double delta) {
    return (sf_premises){.declared = {.lipschitz = if_known(objective->lipschitz),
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
                         .peeks.declared = true};
}

steadfit_status sf_describe_objective_guarantees(const sf_premises *premises,
                                                 const sf_sgd_config *recipe, double training_loss,
                                                 const sf_run *run, json_t **report) {
    sf_stability stability;
    const steadfit_status status = sf_sgd_stability(premises, recipe, run, &stability);
    json_t *list = NULL;
    if (status == STEADFIT_OK) {
        list = json_array();
        sf_sgd_guarantees(premises, recipe, &stability, &list);
        sf_gap_guarantees(premises, &stability, training_loss, &list);
    }
    sf_json_set(report, "guarantees", list);
    return status;
}
