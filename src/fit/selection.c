#include "fit/selection.h"

#include <math.h>

#include "base/error.h"
#include "base/report.h"
#include "fit/guarantees.h"
#include "fit/recipe_options.h"
#include "fit/solving.h"

/* In units of rho^2 / (the loss at 0), fit and bound balance near lambda = 1 / sqrt(n). The grid
 * halves from 16 down to a sixteenth of that. */
enum { SPARE_OCTAVES = 4 };

bool sf_selects_by_bound(const steadfit_options *options) {
    return sf_certifies(options) && (sf_lambda_is_open(options) || options->risk.stop_by_bound);
}

/* The most stable come first. */
static steadfit_status list_candidates(const sf_training *training, sf_selection *selection,
                                       sf_arena *memory) {
    const steadfit_options *options = training->options;
    sf_premises premises;
    SF_TRY(sf_training_premises(training, &premises));
    const sf_constants start = sf_constants_within(&premises, 0);
    const bool open = sf_lambda_is_open(options);
    const double largest =
        open ? ldexp(start.lipschitz * start.lipschitz / start.at_zero, SPARE_OCTAVES)
             : training->problem.penalty.lambda;
    const int lambdas = open ? 2 * SPARE_OCTAVES + 1 + (int)ceil(log2(premises.rows) / 2) : 1;
    const int64_t most_epochs =
        options->solving.solver == SF_SOLVER_EXACT
            ? 0
            : sf_recipe_from_options(options, (int64_t)premises.rows, 0, 0).epochs;
    const int lengths = options->risk.stop_by_bound ? 1 + (int)ceil(log2((double)most_epochs)) : 1;

    selection->count = lambdas * lengths;
    selection->candidates = SF_NEW(memory, sf_candidate, selection->count);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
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

/* `options` are the training's own. */
static steadfit_status run(sf_training *training, steadfit_options *options,
                           const sf_candidate *candidate) {
    training->problem.penalty.lambda = candidate->lambda;
    options->gradient.epochs = candidate->epochs;
    return sf_training_solve(training);
}

/* A run that diverges, or has no bound, loses. */
static steadfit_status judge(sf_training *training, steadfit_options *options,
                             sf_candidate *candidate) {
    const steadfit_status status = run(training, options, candidate);
    if (status != STEADFIT_OK) {
        return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status;
    }
    sf_premises premises;
    sf_stability stability;
    SF_TRY(sf_training_premises(training, &premises));
    SF_TRY(sf_training_stability(training, &premises, &stability));
    candidate->loss = sf_training_loss(training);
    if (stability.obstacle == NULL) {
        candidate->gamma = stability.largest;
        candidate->gap = sf_likely_gap(&premises, &stability);
    }
    return STEADFIT_OK;
}

static double risk_of(const sf_candidate *candidate) {
    return isfinite(candidate->gap) ? candidate->loss + candidate->gap : INFINITY;
}

typedef struct selecting {
    sf_training *training;
    sf_selection *selection;
    int judged;
} selecting;

static void keep_selecting(sf_state *state, void *context) {
    selecting *work = context;
    sf_selection *selection = work->selection;
    work->judged = (int)sf_keep_count(state, work->judged, selection->count);
    selection->chosen = (int)sf_keep_count(state, selection->chosen, selection->count - 1);
    SF_KEEP_ARRAY(state, selection->candidates, work->judged);
    sf_solution_keep(state, &work->training->problem, &work->training->solution);
}

steadfit_status sf_select_by_bound(sf_training *training, sf_arena *memory) {
    sf_selection *selection = SF_NEW(memory, sf_selection, 1);
    steadfit_options *options = SF_NEW(memory, steadfit_options, 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    SF_TRY(list_candidates(training, selection, memory));
    const bool unreported = training->unreported;
    *options = *training->options;
    training->options = options;
    training->selection = selection;
    training->unreported = true;
    sf_candidate *candidates = selection->candidates;
    selecting work = {training, selection, 0};
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, training->run.stages, "selection", keep_selecting, &work));
    while (work.judged < selection->count) {
        const int k = work.judged++;
        SF_TRY(sf_run_poll(&training->run, "choosing by the bound", (double)k / selection->count));
        SF_TRY(judge(training, options, &candidates[k]));
        if (risk_of(&candidates[k]) < risk_of(&candidates[selection->chosen])) {
            selection->chosen = k;
        }
        SF_TRY(sf_stage_mark(&stage));
    }
    training->unreported = unreported;
    return run(training, options, &candidates[selection->chosen]);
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
