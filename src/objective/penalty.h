/* The penalty on the coefficients w of each output:
 *
 *   lambda w' Q w / 2 + l1 sum_j factor_j |w_j|
 *
 * Q is the identity, the diagonal of the factors, or blocks. Its kind is the one place that knows
 * which; a new kind is one file in `penalties` and one entry in penalty.c. An intercept is free,
 * or penalised like a column whose factor is 1. Outside its bounds, if it has any, a coefficient's
 * penalty is infinite.
 *
 * The functions take the problem, which has the penalty and its size. Their vectors are laid out as
 * coefficients are: a line for each column, and the intercept's last. */
#ifndef SF_OBJECTIVE_PENALTY_H
#define SF_OBJECTIVE_PENALTY_H

#include <stdbool.h>
#include <stdint.h>

typedef struct sf_problem sf_problem;

/* The values that a coefficient may take. Either end may be infinite. */
typedef struct sf_limits {
    double low;
    double high;
} sf_limits;

typedef struct sf_penalty {
    double lambda;
    double l1;
    const double *factors; /* NULL for all 1; one for each of the design's columns, 0 allowed */
    const struct sf_penalty_blocks *blocks; /* instead of factors; see penalties/blocks.h */
    /* NULL for none; one for each of the design's columns, for a loss of one output. They are in
     * the data's units, so they hold in any view. */
    const sf_limits *bounds;
    const struct sf_categories *categories; /* those with a reference level; NULL for none */
    bool free_intercept;
} sf_penalty;

/* Whether every column is penalised alike. */
bool sf_penalty_is_identity(const sf_problem *problem);

/* Whether it is a quadratic: there is no L1 part, and no bound. */
bool sf_penalty_is_smooth(const sf_problem *problem);

/* Whether it is both of those. */
bool sf_penalty_is_ridge(const sf_problem *problem);

/* Whether no two columns are coupled, so that the penalty has a prox for each coefficient
 * (penalties/elastic_net.h). */
bool sf_penalty_is_separable(const sf_problem *problem);

/* What multiplies l1 for a column, or for the intercept after the last. */
double sf_penalty_factor(const sf_problem *problem, int64_t column);

/* The bounds in the view's units, of a column or of the intercept after the last. */
sf_limits sf_penalty_limits(const sf_problem *problem, int64_t column);

/* Whether a column's coefficient in the view lies on one of its bounds. */
bool sf_penalty_binds(const sf_problem *problem, int64_t column, double coefficient);

/* sf_design_to_raw, for a solution: the bounds hold to the last bit, and levels are measured from
 * their references. */
void sf_penalty_to_raw(const sf_problem *problem, double *coefficients);

/* For coefficients within the bounds. */
double sf_penalty_value(const sf_problem *problem, const double *coefficients);

/* ---- The quadratic part ------------------------------------------------------------------ */

/* lambda a' Q b, summed over the outputs. */
double sf_penalty_inner(const sf_problem *problem, const double *a, const double *b);

static inline double sf_penalty_quadratic(const sf_problem *problem, const double *coefficients) {
    return sf_penalty_inner(problem, coefficients, coefficients) / 2;
}

/* sum += scale Q vectors, for `count` vectors side by side. With lambda as the scale, that is the
 * gradient and the Hessian product. */
void sf_penalty_add_product(const sf_problem *problem, int32_t count, double scale,
                            const double *vectors, double *sum);

/* The same with the symmetric square root of Q. */
void sf_penalty_add_root_product(const sf_problem *problem, int32_t count, double scale,
                                 const double *vectors, double *sum);

/* lambda Q_jj, for a column or for the intercept after the last. */
double sf_penalty_diagonal(const sf_problem *problem, int64_t column);

/* Adds scale Q to the lower triangle of a square matrix with `count` lines for each column. */
void sf_penalty_add_to_matrix(const sf_problem *problem, int32_t count, double scale,
                              double *matrix);

/* The strong convexity: lambda times the least eigenvalue of Q, leaving a free intercept aside. */
double sf_penalty_convexity(const sf_problem *problem);

/* The convex conjugate v' Q^-1 v / (2 lambda), for lambda > 0. Along directions that have no
 * penalty it is infinite unless v is 0 there; `unpenalised` stands for Q^-1 along those. */
double sf_penalty_conjugate(const sf_problem *problem, const double *vector, double unpenalised);

/* ---- For the kinds ----------------------------------------------------------------------- */

/* Each operation is on Q alone, and on the design's columns without the intercept. */
typedef struct sf_penalty_kind {
    bool (*describes)(const sf_penalty *penalty);
    bool separable;
    double (*inner)(const sf_problem *problem, const double *a, const double *b);
    void (*add_product)(const sf_problem *problem, int32_t count, double scale,
                        const double *vectors, double *sum);
    void (*add_root_product)(const sf_problem *problem, int32_t count, double scale,
                             const double *vectors, double *sum);
    double (*diagonal)(const sf_problem *problem, int64_t column);
    /* To the entries below the diagonal. Absent if Q is separable. */
    void (*add_couplings)(const sf_problem *problem, int32_t count, double scale, double *matrix);
    double (*least_eigenvalue)(const sf_problem *problem);
    double (*inverse_form)(const sf_problem *problem, const double *vector, double unpenalised);
} sf_penalty_kind;

#endif
