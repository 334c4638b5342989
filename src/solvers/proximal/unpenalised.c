#include "solvers/proximal/unpenalised.h"

#include <string.h>

#include "base/error.h"
#include "linalg/submatrix.h"
#include "solvers/solver.h"

/* The gradient's error is the root of this, and a path's first l1 inherits it. */
static const double TOLERANCE = 1e-14;

/* A loss that is never 0 gets this low only as the weights grow without limit. */
static const double SEPARATED = 1e-11;

steadfit_status sf_unpenalised_find(sf_unpenalised *part, const sf_problem *whole,
                                    sf_arena *memory) {
    const sf_design *design = whole->design;
    const int64_t candidates = whole->factors != NULL ? design->x->columns : 0;
    *part = (sf_unpenalised){.columns = SF_NEW(memory, int64_t, candidates), .problem = *whole};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t j = 0; j < candidates; j++) {
        part->columns[part->count] = j;
        part->count += whole->factors[j] == 0;
    }
    SF_TRY(sf_design_subset(design, part->count, part->columns, memory, &part->design));
    part->design.intercept = whole->free_intercept;
    part->problem.design = &part->design;
    part->problem.lambda = part->problem.l1 = 0;
    part->problem.factors = NULL;
    return STEADFIT_OK;
}

steadfit_status sf_unpenalised_fit(const sf_unpenalised *part, const sf_problem *whole,
                                   sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &part->problem;
    const int32_t outputs = problem->loss.outputs;
    steadfit_error *error = whole->design->run->error;
    sf_solution fitted = {.coefficients = SF_NEW(&memory, double, sf_problem_size(problem)),
                          .scores = solution->scores};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (sf_problem_size(problem) == 0) {
        return STEADFIT_OK;
    }
    const sf_stopping stopping = sf_stopping_for(problem, TOLERANCE);
    SF_TRY(sf_solve_exactly(problem, &stopping, NULL, &fitted));
    if (part->count > 0 && problem->loss.kind->never_zero && fitted.objective < SEPARATED) {
        return SF_FAIL(error, STEADFIT_FIT_FAILED,
                       "the columns with a penalty factor of 0 separate the classes, so their "
                       "weights grow without limit; give them a positive factor");
    }
    for (int64_t j = 0; j < sf_design_width(&part->design); j++) {
        const int64_t column = j < part->count ? part->columns[j] : whole->design->x->columns;
        memcpy(solution->coefficients + column * outputs, fitted.coefficients + j * outputs,
               (size_t)outputs * sizeof(double));
    }
    return STEADFIT_OK;
}
