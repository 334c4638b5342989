/* One fit of a specification: the problem that it poses, and what solving that gave. */
#ifndef SF_FIT_FIT_H
#define SF_FIT_FIT_H

#include "dataset/shrink.h"
#include "fit/sgd_config.h"
#include "fit/spec.h"
#include "solvers/solver.h"

/* All that differs between a fit and its refits. */
typedef struct sf_draw {
    const double *weights; /* of the data's rows; NULL for all 1 */
    bool are_counts;       /* of independent copies */
    uint64_t seed;
} sf_draw;

/* What a solve is for, which decides how much work is spent beside the coefficients. */
typedef enum sf_purpose {
    SF_FOR_REPORT, /* held-out figures, a trace, a tight gap */
    SF_FOR_REFIT,  /* none of those */
    SF_FOR_SEARCH  /* runs only compare penalties, so a gradient method's are also kept short */
} sf_purpose;

/* The rows whose level of a free category was too rare to keep. An indicator of its own would fit
 * such a row exactly, so the problem gives it no weight. Held-out figures still count it. */
typedef struct sf_absorbed {
    const bool *rows; /* NULL if there are none */
    int64_t count;
    const double *weights; /* the problem's with them, */
    double total_weight;   /* and their sum */
} sf_absorbed;

/* Its arrays and its design live in `memory`, so it may be moved. */
typedef struct sf_fit {
    const sf_spec *spec;
    const steadfit_data *data;
    sf_draw draw;
    sf_arena *memory;

    sf_problem problem;          /* with the penalty and loss parameter, once those are chosen */
    bool learns_loss_parameter;  /* as the specification says, unless it is posed like another */
    int64_t epochs;              /* the specification's, or those that the bound chose */
    const double *class_weights; /* what each class's rows were multiplied by, or NULL */
    int64_t clipped_targets;
    sf_absorbed absorbed;

    sf_stopping stopping;
    sf_solution solution;
    sf_gradient_run gradient; /* unless the solver is exact */

    struct sf_basis *basis;        /* NULL without curves and pairs */
    double beaten_terms_loss;      /* held out, if they did no better than this fit; otherwise 0 */
    const struct sf_curve *tuning; /* NULL unless lambda was chosen by held-out loss */
    const struct sf_l1_path *l1_path;           /* NULL unless one was traced */
    const struct sf_selection *selection;       /* NULL unless the run was chosen by its bound */
    const struct sf_held_out_figures *held_out; /* NULL unless rows were held out */
    const double *held_out_scores;              /* those rows' own, where tuning gave them */
} sf_fit;

/* ---- pose.c ---------------------------------------------------------------------------- */

/* The data's own weights, and the specification's seed. */
static inline sf_draw sf_own_draw(const sf_spec *spec, const steadfit_data *data) {
    return (sf_draw){data->weights, data->weights_are_counts, spec->seed};
}

/* Learns the view of the rows, and poses the problem on it. All later work on the fit is done in
 * the context `run`, which must outlive it. */
steadfit_status sf_fit_pose(const sf_run *run, const sf_spec *spec, const steadfit_data *data,
                            sf_draw draw, sf_arena *memory, sf_fit *fit);

/* An unsolved fit that takes the original's view, penalty, loss and epochs as they are. With the
 * original's own draw it has its problem's weights too. */
steadfit_status sf_fit_pose_like(const sf_run *run, const sf_fit *original, sf_draw draw,
                                 sf_arena *memory, sf_fit *fit);

/* Gives the fit a solution of its own, at 0. */
steadfit_status sf_fit_start_solution(sf_fit *fit);

/* ---- solve.c --------------------------------------------------------------------------- */

/* Chooses what the specification leaves open, and then solves. */
steadfit_status sf_fit_solve(sf_fit *fit, sf_purpose purpose);

/* Solves at the problem's present penalty. A loss parameter is still learned. */
steadfit_status sf_fit_solve_untuned(sf_fit *fit, sf_purpose purpose);

/* Runs the solver on the problem as it stands. The exact one starts from the solution. */
steadfit_status sf_fit_train(sf_fit *fit, sf_purpose purpose);

/* When the solver may stop on the problem as it stands. */
sf_stopping sf_fit_stopping(const sf_fit *fit);

/* The solution's mean loss, without the penalties. */
double sf_fit_loss(const sf_fit *fit);

/* What some rows' scores predict, with their offsets. The arrays start at the first of those rows.
 */
void sf_fit_decide(const sf_fit *fit, double threshold, sf_range rows, const double *scores,
                   double *predictions);

/* ---- gradient.c ------------------------------------------------------------------------ */

/* Each call starts afresh. */
steadfit_status sf_fit_by_gradients(sf_fit *fit, sf_purpose purpose);

/* The fit's gradient method on a problem like its own, such as a fold's. */
steadfit_status sf_refit_by_gradients(const sf_fit *fit, const sf_problem *problem,
                                      sf_purpose purpose, sf_solution *solution);

/* Writes the coefficients that such a run starts from. True if the targets decided them. */
bool sf_gradient_start(const sf_spec *spec, const sf_problem *problem, double *coefficients);

/* ---- loss_parameter.c ------------------------------------------------------------------ */

/* Sets the loss's parameter to a multiple of the median size of the fit's own residuals, and
 * leaves a good start in the solution. */
steadfit_status sf_learn_loss_parameter(sf_problem *problem, sf_solution *solution);

/* ---- to_model.c ------------------------------------------------------------------------ */

/* Fills all but the model's settings and report. This uses the solution's coefficients up, and
 * gives the fit's data its empty columns again, which its problem still lacks. */
steadfit_status sf_fit_to_model(sf_fit *fit, steadfit_model *model);

/* ---- Accessors ------------------------------------------------------------------------- */

static inline const sf_run *sf_fit_run(const sf_fit *fit) {
    return fit->problem.design->run;
}

static inline steadfit_error *sf_fit_error(const sf_fit *fit) {
    return sf_fit_run(fit)->error;
}

static inline bool sf_fit_is_exact(const sf_fit *fit) {
    return fit->spec->solver == SF_SOLVER_EXACT;
}

/* NULL for a refit, which may run beside others. */
static inline struct sf_shared_ridge *sf_fit_shared_ridge(const sf_fit *fit) {
    const bool is_whole = fit->draw.weights == fit->data->weights && fit->absorbed.count == 0;
    return is_whole && fit->basis == NULL ? fit->data->shared_ridge : NULL;
}

/* By weights that are no counts. */
static inline bool sf_fit_is_weighted(const sf_fit *fit) {
    return fit->absorbed.weights != NULL && !fit->draw.are_counts;
}

static inline int32_t sf_row_class(const sf_fit *fit, int64_t row) {
    return sf_task_class(&fit->spec->task, fit->problem.targets[row]);
}

static inline sf_row_limit sf_fit_row_limit(const sf_fit *fit) {
    const sf_spec *spec = fit->spec;
    return spec->bounds.certifies ? (sf_row_limit){spec->bounds.row_norm, spec->intercept}
                                  : (sf_row_limit){0};
}

#endif
