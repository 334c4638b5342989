/* Going on from a saved model. */
#ifndef SF_FIT_RESUME_H
#define SF_FIT_RESUME_H

#include "linalg/design.h"
#include "model/model.h"
#include "options/options.h"

/* New options: the caller's, and for the rest those that its start, if any, was trained with. */
steadfit_status sf_resume_options(const steadfit_options *options, steadfit_options **merged,
                                  steadfit_error *error);

/* Standardises the columns as the model did, so that the penalty keeps its meaning. */
steadfit_status sf_resume_scaling(const steadfit_model *start, bool center, sf_arena *memory,
                                  sf_design *design);

void sf_resume_coefficients(const steadfit_model *start, const sf_design *design,
                            double *coefficients);

#endif
