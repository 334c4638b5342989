/* The calibration slope: what the scores must be multiplied by to fit the targets best, with an
 * intercept. Below 1 they are too extreme. */
#ifndef SF_AUDIT_CALIBRATION_H
#define SF_AUDIT_CALIBRATION_H

#include "objective/losses/loss.h"

typedef struct sf_scored_rows {
    int64_t count;
    const double *scores;
    const double *targets;
    const double *weights;
} sf_scored_rows;

/* `loss` is logistic or squared. NaN if the scores are constant, or separate the classes. */
double sf_calibration_slope(const sf_loss *loss, const sf_scored_rows *rows);

#endif
