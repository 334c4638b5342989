/* Rows that are copies of one another, as after pasting a file twice or oversampling a class. One
 * that stays behind gives away the one that is held out. Rows that agree by chance, as in any table
 * of few values, are independent, and new rows will agree with them as often. */
#ifndef SF_DATASET_COPIES_H
#define SF_DATASET_COPIES_H

#include "dataset/dataset.h"

typedef struct sf_copies {
    double count; /* the rows that repeat an earlier one; 0 if the repeats may be chance */
    double rows;  /* all, a counted row being so many */
    const int64_t *originals; /* for each of all processes' rows, the first that it repeats */
    bool are_weights;         /* the repeats came as whole-number weights */
} sf_copies;

/* Finds none where groups or declared counts say which rows are independent. */
steadfit_status sf_find_copies(const sf_run *run, const steadfit_data *data, sf_arena *memory,
                               sf_copies *copies);

/* A view with the same objective, in which each original holds the weight of its copies. So every
 * estimator holds them out together, and every resample draws them together. */
steadfit_status sf_merge_copies(const steadfit_data *data, const sf_copies *copies,
                                sf_arena *memory, const steadfit_data **view,
                                steadfit_error *error);

#endif
