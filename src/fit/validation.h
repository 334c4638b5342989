/* Holding out the rows of a fit, and summing up the result. */
#ifndef SF_FIT_VALIDATION_H
#define SF_FIT_VALIDATION_H

#include "fit/risk.h"
#include "model/amounts.h"
#include "model/loss_figures.h"
#include "validate/held_out.h"

/* Held-out scores, summed up: means with intervals, beside a model that always guesses the same. */
typedef struct sf_held_out_figures {
    sf_held_out basis; /* the method and its counts; the arrays are not kept */
    bool by_groups;
    sf_estimate loss;
    sf_tail tail;
    double standard_error; /* of that, were the units independent */
    sf_estimate error;     /* NaN for regression */
    double errors;         /* their total weight */
    bool error_is_chance;  /* they were well above chance, which `error` is instead */
    double dependence;     /* as in sf_sample */
    double constant_loss;  /* held out as the model is */
    double constant_training_loss;
    double constant_error;
    bool has_skill;       /* the loss is below the constant's, beyond its interval */
    sf_risk_figures risk; /* with two classes */
    sf_amounts amounts;   /* with a log link */
    int64_t alone_rows;
    const bool *alone_classes; /* by position */
} sf_held_out_figures;

sf_sampling sf_fit_sampling(const sf_fit *fit);

/* The request refers to the fit. */
sf_held_out_request sf_fit_request(const sf_fit *fit, sf_purpose purpose);

/* The fit's rows, with their weights, counts and groups. Check `memory` afterwards. */
sf_sample sf_fit_sample(const sf_fit *fit, sf_arena *memory);

/* The mean held-out loss, and its spread among the units. */
steadfit_status sf_held_out_loss(const sf_fit *fit, const sf_held_out *result, sf_moments *loss);

/* The figures use the fit's memory. */
steadfit_status sf_held_out_sum_up(const sf_fit *fit, const sf_held_out *result,
                                   sf_held_out_figures *figures);

/* The same, as the fit's own `held_out`. The result's arrays are corrected for the
 * scaling (rescaling.h), and a threshold that is open is chosen on them. */
steadfit_status sf_fit_keep_held_out(sf_fit *fit, const sf_held_out *result);

/* The weighted share of wrong classes among rows with a score; NaN for regression. */
double sf_error_rate(const sf_fit *fit, const double *weights, const double *scores);

#endif
