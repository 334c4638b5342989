/* Columns that only number the rows. */
#ifndef SF_TABLE_COUNTERS_H
#define SF_TABLE_COUNTERS_H

#include "table/frame.h"

bool sf_is_named_like_id(const sf_frame *frame, const sf_frame_column *column);

/* For a column of numbers. Check its memory afterwards. */
bool sf_is_counter(const sf_frame *frame, sf_frame_column *column);

sf_column sf_counter_encoding(const sf_frame *frame, const sf_frame_column *column);

#endif
