/* The columns that speak of a row as a whole: its target, its weight and its group. */
#ifndef SF_TABLE_ROWS_H
#define SF_TABLE_ROWS_H

#include "table/frame.h"

/* Turns the cells of the target and weight columns into numbers, and settles which rows count. */
steadfit_status sf_settle_labels(sf_frame *frame, steadfit_error *error);

/* Turns the cells of the group column into numbers, after that. */
steadfit_status sf_number_groups(const sf_frame *frame, steadfit_error *error);

#endif
