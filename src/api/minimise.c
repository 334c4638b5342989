/* steadfit_minimise: the gradient methods on a caller's own objective. */
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "bounds/sgd.h"
#include "platform/clock.h"
#include "report/json/audit.h"
#include "report/json/json.h"
#include "solvers/stochastic/linear.h"
#include "solvers/stochastic/loop.h"

typedef struct minimising {
    const steadfit_objective *objective;
    sf_spec spec;
    sf_run run;
    sf_sgd_config config;
    sf_history history;
} minimising;

static steadfit_status check_objective(const steadfit_objective *objective,
                                       const double *parameters, steadfit_error *error) {
    if (objective == NULL || objective->loss == NULL || parameters == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "steadfit_minimise needs `objective`, its `loss`, and `parameters`");
    }
    if (objective->rows < 1 || objective->size < 1 || objective->size > INT32_MAX) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "the objective needs `rows` from 1 up, and a `size` from 1 to 2^31 - 1");
    }
    if (!(objective->lipschitz >= 0 && objective->smoothness >= 0 && objective->loss_range >= 0)) {
        return SF_FAIL(
            error, STEADFIT_BAD_ARGUMENT,
            "`lipschitz`, `smoothness` and `loss_range` must be positive, or 0 if unknown");
    }
    for (int64_t j = 0; j < objective->size; j++) {
        if (!isfinite(parameters[j])) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "parameter %lld is not finite",
                           (long long)j);
        }
    }
    return STEADFIT_OK;
}

static steadfit_status plan_run(minimising *work, const double *start) {
    const steadfit_objective *objective = work->objective;
    const sf_spec *spec = &work->spec;
    work->config = sf_sgd_config_of(spec, spec->seed, objective->rows, spec->gradient.epochs,
                                    spec->penalty.lambda, spec->penalty.l1);
    work->config.start_norm = sqrt(work->run.kernels->dot(objective->size, start, start));
    const bool smooth = objective->smoothness > 0 && isfinite(objective->smoothness);
    if (!smooth && sf_step_needs_sizes(&work->spec) &&
        work->spec.gradient.rule != SF_RULE_LIPSCHITZ) {
        return SF_FAIL(work->run.error, STEADFIT_BAD_ARGUMENT,
                       "give --step, or declare the objective's `smoothness`");
    }
    const sf_sizes sizes = {.lipschitz = objective->lipschitz > 0 ? objective->lipschitz : NAN,
                            .kinked = !smooth,
                            .largest = objective->smoothness,
                            .mean = objective->smoothness,
                            .whole = objective->smoothness};
    return sf_choose_steps(&work->spec, &sizes, &work->config, work->run.error);
}

static double penalties_at(const minimising *work, const double *parameters) {
    return sf_penalties(work->run.kernels, work->config.lambda, work->config.l1,
                        work->objective->size, parameters);
}

static steadfit_status trace_epoch(void *context, const sf_epoch *epoch, bool *stop) {
    minimising *work = context;
    const double value =
        sf_objective_loss(work->objective, epoch->output) + penalties_at(work, epoch->output);
    sf_history_note(&work->history, epoch->number, (sf_trace_line){epoch->step, value, NAN, NAN});
    *stop = false;
    return STEADFIT_OK;
}

static json_t *summarise(const minimising *work, double loss, const double *output) {
    json_t *solver = json_object();
    sf_describe_sgd_config(&work->spec, &work->config, &solver);
    json_t *root = json_pack("{sI sI sf sf so s{sf} so}", "rows", (json_int_t)work->objective->rows,
                             "parameters", (json_int_t)work->objective->size, "lambda",
                             work->config.lambda, "l1", work->config.l1, "objective",
                             sf_json_number(loss + penalties_at(work, output)), "train", "loss",
                             loss, "solver", solver);
    sf_describe_history(&work->history, &work->config, &root);
    return root;
}

steadfit_status steadfit_minimise(const steadfit_objective *objective,
                                  const steadfit_options *options, double *parameters,
                                  steadfit_report **report, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const double start = sf_seconds();
    if (report != NULL) {
        *report = NULL;
    }
    minimising work = {.objective = objective,

                       .run = sf_options_run(options, error)};

    SF_TRY(check_objective(objective, parameters, error));
    SF_TRY(sf_spec_resolve_for_objective(sf_options_or_defaults(options), &work.spec, error));
    SF_TRY(plan_run(&work, parameters));
    work.history = sf_history_create(work.spec.gradient.trace, work.config.epochs, &memory);
    double *output = SF_NEW(&memory, double, objective->size);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    const size_t bytes = (size_t)objective->size * sizeof *output;
    memcpy(output, parameters, bytes);
    const sf_observer observer = {.see = work.spec.gradient.trace ? trace_epoch : NULL,
                                  .context = &work};
    SF_TRY(sf_descend_objective(&work.run, objective, &work.config, observer, output));
    const double loss = sf_objective_loss(objective, output);
    if (!isfinite(loss)) {
        return sf_diverged(&work.config, work.config.epochs, error);
    }
    if (report != NULL) {
        const sf_hypotheses hypotheses = sf_objective_hypotheses(objective, work.spec.bounds.delta);
        sf_guarantees guarantees = {0};
        SF_TRY(sf_sgd_stability(&hypotheses, &work.config, &work.run, &guarantees.stability));
        sf_add_sgd_guarantees(&guarantees, &hypotheses, &work.config);
        sf_add_gap_guarantees(&guarantees, &hypotheses, loss);
        sf_paired_runs pairs;
        if (work.spec.audit.pairs.count > 0) {
            SF_TRY(sf_run_objective_pairs(objective, &work.spec, &work.config, parameters,
                                          &work.run, &pairs));
        }
        json_t *root = summarise(&work, loss, output);
        if (work.spec.audit.pairs.count > 0) {
            sf_json_set(&root, "replace", sf_paired_runs_json(&pairs));
        }
        sf_json_set(&root, "guarantees", sf_guarantees_json(&guarantees));
        sf_json_set(&root, "seconds", json_pack("{sf}", "fit", sf_seconds() - start));
        SF_TRY(sf_report_create(root, report, error));
    }
    memcpy(parameters, output, bytes);
    return STEADFIT_OK;
}
