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

/* Certified runs, of which one was chosen by its bound. */
typedef struct sf_candidate {
    double lambda;
    int64_t epochs; /* 0 for the exact solver */
    double loss;    /* in training */
    double gamma;   /* the largest gamma_i; infinite, like the gap, if the run has no bound */
    double gap;     /* with high probability */
} sf_candidate;

typedef struct sf_selection {
    sf_candidate *candidates;
    int count;
    int chosen;
} sf_selection;

#endif
