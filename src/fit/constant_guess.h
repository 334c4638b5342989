/* The model that ignores every column, against which skill is measured. It keeps the offsets. */
#ifndef SF_FIT_CONSTANT_GUESS_H
#define SF_FIT_CONSTANT_GUESS_H

#include "fit/fit.h"
#include "validate/held_out.h"

/* The best score for all the problem's rows, with a number for each output. */
steadfit_status sf_best_constant(const sf_problem *problem, double *score);

/* For each row and output, that score without the rows that left with it in `result`. Also the
 * mean loss of the best score itself, unless `training_loss` is NULL. */
steadfit_status sf_hold_out_constant(const sf_fit *fit, const sf_held_out *result, double *guesses,
                                     double *training_loss);

#endif
