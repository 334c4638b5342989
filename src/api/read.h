/* Reading a data file of any format. */
#ifndef SF_API_READ_H
#define SF_API_READ_H

#include <stddef.h>

#include "steadfit.h"

/* steadfit_data_read, with a chunk size of the caller's choice. It changes no result, unless it
 * is too small to show the format. */
steadfit_status sf_read_in_chunks(const char *path, const steadfit_options *options,
                                  const steadfit_model *model, size_t chunk_bytes,
                                  steadfit_data **data, steadfit_error *error);

/* The same into empty data, which the caller may have set up, and frees even after a failure. */
steadfit_status sf_read_into(const char *path, const steadfit_options *options,
                             const steadfit_model *model, size_t chunk_bytes, steadfit_data *data,
                             steadfit_error *error);

#endif
