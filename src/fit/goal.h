/* When the exact solver may stop. */
#ifndef SF_FIT_GOAL_H
#define SF_FIT_GOAL_H

#include "fit/training.h"

/* Sets the exact solver's goal from the options. */
void sf_training_set_goal(sf_training *training);

#endif
