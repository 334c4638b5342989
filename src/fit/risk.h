/* A model of two classes as a risk model: how its held-out scores rank the rows, how true their
 * probabilities are, and which threshold they favour. Rows count by the data's own weights, even
 * if the fit balanced the classes, as they do in `eval`. */
#ifndef SF_FIT_RISK_H
#define SF_FIT_RISK_H

#include "fit/fit.h"
#include "model/metrics.h"
#include "validate/held_out.h"

typedef struct sf_risk_figures {
    sf_discrimination ranking;
    double positive_share;
    double mean_probability; /* this and the Brier score are NaN for a loss without them */
    double brier;
    sf_answers answers; /* at the fit's threshold */
} sf_risk_figures;

/* `guesses` are the scores of a constant that was held out in the same way, and `dependence` is as
 * in sf_sample. */
steadfit_status sf_measure_risk(const sf_fit *fit, const sf_held_out *result, const double *guesses,
                                double dependence, sf_risk_figures *figures);

/* If the specification leaves the threshold to held-out rows, gives the fit one that has it. */
steadfit_status sf_settle_threshold(sf_fit *fit, const sf_held_out *result);

#endif
