/* What training rows and new rows are compared by: their extremes, and their shares above cuts. */
#ifndef SF_MODEL_WATCH_H
#define SF_MODEL_WATCH_H

#include "model/ranges.h"

enum { SF_CUTS = 5 }; /* the low, the three of SF_ABOVE, and the high */

/* Every feature; or if there are too many or some are words, a table's numbers, and otherwise the
 * rows' lengths. */
typedef struct sf_watched {
    sf_matrix x;
    const int64_t *features; /* NULL for all */
    bool are_lengths;
} sf_watched;

steadfit_status sf_watch(const sf_run *run, const steadfit_model *model, const steadfit_data *data,
                         sf_arena *memory, sf_watched *seen);

/* Each column's largest value, and then its negated smallest. Check `memory`. */
const double *sf_find_ends(const sf_run *run, const sf_matrix *x, const int64_t *rows,
                           int64_t count, sf_arena *memory);

double sf_watched_sample_size(const steadfit_model *model, const sf_matrix *x);

double sf_cut_of(const sf_ranges *ranges, int cut, int64_t j);

/* SF_CUTS x columns counts of the listed rows. Check `memory`. */
double *sf_count_above(const sf_run *run, const sf_ranges *ranges, const sf_matrix *x,
                       const int64_t *rows, int64_t count, sf_arena *memory);

#endif
