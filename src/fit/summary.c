#include "fit/summary.h"

#include <math.h>

#include "base/error.h"
#include "base/report.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/balance.h"
#include "fit/gradient.h"
#include "fit/guarantees.h"
#include "fit/l1_path.h"
#include "fit/selection.h"
#include "fit/tuning.h"
#include "fit/validation.h"
#include "model/describe.h"
#include "model/predict.h"

static double training_error(const sf_training *training, double threshold) {
    const sf_problem *problem = &training->problem;
    const sf_range all = {0, sf_problem_rows(problem)};
    const bool signs = problem->loss.outputs == 1;
    const double positive = training->task.classes.positive;
    double error = 0;
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        double wrong[SF_BLOCK_ROWS];
        sf_decide(&training->task, threshold, rows.count,
                  training->solution.scores + done * problem->loss.outputs, wrong);
        for (int64_t i = 0; i < rows.count; i++) {
            const double target = problem->targets[done + i];
            wrong[i] = signs ? (wrong[i] == positive) != (target > 0) : wrong[i] != target;
        }
        error += sf_problem_mean(problem, rows, wrong);
    }
    return sf_total(sf_problem_cluster(problem), error);
}

static json_t *training_figures(const sf_training *training, double threshold) {
    json_t *figures = json_pack("{so}", "loss", sf_json_number(sf_training_loss(training)));
    if (training->task.classes.count > 0) {
        sf_json_set(&figures, "error", sf_json_number(training_error(training, threshold)));
    }
    return figures;
}

static void describe_problem(const sf_training *training, json_t **summary) {
    const sf_problem *problem = &training->problem;
    sf_json_set(summary, "rows", json_integer(sf_problem_global_rows(problem)));
    sf_json_set(summary, "columns", json_integer(training->data->x.columns));
    const sf_schema *schema = training->data->schema;
    if (schema != NULL && schema->target != NULL) {
        sf_json_set(summary, "target", json_string(schema->target));
    }
    sf_json_set(summary, "loss", json_string(problem->loss.kind->name));
    if (problem->loss.kind->setting != NULL) {
        sf_json_set(summary, problem->loss.kind->setting->key,
                    sf_json_number(problem->loss.parameter));
    }
    sf_json_set(summary, "lambda", sf_json_number(problem->penalty.lambda));
    sf_json_set(summary, "scale", json_string(training->standardised ? "standard" : "none"));
    sf_json_set(summary, "intercept", json_boolean(sf_training_has_intercept(training)));
    sf_describe_classes(summary, &training->task.classes);
}

static void describe_solver(const sf_training *training, json_t **summary) {
    const sf_solution *solution = &training->solution;
    sf_json_set(summary, "solver",
                json_pack("{ss ss sI sI ss si}", "name", "exact", "method", solution->method,
                          "iterations", (json_int_t)solution->iterations, "passes",
                          (json_int_t)ceil(solution->passes), "kernels",
                          training->run.kernels->name, "threads", training->run.threads));
}

static void describe_solution(const sf_training *training, json_t **summary) {
    const sf_solution *solution = &training->solution;
    const sf_stopping *goal = &training->goal;
    /* No loss is negative, so F - F* is at most F. */
    const double gap = solution->gap == 0 ? 0 : sf_min(1, solution->gap / solution->objective);
    sf_json_set(summary, "objective", sf_json_number(solution->objective));
    sf_json_set(summary, "optimality_gap", sf_json_number(gap));
    sf_json_set(summary, "gap_kind",
                json_string(solution->gap_proven ? "duality gap" : "Newton decrement"));
    sf_json_set(summary, "tolerance", sf_json_number(goal->tolerance));
    sf_json_set(summary, "converged", json_boolean(solution->converged));
    describe_solver(training, summary);
}

steadfit_status sf_summarise(const sf_training *training, double threshold, json_t **summary) {
    *summary = json_object();
    describe_problem(training, summary);
    sf_describe_sparsity(training, summary);
    describe_solution(training, summary);
    sf_json_set(summary, "train", training_figures(training, threshold));
    if (training->held_out != NULL) {
        sf_json_set(summary, "loo", sf_held_out_json(training, training->held_out));
    }
    if (training->tuning != NULL) {
        sf_json_set(summary, "tuning", sf_tuning_json(training->tuning));
    }
    SF_TRY(sf_describe_guarantees(training, threshold, summary));
    if (training->selection != NULL) {
        sf_json_set(summary, "selection", sf_selection_to_json(training->selection));
    }

    const json_t *notes = training->data->notes;
    sf_json_set(summary, "notes", notes != NULL ? json_deep_copy(notes) : json_array());
    if (!sf_training_is_exact(training)) {
        sf_describe_gradient_run(training, summary);
    }
    sf_describe_balance(training, summary);
    sf_note_folds_left_out(training, summary);
    return *summary != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(training->run.error);
}

json_t *sf_summarise_path(const sf_training *training) {
    const sf_l1_path *path = training->l1_path;
    const json_t *notes = training->data->notes;
    bool converged = true;
    for (int64_t k = 0; k < path->count; k++) {
        converged &= path->points[k].converged;
    }
    json_t *summary = json_object();
    describe_problem(training, &summary);
    sf_json_set(&summary, "tolerance", sf_json_number(training->goal.tolerance));
    sf_json_set(&summary, "converged", json_boolean(converged));
    describe_solver(training, &summary);
    sf_json_set(&summary, "path", sf_l1_path_json(training, true));
    sf_json_set(&summary, "notes", notes != NULL ? json_deep_copy(notes) : json_array());
    sf_note_folds_left_out(training, &summary);
    return summary;
}
