/* One fit, from data and options to coefficients. */
#ifndef SF_FIT_TRAINING_H
#define SF_FIT_TRAINING_H

#include "data/task.h"
#include "fit/history.h"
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

    /* The gradient methods. */
    sf_observer observer; /* optional, and the caller's to set */
    bool unreported;      /* the same; it spares the work on a tight gap */
    sf_recipe recipe;     /* what ran */
    sf_history history;
} sf_training;

/* Settles the view of the data and the problem. They live in `memory`. */
steadfit_status sf_training_prepare(sf_training *training, const steadfit_data *data,
                                    const sf_task *task, const steadfit_options *options,
                                    sf_arena *memory, steadfit_error *error);

steadfit_status sf_training_solve(sf_training *training);

#endif
