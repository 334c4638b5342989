/* Where the training rows lay, coarsely, and whether new rows lie there too.
 * docs/predictions.md has the two tests. */
#ifndef SF_MODEL_RANGES_H
#define SF_MODEL_RANGES_H

#include "dataset/schema.h"

/* Each list has a number for each feature that is watched. */
typedef enum sf_range_list {
    SF_CENTERS,
    SF_SPREADS, /* 0 for a feature that did not vary, of which nothing is said */
    SF_LOWS,    /* all rows lay between these two, which are rounded outwards */
    SF_HIGHS,
    SF_ABOVE, /* three lists: the sampled rows above center - spread, center, and center + spread */
    SF_RANGE_LISTS = SF_ABOVE + 3
} sf_range_list;

typedef struct sf_ranges {
    int64_t count;        /* 0 if the model has none */
    double rows;          /* behind the lows and highs */
    double sampled;       /* behind SF_ABOVE */
    bool expects_shares;  /* new rows should have the same shares of those */
    double rows_per_unit; /* 1, but for groups and copies */
    double *lists[SF_RANGE_LISTS];
} sf_ranges;

/* From the rows of weight above 0, of which `copies` repeat others. The ranges of a model that was
 * resumed, which may be NULL, are only widened. */
steadfit_status sf_learn_ranges(const sf_run *run, const steadfit_data *data, double copies,
                                const steadfit_model *resumed, steadfit_model *model);

json_t *sf_ranges_to_json(const sf_ranges *ranges);

/* Accepts NULL. The message does not name the file. */
steadfit_status sf_ranges_from_json(const json_t *json, steadfit_model *model,
                                    steadfit_error *error);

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
