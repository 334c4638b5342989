/* Results, as a JSON tree. */
#ifndef SF_BASE_REPORT_H
#define SF_BASE_REPORT_H

#include <jansson.h>

#include "base/tables.h"
#include "steadfit.h"

/* Wraps the tree and takes it over. A NULL tree is reported as lack of memory. */
steadfit_status sf_report_create(json_t *root, steadfit_report **report, steadfit_error *error);

/* Borrowed; NULL for NULL. */
json_t *sf_report_tree(const steadfit_report *report);

/* Moves the tables into the report, and leaves none behind. */
void sf_report_take_tables(steadfit_report *report, sf_tables *tables);

/* JSON has no NaN or infinity: they become null. */
json_t *sf_json_number(double value);

/* These take `value` over. If memory runs out, or either argument is NULL already, the container
 * is freed and becomes NULL, so a tree needs checking only once, when it is finished. */
void sf_json_set(json_t **object, const char *key, json_t *value);
void sf_json_append(json_t **array, json_t *value);

json_t *sf_json_numbers(const double *values, int64_t count);

#endif
