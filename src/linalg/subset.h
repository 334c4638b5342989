/* Some of a design's columns, as a design of their own. */
#ifndef SF_LINALG_SUBSET_H
#define SF_LINALG_SUBSET_H

#include "linalg/design.h"

/* Copies the columns, given in increasing order, into `memory`. They keep their centres and
 * scales, and dense or sparse storage. */
steadfit_status sf_design_subset(const sf_design *design, int64_t count, const int64_t *columns,
                                 sf_arena *memory, sf_design *subset);

#endif
