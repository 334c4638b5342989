/* Cross-validation along a path. Each fold has a warm path of its own, at the same values of l1. */
#include <math.h>

#include "base/error.h"
#include "fit/tuning/tuning.h"
#include "fit/validation.h"
#include "solvers/proximal/path.h"

/* Held-out losses move by far less than their standard error when folds are solved further. */
static const double FOLD_TOLERANCE = 1e-4;

/* What a point of a path costs, roughly, in passes. */
static const double PASSES_PER_POINT = 3;

/* One fold at one l1. Rows times points would be too many losses to keep, so these sums stand in.
 * With a unit's weight w, copies c, and loss less the fold's mean d, `moments` has the sums of
 * w^2 / c, times 1, d and d^2. */
typedef struct tally {
    double weight; /* 0 if the fold has no fit */
    double loss;
    double error;
    double moments[3];
} tally;

typedef struct folding {
    const sf_fit *fit;
    const sf_curve *curve;
    int32_t folds;
    tally *tallies; /* folds x points */
    sf_held_out *rows;
} folding;

static tally tally_fold(const sf_fit *fit, const sf_fold *fold, const double *scores,
                        const double *losses) {
    const sf_problem *problem = &fit->problem;
    const sf_units *units = fold->folds->units;
    const double sum = problem->loss.kernels->dot(sf_problem_rows(problem), fold->held, losses);
    tally sums = {.weight = fold->held_weight,
                  .loss = sf_rows_sum(problem->design->x, sum) / fold->held_weight,
                  .error = sf_error_rate(fit, fold->held, scores)};
    for (int64_t unit = 0; unit < units->count; unit++) {
        if (units->kind != SF_COPY_UNITS && fold->folds->of_unit[unit] != fold->number) {
            continue;
        }
        double weight = 0;
        double deviation = 0; /* times the weight */
        double one_copy = 0;
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            const int64_t row = units->rows[k];
            weight += fold->held[row] / problem->total_weight;
            deviation += fold->held[row] / problem->total_weight * (losses[row] - sums.loss);
            one_copy += units->leaving[row];
        }
        if (weight > 0) {
            sums.moments[0] += one_copy * weight;
            sums.moments[1] += one_copy * deviation;
            sums.moments[2] += one_copy * deviation * (deviation / weight);
        }
    }
    sf_rows_sum_array(problem->design->x, 3, sums.moments);
    return sums;
}

