/* What a theorem says of one run, and the step from stability to the generalisation gap: the loss
 * on new rows minus the training loss. */
#ifndef SF_BOUNDS_GUARANTEE_H
#define SF_BOUNDS_GUARANTEE_H

#include "bounds/hypotheses.h"

/* Replacing row i changes the loss at any point by at most gamma_i. */
typedef struct sf_stability {
    const char *obstacle; /* why nothing is known, or NULL */
    double largest;       /* of the gamma_i */
    double mean;
    double mean_square;
    double over_orders;     /* a bound on their mean over random orders; infinite for none */
    double distance;        /* the most that the coefficients move */
    double weight_norm;     /* B, for every data set */
    sf_constants constants; /* within B */
} sf_stability;

/* Each comment names what the guarantee's `detail` is. */
typedef enum sf_bound {
    SF_RLM_STABILITY, /* the exact minimiser's gamma */
    SF_RLM_SMOOTH,    /* the factor on the training loss */
    SF_RLM_ORACLE,
    SF_RLM_SMOOTH_ORACLE, /* the norm of the rival weights */
    SF_SGD_STABILITY,     /* the mean gamma_i */
    SF_SGD_ONE_PASS,
    SF_SGD_ONE_PASS_MEAN,
    SF_SGD_CONVERGENCE, /* the gap in the objective */
    SF_EXPECTED_GAP,
    SF_GAP_MCDIARMID, /* the bound on the loss of new rows */
    SF_GAP_MOMENTS,   /* the same */
    SF_MARGIN_BOUND,  /* the scale of the posterior */
    SF_HOLDOUT_BOUND,
    SF_BOUND_COUNT
} sf_bound;

typedef struct sf_guarantee {
    sf_bound bound;
    const char *obstacle; /* why the theorem does not apply; if it is NULL, the rest is set */
    double value;
    double trivial; /* a value that is not below this is vacuous */
    double detail;
    bool is_likely;     /* it holds with probability 1 - delta, for all runs that share delta */
    bool within_bounds; /* its rivals are held to the coefficients' bounds too */
    bool over_seeds;    /* the expected gap is a mean over random orders too */
    sf_hypotheses hypotheses; /* those that this theorem rests on */
} sf_guarantee;

typedef struct sf_guarantees {
    sf_stability stability; /* behind all but the margin bound */
    sf_guarantee list[SF_BOUND_COUNT];
    int count;
} sf_guarantees;

/* Adds a guarantee, and returns it for its details. */
sf_guarantee *sf_add_guarantee(sf_guarantees *all, sf_bound bound, double value, double trivial,
                               const sf_hypotheses *hypotheses);

/* The same for one that holds with probability 1 - sf_delta_share(hypotheses). */
sf_guarantee *sf_add_likely_guarantee(sf_guarantees *all, sf_bound bound, double value,
                                      double trivial, const sf_hypotheses *hypotheses);

/* If there is an obstacle, adds that the bound does not apply, and returns true. */
bool sf_rule_out(sf_guarantees *all, sf_bound bound, const char *obstacle);

/* Whether it rests on nothing that the run took from the data or on trust. */
bool sf_is_proven(const sf_guarantee *guarantee);

/* The smaller of the two bounds that hold with probability 1 - sf_delta_share(hypotheses). */
double sf_likely_gap(const sf_hypotheses *hypotheses, const sf_stability *stability);

/* Adds the three bounds on the gap that follow from `all->stability`. */
void sf_add_gap_guarantees(sf_guarantees *all, const sf_hypotheses *hypotheses,
                           double training_loss);

/* Why the theorems for smooth losses do not apply, or NULL. */
const char *sf_roughness(sf_constants constants);

/* The same for those that need the loss at 0, and the wanted excess risk, to be small too. */
const char *sf_small_loss_obstacle(sf_constants constants, double epsilon);

/* Reasons that several bounds share. */
/* What in the rows rules out every theorem, or NULL. */
const char *sf_rows_obstacle(const sf_hypotheses *hypotheses);

extern const char sf_no_penalty[];
extern const char sf_not_lipschitz[];

#endif
