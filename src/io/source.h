/* The bytes of a file, a pipe or standard input, decompressed if their content says so. */
#ifndef SF_IO_SOURCE_H
#define SF_IO_SOURCE_H

#include <stddef.h>

#include "base/run.h"

#define SF_NOT_UTF8 "is not UTF-8; give the file's encoding, such as --encoding windows-1252"

typedef struct sf_source sf_source;

/* What messages call the path. */
const char *sf_source_name(const char *path);

/* "-" is standard input. With an `encoding`, the bytes are turned into UTF-8; one that
 * `is_presumed` from a model is refused for a file in UTF-8. The arguments must outlive the source.
 */
steadfit_status sf_source_open(const sf_run *run, const char *path, const char *encoding,
                               bool is_presumed, sf_source **source);

/* Reads `wanted` bytes, or fewer at the end. */
steadfit_status sf_source_read(sf_source *source, char *bytes, size_t wanted, size_t *got,
                               steadfit_error *error);

/* Makes the bytes the next to be read. False when memory runs out. */
bool sf_source_put_back(sf_source *source, const char *bytes, size_t size);

/* A file whose bytes are the text. */
bool sf_source_can_narrow(const sf_source *source);

/* Cuts the rest of such a file into about equal parts, at line ends, and keeps one. The rest starts
 * `unused` bytes before the next to be read. */
steadfit_status sf_source_narrow(sf_source *source, size_t unused, int part, int parts,
                                 steadfit_error *error);

/* A pipe or a terminal. While a read waits, it polls the monitor, so only the caller's own
 * thread may read such a source. */
bool sf_source_may_wait(const sf_source *source);

/* The share of the file that has been read, or NaN. */
double sf_source_progress(const sf_source *source);

/* Accepts NULL. */
void sf_source_close(sf_source *source);

#endif
