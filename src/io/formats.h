/* Telling a text file's format, and handing the file to that format's reader. */
#ifndef SF_IO_FORMATS_H
#define SF_IO_FORMATS_H

#include "io/chunks.h"

/* The reader's source is open, and its first chunk is in `ahead`. */
steadfit_status sf_read_text(sf_reader *reader, const steadfit_options *options);

/* dialect.c finds the header, heading.c the first row, and records.c the cells. table/finish.h
 * takes it from there. */
steadfit_status sf_table_read(sf_reader *reader, const steadfit_options *options);

#endif
