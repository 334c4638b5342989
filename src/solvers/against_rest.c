/* Each class against the rest. F is the sum of the classes' own, and so is its gap. */
#include "base/error.h"
#include "platform/jobs.h"
#include "solvers/solver.h"

typedef struct splitting {
    const sf_problem *problem;
    sf_stopping stopping;
    const char *method;
    sf_solution *whole;
    sf_solution *outcomes; /* of each class, without its arrays */
} splitting;

static void copy_strided(int64_t count, const double *from, int64_t from_stride, double *to,
                         int64_t to_stride) {
    for (int64_t k = 0; k < count; k++) {
        to[k * to_stride] = from[k * from_stride];
    }
}

static steadfit_status solve_class(void *context, int64_t class, int worker, const sf_run *run) {
    (void)worker;
    SF_SCOPED_ARENA(memory);
    const splitting *work = context;
    const int32_t classes = work->problem->loss.outputs;
    const int64_t rows = sf_problem_rows(work->problem);
    const int64_t width = sf_design_width(work->problem->design);
    sf_problem two = sf_problem_bind(work->problem, run, &memory);
    double *signs = SF_NEW(&memory, double, rows);
    sf_solution *own = &work->outcomes[class];
    own->coefficients = SF_NEW(&memory, double, width);
    own->scores = SF_NEW(&memory, double, rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int64_t i = 0; i < rows; i++) {
        signs[i] = sf_sign_against_rest(work->problem->targets[i], (int32_t) class);
    }
    two.loss = sf_loss_of_each_class(&work->problem->loss);
    two.targets = signs;
    copy_strided(width, work->whole->coefficients + class, classes, own->coefficients, 1);
    SF_TRY(sf_solve(&two, &work->stopping, work->method, own));
    copy_strided(width, own->coefficients, 1, work->whole->coefficients + class, classes);
    copy_strided(rows, own->scores, 1, work->whole->scores + class, classes);
    return STEADFIT_OK;
}

/* A run that resumes finds the earlier classes at their optima. */
static steadfit_status solve_in_turn(splitting *work, const sf_stopping *stopping) {
    const sf_run *run = work->problem->design->run;
    for (int32_t k = 0; k < work->problem->loss.outputs; k++) {
        SF_TRY(solve_class(work, k, 0, run));
        work->whole->method = work->outcomes[k].method;
        SF_TRY(sf_offer_iterate(stopping, work->whole->coefficients, NULL, 0));
    }
    return STEADFIT_OK;
}

steadfit_status sf_solve_against_rest(const sf_problem *problem, const sf_stopping *stopping,
                                      const char *method, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    const sf_run *run = problem->design->run;
    const int32_t classes = problem->loss.outputs;
    splitting work = {problem, *stopping, method, solution, SF_NEW(&memory, sf_solution, classes)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    work.stopping.floor /= classes;
    work.stopping.saved = NULL;
    SF_TRY(stopping->saved != NULL
               ? solve_in_turn(&work, stopping)
               : sf_run_jobs(run, "fitting each class", classes, sf_exact_cost(problem) / classes,
                             solve_class, &work));
    solution->objective = solution->gap = 0;
    solution->gap_proven = solution->converged = true;
    for (const sf_solution *own = work.outcomes; own < work.outcomes + classes; own++) {
        solution->objective += own->objective;
        solution->gap += own->gap;
        solution->gap_proven &= own->gap_proven;
        solution->converged &= own->converged;
        solution->method = own->method;
        solution->iterations += own->iterations;
        solution->passes += own->passes;
    }
    return STEADFIT_OK;
}
