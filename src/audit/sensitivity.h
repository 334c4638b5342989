/* How an optimum moves when a unit leaves: one Newton step, which is exact for squared loss.
 *
 * With H = L L', a vector v is "whitened" as L^-1 v. A unit takes U'U from the whitened Hessian,
 * which is I, and pulls by its slopes b, so the whitened coefficients move by (I - U'U)^-1 b.
 *
 * Either matrix may be singular: columns may depend on one another, and a cluster may hold all the
 * rows of a level. Only the coefficients along those directions are lost, as "unsettled". */
#ifndef SF_AUDIT_SENSITIVITY_H
#define SF_AUDIT_SENSITIVITY_H

#include "audit/audit.h"
#include "solvers/smooth/hessian.h"

enum { SF_MOST_SENSITIVE = 4096 }; /* coefficients */

/* It points into itself, so it may not be moved. Release it at the end. */
typedef struct sf_sensitivity {
    sf_arena memory;
    const sf_audit *audit;
    sf_run run;         /* without a checkpoint */
    sf_problem problem; /* whose weights and penalty the caller may change, and then refit */
    double *weights;
    sf_units units;    /* that leave together, */
    sf_units clusters; /* and that are independent */

    sf_design view; /* without the columns that rest at 0 or on a bound */
    sf_problem moving;
    sf_passes passes;
    sf_packer packer;
    sf_point point;
    double *slopes;
    sf_hessian hessian;
    const double *factor; /* L, in which a dependent column is infinitely stiff */
    double *unsettled;    /* for each coefficient in the data's units: 1 or 0 */
    bool is_blurred;      /* a column is so nearly dependent that L has few digits */
    double *leverages;

    int size;
    int line_count; /* of U; if there are more than `size`, only `system` has them */
    double *lines;
    double *system; /* the factor of I - U U', or else of I - U'U */
    double *pull;
    double *scratch[3];
} sf_sensitivity;

/* Starts at the audit's fit, with no factor yet. */
steadfit_status sf_sensitivity_start(const sf_audit *audit, sf_sensitivity *self);
void sf_sensitivity_release(sf_sensitivity *self);

#define SF_SCOPED_SENSITIVITY(name)                                                                \
    sf_sensitivity name __attribute__((cleanup(sf_sensitivity_release))) = {0}

/* Finds the optimum, and factors the Hessian there. `known` is NULL, or has the factor of a point
 * that is the optimum already. Under l1 or bounds the point stays where it is. */
steadfit_status sf_sensitivity_refit(sf_sensitivity *self, const sf_hessian *known);

/* Processor cycles of a factor and of all these units' steps. */
double sf_sensitivity_cost(const sf_sensitivity *self, const sf_units *units);

/* The share of the mean that leaves with a row's unit, under the present weights. */
static inline double sf_leaving(const sf_sensitivity *self, const sf_units *units, int64_t row) {
    const double share = sf_problem_share(&self->problem, row);
    return units->kind == SF_COPY_UNITS && share > 0 ? units->leaving[row] : share;
}

/* How many times a unit is still there: 0 or 1, unless it is a counted row. */
double sf_times_present(const sf_sensitivity *self, const sf_units *units, int64_t unit);

/* Turns a change of the view's coefficients into the data's units. */
void sf_sensitivity_to_raw(const sf_sensitivity *self, double *change);

/* Marks the coefficients that such a change moves. It is used up. */
void sf_unsettle(sf_sensitivity *self, double *change);

/* Multiplies each line by L^-1, and a vector by L'^-1. */
void sf_whiten(const sf_sensitivity *self, int count, double *lines);
void sf_unwhiten(const sf_sensitivity *self, double *vector);

/* ---- Units of one score ------------------------------------------------------------------ */

static inline bool sf_are_scalar(const sf_sensitivity *self, const sf_units *units) {
    return units->largest <= 1 && self->problem.loss.outputs == 1;
}

/* Beyond this, a row alone settles some direction. */
#define SF_FULL_LEVERAGE (1 - 1e-8)

steadfit_status sf_find_leverages(sf_sensitivity *self, const sf_units *units);

/* ---- Other units ------------------------------------------------------------------------- */

/* Finds the unit's U and its `pull`. */
steadfit_status sf_take_unit(sf_sensitivity *self, const sf_units *units, int64_t unit);

/* vector = (I - U'U)^-1 vector, for that unit. What lies along a singular direction grows 1e8-fold.
 */
void sf_solve_without_unit(sf_sensitivity *self, double *vector);

/* Marks the coefficients that only this unit settles. */
void sf_unsettle_without_unit(sf_sensitivity *self);

/* ---- The jackknife ----------------------------------------------------------------------- */

typedef struct sf_jackknife {
    double units;
    double freedom;
    double scale; /* of the sum of squared moves */
} sf_jackknife;

/* Over the clusters. Scalar ones must have their leverages. */
sf_jackknife sf_jackknife_of(const sf_sensitivity *self);

/* ---- removal_bound.c --------------------------------------------------------------------- */

/* Squared loss, with the leverages of scalar units, and each row's z' H^-1 contrast. Raises
 * `at_least` to a number of units, up to `most` + 1, of which fewer cannot flip the `value`. */
steadfit_status sf_bound_removal(sf_sensitivity *fit, const double *responses, double value,
                                 double most, double *at_least);

#endif
