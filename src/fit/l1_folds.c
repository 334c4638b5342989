/* Cross-validation along a path. Each fold is a set of weights on the same rows, and has a warm
 * path of its own at the same values of l1. */
#include <string.h>

#include "base/error.h"
#include "fit/l1_path.h"
#include "fit/validation.h"
#include "model/predict.h"
#include "solvers/proximal/path.h"

/* Held-out losses move by far less than their standard error when folds are solved further. */
static const double FOLD_TOLERANCE = 1e-4;

/* What a point of a path costs, roughly, in passes. */
static const double PASSES_PER_POINT = 3;

typedef struct folding {
    const sf_fit *fit;
    const sf_l1_path *path;
    sf_folds folds;
    sf_held_out *rows;
    double *sizes;  /* the weight that each fold holds out; NaN if it could not be fitted */
    double *losses; /* folds x points */
    double *errors;
} folding;

double sf_l1_error_rate(const sf_fit *fit, const double *weights, const double *scores) {
    const sf_problem *problem = &fit->problem;
    const int32_t outputs = problem->loss.outputs;
    const sf_range all = {0, fit->spec->task.classes.count > 0 ? sf_problem_rows(problem) : 0};
    double wrong = 0;
    double total = 0;
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        double decided[SF_BLOCK_ROWS];
        sf_decide(&fit->spec->task, fit->spec->threshold, rows.count, scores + done * outputs,
                  decided);
        for (int64_t i = done; i < done + rows.count; i++) {
            const double given = weights != NULL ? weights[i] : 1;
            const double weight = isnan(scores[i * outputs]) ? 0 : given;
            wrong += decided[i - done] != sf_row_class(fit, i) ? weight : 0;
            total += weight;
        }
    }
    SF_SUM_EACH(sf_problem_cluster(problem), &wrong, &total);
    return total > 0 ? wrong / total : NAN;
}

