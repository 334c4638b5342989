/* What the parts of a fit leave for its report. */
#ifndef SF_FIT_FIGURES_H
#define SF_FIT_FIGURES_H

#include "linalg/statistics.h"
#include "validate/held_out.h"

/* Held-out scores, summed up: means with intervals, beside a model that always guesses the same. */
typedef struct sf_held_out_figures {
    sf_held_out basis; /* the method and its counts; the arrays are not kept */
    bool by_groups;
    sf_estimate loss;
    sf_estimate error; /* NaN for regression */
    double errors;     /* their total weight */
    double constant_loss;
    double constant_error;
    bool has_skill; /* the loss is below the constant's, beyond its interval */
    int64_t alone_rows;
    const bool *alone_classes; /* by position */
} sf_held_out_figures;

#endif
