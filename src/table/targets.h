/* A table's target: numbers, or classes that are text. */
#ifndef SF_TABLE_TARGETS_H
#define SF_TABLE_TARGETS_H

#include "table/frame.h"

/* Whether the options or the model make the target's cells classes that are text. */
bool sf_target_is_text(const sf_frame *frame);

/* Turns each of its cells into a number or the position of a class, and a missing one into NaN. */
steadfit_status sf_settle_targets(const sf_frame *frame, steadfit_error *error);

#endif
