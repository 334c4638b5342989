/* Regularised loss minimisation: the guarantees of the exact solver (Bousquet and Elisseeff 2002;
 * Shalev-Shwartz and Ben-David 2014, chapter 13). */
#ifndef SF_BOUNDS_RLM_H
#define SF_BOUNDS_RLM_H

#include "bounds/guarantee.h"

typedef struct sf_rlm {
    double lambda;
    double l1;
    double least_factor; /* on any column's penalty */
    bool has_factors;
    bool has_bounds; /* on coefficients; the theorems hold on any convex set that has 0 */
    bool excludes_zero;
    double tolerance; /* the solver stops at a duality gap of tolerance * F + floor */
    double floor;
    bool reached;
} sf_rlm;

/* A penalty, and the rows that make it reach an expected excess risk. */
typedef struct sf_rlm_plan {
    const char *obstacle; /* why the theorem does not apply, or NULL */
    double rows;
    double lambda;
} sf_rlm_plan;

/* B: no data set's minimiser is longer. */
double sf_rlm_weight_norm(const sf_hypotheses *hypotheses, double lambda);

/* Why the theorem does not apply, or NULL. It needs neither R nor Y. */
const char *sf_rlm_obstacle(const sf_hypotheses *hypotheses, const sf_rlm *rlm);

/* It includes what the solver's tolerance allows. */
sf_stability sf_rlm_stability(const sf_hypotheses *hypotheses, const sf_rlm *rlm);

/* The tolerance at which the solver's slack adds `share` of the exact minimiser's gamma. */
double sf_rlm_tolerance(const sf_hypotheses *hypotheses, double lambda, double share);

/* Adds the four `rlm-` guarantees, once `all` has its stability. */
void sf_add_rlm_guarantees(sf_guarantees *all, const sf_hypotheses *hypotheses, const sf_rlm *rlm);

/* For an excess risk of epsilon against every |u| <= rival_norm. */
sf_rlm_plan sf_rlm_plan_lipschitz(const sf_hypotheses *hypotheses, double rival_norm,
                                  double epsilon);
sf_rlm_plan sf_rlm_plan_smooth(const sf_hypotheses *hypotheses, double rival_norm, double epsilon);

/* The least lambda whose gamma = 2 rho^2 / (lambda n) is the given one. */
double sf_rlm_lambda_for(double lipschitz, double rows, double gamma);

#endif
