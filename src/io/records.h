/* From the records of a table to the cells of a frame. */
#ifndef SF_IO_RECORDS_H
#define SF_IO_RECORDS_H

#include "io/chunks.h"
#include "table/frame.h"

/* Parses the rest of the file. A record has a cell for each of the frame's columns, and may have
 * empty ones after them, up to `width`. */
steadfit_status sf_records_parse(sf_reader *reader, sf_frame *frame, char separator, int32_t width);

#endif
