/* --class-weight balanced: every class gets the same total weight. */
#ifndef SF_FIT_BALANCE_H
#define SF_FIT_BALANCE_H

#include "fit/training.h"

/* If the options ask for it, reweighs the problem's rows. Their total stays as it was. */
steadfit_status sf_balance_classes(sf_training *training, sf_arena *memory);

/* Adds "class_weights" to the summary, and their effect on probabilities to its "notes". */
void sf_describe_balance(const sf_training *training, json_t **summary);

#endif
