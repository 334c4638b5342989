/* Before any data is read: the rows, penalty and steps that reach a wanted error or stability. */
#ifndef SF_BOUNDS_RATES_H
#define SF_BOUNDS_RATES_H

#include "bounds/premises.h"

typedef struct sf_wish {
    sf_premises premises; /* its rows are NaN if they are yet to be collected */
    double weight_norm;   /* B: the best weights lie within it */
    double epsilon;
    double lambda; /* of the objective that gradient methods minimise; NaN if it is open */
} sf_wish;

/* A run, in the words of the options. Numbers that do not apply are NaN, and words NULL. */
typedef struct sf_way {
    const char *obstacle; /* why the theorem does not apply, or NULL */
    const char *solver, *schedule, *average, *order;
    double rows; /* if they are set, epsilon is about new rows; otherwise about the training rows */
    double lambda;
    double step; /* the first */
    double steps;
    double epochs;
    double radius;
} sf_way;

/* A way to reach epsilon with probability 1 - delta: several runs, of which the best is kept. */
typedef struct sf_sure_way {
    sf_way each;
    double runs;
    double validation_rows;
} sf_sure_way;

typedef struct sf_theorem {
    const char *name;
    sf_way (*in_expectation)(const sf_wish *wish, const char *solver);
    const char *solver;
} sf_theorem;

extern const sf_theorem sf_theorems[]; /* ends with a NULL name */

sf_way sf_expected_way(const sf_theorem *theorem, const sf_wish *wish);

/* For a theorem that applies in expectation. */
sf_sure_way sf_likely_way(const sf_theorem *theorem, const sf_wish *wish);

/* The longest SGD on the wish's rows, without a penalty, whose mean gamma_i is at most `gamma`.
 * A `step` of NaN is chosen so that at least one epoch fits. */
sf_way sf_stable_way(const sf_wish *wish, double gamma, double step);

#endif
