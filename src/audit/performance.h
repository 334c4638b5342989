/* What a set of scores predicts, and how well, under two sets of weights on the same rows: a
 * resample's, and the data's own. The difference is the optimism (Harrell, Lee and Mark 1996). */
#ifndef SF_AUDIT_PERFORMANCE_H
#define SF_AUDIT_PERFORMANCE_H

#include "fit/fit.h"

typedef struct sf_predictions {
    const double *own_scores; /* as the problem has them */
    const double *scores;     /* with the offsets */
    double *values;           /* a number, or the position of a class */

    const double *numbers; /* a regression's values, and otherwise the scores */

    /* With two classes, how strongly a row speaks for the positive one; with none, its score. */
    const double *decision_values;

    /* Of the positive class, or with more than two, of each. NULL for a loss without them. */
    double *probabilities;
    int32_t probability_count; /* for each row */
} sf_predictions;

/* Check `memory` afterwards. */
sf_predictions sf_predictions_of(const sf_fit *fit, const double *scores, sf_arena *memory);

/* The one number that stands for a row: its prediction or, where the loss has them, the probability
 * of the positive class or, with more than two, of class `chosen`. */
static inline double sf_prediction_at(const sf_predictions *predicted, int64_t row, double chosen) {
    if (predicted->probability_count > 1) {
        return predicted->probabilities[row * predicted->probability_count + (int64_t)chosen];
    }
    return predicted->probabilities != NULL ? predicted->probabilities[row]
                                            : predicted->numbers[row];
}

typedef enum sf_metric {
    SF_LOSS,
    SF_ERROR,
    SF_AUC,
    SF_BRIER,
    SF_R2,
    SF_CALIBRATION_SLOPE,
    SF_METRIC_COUNT
} sf_metric;

/* What stays the same from one model to the next. */
typedef struct sf_scorer {
    const sf_fit *fit;
    bool applies[SF_METRIC_COUNT];
    const double *weights; /* the data's own; never NULL */
    double *classes;       /* each row's position */
    double *signs;         /* with two classes: +1 for the positive one, otherwise -1 */
    double *positives;     /* the same as 1 or 0 */
} sf_scorer;

/* NaN where a metric does not apply, or has no finite value. */
typedef struct sf_performance {
    double of[SF_METRIC_COUNT];
} sf_performance;

/* Check `memory` afterwards. */
sf_scorer sf_scorer_create(const sf_fit *fit, sf_arena *memory);

/* NULL weights are all 1. */
steadfit_status sf_score_model(const sf_scorer *scorer, const sf_predictions *predicted,
                               const double *resample_weights, sf_performance *on_resample,
                               sf_performance *on_data, steadfit_error *error);

#endif
