/* How a file's columns became features, so that another file can be read the same way. */
#ifndef SF_DATA_SCHEMA_H
#define SF_DATA_SCHEMA_H

#include <jansson.h>

#include "data/dataset.h"

/* A table's column that gives features. Each gives one, its number, in the order of the list. */
typedef struct sf_column {
    const char *name;
} sf_column;

typedef struct sf_schema {
    sf_arena memory;
    sf_origin origin;

    int32_t first_index; /* LIBSVM: the index of the first feature, 0 or 1 */

    sf_column *columns;
    int64_t column_count;
    const char *target, *id, *weight, *count; /* a table's other columns; NULL where it has none */
} sf_schema;

/* NULL when memory runs out. */
sf_schema *sf_schema_create(sf_origin origin);

/* NULL for NULL, and when memory runs out. */
sf_schema *sf_schema_copy(const sf_schema *schema);

void sf_schema_free(sf_schema *schema);

/* A new list of `features` strings: a table's names, a LIBSVM file's indices, or for arrays
 * (no schema) positions from 0. NULL when memory runs out. */
json_t *sf_schema_feature_names(const sf_schema *schema, int64_t features);

/* The schema as a model file keeps it. NULL when memory runs out. */
json_t *sf_schema_to_json(const sf_schema *schema);

/* The reverse, checked against the number of features. The message does not name the file. */
steadfit_status sf_schema_from_json(json_t *json, int64_t features, sf_schema **schema,
                                    steadfit_error *error);

#endif
