/* One guarantee, as a report lists it. Each function gives NULL when memory runs out. */
#ifndef SF_BOUNDS_ENTRY_H
#define SF_BOUNDS_ENTRY_H

#include <jansson.h>

#include "bounds/premises.h"

/* The peeks decide between "proven" and "conditional". A value that is not below `trivial` is
 * vacuous. It takes `statement` over. */
json_t *sf_guarantee(const char *name, double value, double trivial, const sf_premises *premises,
                     json_t *statement);

/* The same for a bound that holds with probability 1 - sf_delta_share(premises). The statement
 * gets that of all runs together put in front. */
json_t *sf_likely_guarantee(const char *name, double value, double trivial,
                            const sf_premises *premises, json_t *statement);

json_t *sf_no_guarantee(const char *name, const char *reason);

/* To three digits, so that a statement printed with %.3g stays true. */
double sf_rounded_up(double bound);

/* Why the theorems for smooth losses do not apply, or NULL. */
const char *sf_roughness(sf_constants constants);

/* The same for those that need the loss at 0, and the wanted excess risk, to be small too. */
const char *sf_small_loss_obstacle(sf_constants constants, double epsilon);

/* Reasons that several bounds share. */
extern const char sf_weighted_rows[];
extern const char sf_no_penalty[];
extern const char sf_not_lipschitz[];

#endif
