/* Every choice of the held-out estimators that depends on the size of the problem.
 *
 * These choices decide what is reported: exact, bracketed, approximate or folds. So they are rules
 * in rows, columns, non-zeros and classes alone, and are the same on every machine and for any
 * kernels. The solvers' model of processor cycles only decides how soon an answer comes. */
#ifndef SF_VALIDATE_POLICY_H
#define SF_VALIDATE_POLICY_H

#include <stdbool.h>

/* A survey is quick, for one of many penalties in a search. An audit is thorough. */
typedef enum sf_effort { SF_SURVEY, SF_AUDIT } sf_effort;

/* Counts over all processes. */
typedef struct sf_dimensions {
    double rows;
    double columns;  /* with the intercept */
    double nonzeros; /* the entries that are stored */
    double outputs;  /* the classes of softmax, and otherwise 1 */
    double one_hot;  /* columns that a Schur complement eliminates from the Hessian */

    double units;
    double unit_rows;   /* of the largest unit */
    double unit_levels; /* the most levels that one unit drops */
    double dropping;    /* units that drop a level, and the levels that they drop */

    bool quadratic;
    bool kinked;
} sf_dimensions;

/* ---- Whether the Hessian is factored ----------------------------------------------------- */

/* The side of the dense matrix that is factored. */
double sf_factor_side(const sf_dimensions *shape);

/* The same problem in the kernel form, beside these columns that stay as they are. */
sf_dimensions sf_kernel_form_dimensions(const sf_dimensions *shape, double beside);

/* Operations for the factor and every unit's Newton step. `kernel` is NULL for the problem as it
 * is, or else its shape in the kernel form. Infinite if a unit has too many scores. */
double sf_alo_operations(const sf_dimensions *shape, const sf_dimensions *kernel, sf_effort effort);

/* Whether ALO of so many operations is taken rather than folds. */
bool sf_policy_takes_alo(const sf_dimensions *shape, double operations, sf_effort effort);

/* Whether a lasso's path is held out by ALO on its support rather than by folds. */
bool sf_policy_takes_support(double rows, double columns);

/* ---- Surveys ----------------------------------------------------------------------------- */

/* The rows to sample for the Hessian, and for leverages. Infinite for all. */
double sf_policy_hessian_rows(const sf_dimensions *shape);
double sf_policy_leverage_rows(const sf_dimensions *shape);

/* Whether the problem is so small that full accuracy costs nothing worth saving. */
bool sf_policy_is_tiny(const sf_dimensions *shape);

/* ---- Folds ------------------------------------------------------------------------------- */

enum { SF_MOST_FOLDS = 10 };

typedef struct sf_fold_counts {
    int dealt;
    int fitted;
    bool checked; /* by an audit, against refits */
} sf_fold_counts;

sf_fold_counts sf_policy_folds(const sf_dimensions *shape, sf_effort effort, bool gradient_method);

/* ---- Work on single units and folds
 * ---------------------------------------------------------------- */

typedef enum sf_unit_work {
    SF_REFIT_WITHOUT_FACTOR,
    SF_REFIT_FROM_ZERO,   /* where the Hessian can be factored, but gives no start */
    SF_REFIT_FROM_FACTOR, /* warm, with the factor as its preconditioner */
    SF_FOLD_FIT,          /* warm, and to a looser tolerance than a refit */
    SF_CHORD_TO_OPTIMUM,
    SF_CHORD_TO_DECIDE, /* as far as a bracket needs */
    SF_CROSS_LEVERAGES,
    SF_BLOCK_STEP, /* for each row of a unit with several scores */
    SF_HALF_SOLVE  /* with one triangle of the factor */
} sf_unit_work;

/* What such work is for, from the least that may be spent to the most. */
typedef enum sf_budget {
    SF_FOR_NEGLIGIBLE,      /* done without asking whether it matters */
    SF_FOR_INFLUENCE,       /* one row's effect on the coefficients */
    SF_FOR_SMALL_PROBLEM,   /* every unit made exact, although ALO is at hand */
    SF_FOR_HIGH_LEVERAGE,   /* in one survey */
    SF_FOR_CHECK,           /* of an estimate against refits */
    SF_FOR_BETTER_ESTIMATE, /* which stays approximate */
    SF_FOR_EXACTNESS,       /* every unit refitted, where there is no ALO */
    SF_FOR_TIGHTENING,      /* spent before it is known whether the proof can be completed */
    SF_FOR_PROOF,
    SF_UNLIMITED
} sf_budget;

double sf_unit_operations(const sf_dimensions *shape, sf_unit_work work);

/* How many units may get this work. */
double sf_policy_affords(const sf_dimensions *shape, sf_unit_work work, sf_budget budget);

#endif
