/* The one pass that checks a matrix and measures its rows. */
#ifndef SF_DATASET_SURVEY_H
#define SF_DATASET_SURVEY_H

#include "base/run.h"
#include "kernels/kernels.h"

typedef struct sf_survey {
    int64_t first_nonfinite_row; /* a NaN, an infinity or squares that overflow; -1 for none */
    int64_t first_outside_row;   /* an index outside the columns; -1 for none */
    bool unordered;              /* some row's indices do not strictly increase */
    bool only_ones;              /* sparse, and every stored value is 1 */
} sf_survey;

/* Writes each row's squared norm. The offsets must be known not to decrease. */
sf_survey sf_survey_matrix(const sf_run *run, const sf_matrix *x, double *row_squares);

/* The same for some of the rows, on the calling thread. */
sf_survey sf_survey_rows(const sf_run *run, const sf_matrix *x, sf_range share,
                         double *row_squares);

#endif
