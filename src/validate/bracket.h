/* How far each unit's true held-out scores can lie from its Newton step. */
#ifndef SF_VALIDATE_BRACKET_H
#define SF_VALIDATE_BRACKET_H

#include "validate/state.h"

/* Scores at the two ends, rows x outputs. They may be infinite, and are NaN without a step. */
typedef struct sf_brackets {
    double *nearest;
    double *farthest;
    bool proven; /* otherwise they are a rule of thumb, which only ranks the doubt */
    double largest_form;
    double leftover; /* g' H^-1 g, for the gradient that the solver left */
} sf_brackets;

steadfit_status sf_bracket(const sf_validator *validator, sf_brackets *brackets);

/* Whether the row's predicted class differs between the two ends. */
bool sf_class_is_open(const sf_validator *validator, const sf_brackets *brackets, int64_t row);

#endif
