#include "fit/summary.h"

#include <math.h>

#include "base/error.h"
#include "base/format.h"
#include "base/report.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/fit.h"
#include "fit/guarantees.h"
#include "fit/l1_path.h"
#include "fit/notes.h"
#include "fit/selection.h"
#include "fit/tuning.h"
#include "fit/validation.h"
#include "model/describe.h"
#include "model/predict.h"
#include "options/table.h"

static double training_error(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    const sf_range all = {0, sf_problem_rows(problem)};
    const bool signs = problem->loss.outputs == 1;
    const double positive = fit->spec->task.classes.positive;
    double error = 0;
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        double wrong[SF_BLOCK_ROWS];
        sf_decide(&fit->spec->task, fit->spec->threshold, rows.count,
                  fit->solution.scores + done * problem->loss.outputs, wrong);
        for (int64_t i = 0; i < rows.count; i++) {
            const double target = problem->targets[done + i];
            wrong[i] = signs ? (wrong[i] == positive) != (target > 0) : wrong[i] != target;
        }
        error += sf_problem_mean(problem, rows, wrong);
    }
    return sf_total(sf_problem_cluster(problem), error);
}

static json_t *training_figures(const sf_fit *fit) {
    json_t *figures = json_pack("{so}", "loss", sf_json_number(sf_fit_loss(fit)));
    if (fit->spec->task.classes.count > 0) {
        sf_json_set(&figures, "error", sf_json_number(training_error(fit)));
    }
    return figures;
}

static void describe_problem(const sf_fit *fit, json_t **summary) {
    const sf_problem *problem = &fit->problem;
    sf_json_set(summary, "rows", json_integer(sf_problem_global_rows(problem)));
    sf_json_set(summary, "columns", json_integer(fit->data->x.columns));
    const sf_schema *schema = fit->data->schema;
    if (schema != NULL && schema->target != NULL) {
        sf_json_set(summary, "target", json_string(schema->target));
    }
    sf_json_set(summary, "loss", json_string(problem->loss.kind->name));
    if (problem->loss.kind->setting != NULL) {
        sf_json_set(summary, problem->loss.kind->setting->key,
                    sf_json_number(problem->loss.parameter));
    }
    sf_json_set(summary, "lambda", sf_json_number(problem->penalty.lambda));
    sf_json_set(summary, "scale", json_string(fit->spec->standardises ? "standard" : "none"));
    sf_json_set(summary, "intercept", json_boolean(fit->spec->intercept));
    sf_describe_classes(summary, &fit->spec->task.classes);
}

static void describe_solver(const sf_fit *fit, json_t **summary) {
    const sf_solution *solution = &fit->solution;
    sf_json_set(summary, "solver",
                json_pack("{ss ss sI sI ss si}", "name", "exact", "method", solution->method,
                          "iterations", (json_int_t)solution->iterations, "passes",
                          (json_int_t)ceil(solution->passes), "kernels",
                          sf_fit_run(fit)->kernels->name, "threads", sf_fit_run(fit)->threads));
}

static void describe_solution(const sf_fit *fit, json_t **summary) {
    const sf_solution *solution = &fit->solution;
    const sf_stopping *stopping = &fit->stopping;
    /* No loss is negative, so F - F* is at most F. */
    const double gap = solution->gap == 0 ? 0 : sf_min(1, solution->gap / solution->objective);
    sf_json_set(summary, "objective", sf_json_number(solution->objective));
    sf_json_set(summary, "optimality_gap", sf_json_number(gap));
    sf_json_set(summary, "gap_kind",
                json_string(solution->gap_proven ? "duality gap" : "Newton decrement"));
    sf_json_set(summary, "tolerance", sf_json_number(stopping->tolerance));
    sf_json_set(summary, "converged", json_boolean(solution->converged));
    describe_solver(fit, summary);
}

static json_t *effect_of_balance(const sf_fit *fit) {
    const sf_classes *classes = &fit->spec->task.classes;
    const double *factors = fit->class_weights;
    if (fit->spec->task.loss->probabilities == NULL) {
        return json_string(
            "the classes are weighted to count equally, here too in losses and errors");
    }
    if (classes->count > 2) {
        return json_string("the classes are weighted to count equally, so probabilities overstate "
                           "the rare ones; to undo that, divide each by its class's weight and "
                           "rescale them to sum to 1");
    }
    return sf_json_format(
        "the classes are weighted to count equally, so probabilities are those of "
        "a 50:50 population; for this data's, multiply the positive class's odds "
        "by about %.4g",
        factors[1 - classes->positive] / factors[classes->positive]);
}

static void describe_balance(const sf_fit *fit, json_t **summary) {
    if (fit->class_weights == NULL) {
        return;
    }
    sf_add_note(summary, effect_of_balance(fit));
    sf_json_set(summary, "class_weights",
                sf_json_numbers(fit->class_weights, fit->spec->task.classes.count));
}

