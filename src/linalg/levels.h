/* A category with many levels: consecutive columns, of which no row stores two. */
#ifndef SF_LINALG_LEVELS_H
#define SF_LINALG_LEVELS_H

#include "kernels/kernels.h"

/* The most columns that may lie outside the levels. */
enum { SF_MOST_BESIDE_LEVELS = 2047 };

/* The longest such run, if it takes up at least two thirds of some hundreds of sparse columns, and
 * otherwise an empty range. Other data shows that within its first rows. */
sf_range sf_find_levels(const sf_matrix *x);

#endif
