/* Rows of totals. One of them outweighs all the others, in a fit or in an evaluation. */
#ifndef SF_TABLE_TOTALS_H
#define SF_TABLE_TOTALS_H

#include "table/frame.h"

/* Fails if one of the last rows says Total, and no other does. For cells that are not typed yet. */
steadfit_status sf_refuse_named_totals(const sf_frame *frame, steadfit_error *error);

/* Fails if a row near the start is the sum of those above it, or one at either end is the sum of
 * all the others. For typed columns. */
steadfit_status sf_refuse_sums(const sf_frame *frame, steadfit_error *error);

#endif
