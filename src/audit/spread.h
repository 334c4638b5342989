/* How each of many numbers varies from one resample to the next, without keeping the resamples.
 * A percentile interval needs only the few least and greatest values. */
#ifndef SF_AUDIT_SPREAD_H
#define SF_AUDIT_SPREAD_H

#include "platform/stages.h"

typedef struct sf_spread_sums {
    double change; /* from the original */
    double squared_change;
    double absolute_change;
    int32_t same_sign;
    int32_t not_zero;
} sf_spread_sums;

typedef struct sf_spread {
    int64_t count;
    const double *originals;
    int64_t samples;
    int64_t ranked_limit; /* the intervals come from the first so many samples */
    int64_t tail_length;
    double *tails; /* for each number: its least values in order, then those of its negative */
    sf_spread_sums *sums;
} sf_spread;

/* NaN where there are too few samples. */
typedef struct sf_variation {
    double sd;
    double low; /* the percentile interval, with a quantile q at rank q (samples + 1) */
    double high;
    double absolute_change; /* its mean */
    double same_sign;       /* shares of the samples; 0 is a sign of its own */
    double not_zero;
} sf_variation;

sf_spread sf_spread_create(int64_t count, const double *originals, int64_t most_samples,
                           sf_arena *memory);

/* Each sample has a value for each number. Any thread count gives the same bits. */
void sf_spread_add(const sf_run *run, sf_spread *spread, int64_t count,
                   const double *const *samples);

void sf_spread_serialise(sf_state *state, sf_spread *spread, int64_t most_samples);

sf_variation sf_spread_at(const sf_spread *spread, int64_t position);

#endif
