/* Which values of lambda are tried: the range, the walk over it, and when the walk stops.
 * The values lie on a lattice of eight places to a decade, lambda = 10^(place / 8). */
#ifndef SF_FIT_TUNING_LAMBDA_SEARCH_H
#define SF_FIT_TUNING_LAMBDA_SEARCH_H

#include "fit/tuning/tuning.h"

/* The most that a search tries. */
enum { SF_SEARCH_POINTS = 128 };

/* Where a look at the spectrum (lambda_spectrum.h) sends a walk that has ended. */
typedef struct sf_lambda_lead {
    bool is_known;
    int promising;   /* the place of the least loss that is foreseen, or else the last one tried */
    int unpenalised; /* where every direction has come in */
} sf_lambda_lead;

typedef struct sf_lambda_search {
    const sf_fit *fit;
    const double *squares; /* each column's mean square */
    double rows;           /* that are independent */
    double least_risk;     /* a held-out loss below it ends the search */

    int top;   /* the place at which every column is shrunk to almost nothing */
    int start; /* near where the best usually lies, on the strong side */
    int slack; /* below it, a typical column is hardly shrunk, */
    int free;  /* and below this, none is */
    int bottom;
    bool coarse; /* points are dear, so they lie a decade apart and the walk ends early */

    double pilot;    /* a lambda that keeps even wide data from being met exactly */
    double fallback; /* the one to take if no row can be held out */

    /* It depends on the fit's solution. So a criterion that leaves its best coefficients there must
     * save this in its checkpoints. */
    sf_lambda_lead lead;
} sf_lambda_search;

steadfit_status sf_lambda_search_plan(const sf_fit *fit, sf_lambda_search *search);

/* Gives a started tuner its candidates. */
steadfit_status sf_lambda_search_run(sf_lambda_search *search, sf_tuner *tuner);

void sf_lambda_lead_serialise(sf_state *state, sf_lambda_lead *lead);

#endif