static steadfit_status trace_fold(void *context, const sf_fold *turn) {
    SF_SCOPED_ARENA(memory);
    SF_SCOPED_PATH(walk);
    const folding *work = context;
    const sf_fit *fit = work->fit;
    const sf_problem *whole = &fit->problem;
    const int64_t rows = sf_problem_rows(whole);
    const sf_run *run = turn->refit.run;
    const int32_t fold = turn->number;
    const double *held = turn->held;
    double *losses = SF_NEW(&memory, double, rows);
    double *slopes = SF_NEW(&memory, double, (rows * whole->loss.outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    sf_problem problem;
    SF_TRY(sf_refit_pose(&turn->refit, NULL, &memory, &problem));
    steadfit_cluster *cluster = sf_problem_cluster(whole);
    work->sizes[fold] = turn->held_weight;
    sf_stopping stopping = fit->stopping;
    stopping.tolerance = sf_min(FOLD_TOLERANCE, 100 * stopping.tolerance);
    const char *method = fit->spec->method;
    const steadfit_status start =
        sf_path_start(&walk, &problem, &stopping, method, work->path->count);
    /* Unpenalised columns separate the other rows. No l1 then has a fit to score this fold by. */
    if (start == STEADFIT_FIT_FAILED) {
        work->sizes[fold] = NAN;
        return STEADFIT_OK;
    }
    SF_TRY(start);
    for (int64_t k = 0, at = fold * work->path->count; k < work->path->count; k++, at++) {
        SF_TRY(sf_path_solve(&walk, work->path->points[k].l1));
        sf_lasso_catch_up(&walk.lasso);
        const double *scores = walk.solution.scores;
        whole->loss.kind->evaluate(&whole->loss, rows, scores, whole->targets, losses, slopes,
                                   NULL);
        work->losses[at] =
            sf_total(cluster, run->kernels->dot(rows, held, losses)) / work->sizes[fold];
        work->errors[at] = sf_l1_error_rate(fit, held, scores);
    }
    if (work->rows != NULL) {
        sf_fold_copy_rows(turn, whole->loss.outputs, walk.solution.scores, work->rows->scores);
        sf_fold_copy_rows(turn, 1, losses, work->rows->losses);
    }
    return STEADFIT_OK;
}

static void keep_folds(sf_state *state, void *context) {
    const folding *work = context;
    const sf_problem *problem = &work->fit->problem;
    SF_KEEP_ARRAY(state, work->sizes, work->folds.count);
    SF_KEEP_ARRAY(state, work->losses, work->folds.count * work->path->count);
    SF_KEEP_ARRAY(state, work->errors, work->folds.count * work->path->count);
    if (work->rows != NULL) {
        sf_held_out_serialise(state, problem, work->rows);
    }
}

/* The standard error comes from the spread between the folds, so it respects groups. */
static void sum_up(const folding *work, int64_t k, sf_l1_point *point) {
    const int32_t folds = work->folds.count;
    const int64_t points = work->path->count;
    double total = 0;
    for (int32_t fold = 0; fold < folds; fold++) {
        total += work->sizes[fold];
    }
    point->loss = point->error = 0;
    for (int32_t fold = 0; fold < folds; fold++) {
        point->loss += work->sizes[fold] / total * work->losses[fold * points + k];
        point->error += work->sizes[fold] / total * work->errors[fold * points + k];
    }
    double variance = 0;
    for (int32_t fold = 0; fold < folds; fold++) {
        const double deviation = work->losses[fold * points + k] - point->loss;
        variance += work->sizes[fold] / total * deviation * deviation;
    }
    point->standard_error = sqrt(variance / (folds - work->path->folds_left_out - 1));
}

static steadfit_status leave_out_unfitted(const folding *work, sf_l1_path *path) {
    for (int32_t fold = 0; fold < path->folds; fold++) {
        if (isnan(work->sizes[fold])) {
            work->sizes[fold] = 0;
            path->folds_left_out++;
        }
    }
    if (path->folds - path->folds_left_out >= 2) {
        return STEADFIT_OK;
    }
    return SF_FAIL(
        sf_fit_error(work->fit), STEADFIT_FIT_FAILED,
        "with a fold held out, the columns with a penalty factor of 0 separate the classes, which "
        "leaves too few folds; give them a positive factor, or more --path-folds");
}

steadfit_status sf_fold_l1_path(const sf_fit *fit, const sf_units *units, sf_l1_path *path,
                                sf_held_out *rows) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    const int32_t outputs = problem->loss.outputs;
    const int32_t folds = path->folds = (int32_t)sf_min_count(path->folds, units->place.total);
    if (folds < 2) {
        return STEADFIT_OK;
    }
    folding work = {.fit = fit,

                    .path = path,
                    .folds = sf_deal_folds(problem, units, folds, &memory),
                    .rows = rows,
                    .sizes = SF_NEW(&memory, double, folds),
                    .losses = SF_NEW(&memory, double, (folds * path->count)),
                    .errors = SF_NEW(&memory, double, (folds * path->count))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    if (rows != NULL) {
        rows->method = SF_HELD_OUT_K_FOLD;
        rows->how = "cross-validation";
        rows->estimator = "k-fold";
        rows->folds = rows->folds_fitted = folds;
        for (int64_t i = 0; i < sf_problem_rows(problem) * outputs; i++) {
            rows->scores[i] = rows->losses[i / outputs] = NAN;
        }
    }
    /* Coordinate descent uses one thread, so even large folds gain from running side by side. */
    const double cost = PASSES_PER_POINT * sf_pass_cost(problem->design, outputs);
    SF_TRY(sf_cross_validate(&(sf_cross_validation){
        .refit = {.problem = problem, .renormalises = true, .levels = &units->sampling.levels},
        .folds = &work.folds,
        .used = folds,
        .job_cost = cost,
        .fit = trace_fold,
        .keep = keep_folds,
        .context = &work}));
    SF_TRY(leave_out_unfitted(&work, path));
    for (int64_t k = 0; k < path->count; k++) {
        sum_up(&work, k, &path->points[k]);
    }
    return STEADFIT_OK;
}
