/* Proximal Newton (Lee, Sun and Saunders 2014) for the problem of objective/problem.h. A method
 * says how the Hessian is held; stopping, the line search and the duality gap are common to all. */
#ifndef SF_SOLVERS_PROXIMAL_PROXIMAL_NEWTON_H
#define SF_SOLVERS_PROXIMAL_PROXIMAL_NEWTON_H

#include "objective/penalties/elastic_net.h"
#include "solvers/unpenalised.h"

typedef struct sf_lasso sf_lasso;

typedef struct sf_lasso_method {
    const sf_method *entry; /* in the table of solvers */
    /* Sets `workspace`, and the gradient at the start. */
    steadfit_status (*start)(sf_lasso *lasso);
    /* Improves the point and renews the gradient. No KKT residual below `target` needs removing. */
    steadfit_status (*advance)(sf_lasso *lasso, double kkt_residual, double target);
    /* Tries a guess that keeps the zeros. Absent if a method's own step foresees as much. */
    void (*extrapolate)(sf_lasso *lasso, const double *guess);
    /* What the workspace hands from one solve to the next. */
    void (*serialise)(sf_state *state, sf_lasso *lasso);
    void (*release)(sf_lasso *lasso);
} sf_lasso_method;

extern const sf_lasso_method sf_lasso_by_gram, sf_lasso_by_columns;

/* Whether a Gram matrix of all the columns suits so many solves. It may do so only once a working
 * set holds much of the data. */
typedef enum sf_gram_use { SF_GRAM_NEVER, SF_GRAM_WHEN_CROWDED, SF_GRAM_AT_ONCE } sf_gram_use;

sf_gram_use sf_lasso_use_of_gram(const sf_problem *problem, int64_t solves);

#define SF_LEAST_DAMPING 1e-12

/* It points into itself, so it stays where it was started. */
struct sf_lasso {
    sf_problem smooth; /* the problem without its penalties */
    sf_elastic_net penalty;
    const sf_stopping *stopping;
    sf_solution *solution;
    int64_t solves; /* how many are planned, which decides what is worth preparing */
    sf_arena memory;
    sf_passes passes;
    sf_unpenalised free;
    const sf_lasso_method *method;
    void *workspace;
    bool may_hand_over; /* to the Gram matrix */
    double crowding;    /* the share of the data's entries that the working set holds */

    sf_point now;     /* of the loss alone; its coefficients and scores are the solution's */
    sf_point before;  /* the start of the step in hand; its objective is F */
    int64_t *working; /* in increasing order, the coefficients that may move; the others are 0 */
    int64_t working_count;
    double steepest_other; /* the dual gradient's largest pull / factor among those others */
    double *slopes;        /* each row's, unweighted */
    double damping;        /* the least curvature that a model gives a row */
    bool rows_stale; /* the loss and gradients came from an exact Gram matrix, not from the rows */

    /* With bounds, for each coefficient that has no penalty: the size of its column's entries, and
     * otherwise 0. NULL if there is none. A slope below that size times `rounding` counts as 0. */
    double *unpenalised_sizes;
    double rounding;

    double *duals;         /* the slopes' negatives, moved to suit the free coefficients */
    double *dual_gradient; /* the gradient that those stand for */
    enum { SF_DUALS_STALE, SF_DUALS_FEASIBLE, SF_DUALS_INFEASIBLE } dual_state;
};

/* Starts from the solution's coefficients. `method` may be NULL. Release the solver even after a
 * failure. */
steadfit_status sf_lasso_start(sf_lasso *lasso, const sf_problem *problem,
                               const sf_stopping *stopping, const sf_method *method, int64_t solves,
                               sf_solution *solution);

/* Solves for the present `penalty.l1`. The solution's scores wait for sf_lasso_catch_up. */
steadfit_status sf_lasso_solve(sf_lasso *lasso);

/* Between solves: all that the next depends on, so that it takes the very same steps. */
void sf_lasso_serialise(sf_state *state, sf_lasso *lasso);

void sf_lasso_release(sf_lasso *lasso);

/* ---- For the methods ---- */

enum { SF_LASSO_RESCORE = 1, SF_LASSO_GRADIENT = 2 };

/* Renews the loss, slopes and curvatures, and with the flags the scores and the gradient. */
void sf_lasso_evaluate(sf_lasso *lasso, unsigned flags);

/* Evaluates the rows, if they are stale. */
void sf_lasso_catch_up(sf_lasso *lasso);

/* F at the present point. */
double sf_lasso_objective(const sf_lasso *lasso);

/* Raises the curvatures to the damping, before a model is made of them. */
void sf_lasso_damp(const sf_lasso *lasso, sf_range rows);

/* Makes the present point the start of a step. */
void sf_lasso_mark(sf_lasso *lasso);

/* Shortens an evaluated step, unless F fell by enough of the model's change, and returns the share
 * that is left. Below 1, the gradient is stale. */
double sf_lasso_line_search(sf_lasso *lasso, double model_change);

/* ---- The duality gap: gap.c ---- */

/* Sets `unpenalised_sizes`. */
steadfit_status sf_lasso_size_unpenalised(sf_lasso *lasso);

/* Sets `rounding` from the rows, unless they are stale. */
void sf_lasso_measure_rounding(sf_lasso *lasso);

/* The slope of coefficient j that a gap takes for 0. */
static inline double sf_lasso_slack(const sf_lasso *lasso, int64_t j) {
    return lasso->unpenalised_sizes != NULL ? lasso->rounding * lasso->unpenalised_sizes[j] : 0;
}

/* Sets the duals and their gradient from the slopes, in one pass. */
steadfit_status sf_lasso_find_duals(sf_lasso *lasso);

/* A bound on F - F*, over all rows and columns. */
steadfit_status sf_lasso_gap(sf_lasso *lasso, double *gap);

#endif
