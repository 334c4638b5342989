/* The steps of sf_frame_finish, in their order. */
#ifndef SF_TABLE_STEPS_H
#define SF_TABLE_STEPS_H

#include "table/frame.h"

/* Turns the cells of the target, weight and group columns into numbers, and settles which rows
 * count. A row without a target gets NaN. */
steadfit_status sf_settle_rows(sf_frame *frame);

/* Gives each feature column its encoding, or checks it against the model's. */
steadfit_status sf_type_columns(sf_frame *frame);

/* Tells the user what became of the columns. */
steadfit_status sf_write_notes(const sf_frame *frame);

/* Gives the data its matrix, from the rows at `data->positions`. */
steadfit_status sf_encode_rows(const sf_frame *frame);

#endif
