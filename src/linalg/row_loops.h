/* Loops over the numbers that each local row has, such as scores, for threads to share. They do not
 * read the rows, and give the same bits for any number of threads. */
#ifndef SF_LINALG_ROW_LOOPS_H
#define SF_LINALG_ROW_LOOPS_H

#include "linalg/rows.h"

enum { SF_TOTALS = 3 };

typedef struct sf_totals {
    double of[SF_TOTALS];
} sf_totals;

static inline void sf_add_totals(sf_totals more, sf_totals *totals) {
    for (int k = 0; k < SF_TOTALS; k++) {
        totals->of[k] += more.of[k];
    }
}

/* How many threads such a loop repays. */
int sf_row_loop_threads(const sf_run *run, int64_t rows);

/* Gets at most SF_BLOCK_ROWS rows at a time. */
typedef sf_totals sf_rows_map(const void *context, sf_range rows);

/* Returns the sums of what the map returned. */
sf_totals sf_map_rows(const sf_run *run, int64_t rows, sf_rows_map *map, const void *context);

/* Writes what it keeps of some items from the first of their places on, and counts that. */
typedef int64_t sf_sieve(const void *context, sf_range items);

/* Leaves all that the sieve kept at the front of its arrays, in order, and counts it. `weights` may
 * be NULL. */
int64_t sf_sift(const sf_run *run, int64_t count, sf_sieve *sieve, const void *context,
                int64_t *rows, double *weights);

#endif
