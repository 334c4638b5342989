/* What is to be predicted: the loss, the classes, and targets in the form that the loss reads. */
#ifndef SF_DATASET_TASK_H
#define SF_DATASET_TASK_H

#include "dataset/dataset.h"
#include "objective/losses/loss.h"

/* With no loss named, more whole numbers than this are a measurement. */
enum { SF_MOST_IMPLIED_CLASSES = 32 };

typedef struct sf_classes {
    int32_t count;            /* 0 for regression */
    const char *const *names; /* sorted: as numbers if `values` is set, otherwise as text */
    const double *values;     /* NULL for text classes */
    int32_t positive;         /* with two classes, the one whose target is +1 */
} sf_classes;

typedef struct sf_task {
    const sf_loss_kind *loss;
    sf_classes classes;
} sf_task;

static inline int32_t sf_task_outputs(const sf_task *task) {
    return task->loss->task == SF_MANY_CLASSES ? task->classes.count : 1;
}

/* The position among the classes of a target in the form that the loss reads. */
static inline int32_t sf_task_class(const sf_task *task, double target) {
    if (task->loss->task == SF_MANY_CLASSES) {
        return (int32_t)target;
    }
    return target > 0 ? task->classes.positive : 1 - task->classes.positive;
}

/* Settles the task for training data. `loss` and `positive` are the user's choices, or NULL.
 * The classes live in `memory`, and each has a row of positive weight. */
steadfit_status sf_task_choose(const steadfit_data *data, const sf_loss_kind *loss,
                               const char *positive, sf_arena *memory, sf_task *task,
                               steadfit_error *error);

/* The position among the task's classes of a row's target, or -1. */
int32_t sf_task_find_class(const sf_task *task, const steadfit_data *data, int64_t row);

/* Each row's target as objective/losses/loss.h defines it: the data's own numbers for a regression,
 * and otherwise an array in `memory`. A class that the task lacks is an error, unless its row has
 * weight 0. */
steadfit_status sf_task_encode(const sf_task *task, const steadfit_data *data, sf_arena *memory,
                               const double **targets, steadfit_error *error);

/* Refuses offsets that the task cannot take. */
steadfit_status sf_task_check_offsets(const sf_task *task, const steadfit_data *data,
                                      steadfit_error *error);

#endif
