/* How a table was saved: its separator, and which record is its header. */
#ifndef SF_IO_DIALECT_H
#define SF_IO_DIALECT_H

#include "io/chunks.h"
#include "io/sample.h"

typedef struct sf_dialect {
    sf_text_sample sample; /* the start of the file */
    int32_t header;        /* among its records; without a header, the first that is surely a row */

    /* The column that was sought: the target or, with a model, one of its features. */
    int64_t named;        /* its place in the header, or -1 */
    int32_t first_naming; /* the first record that names it, which may be above the header */
    int64_t first_named;  /* and its place there */
} sf_dialect;

/* Looks at the start of the file, and leaves it as it is. Up to `skipped` records may stand between
 * the header and the rows. The caller releases the sample. */
steadfit_status sf_dialect_find(sf_reader *reader, bool has_header, int32_t skipped,
                                sf_dialect *dialect);

#endif
