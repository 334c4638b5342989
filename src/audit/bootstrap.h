/* The bootstrap of the whole procedure: how far predictions and coefficients would differ on
 * another sample of this size (Riley and Collins 2023), and optimism-corrected performance. */
#ifndef SF_AUDIT_BOOTSTRAP_H
#define SF_AUDIT_BOOTSTRAP_H

#include "audit/findings.h"

/* Adds the section "bootstrap", the table "resamples", and columns to the other two tables. */
steadfit_status sf_bootstrap(const sf_audit *audit);

#endif
