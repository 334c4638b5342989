/* Whether a column could lead by chance, among so many.
 *
 * The target is regressed on the leading columns' parts of the score, by least squares. A column
 * that is noise has no coefficient there, whatever the loss, the penalty and the solver were. Each
 * is tested alone, beside those that have passed, and beside all the others. */
#ifndef SF_MODEL_CHANCE_H
#define SF_MODEL_CHANCE_H

#include "model/model.h"

enum { SF_MOST_PARTS = 20, SF_COLUMNS_IN_A_SUMMARY = 5 };

/* Above this probability, a column could be chance. */
#define SF_CHANCE_LEVEL 0.05

/* What one column adds to one output. */
typedef struct sf_score_part {
    sf_range features;
    int32_t output;
    double mean;
    double freedom; /* how many weights were fitted for it */
} sf_score_part;

typedef struct sf_chance_test {
    int count;
    int wanted; /* the first so many need an answer */
    sf_score_part parts[SF_MOST_PARTS];
    double columns;  /* that the parts were chosen from */
    double features; /* of those columns */
} sf_chance_test;

/* For each part, the probability that some column of noise would follow the target as closely.
 * One far below the level may be overstated. The data has the model's features, and targets. */
steadfit_status sf_test_for_chance(const sf_run *run, const steadfit_model *model,
                                   const steadfit_data *data, const sf_chance_test *test,
                                   double *chances);

#endif
