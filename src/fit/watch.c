#include "fit/watch.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/stochastic/gap.h"

static void copy_coefficients(const sf_watch *watch, const double *from, double *to) {
    memcpy(to, from, (size_t)sf_problem_size(&watch->training->problem) * sizeof *to);
}

static steadfit_status validate(sf_watch *watch, int64_t epoch, double *loss, bool *stop) {
    sf_history *history = &watch->training->history;
    const int64_t patience = watch->training->options->gradient.patience;
    sf_solution scored = {.coefficients = watch->seen.coefficients,
                          .scores = watch->validation_scores};
    SF_TRY(sf_objective_at(&watch->validation, &scored));
    *loss = scored.objective;
    if (patience == 0 || !(*loss >= history->validation_loss)) {
        history->validation_loss = *loss;
        watch->best_epoch = epoch;
        copy_coefficients(watch, scored.coefficients, watch->best);
    }
    *stop |= patience > 0 && epoch - watch->best_epoch >= patience;
    return STEADFIT_OK;
}

static steadfit_status see(void *context, const sf_epoch *epoch, bool *stop) {
    sf_watch *watch = context;
    sf_training *training = watch->training;
    sf_trace_line line = {epoch->step, NAN, NAN, NAN};
    copy_coefficients(watch, epoch->output, watch->seen.coefficients);
    if (training->history.lines != NULL) {
        SF_TRY(sf_measure_gap(&training->problem, &watch->seen));
        line.objective = watch->seen.objective;
        line.gap = watch->seen.gap > 0 ? watch->seen.gap / line.objective : 0;
    }
    if (training->observer.see != NULL) {
        SF_TRY(training->observer.see(training->observer.context, epoch, stop));
    }
    if (watch->validation.design != NULL) {
        SF_TRY(validate(watch, epoch->number, &line.validation_loss, stop));
    }
    sf_history_note(&training->history, epoch->number, line);
    return STEADFIT_OK;
}

static void keep_watch(sf_state *state, void *context) {
    sf_watch *watch = context;
    sf_training *training = watch->training;
    sf_history *history = &training->history;
    history->epochs = sf_keep_count(state, history->epochs, training->recipe.epochs);
    SF_KEEP_ARRAY(state, history->lines, sf_min_count(history->epochs, history->capacity));
    SF_KEEP(state, history->validation_loss);
    watch->best_epoch = sf_keep_count(state, watch->best_epoch, history->epochs);
    SF_KEEP_ARRAY(state, watch->best, sf_problem_size(&training->problem));
}

static steadfit_status pose_validation(sf_watch *watch, const steadfit_data *data,
                                       sf_arena *memory) {
    const sf_training *training = watch->training;
    steadfit_error *error = training->run.error;
    if (data->x.columns != training->design.x->columns) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "the validation data has %lld columns, but the training data has %lld",
                       (long long)data->x.columns, (long long)training->design.x->columns);
    }
    watch->validation_scores =
        SF_NEW(memory, double, data->x.rows * training->problem.loss.outputs);
    watch->best = SF_NEW(memory, double, sf_problem_size(&training->problem));
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    watch->validation_design = training->design;
    watch->validation_design.x = &data->x;
    watch->validation_design.row_squares = data->row_squares;
    watch->validation = (sf_problem){.design = &watch->validation_design,
                                     .loss = training->problem.loss,
                                     .weights = data->weights};
    for (int64_t i = 0; i < data->x.rows; i++) {
        watch->validation.total_weight += data->weights != NULL ? data->weights[i] : 1;
    }
    return sf_task_encode(&training->task, data, memory, &watch->validation.targets, error);
}

steadfit_status sf_watch_start(sf_training *training, sf_arena *memory, sf_watch *watch,
                               sf_observer *observer) {
    const steadfit_data *validation = training->options->gradient.validation;
    *watch = (sf_watch){.training = training};
    *observer = (sf_observer){0};
    training->history.validation_loss = NAN;
    training->history.epochs = 0;
    if (validation == NULL && training->history.lines == NULL && training->observer.see == NULL) {
        return STEADFIT_OK;
    }
    *observer = (sf_observer){see, watch, keep_watch};
    watch->seen.scores = training->solution.scores;
    watch->seen.coefficients = SF_NEW(memory, double, sf_problem_size(&training->problem));
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    return validation != NULL ? pose_validation(watch, validation, memory) : STEADFIT_OK;
}

void sf_watch_finish(const sf_watch *watch) {
    if (watch->best_epoch > 0) {
        copy_coefficients(watch, watch->best, watch->training->solution.coefficients);
        watch->training->recipe.epochs = watch->best_epoch;
    }
}
