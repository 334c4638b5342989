/* The one pass that checks a matrix and measures its rows. */
#ifndef SF_DATASET_SURVEY_H
#define SF_DATASET_SURVEY_H

#include "base/arena.h"
#include "base/run.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"

typedef struct sf_survey {
    int64_t first_nonfinite_row; /* a NaN, an infinity or squares that overflow; -1 for none */
    int64_t first_outside_row;   /* an index outside the columns; -1 for none */
    bool unordered;              /* some row's indices do not strictly increase */
    bool only_ones;              /* sparse, and every stored value is 1 */
} sf_survey;

/* Writes each row's squared norm. The offsets must be known not to decrease. */
sf_survey sf_survey_matrix(const sf_run *run, const sf_matrix *x, double *row_squares);

/* The same for some of the rows, on the calling thread. */
sf_survey sf_survey_rows(const sf_run *run, const sf_matrix *x, sf_range rows, double *row_squares);

/* ---- Sparse rows whose indices came in any order --------------------------------------- */

typedef struct sf_entry {
    int64_t index;
    double value;
} sf_entry;

/* By index, then by value, so that the sum of repeats does not depend on their order. */
void sf_entries_sort(sf_entry *entries, int64_t count);

/* Replaces `x` by a copy in `memory`, with increasing indices and the repeats summed.
 * False when memory runs out. */
bool sf_entries_put_in_order(sf_matrix *x, sf_arena *memory);

#endif
