/* The line by which scores would have to be mapped to fit the targets best (Cox 1958). */
#ifndef SF_MODEL_CALIBRATION_H
#define SF_MODEL_CALIBRATION_H

#include "objective/losses/loss.h"

typedef struct sf_scored_rows {
    int64_t count;
    const double *scores;
    const double *targets; /* as the loss reads them */
    const double *weights;
} sf_scored_rows;

/* score -> level + slope (score - center). With a slope below 1 the scores are too extreme. */
typedef struct sf_calibration {
    double center;
    double level;
    double slope;
    double mean;        /* of score - center, by the loss's curvature */
    double information; /* on the slope */
} sf_calibration;

/* `loss` is logistic, squared or has a log link. The slope is NaN if the scores are constant, or
 * separate the classes. */
sf_calibration sf_calibrate(const sf_loss *loss, const sf_scored_rows *rows);

#endif
