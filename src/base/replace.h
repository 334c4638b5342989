/* Writing a file so that it is either whole and new, or untouched. */
#ifndef SF_BASE_REPLACE_H
#define SF_BASE_REPLACE_H

#include <stdio.h>

#include "steadfit.h"

/* False when memory runs out. Errors of the stream need no check. */
typedef bool sf_write_content(FILE *stream, const void *context);

/* Writes a temporary file beside the target, syncs it and renames it. A symbolic link keeps
 * pointing at the file, which keeps its permissions. A device, a pipe, or the file behind
 * standard output or standard error cannot be replaced, and is written directly. */
steadfit_status sf_replace_file(const char *path, sf_write_content *write_content,
                                const void *context, steadfit_error *error);

/* Fails as sf_replace_file would for want of a folder or a permission, and changes nothing. */
steadfit_status sf_check_replaceable(const char *path, steadfit_error *error);

/* A process that is killed while it writes leaves its temporary file. This removes those beside
 * the path that `is_own` claims. */
void sf_remove_temporary_files(const char *path,
                               bool (*is_own)(const char *temporary, const void *context),
                               const void *context);

#endif
