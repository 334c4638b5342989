/* --certify: makes a run meet the theorems' assumptions, or says why it cannot. */
#ifndef SF_FIT_CERTIFY_H
#define SF_FIT_CERTIFY_H

#include "fit/training.h"

/* Refuses a loss whose constants the options leave to the data. */
steadfit_status sf_check_declarations(const sf_loss_kind *loss, const steadfit_options *options,
                                      steadfit_error *error);

/* With or without --certify. */
steadfit_status sf_check_certify_options(const sf_training *training);

/* Scales the rows down, and clips a regression's targets. */
steadfit_status sf_certify_rows(sf_training *training, sf_arena *memory);

#endif
