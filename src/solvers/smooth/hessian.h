/* A factored Hessian of F: exact, or a subsampled one that serves as a preconditioner. */
#ifndef SF_SOLVERS_SMOOTH_HESSIAN_H
#define SF_SOLVERS_SMOOTH_HESSIAN_H

#include "linalg/gram.h"
#include "linalg/schur.h"
#include "objective/problem.h"
#include "platform/stages.h"

/* About the rounding error of a single-precision Gram matrix, relative to its diagonal. */
#define SF_FLOAT_JITTER 1e-6

typedef struct sf_hessian_plan {
    double sample;    /* rows to aim at for each Gram matrix; infinite for all */
    bool in_float;    /* single precision is allowed */
    bool by_output;   /* several outputs: leave out how they couple */
    bool by_leverage; /* favour rows that hold rare columns, at the cost of two passes once */
    bool unfactored;  /* leave the loss's own triangle in `factor`, with no penalty */
} sf_hessian_plan;

typedef struct sf_hessian {
    const sf_problem *problem;
    sf_hessian_plan plan;
    sf_arena memory;
    sf_gram_work gram_work;
    sf_weighted_rows sample;
    sf_weighted_rows candidates; /* for the pairs of classes, with what each row stands for */
    double *leverage_scores;     /* about 1 on average; NULL until a plan asks for them */
    double *gram;                /* one pair of classes at a time */
    double *diagonal;            /* scratch */
    double *unpenalised;         /* the diagonal, before lambda was added */
    double *factor;              /* one matrix, or one for each output */
    double lambda;               /* that the factor has */
    double jitter;               /* the share that the diagonal was raised by */
    sf_schur *schur; /* if not NULL, it holds `factor`, and is exact whatever was planned */
} sf_hessian;

/* Start from {.problem = problem}, and release `memory` at the end. A quadratic loss needs no
 * curvatures. */
steadfit_status sf_hessian_update(sf_hessian *hessian, sf_hessian_plan plan,
                                  const double *curvatures);

/* Factors the same Gram matrices again, after the problem's lambda has changed. */
steadfit_status sf_hessian_repenalise(sf_hessian *hessian);

void sf_hessian_plan_serialise(sf_state *state, sf_hessian_plan *plan);
void sf_hessian_serialise(sf_state *state, sf_hessian *hessian);

/* vector = H^-1 vector */
void sf_hessian_solve(const sf_hessian *hessian, double *vector);

bool sf_hessian_plan_is_exact(const sf_problem *problem, sf_hessian_plan plan);

/* Estimated processor cycles of an update; infinite if the matrix is too large. */
double sf_hessian_cost(const sf_problem *problem, sf_hessian_plan plan);

/* Whether the problem has a one-hot block that can be eliminated. */
bool sf_schur_applies(const sf_problem *problem);

/* Whether a factor takes the form of linalg/schur.h, and the cycles of a solve with either form. */
bool sf_hessian_uses_schur(const sf_problem *problem);
double sf_hessian_solve_cost(const sf_problem *problem);

/* ---- hessian_policy.c: how much of it to compute and when, for Newton and proximal Newton ---- */

typedef struct sf_hessian_use {
    int64_t solves;  /* that it will serve, as along a path */
    double passes;   /* that each takes with an inexact one */
    bool unfactored; /* as in the plan; the outputs are then always coupled */
} sf_hessian_use;

sf_hessian_plan sf_first_hessian_plan(const sf_problem *problem, sf_hessian_use use);

/* For when steps stay slow: the outputs coupled, then more rows, and in the end double precision.
 */
sf_hessian_plan sf_better_hessian_plan(const sf_problem *problem, sf_hessian_plan plan);

/* Marks keep the curvatures that a Hessian was made of, for some thousands of the rows. */
int64_t sf_curvature_mark_count(const sf_problem *problem);
void sf_mark_curvatures(const sf_problem *problem, const double *curvatures, double *marks);

/* The share of the curvature that has moved since. */
double sf_curvature_drift(const sf_problem *problem, const double *marks, const double *curvatures);

/* Whether a Hessian whose curvatures have drifted so far, in `age` steps, is worth `passes` to
 * renew. */
bool sf_hessian_is_stale(double drift, double age, double passes, bool exact);

/* The loss's curvature along a direction of one output, from the rows: it keeps the digits that a
 * Gram matrix loses. `curvatures` is NULL for ones, and `scratch` has a number for each row. */
double sf_hessian_along(const sf_problem *problem, sf_passes *passes, const double *direction,
                        const double *curvatures, double *scratch);

#endif
