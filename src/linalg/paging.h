/* Rows that are larger than memory lie in mapped files. This is for whoever copies them, or visits
 * them in an order that no walk of linalg/rows.h has. No call changes a result. */
#ifndef SF_LINALG_PAGING_H
#define SF_LINALG_PAGING_H

#include "base/buffer.h"
#include "linalg/rows.h"

typedef struct sf_row_files {
    const sf_buffer *values;  /* of doubles */
    const sf_buffer *indices; /* of int32_t */
    struct sf_spill *spill;
} sf_row_files;

static inline bool sf_is_paged(const sf_matrix *x) {
    return x->paged != NULL;
}

/* Where a copy of the rows belongs, for SF_NEW_SPILLED. */
static inline struct sf_spill *sf_spill_of(const sf_matrix *x) {
    return sf_is_paged(x) ? x->paged->spill : NULL;
}

/* sf_buffer_passed, sf_buffer_fetch or sf_buffer_drop. */
typedef void sf_paging(const sf_buffer *buffer, size_t from, size_t to);

/* Applies it to the values and indices of rows that are paged. */
void sf_page_rows(const sf_matrix *x, sf_range rows, sf_paging *act);

#endif
