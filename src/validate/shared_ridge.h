/* Ridge on several targets of the same rows: one eigendecomposition serves every target and every
 * lambda. A validator whose problem it suits takes its optimum and held-out scores from here. */
#ifndef SF_VALIDATE_SHARED_RIDGE_H
#define SF_VALIDATE_SHARED_RIDGE_H

#include "solvers/solver.h"

typedef struct sf_shared_ridge sf_shared_ridge;

/* The targets belong to the rows of one matrix, and are borrowed. A problem is known by its pointer
 * to them. The work waits until the first is tuned. NULL when memory runs out. */
sf_shared_ridge *sf_shared_ridge_create(int32_t count, const double *const *targets);

void sf_shared_ridge_free(sf_shared_ridge *ridge);

/* These two accept a NULL ridge and any problem. Where they say false, the caller reads the rows.
 * The mean loss and its gradient: */
bool sf_shared_ridge_gradient(const sf_shared_ridge *ridge, const sf_problem *problem,
                              const double *coefficients, double *gradient, double *loss);

/* The optimum, with its gap. One that is not proven may still have been given a better start. */
steadfit_status sf_shared_ridge_solve(sf_shared_ridge *ridge, const sf_problem *problem,
                                      const sf_stopping *stopping, sf_solution *solution,
                                      bool *is_solved);

/* For a problem that is served. */
steadfit_status sf_shared_ridge_optimum(sf_shared_ridge *ridge, const sf_problem *problem,
                                        double *coefficients);

/* What else a search finds from the rows alone need only be found once. `variant` tells apart the
 * settings that it depends on. Both accept a NULL ridge, and do nothing for a problem that is not
 * served. */
typedef enum sf_finding { SF_COLUMN_SQUARES, SF_SPECTRUM_PIVOTS, SF_FINDINGS } sf_finding;

typedef struct sf_memo {
    sf_shared_ridge *ridge;
    const sf_problem *problem;
    sf_finding finding;
    double variant;
    double *numbers;
    int64_t count;
} sf_memo;

/* True if it filled the numbers in. */
bool sf_memo_read(const sf_memo *memo);
void sf_memo_write(const sf_memo *memo);

#endif
