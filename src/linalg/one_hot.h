/* A category with many levels: consecutive columns, of which no row stores two. */
#ifndef SF_LINALG_ONE_HOT_H
#define SF_LINALG_ONE_HOT_H

#include "kernels/kernels.h"

/* The most columns that may lie outside the levels. */
enum { SF_MOST_BESIDE_ONE_HOT = 2047 };

/* The longest such run, if it takes up at least two thirds of some hundreds of sparse columns, and
 * otherwise an empty range. Other data shows that within its first rows. */
sf_range sf_find_one_hot_block(const sf_matrix *x);

#endif
