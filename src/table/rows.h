/* The columns that speak of a row as a whole: its target, its weight and its group. */
#ifndef SF_TABLE_ROWS_H
#define SF_TABLE_ROWS_H

#include "table/frame.h"

/* Turns the cells of the target, weight and group columns into numbers, and settles which rows
 * count. A row without a target gets NaN. */
steadfit_status sf_settle_rows(sf_frame *frame);

#endif
