/* What a set of scores says of each row of a fit. */
#ifndef SF_AUDIT_VERDICTS_H
#define SF_AUDIT_VERDICTS_H

#include "fit/fit.h"

typedef struct sf_verdicts {
    const double *scores;
    double *predictions; /* a number, or the position of a class */

    /* With two classes, how strongly a row speaks for the positive one; with none, its score. */
    const double *leanings;

    /* Of the positive class, or with more than two, of each. NULL for a loss without them. */
    double *probabilities;
    int32_t probability_count; /* for each row */
} sf_verdicts;

/* Check `memory` afterwards. */
sf_verdicts sf_verdicts_of(const sf_fit *fit, double threshold, const double *scores,
                           sf_arena *memory);

/* The one number that stands for a row: its score or, where the loss has them, the probability
 * of the positive class or, with more than two, of class `chosen`. */
static inline double sf_verdict_at(const sf_verdicts *verdicts, int64_t row, double chosen) {
    if (verdicts->probability_count > 1) {
        return verdicts->probabilities[row * verdicts->probability_count + (int64_t)chosen];
    }
    return verdicts->probabilities != NULL ? verdicts->probabilities[row] : verdicts->scores[row];
}

#endif
