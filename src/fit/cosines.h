/* A two-class model's normalised margins, on rows that do not depend on the data. */
#ifndef SF_FIT_COSINES_H
#define SF_FIT_COSINES_H

#include "bounds/margin.h"
#include "fit/training.h"

/* Adds y w.x / (|w| |x|) for each row. Learned centres and scales are folded into w, and so is
 * the threshold, so that the bound is about the classifier that predicts. */
steadfit_status sf_gather_cosines(const sf_training *training, double threshold,
                                  sf_margins *margins);

#endif
