/* Tables in text. io/dialect.c finds the header, scan/csv.c splits the records, io/records.c turns
 * them into cells, and table/frame.h takes it from there. */
#ifndef SF_IO_TABLE_H
#define SF_IO_TABLE_H

#include "io/chunks.h"

steadfit_status sf_table_read(sf_reader *reader, const steadfit_options *options);

#endif
