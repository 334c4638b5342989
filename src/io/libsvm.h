/* LIBSVM files: each line is `label [qid:N] index:value ... [# comment]`. */
#ifndef SF_IO_LIBSVM_H
#define SF_IO_LIBSVM_H

#include "io/chunks.h"

steadfit_status sf_libsvm_read(sf_reader *reader, const steadfit_options *options);

/* For a model that was trained on arrays. Fails unless the rows have an index 0, or end just at the
 * model's last feature when they are counted from 1. */
steadfit_status sf_libsvm_confirm_first_index(sf_reader *reader);

/* The last step: makes the data's matrix of the sparse rows in its storage, whose indices count
 * from 0 and have the reader's span. */
steadfit_status sf_libsvm_make_matrix(sf_reader *reader);

#endif
