/* The options of the guarantees, and of plans. */
#ifndef SF_OPTIONS_RISK_H
#define SF_OPTIONS_RISK_H

#include <stdbool.h>
#include <stdint.h>

typedef struct sf_plan_options {
    double row_norm;
    double weight_norm;
    double epsilon;
    double gamma;
    int64_t rows; /* 0 if they are yet to be collected */
} sf_plan_options;

typedef struct sf_risk_options {
    double row_norm; /* --certify */
    double target_bound;
    const char *classes; /* names, separated by commas */
    double delta;
    bool stop_by_bound;
    bool no_guarantees;
    sf_plan_options plan;
} sf_risk_options;

#endif
