#include "fit/guarantees.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "bounds/margin.h"
#include "bounds/recurrence.h"
#include "bounds/rlm.h"
#include "bounds/sgd.h"
#include "dataset/schema.h"
#include "fit/tuning/tuning.h"
#include "linalg/design.h"
#include "linalg/panels.h"
#include "model/model.h"
#include "model/predict.h"

/* What the solver's slack may add to a certified gamma, if double precision allows. */
static const double SLACK_SHARE = 0.005;
static const double TIGHTEST_TOLERANCE = 1e-13;

/* ---- Hypotheses ------------------------------------------------------------------------ */

static double largest_size(const sf_problem *problem, const double *values) {
    return sf_rows_max(problem->design->x,
                       problem->loss.kernels->largest_size(sf_problem_rows(problem), values));
}

static sf_data_dependence dependence_of(const sf_fit *fit) {
    const sf_loss_kind *loss = fit->spec->task.loss;
    const bool certified = fit->spec->bounds.certifies;
    const steadfit_model *start = fit->spec->resumed;
    sf_data_dependence dependent = {.lambda = fit->tuning != NULL || fit->l1_path != NULL};
    dependent.row_norm = !certified;
    dependent.target_bound = !certified && loss->task == SF_REGRESSION;
    dependent.classes = loss->task == SF_MANY_CLASSES && !fit->spec->bounds.declares_classes;
    dependent.scaling = fit->spec->standardises;
    dependent.encoding = fit->basis != NULL ||
                         sf_schema_is_learned(start != NULL ? start->schema : fit->data->schema);
    dependent.loss_parameter = fit->spec->learns_loss_parameter;
    dependent.groups = fit->data->groups != NULL;
    dependent.selection = fit->selection != NULL;
    dependent.step |= fit->gradient.config.dependent.step;
    dependent.centers |= fit->gradient.config.dependent.centers;
    dependent.start |= fit->gradient.config.dependent.start;
    dependent.stop |= fit->gradient.config.dependent.stop;
    return dependent;
}

/* Without --certify, R and Y are still NaN. */
static sf_hypotheses stated_hypotheses(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    const sf_bounds_spec *bounds = &fit->spec->bounds;
    /* A LIBSVM file is as wide as its highest index. */
    const bool open_width = fit->spec->bounds.certifies && fit->data->origin == SF_FROM_LIBSVM;
    return (sf_hypotheses){.loss = &problem->loss,
                           .convex = true,
                           .rows = (double)sf_problem_global_rows(problem),
                           .size = open_width ? INFINITY : (double)sf_problem_size(problem),
                           .row_norm = bounds->row_norm,
                           .target_bound = bounds->target_bound,
                           .has_copies = fit->data->originals != NULL,
                           .weighted = problem->weights != NULL || fit->class_weights != NULL,
                           .has_offsets = problem->offsets != NULL,
                           .free_intercept = problem->penalty.free_intercept,
                           .from_table = fit->data->origin == SF_FROM_TABLE,
                           .delta = bounds->delta,
                           .choices = fit->selection != NULL ? fit->selection->count : 1,
                           .dependent = dependence_of(fit)};
}

static steadfit_status read_extents(const sf_fit *fit, sf_hypotheses *hypotheses) {
    const sf_problem *problem = &fit->problem;
    SF_TRY(sf_design_longest_row(problem->design, &hypotheses->row_norm));
    hypotheses->target_bound = largest_size(problem, problem->targets);
    return STEADFIT_OK;
}

steadfit_status sf_fit_hypotheses(const sf_fit *fit, sf_hypotheses *hypotheses) {
    *hypotheses = stated_hypotheses(fit);
    return fit->spec->bounds.certifies ? STEADFIT_OK : read_extents(fit, hypotheses);
}

/* ---- The exact solver ------------------------------------------------------------------ */

static double least_factor(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    if (problem->penalty.factors == NULL) {
        return 1;
    }
    /* Another row of a LIBSVM file may bring a feature that no name covers. */
    const bool may_be_unnamed =
        fit->data->origin == SF_FROM_LIBSVM && fit->spec->penalty.factors_are_named;
    double least = may_be_unnamed ? 1 : INFINITY;
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        least = sf_min(least, problem->penalty.factors[j]);
    }
    return least;
}

static sf_rlm rlm_of(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    return (sf_rlm){.lambda = problem->penalty.lambda,
                    .l1 = problem->penalty.l1,
                    .least_factor = least_factor(fit),
                    .has_factors = problem->penalty.factors != NULL,
                    .has_bounds = problem->penalty.bounds != NULL,
                    .excludes_zero = sf_bounds_exclude_zero(fit->spec, fit->data),
                    .tolerance = fit->stopping.tolerance,
                    .floor = fit->stopping.floor,
                    .reached = fit->solution.converged && fit->solution.gap_proven};
}

double sf_certified_tolerance(const sf_fit *fit) {
    const sf_hypotheses hypotheses = stated_hypotheses(fit);
    const double convexity = fit->problem.penalty.lambda * least_factor(fit);
    const double wanted = sf_rlm_tolerance(&hypotheses, convexity, SLACK_SHARE);
    return sf_max(TIGHTEST_TOLERANCE, wanted);
}

/* ---- Any solver ------------------------------------------------------------------------ */

steadfit_status sf_fit_stability(const sf_fit *fit, const sf_hypotheses *hypotheses,
                                 sf_stability *stability) {
    if (fit->gradient.has_stability) {
        *stability = fit->gradient.stability;
        return STEADFIT_OK;
    }
    if (!sf_fit_is_exact(fit)) {
        return sf_sgd_stability(hypotheses, &fit->gradient.config, sf_fit_run(fit), stability);
    }
    const sf_rlm rlm = rlm_of(fit);
    *stability = sf_rlm_stability(hypotheses, &rlm);
    return STEADFIT_OK;
}

