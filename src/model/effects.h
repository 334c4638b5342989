/* Which columns matter. A column's effect is the standard deviation, over the rows, of its part of
 * the score. A table's column counts as one, however many features it became. */
#ifndef SF_MODEL_EFFECTS_H
#define SF_MODEL_EFFECTS_H

#include "dataset/schema.h"
#include "model/chance.h"

/* A column, with the feature and output that account for most of its effect. */
typedef struct sf_leading_column {
    const sf_column *column; /* NULL unless the model is of a table */
    double effect;
    double
        step; /* of the score: for a unit of that feature, or from the other levels' mean to it */
    int64_t feature;
    int32_t output;
    int64_t indicator;   /* which of the column's indicators that feature is, or -1 for a number */
    bool is_missing;     /* the indicator of missing cells */
    bool raises;         /* the score, when the feature is higher */
    bool is_one_of_many; /* a level that does not speak for its category */
    const sf_term *term; /* the one that accounts for more of it than its features do, or NULL */
    double chance;       /* that some column of noise would do as well; NaN if it was not tested */
} sf_leading_column;

enum { SF_MOST_LEADING_COLUMNS = SF_MOST_PARTS };

typedef struct sf_leading_columns {
    sf_leading_column columns[SF_MOST_LEADING_COLUMNS];
    int count;
} sf_leading_columns;

/* Writes one effect for each of the model's inputs. */
steadfit_status sf_column_effects(const sf_run *run, const steadfit_model *model,
                                  const steadfit_data *data, double *effects);

/* The `wanted` strongest. If the data has targets, they are tested for chance. */
steadfit_status sf_rank_columns(const sf_run *run, const steadfit_model *model,
                                const steadfit_data *data, int wanted, sf_leading_columns *leading);

#endif
