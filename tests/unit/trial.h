/* Small fits on generated rows, with what the guarantees say about them. */
#ifndef TESTS_TRIAL_H
#define TESTS_TRIAL_H

#include "base/random.h"
#include "check.h"
#include "objective/losses/loss.h"

enum { TRIAL_COLUMNS = 3, TRIAL_ROWS = 400, TRIAL_SIZE = 3 * (TRIAL_COLUMNS + 1) };

typedef struct trial_rows {
    int64_t count;
    double x[TRIAL_ROWS][TRIAL_COLUMNS];
    double y[TRIAL_ROWS];
    bool sparse;
} trial_rows;

/* A stream of draws. */
typedef struct dice {
    uint64_t key;
    uint64_t thrown;
} dice;

static inline dice dice_of(uint64_t seed) {
    return (dice){sf_random(seed, 0), 0};
}

static inline double draw_unit(dice *from) {
    return sf_random_unit(from->key, from->thrown++);
}

static inline int draw_below(dice *from, int bound) {
    return (int)sf_random_below(from->key, from->thrown++, bound);
}

/* From names and values separated by spaces: "loss hinge lambda 0.1". One thread. */
steadfit_options *trial_options(const char *words);

/* It borrows the rows, and `scratch` for their sparse form. */
typedef struct trial_scratch {
    int32_t offsets[TRIAL_ROWS + 1];
    int32_t indices[TRIAL_ROWS * TRIAL_COLUMNS];
    double values[TRIAL_ROWS * TRIAL_COLUMNS];
} trial_scratch;

steadfit_data *trial_data(const trial_rows *rows, trial_scratch *scratch);

/* A number of the guarantee with this name; NaN if it is null. The guarantee must be listed. */
double guarantee_number(const steadfit_report *report, const char *name, const char *key);
const char *guarantee_status(const steadfit_report *report, const char *name);

#endif