bool sf_fit_may_have_bounds(const sf_fit *fit) {
    const sf_hypotheses hypotheses = stated_hypotheses(fit);
    if (!sf_fit_is_exact(fit)) {
        return sf_gradient_obstacle(&hypotheses, &fit->gradient.config) == NULL;
    }
    const sf_rlm rlm = rlm_of(fit);
    return sf_rlm_obstacle(&hypotheses, &rlm) == NULL;
}

static steadfit_status add_stability(const sf_fit *fit, sf_guarantees *all) {
    sf_hypotheses hypotheses = stated_hypotheses(fit);
    if (sf_fit_may_have_bounds(fit)) {
        SF_TRY(sf_fit_hypotheses(fit, &hypotheses));
    }
    SF_TRY(sf_fit_stability(fit, &hypotheses, &all->stability));
    if (sf_fit_is_exact(fit)) {
        const sf_rlm rlm = rlm_of(fit);
        sf_add_rlm_guarantees(all, &hypotheses, &rlm);
    } else {
        sf_add_sgd_guarantees(all, &hypotheses, &fit->gradient.config);
    }
    sf_add_gap_guarantees(all, &hypotheses, sf_fit_loss(fit));
    return STEADFIT_OK;
}

/* The norm of the raw weights, with the intercept less the cut as one more. */
static steadfit_status measure_weights(const sf_fit *fit, double cut, double *norm) {
    const sf_design *design = fit->problem.design;
    const int32_t outputs = fit->problem.loss.outputs;
    const int64_t size = sf_problem_size(&fit->problem);
    const double *raw = fit->solution.coefficients;
    SF_SCOPED_ARENA(memory);
    if (design->centers != NULL || design->scales != NULL) {
        double *folded = SF_NEW(&memory, double, size);
        if (folded == NULL) {
            return SF_OUT_OF_MEMORY(sf_fit_error(fit));
        }
        memcpy(folded, raw, (size_t)size * sizeof *raw);
        sf_design_to_raw(design, outputs, folded);
        raw = folded;
    }
    const int64_t columns = design->x->columns;
    double square = outputs == 1 ? sf_fit_run(fit)->kernels->dot(columns, raw, raw) : 0;
    for (int64_t j = 0; j < columns && outputs > 1; j++) {
        square += pow(sf_positive_score(&fit->spec->task, raw + j * outputs), 2);
    }
    const double intercept =
        design->intercept ? sf_positive_score(&fit->spec->task, raw + columns * outputs) : 0;
    *norm = sqrt(square + pow(intercept - cut, 2));
    return STEADFIT_OK;
}

typedef struct cosine_work {
    const sf_fit *fit;
    double cut;
    double norm;
    sf_margins margins;
} cosine_work;

/* Adds y w.x / (|w| |x|) for each row. Learned centres and scales are folded into w, and so is
 * the threshold, so that the bound is about the classifier that predicts. */
static void add_cosines(const void *context, sf_range rows, int part) {
    const cosine_work work = *(const cosine_work *)context;
    const sf_problem *problem = &work.fit->problem;
    const sf_task *task = &work.fit->spec->task;
    const double constant = problem->design->intercept || work.cut != 0;
    const double *scores = work.fit->solution.scores + rows.first * problem->loss.outputs;
    const double *targets = problem->targets + rows.first;
    const double *squares = problem->design->row_squares + rows.first;
    double cosines[SF_BLOCK_ROWS];
    if (problem->loss.outputs == 1) {
        for (int64_t i = 0; i < rows.count; i++) {
            cosines[i] = targets[i] * (scores[i] - work.cut);
        }
    } else {
        for (int64_t i = 0; i < rows.count; i++) {
            const double margin = sf_positive_score(task, scores + 2 * i) - work.cut;
            cosines[i] = targets[i] == task->classes.positive ? margin : -margin;
        }
    }
    for (int64_t i = 0; i < rows.count; i++) {
        const double lengths = work.norm * sqrt(squares[i] + constant);
        cosines[i] = lengths > 0 ? cosines[i] / lengths : 0;
    }
    sf_margins_add(&work.margins, part, rows.count, cosines);
}

static steadfit_status add_margin(const sf_fit *fit, sf_guarantees *all) {
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_problem_rows(&fit->problem);
    const int parts = sf_row_loop_threads(sf_fit_run(fit), rows);
    cosine_work work = {.fit = fit,
                        .cut = sf_score_cut(&fit->spec->task, fit->spec->threshold),
                        .margins = sf_margins_create(parts, &memory)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(measure_weights(fit, work.cut, &work.norm));
    SF_TRY(sf_for_each_block(sf_fit_run(fit), (sf_blocking){rows, SF_BLOCK_ROWS, parts, 0},
                             add_cosines, &work));
    sf_margins_sum_over_rows(fit->problem.design->x, &work.margins);
    const sf_hypotheses hypotheses = stated_hypotheses(fit);
    return sf_add_margin_guarantee(all, &hypotheses, &work.margins)
               ? STEADFIT_OK
               : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

steadfit_status sf_fit_guarantees(const sf_fit *fit, sf_guarantees *all) {
    all->count = 0;
    SF_TRY(add_stability(fit, all));
    return fit->spec->task.classes.count == 2 ? add_margin(fit, all) : STEADFIT_OK;
}
