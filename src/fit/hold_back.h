/* --hold-back: rows that are set aside before anything is learned, and what they prove. */
#ifndef SF_FIT_HOLD_BACK_H
#define SF_FIT_HOLD_BACK_H

#include "bounds/guarantee.h"
#include "fit/fit.h"

typedef struct sf_held_back {
    const steadfit_data *rest; /* what the fit sees */
    /* Independent of that and of each other, so one row of a group. Each stands for as many rows as
     * its weight says. NULL if none were to be held back. */
    const steadfit_data *rows;
    bool shaped_encoding; /* the table's reader learned from some of them */
} sf_held_back;

/* Both data sets live in `memory`, and borrow from `data`. */
steadfit_status sf_hold_back(const steadfit_data *data, const steadfit_options *options,
                             sf_arena *memory, sf_held_back *held, steadfit_error *error);

/* The finished model on those rows. */
typedef struct sf_holdout {
    const double *scores; /* local rows x outputs, as `predict` gives them */
    double rows;
    double total; /* the errors, or a regression's summed loss, each row's up to the cap */
    sf_guarantee guarantee;
} sf_holdout;

/* `drifts` says that the rows were found to change with time. The scores use the fit's memory. */
steadfit_status sf_test_held_back(const sf_fit *fit, const sf_held_back *held,
                                  const steadfit_model *model, bool drifts, sf_holdout *holdout);

#endif
