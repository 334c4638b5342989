/* Paired runs on neighbouring data, for any learner.
 *
 * A pair draws two units, a and b, and a seed. One run has a and not b; the other has b in a's
 * place. Each unit is thus a fresh row to one run and a training row of the other, and the mean
 * difference in its loss estimates the expected gap of a fit to n - 1 units. */
#ifndef SF_AUDIT_PAIRS_H
#define SF_AUDIT_PAIRS_H

#include "bounds/hypotheses.h"
#include "fit/spec.h"
#include "linalg/statistics.h"
#include "solvers/stochastic/loop.h"

/* One run of a pair. */
typedef struct sf_side {
    int64_t units[2];
    int kept;              /* which of the two it has */
    sf_sgd_config *config; /* for n - 1 rows; NULL for the exact solver */
    sf_observer observer;
} sf_side;

/* The row in each of the side's n - 1 places. */
static inline int64_t sf_side_row(const sf_side *side, int64_t place) {
    const int64_t row = place + (place >= side->units[1]);
    return row == side->units[0] ? side->units[side->kept] : row;
}

/* Fits one side, and gives the fit's loss on each of the two units. */
typedef steadfit_status sf_fit_side(const void *context, const sf_side *side, const sf_run *run,
                                    double *coefficients, double losses[2]);

typedef struct sf_pairing {
    int64_t pairs;
    int64_t units;
    const char *unit_name;
    int64_t size; /* of the coefficients */
    uint64_t seed;
    double cost; /* of one run, in processor cycles */
    sf_fit_side *fit;
    const void *context;

    const sf_sgd_config *config;     /* of the run on all rows; NULL for the exact solver */
    const char *obstacle;            /* why the distance has no bound, or NULL */
    const sf_hypotheses *hypotheses; /* with a config: of a run on n - 1 rows */
    double bound;                    /* without one */
} sf_pairing;

/* The first run's output is kept at each mark, so a long run has a mark every few epochs. */
enum { SF_MOST_MARKS = 50 };

/* How far apart the two runs' coefficients are, over the pairs. The bounds are NaN without one. */
typedef struct sf_distances {
    int64_t epoch;
    double mean;
    double largest;
    double mean_bound;
    double largest_bound;
    double share_of_bound; /* each pair has its own, so the largest says whether they all held */
} sf_distances;

typedef struct sf_paired_runs {
    int64_t pairs;
    const char *unit_name;
    const char *obstacle; /* as in the pairing */
    sf_estimate gap;
    bool has_epochs; /* otherwise there is one mark, the solution */
    int64_t mark_count;
    sf_distances marks[SF_MOST_MARKS];
} sf_paired_runs;

steadfit_status sf_run_pairs(const sf_pairing *pairing, const sf_run *run, sf_paired_runs *result);

/* The same for a caller's objective, whose run followed `config` from `start`. */
steadfit_status sf_run_objective_pairs(const steadfit_objective *objective, const sf_spec *spec,
                                       const sf_sgd_config *config, const double *start,
                                       const sf_run *run, sf_paired_runs *result);

#endif
