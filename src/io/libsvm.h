/* LIBSVM files: each line is `label [qid:N] index:value ... [# comment]`. */
#ifndef SF_IO_LIBSVM_H
#define SF_IO_LIBSVM_H

#include "io/chunks.h"
#include "scan/bulk.h"

steadfit_status sf_libsvm_read(sf_reader *reader, const steadfit_options *options);

/* For a model that was trained on arrays. Fails unless the rows have an index 0, or end just at the
 * model's last feature when they are counted from 1. */
steadfit_status sf_libsvm_confirm_first_index(sf_reader *reader);

/* The last step: makes the data's matrix of the sparse rows in its storage, whose indices count
 * from 0 and have the reader's span. */
steadfit_status sf_libsvm_make_matrix(sf_reader *reader);

/* ---- libsvm_lines.c: from lines to sparse rows ----------------------------------------- */

/* How the lines are parsed. Indices are stored less `first_index`, even if that makes them -1. */
typedef struct sf_libsvm_rules {
    int32_t first_index;
    bool first_index_is_known;
    const sf_bulk_scanner *scanner; /* or NULL */
} sf_libsvm_rules;

/* An sf_parser's `parse`, for those rules. */
steadfit_status sf_libsvm_parse(const void *context, sf_chunk *chunk);

#endif
