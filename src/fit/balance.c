#include "fit/balance.h"

#include "base/error.h"
#include "base/format.h"
#include "base/report.h"
#include "fit/notes.h"

steadfit_status sf_balance_classes(sf_training *training, sf_arena *memory) {
    if (training->options->objective.class_weight != SF_CLASS_WEIGHT_BALANCED) {
        return STEADFIT_OK;
    }
    sf_problem *problem = &training->problem;
    const int32_t classes = training->task.classes.count;
    const int64_t rows = training->data->x.rows;
    if (classes == 0) {
        return SF_FAIL(training->run.error, STEADFIT_BAD_ARGUMENT,
                       "--class-weight needs classes, and this is a regression");
    }
    double *factors = SF_NEW(memory, double, classes);
    double *weights = SF_NEW(memory, double, rows);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    for (int64_t i = 0; i < rows; i++) {
        weights[i] = problem->weights == NULL ? 1 : problem->weights[i];
        factors[sf_row_class(training, i)] += weights[i];
    }
    sf_sum_across(sf_problem_cluster(problem), classes, factors);
    for (int32_t k = 0; k < classes; k++) {
        factors[k] = problem->total_weight / classes / factors[k];
    }
    for (int64_t i = 0; i < rows; i++) {
        weights[i] *= factors[sf_row_class(training, i)];
    }
    problem->weights = weights;
    training->class_weights = factors;
    return STEADFIT_OK;
}

static json_t *effect_of_balance(const sf_training *training) {
    const sf_classes *classes = &training->task.classes;
    const double *factors = training->class_weights;
    if (training->task.loss->probabilities == NULL) {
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

void sf_describe_balance(const sf_training *training, json_t **summary) {
    if (training->class_weights == NULL) {
        return;
    }
    sf_add_note(summary, effect_of_balance(training));
    sf_json_set(summary, "class_weights",
                sf_json_numbers(training->class_weights, training->task.classes.count));
}
