/* From typed cells to the matrix. */
#ifndef SF_TABLE_ENCODE_H
#define SF_TABLE_ENCODE_H

#include "table/frame.h"

/* Gives the data its matrix, from the rows at `data->positions`. */
steadfit_status sf_encode_rows(const sf_frame *frame);

#endif
