/* A checkpoint on disk: a line that names the kind of file, a line that identifies the run, the
 * records of platform/stages.h, and a checksum of all that. Nothing here replaces or removes any
 * other kind of file. */
#ifndef SF_IO_CHECKPOINT_FILE_H
#define SF_IO_CHECKPOINT_FILE_H

#include <jansson.h>

#include "base/buffer.h"
#include "steadfit.h"

/* `identity` is a new JSON object, or NULL if there is no file. */
steadfit_status sf_checkpoint_file_read(const char *path, json_t **identity, sf_buffer *records,
                                        steadfit_error *error);

/* Fails if the path has come to hold anything but a checkpoint of the same run. */
steadfit_status sf_checkpoint_file_write(const char *path, const json_t *identity,
                                         const sf_buffer *records, steadfit_error *error);

/* Removes the temporary files of this run's writes that a kill cut short. */
void sf_checkpoint_file_sweep(const char *path, const json_t *identity);

#endif
