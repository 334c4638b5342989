/* A table of which each process has some rows. All of them get every word and the counts of the
 * whole, so each types the columns as one process would. Without a cluster, nothing happens here.
 */
#ifndef SF_TABLE_ACROSS_H
#define SF_TABLE_ACROSS_H

#include "table/frame.h"

/* Joins each column's words. */
steadfit_status sf_join_columns(const sf_frame *frame);

/* Joins the column's words from number `first` on, and renumbers its cells. */
steadfit_status sf_join_words(const sf_frame *frame, sf_frame_column *column, int32_t first,
                              steadfit_error *error);

/* After counting the cells. */
steadfit_status sf_sum_counts(const sf_frame *frame, sf_frame_column *const *columns, int32_t count,
                              steadfit_error *error);

#endif
