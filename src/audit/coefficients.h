/* The table "coefficients", and the report's list of those that matter most. */
#ifndef SF_AUDIT_COEFFICIENTS_H
#define SF_AUDIT_COEFFICIENTS_H

#include "audit/findings.h"

/* Starts the table, and fills in the audit's own entries on coefficients. */
steadfit_status sf_tabulate_coefficients(sf_audit *audit);

/* An object with a weight's "feature" and, for softmax, its "class". */
json_t *sf_name_coefficient(const sf_audit *audit, int64_t position);

/* The weights with the largest effects, with all that the table has on them. */
json_t *sf_leading_coefficients(const sf_audit *audit);

#endif
