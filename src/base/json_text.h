/* JSON to and from text, in any locale and on any thread. The library calls Jansson's own dump
 * and load functions nowhere else. */
#ifndef SF_BASE_JSON_TEXT_H
#define SF_BASE_JSON_TEXT_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

/* Takes Jansson's flags. The caller frees the text. NULL for NULL, or when memory runs out. */
char *sf_json_dump(const json_t *json, size_t flags);

typedef struct sf_json_fault {
    json_error_t syntax;
    bool is_truncated;
} sf_json_fault;

/* NULL on a fault, which a repeated key is too. */
json_t *sf_json_read(FILE *stream, sf_json_fault *fault);
json_t *sf_json_load(const char *text, size_t size);

#endif
