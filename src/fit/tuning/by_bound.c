/* Structural risk minimisation: of several certified runs, keep the one whose training loss plus
 * bound is least. The runs are fixed before the data is seen, and share delta equally. */
#include <math.h>

#include "base/error.h"
#include "fit/guarantees.h"
#include "fit/tuning/tuning.h"

/* In units of rho^2 / (the loss at 0), fit and bound balance near lambda = 1 / sqrt(n). The grid
 * halves from 16 down to a sixteenth of that. */
enum { SPARE_OCTAVES = 4 };

/* Lambda halves from the largest, and for each the epochs double up to the most. */
typedef struct grid {
    double largest;
    int lambdas;
    int64_t most_epochs; /* 0 for the exact solver */
    int lengths;
} grid;

static steadfit_status plan_grid(const sf_fit *fit, grid *runs) {
    const sf_spec *spec = fit->spec;
    sf_hypotheses hypotheses;
    SF_TRY(sf_fit_hypotheses(fit, &hypotheses));
    *runs = (grid){.largest = fit->problem.penalty.lambda, .lambdas = 1, .lengths = 1};
    if (spec->penalty.lambda_source == SF_LAMBDA_TUNED) {
        const sf_constants start = sf_constants_within(&hypotheses, 0);
        runs->largest = ldexp(start.lipschitz * start.lipschitz / start.at_zero, SPARE_OCTAVES);
        runs->lambdas = 2 * SPARE_OCTAVES + 1 + (int)ceil(log2(hypotheses.rows) / 2);
    }
    if (!sf_fit_is_exact(fit)) {
        runs->most_epochs =
            sf_sgd_config_of(spec, 0, (int64_t)hypotheses.rows, fit->epochs, 0, 0).epochs;
    }
    if (spec->bounds.stops_by_bound) {
        runs->lengths = 1 + (int)ceil(log2((double)runs->most_epochs));
    }
    return STEADFIT_OK;
}

/* The most stable come first. */
static sf_candidate grid_point(const grid *runs, int k) {
    const int length = k % runs->lengths;
    return (sf_candidate){.lambda = ldexp(runs->largest, -(k / runs->lengths)),
                          .epochs = length + 1 < runs->lengths ? INT64_C(1) << length
                                                               : runs->most_epochs};
}

typedef struct selecting {
    sf_fit *fit;
    sf_selection *selection;
} selecting;

static steadfit_status train_at(sf_fit *fit, sf_purpose purpose, const sf_candidate *candidate) {
    fit->problem.penalty.lambda = candidate->lambda;
    fit->epochs = candidate->epochs;
    return sf_fit_train(fit, purpose);
}

static steadfit_status bound_risk(void *context, sf_candidate *candidate) {
    const selecting *work = context;
    sf_fit *fit = work->fit;
    sf_run_bound *bound = &work->selection->bounds[work->selection->curve->count];
    *bound = (sf_run_bound){INFINITY, INFINITY};
    SF_TRY(train_at(fit, SF_FOR_REFIT, candidate));
    sf_hypotheses hypotheses;
    sf_stability stability;
    SF_TRY(sf_fit_hypotheses(fit, &hypotheses));
    SF_TRY(sf_fit_stability(fit, &hypotheses, &stability));
    if (stability.obstacle == NULL) {
        *bound = (sf_run_bound){stability.largest, sf_likely_gap(&hypotheses, &stability)};
    }
    candidate->train_loss = sf_fit_loss(fit);
    candidate->risk = candidate->train_loss + bound->gap;
    return STEADFIT_OK;
}

static void serialise(sf_state *state, void *context) {
    const selecting *work = context;
    SF_SERIALISE_ARRAY(state, work->selection->bounds, work->selection->count);
    sf_solution_serialise(state, &work->fit->problem, &work->fit->solution);
}

static const sf_criterion RISK_BOUND = {.activity = "choosing by the bound",
                                        .stage = "selection",
                                        .measure = bound_risk,
                                        .serialise = serialise,
                                        .may_diverge = true};

steadfit_status sf_tune_by_bound(sf_fit *fit, sf_purpose purpose) {
    grid runs;
    SF_TRY(plan_grid(fit, &runs));
    const int count = runs.lambdas * runs.lengths;
    sf_selection *selection = SF_NEW(fit->memory, sf_selection, 1);
    sf_run_bound *bounds = SF_NEW(fit->memory, sf_run_bound, count);
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    *selection = (sf_selection){.count = count, .bounds = bounds};
    fit->selection = selection;
    selecting work = {fit, selection};
    sf_tuner tuner = {.run = sf_fit_run(fit),
                      .criterion = &RISK_BOUND,
                      .context = &work,
                      .capacity = count,
                      .fills = true};
    SF_TRY(sf_tuner_start(&tuner, fit->memory));
    selection->curve = tuner.curve;
    for (int k = 0; k < count; k++) {
        SF_TRY(sf_tuner_try(&tuner, grid_point(&runs, k)));
    }
    const int best = sf_curve_best(tuner.curve);
    selection->chosen = best >= 0 ? best : 0;
    return train_at(fit, purpose, &tuner.curve->points[selection->chosen]);
}
