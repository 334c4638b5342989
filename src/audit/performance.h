/* How well one model does on the same rows under two sets of weights: its resample's, and the
 * data's own. The difference is its optimism (Harrell, Lee and Mark 1996). */
#ifndef SF_AUDIT_PERFORMANCE_H
#define SF_AUDIT_PERFORMANCE_H

#include "audit/verdicts.h"

typedef enum sf_metric {
    SF_LOSS,
    SF_ERROR,
    SF_AUC,
    SF_BRIER,
    SF_R2,
    SF_CALIBRATION_SLOPE,
    SF_METRIC_COUNT
} sf_metric;

extern const char *const sf_metric_names[SF_METRIC_COUNT];

/* What stays the same from one model to the next. */
typedef struct sf_judge {
    const sf_fit *fit;
    bool applies[SF_METRIC_COUNT];
    const double *weights; /* the data's own; never NULL */
    double *classes;       /* each row's position */
    double *signs;         /* with two classes: +1 for the positive one, otherwise -1 */
    double *positives;     /* the same as 1 or 0 */
} sf_judge;

/* NaN where a metric does not apply, or has no finite value. */
typedef struct sf_performance {
    double of[SF_METRIC_COUNT];
} sf_performance;

/* Check `memory` afterwards. */
sf_judge sf_judge_create(const sf_fit *fit, sf_arena *memory);

/* NULL weights are all 1. */
steadfit_status sf_judge_model(const sf_judge *judge, const sf_verdicts *verdicts,
                               const double *resample_weights, sf_performance *on_resample,
                               sf_performance *on_data, steadfit_error *error);

#endif
