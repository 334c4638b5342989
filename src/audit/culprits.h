/* The rows to check: those that the model hangs on, and those whose target is least believable. */
#ifndef SF_AUDIT_CULPRITS_H
#define SF_AUDIT_CULPRITS_H

#include "audit/findings.h"
#include "validate/held_out.h"

/* Adds the sections "influential", "suspects" and "worst_rows". The validator has measured, and
 * the table of rows has its results. */
steadfit_status sf_name_culprits(const sf_audit *audit, sf_validator *validator,
                                 const sf_held_out *held_out, const sf_verdicts *unseen);

#endif
