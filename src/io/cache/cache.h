/* The binary cache, whose layout format.h has. */
#ifndef SF_IO_CACHE_CACHE_H
#define SF_IO_CACHE_CACHE_H

#include "dataset/dataset.h"
#include "io/chunks.h"

/* ---- map.c: a data set whose arrays lie in the file ------------------------------------ */

/* One of `parts` consecutive ranges that split the rows evenly. It may be empty. */
typedef struct sf_cache_shard {
    int part, parts;
} sf_cache_shard;

/* Fills empty data with the shard's rows, and reads and checks no others. The schema, classes,
 * notes, line numbers and group numbers are the whole file's. The caller frees the description,
 * also after a failure. */
steadfit_status sf_cache_map(const sf_run *run, const char *path, sf_cache_shard shard,
                             steadfit_data *data, json_t **description);

/* Makes passes stream the rows, as they do where the shard is too large for the memory. */
steadfit_status sf_cache_page(const char *path, steadfit_data *data, steadfit_error *error);

/* ---- read.c ---------------------------------------------------------------------------- */

/* A cache in the place of its source. It holds one reading of that file, so it serves only where
 * the options and the model would have led to the same. */
steadfit_status sf_cache_read(sf_reader *reader, const char *path, const steadfit_options *options);

/* ---- write.c --------------------------------------------------------------------------- */

/* Writes a draft of the file, and gives its size. The data must come from a text file. Its
 * matrix is given back as it is written, so that the disk never holds it twice, and is then lost.
 */
steadfit_status sf_cache_write(const sf_run *run, steadfit_data *data, const json_t *description,
                               const char *path, steadfit_draft **draft, uint64_t *bytes);

/* ---- description.c: as JSON, the shape, schema, classes, notes and options ------------- */

/* For data that was read with these options, and for the model unless that is NULL. This and the
 * next return NULL when memory runs out. */
json_t *sf_cache_describe(const steadfit_data *data, const steadfit_options *options,
                          const steadfit_model *model);

/* As much of a model as a reader looks at: the description's "like". */
json_t *sf_model_outline(const steadfit_model *model);

/* The option under which a table keeps its constant columns, or "": the description's
 * "constants_kept_by". */
const char *sf_constants_kept_by(const steadfit_options *options);

/* Gives the data all but its arrays. A description that no release would write is
 * STEADFIT_BAD_DATA; neither failure has a message. */
steadfit_status sf_cache_take_description(json_t *description, steadfit_data *data);

#endif
