/* Results, as a JSON tree. */
#ifndef SF_BASE_REPORT_H
#define SF_BASE_REPORT_H

#include <jansson.h>

#include "steadfit.h"

/* Wraps the tree and takes it over. A NULL tree is reported as lack of memory. */
steadfit_status sf_report_create(json_t *root, steadfit_report **report, steadfit_error *error);

/* JSON has no NaN or infinity: they become null. */
json_t *sf_json_number(double value);

#endif
