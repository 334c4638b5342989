/* Before any data is read: the rows, penalty and steps that reach a wanted error or stability. */
#ifndef SF_BOUNDS_PLAN_H
#define SF_BOUNDS_PLAN_H

#include "bounds/hypotheses.h"

typedef struct sf_plan_goal {
    sf_hypotheses hypotheses; /* its rows are NaN if they are yet to be collected */
    double weight_norm;       /* B: the best weights lie within it */
    double epsilon;
    double lambda; /* of the objective that gradient methods minimise; NaN if it is open */
} sf_plan_goal;

/* A run, as the options would give it. Numbers that do not apply are NaN, and texts NULL. */
typedef struct sf_plan {
    const char *obstacle; /* why the theorem does not apply, or NULL */
    const char *solver, *schedule, *average, *order;
    double rows; /* if they are set, epsilon is about new rows; otherwise about the training rows */
    double lambda;
    double step; /* the first */
    double steps;
    double epochs;
    double radius;
} sf_plan;

/* A plan to reach epsilon with probability 1 - delta: several runs, of which the best is kept. */
typedef struct sf_likely_plan {
    sf_plan each;
    double runs;
    double validation_rows;
} sf_likely_plan;

typedef struct sf_theorem {
    const char *name;
    sf_plan (*in_expectation)(const sf_plan_goal *goal, const char *solver);
    const char *solver;
} sf_theorem;

extern const sf_theorem sf_theorems[]; /* ends with a NULL name */

sf_plan sf_plan_in_expectation(const sf_theorem *theorem, const sf_plan_goal *goal);

/* For a theorem that applies in expectation. */
sf_likely_plan sf_plan_with_high_probability(const sf_theorem *theorem, const sf_plan_goal *goal);

/* The longest SGD on the goal's rows, without a penalty, whose mean gamma_i is at most `gamma`.
 * A `step` of NaN is chosen so that at least one epoch fits. */
sf_plan sf_plan_for_stability(const sf_plan_goal *goal, double gamma, double step);

#endif
