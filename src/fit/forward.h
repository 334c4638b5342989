/* Measuring forwards in time: each period is predicted from the rows before it. */
#ifndef SF_FIT_FORWARD_H
#define SF_FIT_FORWARD_H

#include "fit/drift.h"
#include "fit/stricter.h"

/* Finds the column that --time names, and reads it into `memory`. */
steadfit_status sf_read_times(const char *name, const steadfit_data *data, sf_arena *memory,
                              sf_time_spec *time, steadfit_error *error);

/* For a fit with --time. Rows of one period share their drift, so the figures' intervals are
 * widened to those that the periods give, as independent units. `wrong` is NULL for a regression.
 */
steadfit_status sf_allow_for_periods(const sf_fit *fit, const double *losses, const double *wrong,
                                     sf_held_out_figures *figures);

typedef struct sf_later_rows {
    sf_drift drift;
    bool is_measured;
    sf_stricter_figures stricter;
    bool matters;         /* the headline is materially too good for them; never with --time */
    double headline_loss; /* if so */
} sf_later_rows;

/* With --time, gives a solved fit its `held_out`, unless tuning has. */
steadfit_status sf_measure_by_time(sf_fit *fit);

/* After that: looks for drift, and measures forwards if there is any. With --time the figures are
 * the fit's own. `trusts_file` is as in drift.h. */
steadfit_status sf_assess_later_rows(const sf_fit *fit, bool trusts_file, sf_later_rows *later);

#endif
