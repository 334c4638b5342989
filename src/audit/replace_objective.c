#include <string.h>

#include "audit/pairs.h"
#include "audit/replace.h"
#include "base/error.h"
#include "bounds/recurrence.h"
#include "bounds/sgd.h"
#include "solvers/stochastic/callback.h"

typedef struct neighbour {
    const steadfit_objective *objective;
    const double *start;
    const sf_side *side;
} neighbour;

static double loss_in_place(void *context, int64_t place, const double *parameters,
                            double *gradient) {
    const neighbour *self = context;
    return self->objective->loss(self->objective->context, sf_side_row(self->side, place),
                                 parameters, gradient);
}

static void project(void *context, double step, double *parameters) {
    const steadfit_objective *objective = ((const neighbour *)context)->objective;
    objective->project(objective->context, step, parameters);
}

static steadfit_status fit_side(const void *context, const sf_side *side, const sf_run *run,
                                double *parameters, double losses[2]) {
    neighbour self = *(const neighbour *)context;
    self.side = side;
    const steadfit_objective *whole = self.objective;
    steadfit_objective part = *whole;
    part.rows--;
    part.context = &self;
    part.loss = loss_in_place;
    part.project = whole->project != NULL ? project : NULL;
    memcpy(parameters, self.start, (size_t)whole->size * sizeof *parameters);
    SF_TRY(sf_descend_objective(run, &part, side->config, side->observer, parameters));
    for (int k = 0; k < 2; k++) {
        losses[k] = whole->loss(whole->context, side->units[k], parameters, NULL);
    }
    return STEADFIT_OK;
}

steadfit_status sf_replace_objective_rows(const steadfit_objective *objective, const sf_spec *spec,
                                          const sf_sgd_config *config, const double *start,
                                          const sf_run *run, json_t **section) {
    if (objective->rows < 2) {
        return SF_FAIL(run->error, STEADFIT_BAD_ARGUMENT, "--replace needs at least two rows");
    }
    sf_hypotheses hypotheses = sf_objective_hypotheses(objective, spec->bounds.delta);
    hypotheses.rows--;
    const neighbour context = {.objective = objective, .start = start};
    const sf_pairing pairing = {.pairs = spec->audit.pairs.count,
                                .units = objective->rows,
                                .unit_name = "rows",
                                .size = objective->size,
                                .seed = spec->seed,
                                .fit = fit_side,
                                .context = &context,
                                .config = config,
                                .obstacle = sf_recurrence_obstacle(&hypotheses, config),
                                .hypotheses = &hypotheses};
    /* The caller's functions are promised the caller's thread. */
    sf_run alone = *run;
    alone.threads = 1;
    return sf_run_pairs(&pairing, &alone, section);
}
