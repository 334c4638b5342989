/* Rows that were made from others of their class, and give them away. Interpolation, as by SMOTE,
 * puts them on the line between two. Those lines cross, so no split of the rows can mend the
 * figures. Noise leaves them in a clump around one, which can be held out whole. */
#ifndef SF_FIT_MADE_ROWS_H
#define SF_FIT_MADE_ROWS_H

#include "fit/fit.h"

typedef struct sf_made_rows {
    /* A class in which most rows are in line with two neighbours, while another class's are not; or
     * -1. */
    int32_t interpolated_class;
    int32_t *clumps; /* each row's, if many are near copies; otherwise NULL */
    int32_t clump_count;
} sf_made_rows;

/* It needs all rows in one process. Near copies are not sought where they are copies of more than
 * `most_originals` in a class. */
steadfit_status sf_find_made_rows(const sf_fit *fit, double most_originals, sf_arena *memory,
                                  sf_made_rows *found);

#endif
