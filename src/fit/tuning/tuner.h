/* The one tuner. A path of penalties proposes candidates, and a criterion measures each. The tuner
 * lists them from the strongest to the weakest, checkpoints between them, and chooses. */
#ifndef SF_FIT_TUNING_TUNER_H
#define SF_FIT_TUNING_TUNER_H

#include "platform/stages.h"

typedef struct sf_candidate {
    double lambda;
    double l1;
    int64_t epochs; /* where stopping early is the penalty, and otherwise 0 */

    double train_loss;
    /* What is minimised: the mean held-out loss, or the training loss plus a bound on the gap.
     * A candidate for which it is not finite never wins. */
    double risk;
    /* Of a mean held-out loss. Whatever held the rows out, it comes from the spread among the
     * units' losses (resample/units.h). */
    double standard_error;
} sf_candidate;

typedef struct sf_curve {
    bool one_se; /* the choice is by the one-standard-error rule */
    int count;
    sf_candidate *points; /* strongest first */
} sf_curve;

/* These give positions in `points`, or -1 if no risk is finite. A tie goes to the stronger. */
int sf_curve_best(const sf_curve *curve);

/* The strongest candidate whose risk is at most the best's plus the best's standard error. */
int sf_curve_within_one_se(const sf_curve *curve);

int sf_curve_choice(const sf_curve *curve);

typedef struct sf_criterion {
    const char *activity; /* for the monitor */
    const char *stage;    /* for checkpoints */
    /* Sets what it can find of the candidate's three figures. */
    steadfit_status (*measure)(void *context, sf_candidate *candidate);
    /* Lists what one measurement hands to the next. */
    sf_serialiser *serialise;
    bool may_diverge; /* a candidate whose fit fails only loses */
} sf_criterion;

typedef struct sf_tuner {
    const sf_run *run;
    const sf_criterion *criterion;
    void *context;
    bool one_se;
    int capacity; /* the most candidates that can be tried */
    bool fills;   /* so many will be, which tells the progress */

    sf_curve *curve;
    int measured;
    sf_candidate *measurements; /* in the order in which they were made */
    sf_stage stage;
} sf_tuner;

/* The caller sets the first group of fields. The curve goes in `memory`. */
steadfit_status sf_tuner_start(sf_tuner *tuner, sf_arena *memory);

/* Measures a setting of the penalties, and puts it on the curve. A resumed run asks for the same
 * settings again, and is told what was found before. */
steadfit_status sf_tuner_try(sf_tuner *tuner, sf_candidate setting);

#endif
