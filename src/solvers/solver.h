/* What the exact solver's methods have in common. */
#ifndef SF_SOLVERS_SOLVER_H
#define SF_SOLVERS_SOLVER_H

#include "base/stages.h"
#include "objective/problem.h"

typedef struct sf_stopping {
    double tolerance; /* stop at a gap of tolerance * F + floor */
    double floor;
    double max_passes;
    uint64_t seed;
    bool estimate_suffices; /* the Newton decrement may stand in for a proof, which saves passes */
    /* Optional: where to keep the iterate. A solve that goes on from there meets the stopping rule
     * too, but by other steps. */
    sf_stages *stages;
} sf_stopping;

static inline double sf_allowed_gap(const sf_stopping *stopping, double objective) {
    return stopping->tolerance * objective + stopping->floor;
}

/* The caller owns the arrays. The coefficients are the start on entry. */
typedef struct sf_solution {
    double *coefficients;
    double *scores; /* rows x outputs */
    /* Optional: the Hessian of a nearby problem of the same size, to start from. Only read. */
    const struct sf_hessian *preconditioner;
    double objective;
    double gap;      /* on F - F* */
    bool gap_proven; /* a duality gap; otherwise the Newton decrement, an estimate */
    bool converged;
    const char *method;
    int64_t iterations; /* methods add to these two */
    double passes;
} sf_solution;

/* All of a solution, but for its preconditioner. */
void sf_solution_keep(sf_state *state, const sf_problem *problem, sf_solution *solution);

/* Missing the stopping rule is an outcome, not a failure: the solution is then the last point
 * reached. */
typedef steadfit_status sf_solve(const sf_problem *problem, const sf_stopping *stopping,
                                 sf_solution *solution);

typedef struct sf_method {
    const char *name;
    /* Why the method cannot take this problem, or NULL. Absent if it takes them all. */
    const char *(*refusal)(const sf_problem *problem);
    /* Estimated processor cycles, from the data's shape. */
    double (*cost)(const sf_problem *problem);
    /* Its cost hardly depends on conditioning, so the estimate can be relied on. */
    bool direct;
    /* It follows gradients, so a loss with a kink goes through its envelope. */
    bool needs_smoothness;
    /* It needs only sums over the rows, so several processes can share them. */
    bool shares_rows;
    sf_solve *solve;
} sf_method;

extern const sf_method sf_newton, sf_newton_cg, sf_dual_ascent, sf_row_space, sf_qr;

/* The exact solver: chooses a method from the data's shape, and falls back on another if that
 * one overruns its estimate. */

/* The stopping rule for a tolerance (NaN for the loss's default), with its floor for rounding. */
sf_stopping sf_stopping_for(const sf_problem *problem, double tolerance);

/* Estimated processor cycles of a solve from scratch. */
double sf_exact_cost(const sf_problem *problem);

/* `method` forces one by name, and is usually NULL. */
steadfit_status sf_solve_exactly(const sf_problem *problem, const sf_stopping *stopping,
                                 const char *method, sf_solution *solution);

/* The stopping rule's floor for rounding, as a share of the loss of a constant score. */
double sf_rounding_floor(const sf_loss *loss);

#endif
