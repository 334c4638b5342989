/* The steps from a frame full of cells to data, in their order. */
#ifndef SF_TABLE_FINISH_H
#define SF_TABLE_FINISH_H

#include "table/frame.h"

/* Types and encodes the cells, and completes the data. */
steadfit_status sf_frame_finish(sf_frame *frame);

#endif
