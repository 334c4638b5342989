/* The table "rows". It has an entry for each data row of the source, in order; a row that the fit
 * left out has its number and line, and NaN elsewhere. */
#ifndef SF_AUDIT_ROWS_H
#define SF_AUDIT_ROWS_H

#include "audit/findings.h"
#include "validate/held_out.h"

/* Starts the table, with what the model itself says. */
steadfit_status sf_tabulate_rows(sf_audit *audit);

steadfit_status sf_tabulate_held_out(const sf_audit *audit, const sf_held_out *held_out,
                                     const sf_verdicts *unseen);

#endif
