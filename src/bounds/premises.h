/* What the theorems are told about a run. */
#ifndef SF_BOUNDS_PREMISES_H
#define SF_BOUNDS_PREMISES_H

#include "bounds/peeks.h"
#include "objective/losses/loss.h"

/* Of one row's loss as a function of the weights, within some ball. Any may be infinite. */
typedef struct sf_constants {
    double lipschitz;  /* rho */
    double smoothness; /* beta */
    double range;      /* M */
    double at_zero;    /* the largest loss at w = 0 */
} sf_constants;

typedef struct sf_premises {
    const sf_loss *loss;   /* NULL for a caller's objective */
    sf_constants declared; /* that objective's, which hold everywhere */
    bool convex;
    bool own_projection; /* the objective brings a projection or proximal map */

    double rows;
    double size;         /* the number of coefficients; infinite unless it is known beforehand */
    double row_norm;     /* R, with the intercept's 1 */
    double target_bound; /* Y */
    bool weighted;
    bool free_intercept;
    bool from_table; /* other cells could have changed the encoding */

    double delta;
    double choices; /* the runs that share delta equally; 1 without selection */
    sf_peeks peeks;
} sf_premises;

/* The constants for |w| <= weight_norm, which may be infinite. */
sf_constants sf_constants_within(const sf_premises *premises, double weight_norm);

/* A bound on a difference of losses says nothing once it reaches their range M, or the loss of
 * the model w = 0, which needs no data at all. */
double sf_trivial_bound(sf_constants constants);

/* The least whole number from 1 that reaches `needed`, forgiving the formula's rounding. */
double sf_count_from(double needed);

static inline double sf_delta_share(const sf_premises *premises) {
    return premises->delta / premises->choices;
}

#endif