static steadfit_status trace_fold(void *context, const sf_fold *fold) {
    SF_SCOPED_ARENA(memory);
    SF_SCOPED_PATH(walk);
    const folding *work = context;
    const sf_fit *fit = work->fit;
    const int64_t rows = sf_problem_rows(&fit->problem);
    const int32_t outputs = fit->problem.loss.outputs;
    const int points = work->curve->count;
    double *losses = SF_NEW(&memory, double, rows);
    double *slopes = SF_NEW(&memory, double, (rows * outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(fold->refit.run->error);
    }
    sf_problem problem;
    SF_TRY(sf_refit_pose(&fold->refit, NULL, &memory, &problem));
    sf_stopping stopping = fit->stopping;
    stopping.tolerance = sf_min(FOLD_TOLERANCE, 100 * stopping.tolerance);
    const steadfit_status start =
        sf_path_start(&walk, &problem, &stopping, fit->spec->method, points);
    /* Unpenalised columns separate the other rows. No l1 then has a fit to score this fold by. */
    if (start == STEADFIT_FIT_FAILED) {
        return STEADFIT_OK;
    }
    SF_TRY(start);
    const double *scores = walk.solution.scores;
    tally *tallies = work->tallies + (int64_t)fold->number * points;
    for (int k = 0; k < points; k++) {
        SF_TRY(sf_path_solve(&walk, work->curve->points[k].l1));
        sf_lasso_catch_up(&walk.lasso);
        sf_problem_all_losses(&problem, scores, losses, slopes, NULL);
        tallies[k] = tally_fold(fit, fold, scores, losses);
    }
    if (work->rows != NULL) {
        sf_fold_copy_rows(fold, outputs, scores, work->rows->scores);
        sf_fold_copy_rows(fold, 1, losses, work->rows->losses);
    }
    return STEADFIT_OK;
}

static void serialise(sf_state *state, void *context) {
    const folding *work = context;
    SF_SERIALISE_ARRAY(state, work->tallies, (int64_t)work->folds * work->curve->count);
    if (work->rows != NULL) {
        sf_held_out_serialise(state, &work->fit->problem, work->rows);
    }
}

/* The standard error is the one that sf_mean would give for all the units' losses. */
static void pool_folds(const folding *work, int k, sf_l1_path *path) {
    const int64_t points = work->curve->count;
    const tally *tallies = work->tallies + k;
    double total = 0;
    for (int32_t fold = 0; fold < work->folds; fold++) {
        total += tallies[fold * points].weight;
    }
    double loss = 0;
    double error = 0;
    for (int32_t fold = 0; fold < work->folds; fold++) {
        const tally *own = &tallies[fold * points];
        loss += own->weight / total * own->loss;
        error += own->weight / total * own->error;
    }
    double concentration = 0;
    double spread = 0;
    for (int32_t fold = 0; fold < work->folds; fold++) {
        const double *moments = tallies[fold * points].moments;
        const double shift = tallies[fold * points].loss - loss;
        concentration += moments[0];
        spread += moments[2] + shift * (2 * moments[1] + shift * moments[0]);
    }
    const double scored = total / work->fit->problem.total_weight;
    path->curve->points[k].risk = loss;
    path->curve->points[k].standard_error =
        sqrt(sf_max(spread, 0) / (scored * scored - concentration));
    path->points[k].error = error;
}

static steadfit_status count_unfitted(const folding *work, sf_l1_path *path) {
    for (int64_t fold = 0; fold < path->folds; fold++) {
        path->folds_left_out += work->tallies[fold * work->curve->count].weight == 0;
    }
    if (path->folds - path->folds_left_out >= sf_min_count(2, path->folds) && path->folds > 0) {
        return STEADFIT_OK;
    }
    return SF_FAIL(
        sf_fit_error(work->fit), STEADFIT_FIT_FAILED,
        "with a fold held out, the columns with a penalty factor of 0 separate the classes, which "
        "leaves too few folds; give them a positive factor, or more --path-folds");
}

/* If `rows` is not NULL, its scores and losses get each row's at the last point. */
static steadfit_status cross_validate(const sf_fit *fit, const sf_units *units, sf_l1_path *path,
                                      sf_held_out *rows) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    const int32_t outputs = problem->loss.outputs;
    path->folds = (int32_t)sf_min_count(path->folds, units->place.total);
    if (path->folds < 2) {
        return STEADFIT_OK;
    }
    const sf_folds folds = sf_deal_folds(problem, units, path->folds, &memory);
    path->folds = folds.count;
    folding work = {.fit = fit,
                    .curve = path->curve,
                    .folds = folds.count,
                    .tallies = SF_NEW(&memory, tally, ((int64_t)folds.count * path->curve->count)),
                    .rows = rows};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    /* Coordinate descent uses one thread, so even large folds gain from running side by side. */
    const double cost = PASSES_PER_POINT * sf_pass_cost(problem->design, outputs);
    SF_TRY(sf_cross_validate(&(sf_cross_validation){
        .refit = {.problem = problem, .renormalises = true, .levels = &units->sampling.levels},
        .folds = &folds,
        .used = folds.count,
        .job_cost = cost,
        .fit = trace_fold,
        .serialise = serialise,
        .context = &work}));
    SF_TRY(count_unfitted(&work, path));
    for (int k = 0; k < path->curve->count; k++) {
        pool_folds(&work, k, path);
    }
    return STEADFIT_OK;
}

steadfit_status sf_fold_l1_path(const sf_fit *fit, sf_l1_path *path) {
    SF_SCOPED_ARENA(memory);
    const sf_sampling sampling = sf_fit_sampling(fit);
    const sf_units units = sf_units_create(&fit->problem, &sampling, &memory);
    return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit))
                         : cross_validate(fit, &units, path, NULL);
}

steadfit_status sf_fold_l1_choice(sf_fit *fit) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    const int32_t outputs = problem->loss.outputs;
    const int32_t folds = fit->l1_path->folds;
    const sf_sampling sampling = sf_fit_sampling(fit);
    const sf_units units = sf_units_create(problem, &sampling, &memory);
    sf_held_out rows = {.method = SF_HELD_OUT_K_FOLD,
                        .estimator = sampling.times != NULL ? "forward" : "k-fold",
                        .how = sampling.times != NULL ? SF_FORWARD_HOW : "cross-validation",
                        .scores = SF_NEW(&memory, double, (sf_problem_rows(problem) * outputs)),
                        .losses = SF_NEW(&memory, double, sf_problem_rows(problem)),
                        .alone = units.alone,
                        .folds = folds,
                        .folds_fitted = folds};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t i = 0; i < sf_problem_rows(problem) * outputs; i++) {
        rows.scores[i] = rows.losses[i / outputs] = NAN;
    }
    sf_curve choice = {.count = 1, .points = &(sf_candidate){.l1 = problem->penalty.l1}};
    sf_l1_path single = {.curve = &choice, .points = &(sf_l1_point){0}, .folds = folds};
    SF_TRY(cross_validate(fit, &units, &single, &rows));
    return sf_fit_keep_held_out(fit, &rows);
}
