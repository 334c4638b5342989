/* The report of a fit or a path. It holds no timings. */
#include <math.h>

#include "base/format.h"
#include "dataset/schema.h"
#include "options/table.h"
#include "report/json/amounts.h"
#include "report/json/json.h"

enum { MOST_NAMED = 100 }; /* of the coefficients on a bound */

void sf_add_note(json_t **report, json_t *note) {
    json_t *notes = json_incref(json_object_get(*report, "notes"));
    sf_json_append(&notes, note);
    sf_json_set(report, "notes", notes);
}

void sf_add_caution(json_t **report, const char *code, json_t *text) {
    json_t *cautions = json_incref(json_object_get(*report, "cautions"));
    sf_json_append(&cautions, json_pack("{ss so}", "code", code, "text", text));
    sf_json_set(report, "cautions", cautions);
}

static json_t *training_json(const sf_fit *fit, const sf_assessment *assessment) {
    json_t *figures = json_pack("{so}", "loss", sf_json_number(assessment->training_loss));
    if (fit->spec->task.classes.count > 0) {
        sf_json_set(&figures, "error", sf_json_number(assessment->training_error));
    }
    if (sf_has_log_link(fit->spec->task.loss)) {
        sf_describe_amounts(assessment->amounts, &figures);
        sf_describe_dispersion(assessment->dispersion, &figures);
    }
    return figures;
}

static json_t *enforcement_json(const sf_fit *fit, const sf_assessment *assessment) {
    const sf_bounds_spec *bounds = &fit->spec->bounds;
    json_t *result = json_pack("{sf sI}", "row_norm", bounds->row_norm, "shrunk_rows",
                               (json_int_t)assessment->shrunk_rows);
    if (fit->spec->task.loss->task == SF_REGRESSION) {
        sf_json_set(&result, "target_bound", json_real(bounds->target_bound));
        sf_json_set(&result, "clipped_targets", json_integer(fit->clipped_targets));
    }
    return result;
}

static void describe_problem(const sf_fit *fit, json_t **report) {
    const sf_problem *problem = &fit->problem;
    sf_json_set(report, "rows", json_integer(sf_problem_global_rows(problem)));
    sf_json_set(report, "columns", json_integer(sf_source_column(fit->data, fit->data->x.columns)));
    const sf_schema *schema = fit->data->schema;
    if (schema != NULL && schema->target != NULL) {
        sf_json_set(report, "target", json_string(schema->target));
    }
    if (schema != NULL && schema->offset != NULL) {
        sf_json_set(report, "offset", json_string(schema->offset));
    }
    if (schema != NULL && schema->exposure != NULL) {
        sf_json_set(report, "exposure", json_string(schema->exposure));
    }
    sf_json_set(report, "loss", json_string(problem->loss.kind->name));
    if (problem->loss.kind->setting != NULL) {
        sf_json_set(report, problem->loss.kind->setting->key,
                    sf_json_number(problem->loss.parameter));
    }
    sf_json_set(report, "lambda", sf_json_number(problem->penalty.lambda));
    sf_json_set(report, "scale", json_string(fit->spec->standardises ? "standard" : "none"));
    sf_json_set(report, "intercept", json_boolean(fit->spec->intercept));
    sf_describe_classes(report, &fit->spec->task.classes);
}

static void describe_bounds(const sf_fit *fit, json_t **report) {
    const sf_problem *problem = &fit->problem;
    if (problem->penalty.bounds == NULL) {
        return;
    }
    json_auto_t *names = sf_data_feature_names(fit->data);
    json_t *held = json_array();
    json_int_t bounded = 0;
    json_int_t active = 0;
    for (int64_t j = 0; j < fit->data->x.columns; j++) {
        const sf_limits limits = problem->penalty.bounds[j];
        bounded += isfinite(limits.low) || isfinite(limits.high);
        if (sf_penalty_binds(problem, j, fit->solution.coefficients[j]) && active++ < MOST_NAMED) {
            sf_json_append(&held, json_incref(json_array_get(names, (size_t)j)));
        }
    }
    sf_json_set(report, "bounds",
                json_pack("{sI sI so}", "bounded", bounded, "active", active, "features", held));
}

static void describe_threshold(const sf_spec *spec, json_t **report) {
    const sf_threshold_rule *rule = &spec->threshold_rule;
    if (spec->task.classes.count == 2 && spec->task.loss->link->probabilities != NULL) {
        sf_json_set(report, "threshold", sf_json_number(spec->threshold));
    }
    if (rule->kind != SF_THRESHOLD_GIVEN) {
        sf_json_set(report, "threshold_rule",
                    rule->kind == SF_THRESHOLD_FOR_F1
                        ? json_pack("{ss}", "for", "f1")
                        : json_pack("{ss sf}", "for", "cost", "cost_of_miss", rule->cost_of_miss));
    }
}

