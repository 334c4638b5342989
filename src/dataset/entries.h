/* Sparse rows whose indices came in any order. */
#ifndef SF_DATASET_ENTRIES_H
#define SF_DATASET_ENTRIES_H

#include "base/arena.h"
#include "kernels/matrix.h"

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
