#include "fit/selection.h"

#include <math.h>

#include "base/error.h"
#include "base/report.h"
#include "fit/fit.h"
#include "fit/guarantees.h"
#include "fit/sgd_config.h"

/* In units of rho^2 / (the loss at 0), fit and bound balance near lambda = 1 / sqrt(n). The grid
 * halves from 16 down to a sixteenth of that. */
enum { SPARE_OCTAVES = 4 };

/* The most stable come first. */
static steadfit_status list_candidates(const sf_fit *fit, sf_selection *selection,
                                       sf_arena *memory) {
    const sf_spec *spec = fit->spec;
    sf_hypotheses hypotheses;
    SF_TRY(sf_fit_hypotheses(fit, &hypotheses));
    const sf_constants start = sf_constants_within(&hypotheses, 0);
    const bool open = spec->penalty.lambda_source == SF_LAMBDA_TUNED;
    const double largest =
        open ? ldexp(start.lipschitz * start.lipschitz / start.at_zero, SPARE_OCTAVES)
             : fit->problem.penalty.lambda;
    const int lambdas = open ? 2 * SPARE_OCTAVES + 1 + (int)ceil(log2(hypotheses.rows) / 2) : 1;
    const int64_t most_epochs =
        sf_fit_is_exact(fit)
            ? 0
            : sf_sgd_config_of(spec, 0, (int64_t)hypotheses.rows, fit->epochs, 0, 0).epochs;
    const int lengths = spec->bounds.stops_by_bound ? 1 + (int)ceil(log2((double)most_epochs)) : 1;

    selection->count = lambdas * lengths;
    selection->candidates = SF_NEW(memory, sf_candidate, selection->count);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int k = 0; k < selection->count; k++) {
        const int length = k % lengths;
        selection->candidates[k] =
            (sf_candidate){.lambda = ldexp(largest, -(k / lengths)),
                           .epochs = length + 1 < lengths ? INT64_C(1) << length : most_epochs,
                           .loss = NAN,
                           .gamma = INFINITY,
                           .gap = INFINITY};
    }
    return STEADFIT_OK;
}

static steadfit_status run(sf_fit *fit, sf_purpose purpose, const sf_candidate *candidate) {
    fit->problem.penalty.lambda = candidate->lambda;
    fit->epochs = candidate->epochs;
    return sf_fit_train(fit, purpose);
}

/* A run that diverges, or has no bound, loses. */
static steadfit_status judge(sf_fit *fit, sf_candidate *candidate) {
    const steadfit_status status = run(fit, SF_FOR_REFIT, candidate);
    if (status != STEADFIT_OK) {
        return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status;
    }
    sf_hypotheses hypotheses;
    sf_stability stability;
    SF_TRY(sf_fit_hypotheses(fit, &hypotheses));
    SF_TRY(sf_fit_stability(fit, &hypotheses, &stability));
    candidate->loss = sf_fit_loss(fit);
    if (stability.obstacle == NULL) {
        candidate->gamma = stability.largest;
        candidate->gap = sf_likely_gap(&hypotheses, &stability);
    }
    return STEADFIT_OK;
}

static double risk_of(const sf_candidate *candidate) {
    return isfinite(candidate->gap) ? candidate->loss + candidate->gap : INFINITY;
}

typedef struct selecting {
    sf_fit *fit;
    sf_selection *selection;
    int judged;
} selecting;

static void keep_selecting(sf_state *state, void *context) {
    selecting *work = context;
    sf_selection *selection = work->selection;
    work->judged = (int)sf_keep_count(state, work->judged, selection->count);
    selection->chosen = (int)sf_keep_count(state, selection->chosen, selection->count - 1);
    SF_KEEP_ARRAY(state, selection->candidates, work->judged);
    sf_solution_keep(state, &work->fit->problem, &work->fit->solution);
}

steadfit_status sf_select_by_bound(sf_fit *fit, sf_purpose purpose) {
    sf_arena *memory = fit->memory;
    sf_selection *selection = SF_NEW(memory, sf_selection, 1);

    if (memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(list_candidates(fit, selection, memory));

    fit->selection = selection;

    sf_candidate *candidates = selection->candidates;
    selecting work = {fit, selection, 0};
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, sf_fit_run(fit)->stages, "selection", keep_selecting, &work));
    while (work.judged < selection->count) {
        const int k = work.judged++;
        SF_TRY(sf_run_poll(sf_fit_run(fit), "choosing by the bound", (double)k / selection->count));
        SF_TRY(judge(fit, &candidates[k]));
        if (risk_of(&candidates[k]) < risk_of(&candidates[selection->chosen])) {
            selection->chosen = k;
        }
        SF_TRY(sf_stage_mark(&stage));
    }

    return run(fit, purpose, &candidates[selection->chosen]);
}

json_t *sf_selection_to_json(const sf_selection *selection) {
    json_t *runs = json_array();
    for (int k = 0; k < selection->count; k++) {
        const sf_candidate *candidate = &selection->candidates[k];
        json_t *entry = json_pack(
            "{so so so so so}", "lambda", sf_json_number(candidate->lambda), "loss",
            sf_json_number(candidate->loss), "gamma", sf_json_number(candidate->gamma), "gap",
            sf_json_number(candidate->gap), "risk", sf_json_number(risk_of(candidate)));
        if (candidate->epochs > 0) {
            sf_json_set(&entry, "epochs", json_integer(candidate->epochs));
        }
        sf_json_append(&runs, entry);
    }
    return json_pack("{si so}", "chosen", selection->chosen, "runs", runs);
}
