/* How far each unit's true held-out scores can lie from its Newton step. */
#ifndef SF_VALIDATE_BRACKETS_H
#define SF_VALIDATE_BRACKETS_H

#include "validate/validator.h"

/* Scores at the two ends, rows x outputs. They may be infinite, and are NaN without a step. */
typedef struct sf_brackets {
    double *nearest;
    double *farthest;
    bool proven; /* otherwise they are a rule of thumb, which only ranks the units */
    double largest_form;
    double leftover; /* g' H^-1 g, for the gradient that the solver left */
} sf_brackets;

steadfit_status sf_bracket(const sf_validator *validator, sf_brackets *brackets);

/* What each unit's bracket leaves unknown of its class, and of the mean loss. */

/* Of the mean loss: what unfinished units may leave uncertain, and what finished ones may. */
#define SF_UNFINISHED_SHARE 0.0093
#define SF_FINISHED_SHARE 0.0006

typedef struct sf_error_bound {
    int64_t unit;
    bool open;    /* no step, or a class that differs between the ends */
    double width; /* of its part of the mean loss */
} sf_error_bound;

typedef struct sf_error_bounds {
    sf_validator *validator;
    sf_arena *memory;
    sf_brackets brackets;
    double *near_losses;
    double *far_losses;
    double *near_slopes;
    double *far_slopes;
    sf_error_bound *own; /* for each of this process's units */
    double least_loss;
} sf_error_bounds;

/* Check `memory` afterwards. The brackets are still to be filled. */
sf_error_bounds sf_error_bounds_create(sf_validator *validator, sf_arena *memory);

/* Reads the brackets, and sets the result's range of the mean loss. */
void sf_update_error_bounds(sf_error_bounds *bounds);

/* All processes' units, those with an open class first, and then the widest. */
typedef struct sf_bound_ranking {
    int64_t count;
    const sf_error_bound *bounds; /* until they are updated */
    int64_t *units;
    double unlisted; /* the sum of the widths that are left out */
} sf_bound_ranking;

/* Updates the bounds first. Unless `all`, the slightest are left out. Check the memory. */
sf_bound_ranking sf_rank_error_bounds(sf_error_bounds *bounds, bool all);

/* How many must be resolved, for the rest to leave at most this share of the loss uncertain. */
int64_t sf_count_to_resolve(const sf_error_bounds *bounds, const sf_bound_ranking *list,
                            double share);

/* within_levels.c: narrows proven brackets where the Hessian has a one-hot block. */
steadfit_status sf_solve_within_levels(sf_error_bounds *bounds);

/* tighten.c: narrows the widest of proven brackets, unless the policy finds them too many. */
steadfit_status sf_tighten_widest(sf_error_bounds *bounds);

#endif
