/* From the lines of a LIBSVM file to sparse rows. */
#ifndef SF_IO_LIBSVM_LINES_H
#define SF_IO_LIBSVM_LINES_H

#include "io/chunks.h"
#include "scan/bulk.h"

/* How the lines are parsed. Indices are stored less `first_index`, even if that makes them -1. */
typedef struct sf_libsvm_rules {
    int32_t first_index;
    bool first_index_is_known;
    const sf_bulk_scanner *scanner; /* or NULL */
} sf_libsvm_rules;

/* An sf_parser's `parse`, for those rules. */
steadfit_status sf_libsvm_parse(const void *context, sf_chunk *chunk);

#endif
