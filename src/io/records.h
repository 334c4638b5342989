/* From the records of a table to the cells of a frame. */
#ifndef SF_IO_RECORDS_H
#define SF_IO_RECORDS_H

#include "io/cells.h"

/* Parses the rest of the file. A record has a cell for each of the frame's columns, and may have
 * empty ones after them, up to the heading's width. */
steadfit_status sf_records_parse(sf_reader *reader, sf_frame *frame, sf_syntax syntax,
                                 const sf_heading *heading);

#endif