static json_t *describe_line(int64_t epoch, sf_trace_line line) {
    json_t *entry =
        json_pack("{sI so so}", "epoch", (json_int_t)epoch, "step", sf_json_number(line.step),
                  "objective", sf_json_number(line.objective));
    if (!isnan(line.gap)) {
        sf_json_set(&entry, "optimality_gap", sf_json_number(line.gap));
    }
    if (!isnan(line.validation_loss)) {
        sf_json_set(&entry, "validation_loss", sf_json_number(line.validation_loss));
    }
    return entry;
}

void sf_describe_history(const sf_history *history, const sf_sgd_config *config, json_t **report) {
    if (!isnan(history->validation_loss)) {
        sf_json_set(report, "validation",
                    json_pack("{so sI sI}", "loss", sf_json_number(history->validation_loss),
                              "epoch", (json_int_t)config->earlier_epochs + config->epochs,
                              "last_epoch", (json_int_t)config->earlier_epochs + history->epochs));
    }
    if (history->lines != NULL) {
        json_t *trace = json_array();
        for (int64_t k = 0; k < history->epochs && k < history->capacity; k++) {
            sf_json_append(&trace,
                           describe_line(config->earlier_epochs + k + 1, history->lines[k]));
        }
        sf_json_set(report, "trace", trace);
    }
}

static json_t *word_for(const char *name, int value) {
    const sf_choice *choice = sf_option_find(name)->choices;
    while (choice->word != NULL && choice->value != value) {
        choice++;
    }
    return json_string(choice->word);
}

void sf_describe_sgd_config(const sf_spec *spec, const sf_sgd_config *config, json_t **solver) {
    const sf_step_rule chosen =
        config->schedule == SF_SCHEDULE_CONSTANT ? SF_RULE_CONSTANT : SF_RULE_QUADRATIC;
    const sf_step_rule given = spec->gradient.rule;
    sf_json_set(solver, "name", json_string(spec->solver == SF_SOLVER_GD ? "gd" : "sgd"));
    sf_json_set(solver, "epochs", json_integer(config->epochs));
    sf_json_set(solver, "steps", json_integer(sf_sgd_steps(config)));
    sf_json_set(solver, "earlier_epochs", json_integer(config->earlier_epochs));
    sf_json_set(solver, "earlier_steps", json_integer(config->earlier_steps));
    sf_json_set(solver, "batch", json_integer(config->batch));
    sf_json_set(solver, "order", word_for("order", config->order));
    sf_json_set(solver, "schedule",
                word_for("schedule", given == SF_RULE_BY_SOLVER ? chosen : given));
    sf_json_set(solver, "step", sf_json_number(config->step));
    sf_json_set(solver, "average", word_for("average", config->average));
    sf_json_set(solver, "preconditioned", json_boolean(config->preconditioned));
}

static void describe_gradient_run(const sf_fit *fit, json_t **summary) {
    json_t *solver = json_incref(json_object_get(*summary, "solver"));
    sf_describe_sgd_config(fit->spec, &fit->gradient.config, &solver);
    sf_json_set(summary, "solver", solver);
    sf_describe_history(&fit->gradient.history, &fit->gradient.config, summary);
    const double start = fit->gradient.history.start_objective;
    if (fit->solution.objective > start + sf_allowed_gap(&fit->stopping, start)) {
        sf_add_note(summary, sf_json_format("the objective rose from %.6g at the start; a --step "
                                            "below %g or more --epochs may do better",
                                            start, fit->gradient.config.step));
    }
}

steadfit_status sf_summarise(const sf_fit *fit, json_t **summary) {
    *summary = json_object();
    describe_problem(fit, summary);
    sf_describe_sparsity(fit, summary);
    describe_solution(fit, summary);
    sf_json_set(summary, "train", training_figures(fit));
    if (fit->held_out != NULL) {
        sf_json_set(summary, "loo", sf_held_out_json(fit, fit->held_out));
    }
    if (fit->tuning != NULL) {
        sf_json_set(summary, "tuning", sf_tuning_json(fit->tuning));
    }
    SF_TRY(sf_describe_guarantees(fit, summary));
    if (fit->selection != NULL) {
        sf_json_set(summary, "selection", sf_selection_to_json(fit->selection));
    }

    const json_t *notes = fit->data->notes;
    sf_json_set(summary, "notes", notes != NULL ? json_deep_copy(notes) : json_array());
    if (!sf_fit_is_exact(fit)) {
        describe_gradient_run(fit, summary);
    }
    describe_balance(fit, summary);
    sf_note_folds_left_out(fit, summary);
    return *summary != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

json_t *sf_summarise_path(const sf_fit *fit) {
    const sf_l1_path *path = fit->l1_path;
    const json_t *notes = fit->data->notes;
    bool converged = true;
    for (int64_t k = 0; k < path->count; k++) {
        converged &= path->points[k].converged;
    }
    json_t *summary = json_object();
    describe_problem(fit, &summary);
    sf_json_set(&summary, "tolerance", sf_json_number(fit->stopping.tolerance));
    sf_json_set(&summary, "converged", json_boolean(converged));
    describe_solver(fit, &summary);
    sf_json_set(&summary, "path", sf_l1_path_json(fit, true));
    sf_json_set(&summary, "notes", notes != NULL ? json_deep_copy(notes) : json_array());
    sf_note_folds_left_out(fit, &summary);
    return summary;
}
