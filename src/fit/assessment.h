/* The figures by which a solved fit is judged. A refit needs none of them. */
#ifndef SF_FIT_ASSESSMENT_H
#define SF_FIT_ASSESSMENT_H

#include "bounds/guarantee.h"
#include "fit/separation.h"
#include "fit/validation.h"

typedef enum sf_overfit {
    SF_OVERFIT_UNGRADED, /* the model gains next to nothing */
    SF_OVERFIT_NONE,
    SF_OVERFIT_SLIGHT,
    SF_OVERFIT_MODERATE,
    SF_OVERFIT_LARGE
} sf_overfit;

/* Held-out figures, set against the training loss and a constant guess. */
typedef struct sf_generalisation {
    sf_overfit overfit;
    double share_lost; /* if graded: of the gain over the constant in training, on new rows */
    bool has_r2;       /* for squared loss */
    double r2;
} sf_generalisation;

sf_generalisation sf_assess_held_out(const sf_fit *fit, const sf_held_out_figures *held_out);

typedef struct sf_assessment {
    double training_loss;
    double training_error; /* of a classifier */
    double relative_gap;   /* (F - F*) / F */
    bool objective_rose;   /* a gradient method ended above its start */

    /* Of the training rows, with a log link. */
    sf_amounts amounts;
    sf_dispersion dispersion;
    sf_amount_kind amount_kind; /* under squared loss */

    sf_generalisation generalisation; /* if rows were held out */

    sf_separation separation;

    sf_guarantees guarantees; /* none unless they are to be reported */
    int64_t shrunk_rows;      /* by --certify */
} sf_assessment;

steadfit_status sf_assess_fit(const sf_fit *fit, sf_assessment *assessment);

#endif
