/* A gradient method's learning curve: its run again, with a fifth of the rows held out. */
#ifndef SF_AUDIT_LEARNING_H
#define SF_AUDIT_LEARNING_H

#include "audit/findings.h"

/* Adds "learning", unless the rows are too few to hold any out, or a run diverges. */
steadfit_status sf_trace_learning(const sf_audit *audit);

#endif
