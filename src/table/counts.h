#ifndef SF_TABLE_COUNTS_H
#define SF_TABLE_COUNTS_H

#include "table/frame.h"

/* Counts the numbers and each word of columns that lie side by side, in one pass over the rows. */
steadfit_status sf_count_cells(const sf_frame *frame, sf_frame_column *const *columns,
                               int32_t count, steadfit_error *error);

#endif
