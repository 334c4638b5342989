/* A cache in the place of its source. It holds one reading of that file, so it serves only where
 * the options and the model would have led to the same. */
#ifndef SF_IO_CACHE_READ_H
#define SF_IO_CACHE_READ_H

#include "io/chunks.h"

steadfit_status sf_cache_read(sf_reader *reader, const char *path, const steadfit_options *options);

#endif
