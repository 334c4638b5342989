/* Writing a cache. */
#ifndef SF_IO_CACHE_WRITE_H
#define SF_IO_CACHE_WRITE_H

#include "dataset/dataset.h"

/* Writes a draft of the file, and gives its size. The data must come from a text file. Its
 * matrix is given back as it is written, so that the disk never holds it twice, and is then lost.
 */
steadfit_status sf_cache_write(const sf_run *run, steadfit_data *data, const json_t *description,
                               const char *path, steadfit_draft **draft, uint64_t *bytes);

#endif
