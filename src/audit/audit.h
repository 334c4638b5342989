/* Measuring a solved fit's stability: row by row, and by the experiments that were asked for.
 */
#ifndef SF_AUDIT_AUDIT_H
#define SF_AUDIT_AUDIT_H

#include "audit/findings.h"

/* Start from zeroed findings, and release them after a failure too. */
steadfit_status sf_audit_fit(const sf_fit *fit, sf_findings *findings);

void sf_findings_release(sf_findings *findings);

#endif
