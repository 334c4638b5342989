/* From a cache to a data set whose arrays lie in the file. */
#ifndef SF_IO_CACHE_MAP_H
#define SF_IO_CACHE_MAP_H

#include "dataset/dataset.h"

/* One of `parts` consecutive ranges that split the rows evenly. It may be empty. */
typedef struct sf_cache_share {
    int part, parts;
} sf_cache_share;

/* Fills empty data with the share's rows, and reads and checks no others. The schema, classes,
 * notes, line numbers and group numbers are the whole file's. The caller frees the description
 * (io/cache/description.h), also after a failure. */
steadfit_status sf_cache_map(const sf_run *run, const char *path, sf_cache_share share,
                             steadfit_data *data, json_t **description);

/* Makes passes stream the rows, as they do where the share is too large for the memory. */
steadfit_status sf_cache_page(const char *path, steadfit_data *data, steadfit_error *error);

#endif
