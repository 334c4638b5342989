/* Rows that are larger than memory lie in mapped files. Whoever visits them says so here, which
 * keeps only a few megabytes for each thread resident. No call changes a result, and for rows in
 * memory none does anything. */
#ifndef SF_DATA_PAGING_H
#define SF_DATA_PAGING_H

#include "data/storage.h"
#include "kernels/kernels.h"

static inline bool sf_is_paged(const sf_matrix *x) {
    return x->paged != NULL;
}

/* Where a copy of the rows belongs, for SF_NEW_SPILLED. */
static inline struct sf_spill *sf_spill_of(const sf_matrix *x) {
    return sf_is_paged(x) ? x->paged->spill : NULL;
}

/* Applies one of base/buffer.h's functions to the rows' values and indices. */
void sf_page_rows(const sf_matrix *x, sf_range rows,
                  void (*act)(const sf_buffer *, size_t, size_t));

/* A scan in the rows' order has left these behind. */
static inline void sf_rows_passed(const sf_matrix *x, sf_range rows) {
    if (sf_is_paged(x)) {
        sf_page_rows(x, rows, sf_buffer_passed);
    }
}

/* The same for a scan of listed rows, which has left the one at this place behind. */
static inline void sf_listed_row_passed(const sf_matrix *x, const int64_t *rows, int64_t place) {
    if (sf_is_paged(x) && place > 0) {
        sf_rows_passed(x, (sf_range){rows[place - 1], rows[place] - rows[place - 1]});
    }
}

#endif
