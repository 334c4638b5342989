/* One fit, from data and options to coefficients. */
#ifndef SF_FIT_TRAINING_H
#define SF_FIT_TRAINING_H

#include "data/task.h"
#include "options/options.h"
#include "solve/method.h"

/* It points into itself, so it stays where it was prepared. */
typedef struct sf_training {
    const steadfit_data *data;
    const steadfit_options *options;
    sf_run run;
    sf_task task;
    bool standardised;
    sf_design design;
    sf_problem problem;
    sf_goal goal;
    sf_solution solution;
} sf_training;

/* Settles the view of the data and the problem. They live in `memory`. */
steadfit_status sf_training_prepare(sf_training *training, const steadfit_data *data,
                                    const sf_task *task, const steadfit_options *options,
                                    sf_arena *memory, steadfit_error *error);

steadfit_status sf_training_solve(sf_training *training);

#endif
