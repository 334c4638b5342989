/* The PAC-Bayes bound on a two-class model's error rate, from its normalised margins (Langford
 * and Shawe-Taylor 2002, with Maurer 2004). It holds for every w at once. */
#ifndef SF_BOUNDS_MARGIN_H
#define SF_BOUNDS_MARGIN_H

#include "base/arena.h"
#include "bounds/guarantee.h"
#include "linalg/rows.h"

/* A histogram of cosines y w.x / (|w| |x|). The bound needs a normal tail for every row at many
 * scales; from the bins it gets an upper bound on their mean, less than 2e-5 too large. */
typedef struct sf_margins {
    int parts; /* for threads to fill, each its own */
    struct sf_margin_bin *bins;
} sf_margins;

sf_margins sf_margins_create(int parts, sf_arena *memory);

/* NaN, which is 0 / 0, reads as 0. */
void sf_margins_add(const sf_margins *margins, int part, int64_t count, const double *cosines);

/* Turns the local rows' parts into the histogram of all rows. */
void sf_margins_sum_over_rows(const sf_matrix *x, sf_margins *margins);

/* False when memory runs out. */
bool sf_add_margin_guarantee(sf_guarantees *all, const sf_hypotheses *hypotheses,
                             const sf_margins *margins);

#endif
