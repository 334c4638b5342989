/* What an audit adds to a fit's report. */
#ifndef SF_AUDIT_FINDINGS_H
#define SF_AUDIT_FINDINGS_H

#include <jansson.h>

#include "audit/verdicts.h"
#include "base/report.h"

typedef struct sf_findings {
    json_t *sections; /* NULL once memory has run out */
    sf_tables tables;
    double seconds;
} sf_findings;

/* An audit under way. */
typedef struct sf_audit {
    /* In a cluster, `fit` is the outline of fit/across.h, and only `share` has features. */
    const sf_fit *fit;
    const sf_fit *share;
    double threshold;
    sf_findings *findings;
    sf_arena *memory;

    sf_verdicts verdicts; /* the model's own */
    sf_table *rows;

    /* These have the layout of the problem's coefficients. */
    sf_table *coefficient_table;
    const double *coefficients; /* in the data's own units */
    const double *effects;      /* their sizes per standard deviation; 0 for intercepts */
    const double *column_sds;   /* of the data's columns */
    const json_t *feature_names;
} sf_audit;

#endif
