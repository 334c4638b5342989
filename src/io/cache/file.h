/* A mapped cache, whose blocks are checked as they are asked for. */
#ifndef SF_IO_CACHE_FILE_H
#define SF_IO_CACHE_FILE_H

#include <stdatomic.h>

#include "dataset/dataset.h"
#include "io/cache/format.h"
#include "kernels/kernels.h"

typedef struct sf_cache_file {
    const char *name;
    const char *start;
    const sf_cache_header *header;
    atomic_bool *is_checked; /* for each block */
} sf_cache_file;

/* Whether the path, or "-" for standard input, is a file that starts as a cache does. */
bool sf_is_cache(const char *path);

/* Maps the file as the data's `mapping`, and checks its version, size and first block. */
steadfit_status sf_cache_open(const char *path, steadfit_data *data, sf_arena *scratch,
                              sf_cache_file *file, steadfit_error *error);

/* NULL for an absent one. */
static inline const void *sf_cache_section(const sf_cache_file *file, sf_section_id section) {
    return sf_section_size(file->header, section) == 0
               ? NULL
               : file->start + sf_section_start(file->header, section);
}

/* Checks the blocks that hold items `from` up to `to` of an array in the file, or of none. Threads
 * may call it at once; a block is checked by the first to ask, which alone learns of its damage. */
steadfit_status sf_cache_check(const sf_cache_file *file, const void *array, size_t item_size,
                               int64_t from, int64_t to, steadfit_error *error);

/* Fails with "NAME is a damaged cache: its PART ...". */
steadfit_status sf_cache_invalid(const sf_cache_file *file, const char *part,
                                 steadfit_error *error);

/* ---- verify.c -------------------------------------------------------------------------- */

/* The one pass over a cache's arrays. Checksums find damage. The rest finds whatever no reader
 * would have produced, since anyone can make checksums match. */

/* All but the matrix's entries, for these rows of data that points at the whole file's arrays.
 * `positions` gets their stretch of the source's rows. */
steadfit_status sf_verify_rows(const sf_run *run, const sf_cache_file *file,
                               const steadfit_data *data, sf_range rows, sf_range *positions);

/* Then the entries, of all the rows that the data has by now. */
steadfit_status sf_verify_entries(const sf_run *run, const sf_cache_file *file,
                                  const steadfit_data *data);

#endif
