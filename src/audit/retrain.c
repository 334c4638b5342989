#include "audit/retrain.h"

#include <string.h>

#include "base/error.h"
#include "linalg/paging.h"
#include "linalg/sampling.h"
#include "solvers/solver.h"
#include "solvers/subsample.h"

static const double FITS_PER_TUNING = 5;

/* Entries of data that each thread may copy. */
static const double LARGEST_COPY = 1 << 22;

/* A choice by the bound stands, since no bound holds for weighted rows. */
static bool chooses_again(const sf_retrainer *retrainer) {
    const sf_tunes tunes = retrainer->original->spec->tunes;
    return tunes == SF_TUNE_L1 || (tunes == SF_TUNE_LAMBDA && !retrainer->keeps_lambda);
}

steadfit_status sf_retrainer_start(sf_retrainer *retrainer, int64_t refits) {
    const sf_fit *original = retrainer->original;
    const bool tunes = chooses_again(retrainer);
    retrainer->cost = sf_fit_job_cost(original) * (tunes ? FITS_PER_TUNING : 1);
    return tunes ? STEADFIT_OK : sf_shared_preconditioner(original, refits, &retrainer->hessian);
}

static void start_warm(const sf_retrainer *retrainer, sf_fit *fit) {
    const sf_design *design = fit->problem.design;
    const int32_t outputs = fit->problem.loss.outputs;
    double *coefficients = fit->solution.coefficients;
    memcpy(coefficients, retrainer->start,
           (size_t)sf_problem_size(&fit->problem) * sizeof *coefficients);
    /* A rare column may have lost all its rows, and only the penalty would move its weight. */
    for (int64_t j = 0; j < design->x->columns && design->centers != NULL; j++) {
        if (design->centers[j] == 0) {
            memset(coefficients + j * outputs, 0, (size_t)outputs * sizeof *coefficients);
        }
    }
    sf_design_from_raw(design, outputs, coefficients);
    if (retrainer->hessian.factor != NULL) {
        fit->solution.preconditioner = &retrainer->hessian;
    }
}

/* Gradient methods go by the rows' numbers, and a ridge takes too few passes. */
static bool is_worth_copying(const sf_fit *fit) {
    const sf_matrix *x = fit->problem.design->x;
    return sf_fit_is_exact(fit) && fit->problem.weights != NULL &&
           !fit->problem.loss.kind->quadratic && !sf_must_stream(x) &&
           (double)sf_global_entries(x) <= LARGEST_COPY;
}

/* A resample lacks over a third of the rows, which every pass would read in vain. */
static steadfit_status solve_drawn_rows(sf_fit *fit) {
    SF_SCOPED_ARENA(memory);
    const sf_problem whole = fit->problem;
    int64_t *rows = SF_NEW(&memory, int64_t, sf_problem_rows(&whole) + 1);
    const int64_t count =
        rows != NULL ? sf_list_positive(sf_problem_rows(&whole), whole.weights, rows) : 0;
    sf_passes passes = sf_passes_create(whole.design, whole.loss.outputs, &memory);
    sf_row_subset drawn;
    sf_row_subset_copy(&whole, count, rows, &memory, &drawn);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    fit->problem = drawn.problem;
    const steadfit_status status = sf_fit_solve_untuned(fit, SF_FOR_REFIT);
    const sf_loss learned = fit->problem.loss;
    fit->problem = whole;
    fit->problem.loss = learned;
    SF_TRY(status);
    sf_passes_run(&passes, (sf_pass){.coefficients = fit->solution.coefficients,
                                     .scores = fit->solution.scores});
    return STEADFIT_OK;
}

steadfit_status sf_retrain(const sf_retrainer *retrainer, sf_draw draw, const sf_run *run,
                           sf_arena *memory, sf_fit *fit) {
    const sf_fit *original = retrainer->original;
    /* A certified run learns nothing but its coefficients, so its shrunk rows serve again. */
    SF_TRY(original->spec->bounds.certifies
               ? sf_fit_pose_like(run, original, draw, memory, fit)
               : sf_fit_pose(run, original->spec, original->data, draw, memory, fit));
    if (retrainer->keeps_lambda) {
        fit->problem.penalty.lambda = original->problem.penalty.lambda;
        fit->tuning = original->tuning;
    }
    if (sf_refits_start_warm(original)) {
        start_warm(retrainer, fit);
    }
    if (chooses_again(retrainer)) {
        return sf_fit_solve(fit, SF_FOR_REFIT);
    }
    return is_worth_copying(fit) ? solve_drawn_rows(fit) : sf_fit_solve_untuned(fit, SF_FOR_REFIT);
}