static void describe_solver(const sf_fit *fit, json_t **report) {
    const sf_solution *solution = &fit->solution;
    sf_json_set(report, "solver",
                json_pack("{ss ss sI sI ss si}", "name", "exact", "method", solution->method,
                          "iterations", (json_int_t)solution->iterations, "passes",
                          (json_int_t)ceil(solution->passes), "kernels",
                          sf_fit_run(fit)->kernels->name, "threads", sf_fit_run(fit)->threads));
}

static void describe_solution(const sf_fit *fit, const sf_assessment *assessment, json_t **report) {
    const sf_solution *solution = &fit->solution;
    const sf_stopping *stopping = &fit->stopping;
    sf_json_set(report, "objective", sf_json_number(solution->objective));
    sf_json_set(report, "optimality_gap", sf_json_number(assessment->relative_gap));
    sf_json_set(report, "gap_kind",
                json_string(solution->gap_proven ? "duality gap" : "Newton decrement"));
    sf_json_set(report, "tolerance", sf_json_number(stopping->tolerance));
    sf_json_set(report, "converged", json_boolean(solution->converged));
    describe_solver(fit, report);
}

static json_t *effect_of_balance(const sf_fit *fit) {
    const sf_classes *classes = &fit->spec->task.classes;
    const double *factors = fit->class_weights;
    if (fit->spec->task.loss->link->probabilities == NULL) {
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

static void describe_balance(const sf_fit *fit, json_t **report) {
    if (fit->class_weights == NULL) {
        return;
    }
    sf_add_note(report, effect_of_balance(fit));
    sf_json_set(report, "class_weights",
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

static void describe_gradient_run(const sf_fit *fit, const sf_assessment *assessment,
                                  json_t **report) {
    json_t *solver = json_incref(json_object_get(*report, "solver"));
    sf_describe_sgd_config(fit->spec, &fit->gradient.config, &solver);
    sf_json_set(report, "solver", solver);
    sf_describe_history(&fit->gradient.history, &fit->gradient.config, report);
    if (assessment->objective_rose) {
        sf_add_note(report, sf_json_format("the objective rose from %.6g at the start; a --step "
                                           "below %g or more --epochs may do better",
                                           fit->gradient.history.start_objective,
                                           fit->gradient.config.step));
    }
}

json_t *sf_fit_json(const sf_fit *fit, const sf_assessment *assessment) {
    json_t *report = json_object();
    describe_problem(fit, &report);
    describe_threshold(fit->spec, &report);
    sf_describe_sparsity(fit, &report);
    describe_bounds(fit, &report);
    describe_solution(fit, assessment, &report);
    sf_json_set(&report, "train", training_json(fit, assessment));
    if (fit->held_out != NULL) {
        sf_json_set(&report, "loo", sf_loo_json(fit, fit->held_out, &assessment->generalisation));
    }
    if (fit->tuning != NULL) {
        sf_json_set(&report, "tuning", sf_tuning_json(fit->tuning));
    }
    sf_json_set(&report, "guarantees", sf_guarantees_json(&assessment->guarantees));
    if (fit->spec->bounds.certifies && fit->spec->bounds.reported) {
        sf_json_set(&report, "certify", enforcement_json(fit, assessment));
    }
    if (fit->selection != NULL) {
        sf_json_set(&report, "selection", sf_selection_json(fit->selection));
    }

    const json_t *notes = fit->data->notes;
    sf_json_set(&report, "notes", notes != NULL ? json_deep_copy(notes) : json_array());
    sf_json_set(&report, "cautions", json_array());
    sf_caution_tail(json_object_get(report, "loo"), &report);
    if (!sf_fit_is_exact(fit)) {
        describe_gradient_run(fit, assessment, &report);
    }
    describe_balance(fit, &report);
    sf_describe_basis(fit, &report);
    sf_describe_coefficients(fit, assessment, &report);
    sf_suggest_log_link(assessment->amount_kind, &report);
    sf_note_folds_left_out(fit, &report);
    return report;
}

json_t *sf_path_json(const sf_fit *fit) {
    const sf_l1_path *path = fit->l1_path;
    const json_t *notes = fit->data->notes;
    bool converged = true;
    for (int64_t k = 0; k < path->curve->count; k++) {
        converged &= path->points[k].converged;
    }
    json_t *report = json_object();
    describe_problem(fit, &report);
    sf_json_set(&report, "tolerance", sf_json_number(fit->stopping.tolerance));
    sf_json_set(&report, "converged", json_boolean(converged));
    describe_solver(fit, &report);
    sf_json_set(&report, "path", sf_l1_path_json(fit, true));
    sf_json_set(&report, "notes", notes != NULL ? json_deep_copy(notes) : json_array());
    sf_note_folds_left_out(fit, &report);
    return report;
}
