/* One row on its way through a step, and what clipping and masks do to it. */
#ifndef SF_SOLVERS_STOCHASTIC_ROW_H
#define SF_SOLVERS_STOCHASTIC_ROW_H

#include <math.h>

#include "base/random.h"
#include "solvers/stochastic/config.h"
#include "solvers/stochastic/iterate.h"

typedef struct sf_row {
    const sf_matrix *x;
    int64_t number;
} sf_row;

/* Room for a changed copy of a row: a matrix of one row. It points into itself. */
typedef struct sf_row_buffer {
    sf_matrix x;
    int64_t offsets[2];
    double *values;
} sf_row_buffer;

/* Drops features of the row at this position of an epoch, but never the intercept. The row may be
 * the one that the buffer holds. */
sf_row sf_drop_features(const sf_sgd_config *config, const sf_iterate *iterate, sf_row row,
                        uint64_t epoch_key, int64_t position, sf_row_buffer *buffer);

/* Each position in an epoch has a mask for the input, then one for each output's gradient. An
 * intercept has the same number in a mask, however many columns the data happens to have. */
enum { SF_INPUT_MASK, SF_FIRST_GRADIENT_MASK, SF_INTERCEPT_COLUMN = -2 };

static inline sf_mask sf_mask_at(uint64_t epoch_key, int64_t position, int32_t which, double rate) {
    return (sf_mask){.key = sf_random(sf_random(epoch_key, (uint64_t)position), (uint64_t)which),
                     .cut = (uint32_t)(rate * 0x1p32),
                     .gain = 1 / (1 - rate)};
}

/* What scaling or dropping multiplies a gradient of this squared norm by. */
static inline double sf_clip_factor(const sf_sgd_config *config, double squares) {
    if (config->clipping == SF_CLIP_TRUNCATE || !(squares > config->clip * config->clip)) {
        return 1;
    }
    return config->clipping == SF_CLIP_SCALE ? config->clip / sqrt(squares) : 0;
}

/* One output's part of a row's gradient: slope * (row, 1). */
typedef struct sf_row_gradient {
    sf_row row;
    int32_t output;
    double slope;
    uint64_t epoch_key;
    int64_t position;
} sf_row_gradient;

/* Whether the config changes single coordinates of a gradient. */
static inline bool sf_sgd_reshapes(const sf_sgd_config *config) {
    return config->gradient_dropout > 0 ||
           (config->clipping == SF_CLIP_TRUNCATE && config->clip < INFINITY);
}

/* iterate += factor * the gradient, after truncating and masking it. */
void sf_add_reshaped(const sf_sgd_config *config, sf_row_gradient gradient, double factor,
                     sf_row_buffer *buffer, sf_iterate *iterate);

#endif
