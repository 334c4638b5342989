/* Rows that are larger than memory lie in mapped files. Whoever visits them says so here, which
 * keeps only a few megabytes for each thread resident. No call changes a result, and for rows in
 * memory none does anything. */
#ifndef SF_LINALG_PAGING_H
#define SF_LINALG_PAGING_H

#include "base/run.h"
#include "dataset/storage.h"
#include "kernels/kernels.h"
#include "linalg/rows.h"

static inline bool sf_is_paged(const sf_matrix *x) {
    return x->paged != NULL;
}

/* Whether methods are to be chosen for reading the rows in order. Those of a cluster always are,
 * and no choice there may depend on one process's memory. */
static inline bool sf_must_stream(const sf_matrix *x) {
    return sf_is_paged(x) && sf_cluster_of(x) == NULL;
}

/* False if the rows must stream, and a square matrix of this size for each thread, with its sum
 * and its factor, would take most of what memory there is. */
bool sf_has_room_for_squares(const sf_run *run, const sf_matrix *x, double size);

/* Where a copy of the rows belongs, for SF_NEW_SPILLED. */
static inline struct sf_spill *sf_spill_of(const sf_matrix *x) {
    return sf_is_paged(x) ? x->paged->spill : NULL;
}

/* sf_buffer_passed, sf_buffer_fetch or sf_buffer_drop. */
typedef void sf_paging(const sf_buffer *buffer, size_t from, size_t to);

/* Applies it to the rows' values and indices. */
void sf_page_rows(const sf_matrix *x, sf_range rows, sf_paging *act);

/* A scan in the rows' order has left these behind. */
static inline void sf_rows_passed(const sf_matrix *x, sf_range rows) {
    if (sf_is_paged(x)) {
        sf_page_rows(x, rows, sf_buffer_passed);
    }
}

/* A visit to one row, far from any other, is over. */
static inline void sf_row_passed_alone(const sf_matrix *x, int64_t row) {
    if (sf_is_paged(x)) {
        sf_page_rows(x, (sf_range){row, 1}, sf_buffer_drop);
    }
}

/* A scan of listed rows, in their order, has left the one at this place behind. */
static inline void sf_listed_row_passed(const sf_matrix *x, const int64_t *rows, int64_t place) {
    if (sf_is_paged(x) && place > 0) {
        sf_rows_passed(x, (sf_range){rows[place - 1], rows[place] - rows[place - 1]});
    }
}

#endif
