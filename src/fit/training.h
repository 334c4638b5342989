/* The state of one fit, which prepare.h sets up and solving.h completes. */
#ifndef SF_FIT_TRAINING_H
#define SF_FIT_TRAINING_H

#include "bounds/gap.h"
#include "dataset/shrink.h"
#include "dataset/task.h"
#include "fit/figures.h"
#include "fit/history.h"
#include "options/options.h"
#include "solvers/solver.h"

/* It points into itself, so it stays where it was prepared. */
typedef struct sf_training {
    const steadfit_data *data;
    const steadfit_options *options;
    sf_arena *memory;
    sf_run run;
    sf_task task;
    bool standardised;
    const double *class_weights; /* what each class's rows were multiplied by, or NULL */
    sf_design design;
    sf_problem problem;
    sf_stopping goal;
    sf_solution solution;

    const struct sf_tuning *tuning;      /* NULL unless lambda was chosen by held-out loss */
    const struct sf_l1_path *l1_path;    /* NULL unless one was traced */
    const sf_held_out_figures *held_out; /* NULL unless rows were held out; the report's "loo" */

    /* For the guarantees. */
    sf_peeks peeks; /* what tuning learned; the options and the recipe tell the rest */
    int64_t clipped_targets;
    bool has_stability; /* it was found while the solver ran */
    sf_stability stability;
    const struct sf_selection *selection; /* NULL unless the run was chosen by its bound */

    /* The gradient methods. */
    sf_observer observer; /* optional, and the caller's to set */
    bool unreported;      /* the same; it spares the work on a tight gap */
    bool searching;       /* runs only compare lambdas, so they are kept short */
    sf_sgd_config recipe; /* what ran */
    sf_history history;
} sf_training;

/* The solution's mean loss, without the penalties. */
double sf_training_loss(const sf_training *training);

static inline bool sf_training_is_exact(const sf_training *training) {
    return training->options->solving.solver == SF_SOLVER_EXACT;
}

static inline int32_t sf_row_class(const sf_training *training, int64_t row) {
    return sf_task_class(&training->task, training->problem.targets[row]);
}

static inline bool sf_training_has_intercept(const sf_training *training) {
    return training->design.intercept || training->design.holds_intercept;
}

static inline sf_row_limit sf_training_row_limit(const sf_training *training) {
    return sf_certifies(training->options) ? (sf_row_limit){training->options->risk.row_norm,
                                                            sf_training_has_intercept(training)}
                                           : (sf_row_limit){0};
}

#endif
