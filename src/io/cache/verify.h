/* The one pass over a cache's arrays. Checksums find damage. The rest finds whatever no reader
 * would have produced, since anyone can make checksums match. */
#ifndef SF_IO_CACHE_VERIFY_H
#define SF_IO_CACHE_VERIFY_H

#include "io/cache/file.h"
#include "kernels/kernels.h"

/* All but the matrix's entries, for these rows of data that points at the whole file's arrays.
 * `positions` gets their stretch of the source's rows. */
steadfit_status sf_verify_rows(const sf_run *run, const sf_cache_file *file,
                               const steadfit_data *data, sf_range rows, sf_range *positions);

/* Then the entries, of all the rows that the data has by now. */
steadfit_status sf_verify_entries(const sf_run *run, const sf_cache_file *file,
                                  const steadfit_data *data);

#endif
