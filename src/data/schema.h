/* How a file's columns became features, so that another file can be read the same way. */
#ifndef SF_DATA_SCHEMA_H
#define SF_DATA_SCHEMA_H

typedef struct sf_schema sf_schema;

/* NULL for NULL, and when memory runs out. */
sf_schema *sf_schema_copy(const sf_schema *schema);

void sf_schema_free(sf_schema *schema);

#endif
