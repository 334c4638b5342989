/* The options of the gradient methods. */
#ifndef SF_OPTIONS_GRADIENT_H
#define SF_OPTIONS_GRADIENT_H

#include "solvers/stochastic/config.h"
#include "steadfit.h"

enum { SF_MOST_EPOCHS = 1000000000 };

/* What users call schedules. Some are a recipe's schedule with a step that theory gives. */
typedef enum sf_step_rule {
    SF_RULE_BY_SOLVER,
    SF_RULE_QUADRATIC,
    SF_RULE_LINEAR,
    SF_RULE_CONSTANT,
    SF_RULE_INVERSE,
    SF_RULE_INVERSE_SQRT,
    SF_RULE_STRONG,
    SF_RULE_STRONG_SHIFTED,
    SF_RULE_LIPSCHITZ,
    SF_RULE_SMOOTH
} sf_step_rule;

typedef enum sf_preconditioning {
    SF_PRECONDITION_AUTO,
    SF_PRECONDITION_ON,
    SF_PRECONDITION_OFF
} sf_preconditioning;

typedef struct sf_gradient_options {
    int64_t epochs; /* 0: by the number of rows */
    int64_t batch;
    double step;
    sf_step_rule rule;
    sf_average average;
    sf_order order;
    sf_preconditioning preconditioning;
    bool proximal;
    double radius;
    double clip;
    sf_clipping clipping;
    double dropout;
    double gradient_dropout;
    bool trace;
    int64_t patience;

    const steadfit_model *start; /* both borrowed, or NULL */
    const steadfit_data *validation;
} sf_gradient_options;

#endif
