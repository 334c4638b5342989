#include "audit/spread.h"

#include <math.h>

#include "base/scalar.h"
#include "linalg/statistics.h"
#include "platform/parallel.h"

enum { BLOCK = 256 };

static const double TAIL_SHARE = (1 - SF_CONFIDENCE) / 2;

/* The tails take at most this many numbers (256 MB), unless that is too little for 200 samples. */
static const double TAIL_BUDGET = 1 << 25;
static const double FEWEST_RANKED = 200;

sf_spread sf_spread_create(int64_t count, const double *originals, int64_t most_samples,
                           sf_arena *memory) {
    const double affordable = (TAIL_BUDGET / 2 / (double)count - 1) / TAIL_SHARE;
    const int64_t ranked = (int64_t)sf_min((double)most_samples, sf_max(FEWEST_RANKED, affordable));
    const int64_t length = (int64_t)(TAIL_SHARE * (double)(ranked + 1)) + 1;
    const sf_spread spread = {.count = count,
                              .originals = originals,
                              .ranked_limit = ranked,
                              .tail_length = length,
                              .tails = SF_NEW(memory, double, 2 * length * count),
                              .sums = SF_NEW(memory, sf_spread_sums, count)};
    for (int64_t i = 0; i < 2 * length * count && !memory->failed; i++) {
        spread.tails[i] = INFINITY;
    }
    return spread;
}

static inline void keep_if_least(int64_t length, double *tail, double value) {
    if (value < tail[length - 1]) {
        for (int64_t k = length - 1; k > 0; k--) {
            tail[k] = sf_max(tail[k - 1], sf_min(tail[k], value));
        }
        tail[0] = sf_min(tail[0], value);
    }
}

static void add_block(const sf_spread *spread, int64_t first, bool ranked, const double *sample) {
    const int64_t end = sf_min_count(first + BLOCK, spread->count);
    const int64_t length = spread->tail_length;
    for (int64_t i = first; i < end; i++) {
        const double value = sample[i];
        const double original = spread->originals[i];
        sf_spread_sums *sums = &spread->sums[i];
        sums->change += value - original;
        sums->squared_change += (value - original) * (value - original);
        sums->absolute_change += fabs(value - original);
        sums->same_sign += (value > 0) - (value < 0) == (original > 0) - (original < 0);
        sums->not_zero += value != 0;
        if (ranked) {
            keep_if_least(length, spread->tails + 2 * i * length, value);
            keep_if_least(length, spread->tails + (2 * i + 1) * length, -value);
        }
    }
}

typedef struct addition {
    const sf_spread *spread;
    int64_t count;
    const double *const *samples;
} addition;

static void add_to_block(const void *context, int64_t block) {
    const addition *job = context;
    const sf_spread *spread = job->spread;
    for (int64_t k = 0; k < job->count; k++) {
        add_block(spread, block * BLOCK, spread->samples + k < spread->ranked_limit,
                  job->samples[k]);
    }
}

void sf_spread_add(const sf_run *run, sf_spread *spread, int64_t count,
                   const double *const *samples) {
    const int threads = sf_run_threads_for(run, 4 * (double)count * (double)spread->count);
    sf_for_each(threads, (spread->count + BLOCK - 1) / BLOCK, 1, add_to_block,
                &(addition){spread, count, samples});
    spread->samples += count;
}

void sf_spread_serialise(sf_state *state, sf_spread *spread, int64_t most_samples) {
    spread->samples = sf_serialise_count(state, spread->samples, most_samples);
    SF_SERIALISE_ARRAY(state, spread->tails, 2 * spread->tail_length * spread->count);
    SF_SERIALISE_ARRAY(state, spread->sums, spread->count);
}

static double lower_percentile(const sf_spread *spread, const double *tail) {
    const int64_t samples = sf_min_count(spread->samples, spread->ranked_limit);
    const double rank = TAIL_SHARE * (double)(samples + 1);
    const int64_t whole = (int64_t)rank;
    if (whole == 0) {
        return samples > 1 ? tail[0] : NAN;
    }
    return tail[whole - 1] + (rank - (double)whole) * (tail[whole] - tail[whole - 1]);
}

sf_variation sf_spread_at(const sf_spread *spread, int64_t position) {
    const sf_spread_sums *sums = &spread->sums[position];
    const double *tails = spread->tails + 2 * position * spread->tail_length;
    const double samples = (double)spread->samples;
    const double squares = sf_max(sums->squared_change - sums->change * sums->change / samples, 0);
    return (sf_variation){.sd = samples > 1 ? sqrt(squares / (samples - 1)) : NAN,
                          .low = lower_percentile(spread, tails),
                          .high = 0 - lower_percentile(spread, tails + spread->tail_length),
                          .absolute_change = sums->absolute_change / samples,
                          .same_sign = sums->same_sign / samples,
                          .not_zero = sums->not_zero / samples};
}
