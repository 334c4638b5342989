/* A category's levels. Numbers must be words by now. */
#ifndef SF_TABLE_LEVELS_H
#define SF_TABLE_LEVELS_H

#include "table/frame.h"

/* Fills in the encoding of a column of text, and matches its words. It may turn out to be
 * constant or, if that is allowed, free text. */
steadfit_status sf_choose_levels(const sf_frame *frame, sf_frame_column *column, bool may_be_free,
                                 steadfit_error *error);

/* Finds each word's level among the levels of the encoding. */
steadfit_status sf_match_levels(sf_frame_column *column, steadfit_error *error);

#endif
