/* What stands above a table's rows: titles, the header, and rows of labels or units. A line that
 * looks like the rows is never skipped by a guess, and one that does not is never taken for one. */
#ifndef SF_IO_HEADING_H
#define SF_IO_HEADING_H

#include "io/body.h"
#include "io/dialect.h"
#include "table/frame.h"

typedef struct sf_heading {
    sf_body body;
    int32_t width; /* of a row, with any empty cells at its end */
    int64_t lines; /* before the first row */

    /* The header and its labels, which joined files repeat; none if they look like rows. */
    const sf_record *repeatable;
    int32_t repeatable_count;
} sf_heading;

/* The most records that the options or the model may have skipped under the header. */
int32_t sf_rows_to_skip(const sf_frame *frame);

/* Names the frame's columns. The heading borrows the dialect's sample. */
steadfit_status sf_heading_read(sf_frame *frame, const sf_dialect *dialect, bool has_header,
                                sf_heading *heading);

#endif
