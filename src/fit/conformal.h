/* Learns a model's intervals or sets (model/conformal.h) from rows that it did not see. */
#ifndef SF_FIT_CONFORMAL_H
#define SF_FIT_CONFORMAL_H

#include "fit/hold_back.h"

typedef enum sf_conformal_method {
    SF_NO_INTERVALS,
    SF_JACKKNIFE,       /* on held-out scores */
    SF_SPLIT_CONFORMAL, /* on rows that were held back */
    SF_RIDGE_CONFORMAL  /* it contains ridge's full conformal set */
} sf_conformal_method;

typedef struct sf_conformal_rows {
    const double *held_out;    /* the fit's rows' scores, NaN where there is none; or NULL */
    const steadfit_data *held; /* NULL without --hold-back */
    const double *held_scores;
} sf_conformal_rows;

/* For a model that sf_fit_to_model has filled. */
steadfit_status sf_learn_conformal(const sf_fit *fit, const sf_conformal_rows *rows,
                                   steadfit_model *model, sf_conformal_method *method);

#endif
