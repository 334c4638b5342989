/* The mean loss of rows that a model has not seen, and whether their tail lets it be known. */
#ifndef SF_MODEL_LOSS_FIGURES_H
#define SF_MODEL_LOSS_FIGURES_H

#include "linalg/statistics.h"
#include "objective/losses/loss.h"

typedef struct sf_scored_sample {
    const sf_sample *sample;
    const sf_loss *loss;
    const double *scores;  /* with their offsets */
    const double *targets; /* as the loss reads them */
    const double *losses;  /* NaN for a row without a score */
} sf_scored_sample;

typedef enum sf_tail_kind {
    SF_LIGHT_TAILS,
    SF_HEAVY_LOSSES,
    SF_HEAVY_TARGETS,
    SF_HEAVY_PREDICTIONS
} sf_tail_kind;

typedef struct sf_tail {
    sf_tail_kind kind;
    /* The rest is for a heavy one. */
    double largest_share;      /* one row's, of all the loss or of the others' variance */
    sf_estimate typical_error; /* of a regression: the median distance from the target */
} sf_tail;

/* `mean` comes with the interval that the losses' moments give. Under a heavy tail its upper end
 * is opened. A classifier's is moved for the rare, confident error that a sample may lack. */
steadfit_status sf_allow_for_tail(const sf_scored_sample *scored, sf_estimate *mean, sf_tail *tail,
                                  steadfit_error *error);

#endif
