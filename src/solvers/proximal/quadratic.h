/* The model that a proximal Newton step minimises. With d = values - start:
 *
 *   gradient . d + d' H d / 2 + penalty(values)
 *
 * H is known only through a state that is linear in d, such as H d or the change of the scores. */
#ifndef SF_SOLVERS_PROXIMAL_QUADRATIC_H
#define SF_SOLVERS_PROXIMAL_QUADRATIC_H

#include "objective/penalty.h"

typedef struct sf_quadratic sf_quadratic;

struct sf_quadratic {
    const sf_run *run;
    sf_penalty penalty; /* its count is that of the arrays */
    const double *start;
    const double *gradient;
    const double *diagonal;
    double *values;

    double *state;
    int64_t state_size;
    int64_t whole_state_size; /* for costs: over all processes, where each has a part */
    const void *source;
    double (*bend)(const sf_quadratic *model, int64_t j);              /* (H d)_j */
    void (*move)(const sf_quadratic *model, int64_t j, double change); /* updates the state */
    double (*energy)(const sf_quadratic *model);                       /* d' H d */

    double bend_cost; /* estimated processor cycles of one call */
    double move_cost;
    double spent;   /* the cycles so far */
    bool cut_short; /* the last minimising was, by a limit on those */
};

/* The model's value now, less its value at d = 0. */
double sf_quadratic_change(const sf_quadratic *model);

#endif
