/* Finds the lambda of least held-out loss, on a lattice of four points to a decade. */
#ifndef SF_FIT_SEARCH_H
#define SF_FIT_SEARCH_H

#include "objective/problem.h"

enum { SF_SEARCH_POINTS = 128 };

typedef struct sf_search_point {
    int place; /* lambda = 10^(place / 4) */
    double train_loss;
    double loss; /* NaN never wins */
    double standard_error;
} sf_search_point;

/* In places. */
typedef struct sf_search_range {
    int top;   /* every column is shrunk to almost nothing */
    int start; /* near where the best usually lies, on the strong side */
    int slack; /* below it, a typical column is hardly shrunk, */
    int free;  /* and below this, none is */
    int bottom;
} sf_search_range;

typedef struct sf_search {
    sf_search_range range;
    bool frugal;    /* points are dear, so they lie a decade apart and the walk ends early */
    bool by_one_se; /* the strongest lambda within a standard error of the best is wanted */
    steadfit_status (*measure)(void *context, sf_search_point *point);
    void *context;
    int count;
    sf_search_point points[SF_SEARCH_POINTS]; /* strongest first */
} sf_search;

double sf_lambda_at(int place);

/* The range for a problem of this many independent rows, from its columns' curvatures. */
steadfit_status sf_search_range_of(const sf_problem *problem, double rows, sf_search_range *range);

steadfit_status sf_search_run(sf_search *search);

/* Positions in `points`; -1 if no loss is finite. */
int sf_search_best(const sf_search *search);
int sf_search_within_one_se(const sf_search *search);

#endif
