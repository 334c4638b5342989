/* The same fit under other penalties than its own. */
#ifndef SF_AUDIT_SWEEP_H
#define SF_AUDIT_SWEEP_H

#include "audit/findings.h"

/* Adds "sweep", unless tuning has traced that curve already, and for a lasso "coefficient_path". */
steadfit_status sf_sweep_penalty(const sf_audit *audit);

#endif
