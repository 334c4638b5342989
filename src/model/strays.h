/* Whether new rows lie where the training rows lay. docs/predictions.md has the two tests. */
#ifndef SF_MODEL_STRAYS_H
#define SF_MODEL_STRAYS_H

#include "dataset/schema.h"

/* A feature whose values lie far outside those of training, or else have moved. */
typedef struct sf_stray {
    int64_t feature;         /* -1 for the length of a row */
    const sf_column *column; /* NULL unless the model is of a table */
    bool is_indicator;
    double center, spread;

    int64_t far_rows; /* 0 if it has only moved */
    int64_t farthest_row;
    double value; /* that row's; or the cut, */
    double share; /* and the share of the rows above it */
    double training_share;
} sf_stray;

typedef struct sf_strays {
    sf_stray *each; /* at most one for a column */
    int64_t count;
} sf_strays;

/* `scores` may be NULL; they save a pass over a large array. */
steadfit_status sf_find_strays(const sf_run *run, const steadfit_model *model,
                               const steadfit_data *data, const double *scores, sf_arena *memory,
                               sf_strays *strays);

#endif
