/* What the theorems are told about a run. */
#ifndef SF_BOUNDS_HYPOTHESES_H
#define SF_BOUNDS_HYPOTHESES_H

#include "objective/losses/loss.h"
#include "steadfit.h"

/* What a run took from the data, or on trust, though the theorems need it fixed beforehand.
 * Each makes a guarantee conditional. */
typedef struct sf_data_dependence {
    bool row_norm;     /* R is the longest row's norm */
    bool target_bound; /* Y is the largest target's size */
    bool classes;      /* softmax has the classes that occur */
    bool scaling;
    bool encoding; /* a table's imputed values, levels or dropped columns */
    bool loss_parameter;
    bool lambda; /* either penalty was tuned */
    bool step;
    bool centers;
    bool start;
    bool stop;
    bool selection; /* among runs, by their bounds; only bounds that share out delta survive it */
    bool groups;    /* the user says that rows belong together */
    bool declared;  /* the constants of a caller's objective */
    bool held_back; /* the encoding was learned from those rows too */
    bool drift;     /* the rows were found to change with time */
} sf_data_dependence;

/* Of one row's loss as a function of the weights, within some ball. Any may be infinite. */
typedef struct sf_constants {
    double lipschitz;  /* rho */
    double smoothness; /* beta */
    double range;      /* M */
    double at_zero;    /* the largest loss at w = 0 */
} sf_constants;

typedef struct sf_hypotheses {
    const sf_loss *loss;   /* NULL for a caller's objective */
    sf_constants declared; /* that objective's, which hold everywhere */
    bool convex;
    bool own_projection; /* the objective brings a projection or proximal map */

    double rows;
    double size;         /* the number of coefficients; infinite unless it is known beforehand */
    double row_norm;     /* R, with the intercept's 1 */
    double target_bound; /* Y */
    bool has_offsets;
    bool weighted;
    bool has_copies;
    bool free_intercept;
    bool from_table; /* other cells could have changed the encoding */
    bool has_layout; /* held-back rows were read with the others, as a file or a table */
    bool grouped;    /* one row stands for each group */

    double delta;
    double choices; /* the runs that share delta equally; 1 without selection */
    sf_data_dependence dependent;
} sf_hypotheses;

/* Of a run on a caller's objective, from the constants that it declares. */
sf_hypotheses sf_objective_hypotheses(const steadfit_objective *objective, double delta);

/* The constants for |w| <= weight_norm, which may be infinite. */
sf_constants sf_constants_within(const sf_hypotheses *hypotheses, double weight_norm);

/* A bound on a difference of losses says nothing once it reaches their range M, or the loss of
 * the model w = 0, which needs no data at all. */
double sf_trivial_bound(sf_constants constants);

/* The least whole number from 1 that reaches `needed`, forgiving the formula's rounding. */
double sf_count_from(double needed);

static inline double sf_delta_share(const sf_hypotheses *hypotheses) {
    return hypotheses->delta / hypotheses->choices;
}

#endif
