/* The one way to solve a problem: a table of methods, each of which declares what it needs. A new
 * method is one file and one entry in solver.c. */
#ifndef SF_SOLVERS_SOLVER_H
#define SF_SOLVERS_SOLVER_H

#include "objective/problem.h"
#include "platform/stages.h"

typedef struct sf_stopping {
    double tolerance; /* stop at a gap of tolerance * F + floor */
    double floor;
    double max_passes;
    uint64_t seed;
    bool estimate_suffices; /* the Newton decrement may stand in for a proof, which saves passes */
    /* Optional: where to save the iterate, as a warm start for a run that resumes. That meets the
     * stopping rule too, but by other steps. */
    sf_stages *stages;
    struct sf_saved_iterate *saved; /* sf_solve sets it, for its methods */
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

/* For a method's loop: saves the iterate, if that is due. `duals` is NULL, or one for each score.
 * `passes` are those that are not yet in the solution. */
steadfit_status sf_offer_iterate(const sf_stopping *stopping, double *coefficients, double *duals,
                                 double passes);

/* Copies the duals that were saved with the start, if there are any. */
bool sf_restore_duals(const sf_stopping *stopping, double *duals);

/* All of a solution, but for its preconditioner. */
void sf_solution_serialise(sf_state *state, const sf_problem *problem, sf_solution *solution);

/* Missing the stopping rule is an outcome, not a failure: the solution is then the last point
 * reached. */
typedef steadfit_status sf_solve_function(const sf_problem *problem, const sf_stopping *stopping,
                                          sf_solution *solution);

/* What a method may need of a problem. solver.c tests each, and has its words. */
enum {
    SF_NEEDS_SMOOTH_LOSS = 1 << 0,
    SF_NEEDS_SQUARED_LOSS = 1 << 1,
    SF_NEEDS_DUAL_STEP = 1 << 2,
    SF_NEEDS_SMOOTH_PENALTY = 1 << 3,
    SF_NEEDS_IDENTITY_PENALTY = 1 << 4,
    SF_NEEDS_SEPARABLE_PENALTY = 1 << 5,
    SF_NEEDS_SOME_PENALTY = 1 << 6,
    SF_NEEDS_CONVEXITY = 1 << 7,
    SF_NEEDS_CONVEXITY_AT_KINKS = 1 << 8,
    SF_NEEDS_ONE_PROCESS = 1 << 9,
    SF_NEEDS_ONE_TARGET = 1 << 10, /* all do: one output, or classes without offsets */
};

typedef struct sf_method {
    const char *name;
    unsigned needs;
    /* Optional: why it cannot take data of this shape, or NULL. */
    const char *(*refusal)(const sf_problem *problem);
    /* Optional: whether to choose it unasked. */
    bool (*suits)(const sf_problem *problem);
    /* Estimated processor cycles, from the data's shape. Without it, the table's order decides. */
    double (*cost)(const sf_problem *problem);
    /* Its cost hardly depends on conditioning, so the estimate can be relied on. */
    bool direct;
    /* It follows gradients, so a loss with a kink goes through an augmented Lagrangian. */
    bool rounds_kinks;
    /* Absent for the gradient methods, which follow a configuration and not a stopping rule. */
    sf_solve_function *solve;
} sf_method;

extern const sf_method sf_newton, sf_newton_cg, sf_dual_ascent, sf_row_space, sf_qr,
    sf_proximal_gram, sf_proximal_columns, sf_stochastic;

/* Minimises F by the cheapest method, and falls back on another if that one overruns its estimate.
 * `method` forces one by name, and is usually NULL. A refusal names what would work. */
steadfit_status sf_solve(const sf_problem *problem, const sf_stopping *stopping, const char *method,
                         sf_solution *solution);

/* Whether some method would take the problem. */
bool sf_can_solve(const sf_problem *problem);

/* Refuses a problem that the method cannot take. */
steadfit_status sf_method_check(const sf_method *method, const sf_problem *problem);

/* Refuses a problem that has no path over l1, or none by the method of this name, which it finds.
 * Without a name, `method` is set to NULL. */
steadfit_status sf_method_for_path(const sf_problem *problem, const char *name,
                                   const sf_method **method);

double sf_default_tolerance(const sf_loss *loss);

/* The stopping rule for a tolerance, with its floor for rounding. */
sf_stopping sf_stopping_for(const sf_problem *problem, double tolerance);

/* That floor, as a share of the loss of a constant score. */
double sf_rounding_floor(const sf_loss *loss);

/* Estimated processor cycles of a solve from scratch, were there no L1 penalty. */
double sf_exact_cost(const sf_problem *problem);

/* ---- against_rest.c: sf_solve, for a loss that has an `each_class` ---- */

steadfit_status sf_solve_against_rest(const sf_problem *problem, const sf_stopping *stopping,
                                      const char *method, sf_solution *solution);

/* ---- smooth/augmented_lagrangian.c: a loss with a kink, by a method that rounds it ---- */

/* About how many smooth solves' worth of work it takes. */
enum { SF_LAGRANGIAN_COST = 6 };

steadfit_status sf_augmented_lagrangian(sf_solve_function *solve_smooth, const sf_problem *problem,
                                        const sf_stopping *stopping, sf_solution *solution);

#endif
