/* Reading one process's shard of a text file.
 *
 * A plain file is cut into equal ranges of bytes, at line ends. A compressed or recoded one cannot
 * be entered in the middle, so each process scans it from the start, parses its own chunks only,
 * and stops after them. So does a table in which a cut proves to lie within a quoted cell. */
#ifndef SF_IO_SHARD_H
#define SF_IO_SHARD_H

#include "io/chunks.h"

/* Refuses a path that the processes cannot share, or that is not the same file for all. */
steadfit_status sf_shard_check_file(const sf_run *run, const char *path);

/* At the first row: moves a plain file's reader to its shard, or else sets `scans`. */
steadfit_status sf_shard_enter(sf_reader *reader);

/* In a scan, the rank that the next chunk is for. */
int32_t sf_shard_owner(const sf_reader *reader);

/* After parsing, with this process's status: agrees on the first fault, and makes the line numbers
 * and the span those of the whole file. Sets `needs_scan` if the file must be read again. */
steadfit_status sf_shard_leave(sf_reader *reader, int64_t first_line, steadfit_status status);

#endif
