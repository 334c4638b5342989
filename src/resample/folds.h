/* K-fold cross-validation. A fold is a set of weights on the same rows, so nothing is copied. */
#ifndef SF_RESAMPLE_FOLDS_H
#define SF_RESAMPLE_FOLDS_H

#include "resample/refit.h"

enum { SF_FORWARD_FOLDS = 4 };

typedef struct sf_folds {
    const sf_units *units;
    int32_t count;
    int32_t *of_unit; /* -1 for one that is never held out */
} sf_folds;

/* Stratified: deals the shuffled units out class by class, so that every fold has its share of
 * each. If the rows have times, the folds are instead the last SF_FORWARD_FOLDS sixths of them, or
 * as many as ties allow, and each is predicted from those before it. The units must outlive the
 * folds. Check `memory` afterwards. */
sf_folds sf_deal_folds(const sf_problem *problem, const sf_units *units, int32_t count,
                       sf_arena *memory);

/* One turn of the loop. */
typedef struct sf_fold {
    const sf_folds *folds;
    int32_t number;
    sf_refit refit;     /* on the other folds, and on this job's run */
    const double *held; /* the weight that each row has in this fold */
    double held_weight; /* their sum */
    double kept_weight; /* that of the refit's weights */
} sf_fold;

typedef struct sf_cross_validation {
    sf_refit refit; /* for every fold, but for its run and its weights */
    const sf_folds *folds;
    int32_t used;    /* only the first so many are fitted */
    double job_cost; /* as in platform/jobs.h */
    /* Fits and scores one fold. Several may run at once. */
    steadfit_status (*fit)(void *context, const sf_fold *fold);
    sf_serialiser
        *serialise; /* lists what those write, for a checkpoint; NULL if they are not saved */
    void *context;
    const char *stage; /* for the monitor; NULL for "cross-validating" */
} sf_cross_validation;

steadfit_status sf_cross_validate(const sf_cross_validation *validation);

/* Copies `per_row` numbers for each row of the fold's own units. */
void sf_fold_copy_rows(const sf_fold *fold, int32_t per_row, const double *from, double *to);

#endif
