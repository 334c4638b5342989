/* The quick way through a table: a block of regular records, a column at a time. */
#ifndef SF_IO_BLOCKS_H
#define SF_IO_BLOCKS_H

#include "io/cells.h"

/* Where the block that starts at the next record would end: after a line, or at its start. */
char *sf_end_of_block(const sf_layout *plan, const sf_csv *csv);

/* Adds the rows up to `end` to the chunk and moves `csv` there or, if they are not regular, does
 * nothing. */
steadfit_status sf_read_block(const sf_layout *plan, sf_csv *csv, char *end, sf_chunk *chunk);

#endif
