/* A second held-out figure, for rows that are newer than the headline's: those of a subject that
 * was never seen, or those that come later. */
#ifndef SF_FIT_STRICTER_H
#define SF_FIT_STRICTER_H

#include "fit/validation.h"

typedef struct sf_stricter_figures {
    const char *column; /* what the rows were held out by; NULL for the file's order */
    sf_held_out_figures figures;
} sf_stricter_figures;

/* The same fit, for work that a checkpoint has no record of, and that a resumed run repeats. */
steadfit_status sf_fit_aside(const sf_fit *fit, sf_fit *aside);

/* Holds the fit's units out at its own penalty. The loss is NaN if no fit can be had without them.
 */
steadfit_status sf_survey_units(const sf_fit *fit, sf_held_out_figures *figures);

/* The headline's figures, or a survey's if it has none yet. */
steadfit_status sf_headline_figures(const sf_fit *fit, sf_held_out_figures *figures);

/* A solved fit of far more rows than a second figure needs becomes one of a sample of them, which
 * has at least `fewest` and lives in `memory`. Any other stays as it is. */
steadfit_status sf_thin_fit(sf_fit *fit, double fewest, sf_arena *memory);

/* With so many rows for each coefficient, having fewer raises a held-out loss by under 1%. */
enum { SF_AMPLE_ROWS = 300 };

#endif
