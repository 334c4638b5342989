/* Watches a linear model's epochs: writes the trace, stops early, and tells the fit's observer. */
#ifndef SF_FIT_WATCH_H
#define SF_FIT_WATCH_H

#include "fit/training.h"

/* It points into itself. */
typedef struct sf_watch {
    sf_training *training;
    sf_solution seen; /* the epoch's output */
    sf_design validation_design;
    sf_problem validation; /* without a penalty; its design is NULL if there is no such data */
    double *validation_scores;
    double *best;
    int64_t best_epoch;
} sf_watch;

/* The observer sees nothing if nothing is to be watched. */
steadfit_status sf_watch_start(sf_training *training, sf_arena *memory, sf_watch *watch,
                               sf_observer *observer);

/* With early stopping, takes the solution and the recipe back to the best epoch. */
void sf_watch_finish(const sf_watch *watch);

#endif
