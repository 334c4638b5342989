/* A table's target: numbers, or classes that are text. */
#ifndef SF_TABLE_TARGETS_H
#define SF_TABLE_TARGETS_H

#include "table/frame.h"

/* Whether the options or the model make the target's cells classes that are text. */
bool sf_target_is_text(const sf_frame *frame);

/* Turns each of its cells into a number or the position of a class, and a missing one into NaN. */
steadfit_status sf_settle_targets(const sf_frame *frame, steadfit_error *error);

/* For typed columns. In a table of text alone, the header of a second table would pass for a row.
 * Fails if a rare class comes with levels that are as rare in every column. */
steadfit_status sf_refuse_second_header(const sf_frame *frame, steadfit_error *error);

#endif
