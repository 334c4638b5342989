/* The problem that every solver is given:
 *
 *   F(w, b) = sum_i weight_i loss(z_i . (w, b) + offset_i, y_i) / total_weight + penalty
 *
 * The functions here leave out the penalty's L1 part, which has no gradient. */
#ifndef SF_OBJECTIVE_PROBLEM_H
#define SF_OBJECTIVE_PROBLEM_H

#include "linalg/pass.h"
#include "objective/losses/loss.h"
#include "objective/penalty.h"

struct sf_problem {
    const sf_design *design;
    sf_loss loss;
    const double *targets;
    const double *weights; /* NULL for all 1 */
    const double *offsets; /* NULL for none; one output only. Stored scores leave them out. */
    double total_weight;   /* the weights' sum; a refit without some rows may keep the whole's */
    sf_penalty penalty;
};

/* A problem owns nothing, so it is a value. These derive one problem from another. */

/* With the same rows in another view. */
static inline sf_problem sf_problem_on(sf_problem problem, const sf_design *design) {
    problem.design = design;
    return problem;
}

static inline sf_problem sf_problem_with_penalty(sf_problem problem, sf_penalty penalty) {
    problem.penalty = penalty;
    return problem;
}

/* With its kinks rounded over this width, and other offsets. */
static inline sf_problem sf_problem_smoothed(sf_problem problem, double rounding,
                                             const double *offsets) {
    problem.loss.rounding = rounding;
    problem.offsets = offsets;
    return problem;
}

/* The mean loss alone. */
static inline sf_problem sf_problem_unpenalised(const sf_problem *problem) {
    return sf_problem_with_penalty(*problem,
                                   (sf_penalty){.free_intercept = problem->penalty.free_intercept});
}

/* For a job that has its own threads, monitor and error. Check `memory`. */
static inline sf_problem sf_problem_bind(const sf_problem *problem, const sf_run *run,
                                         sf_arena *memory) {
    return sf_problem_on(*problem, sf_design_bind(problem->design, run, memory));
}

/* This process's rows, which the arrays are for. */
static inline int64_t sf_problem_rows(const sf_problem *problem) {
    return problem->design->x->rows;
}

/* All processes' rows, which choices go by. */
static inline int64_t sf_problem_global_rows(const sf_problem *problem) {
    return sf_global_rows(problem->design->x);
}

/* The number of coefficients. */
static inline int64_t sf_problem_size(const sf_problem *problem) {
    return sf_design_width(problem->design) * problem->loss.outputs;
}

/* How many of them, from the first, the penalty covers. */
static inline int64_t sf_problem_penalised(const sf_problem *problem) {
    return sf_problem_size(problem) - (problem->penalty.free_intercept ? problem->loss.outputs : 0);
}

static inline double sf_problem_weight(const sf_problem *problem, int64_t row) {
    return problem->weights != NULL ? problem->weights[row] : 1;
}

/* The row's share of the mean. */
static inline double sf_problem_share(const sf_problem *problem, int64_t row) {
    return sf_problem_weight(problem, row) * (1 / problem->total_weight);
}

static inline sf_range sf_problem_all(const sf_problem *problem) {
    return (sf_range){0, sf_problem_rows(problem)};
}

static inline double sf_problem_offset(const sf_problem *problem, int64_t row) {
    return problem->offsets != NULL ? problem->offsets[row] : 0;
}

/* With the identity link: what the score is to predict, beside the offset. */
static inline double sf_problem_net_target(const sf_problem *problem, int64_t row) {
    return problem->targets[row] - sf_problem_offset(problem, row);
}

/* Some rows' scores as predictions are made from them. That is `scores` itself without offsets, and
 * otherwise `room`, which gets the sums. Both start at the first of those rows. */
const double *sf_problem_full_scores(const sf_problem *problem, sf_range rows, const double *scores,
                                     double *room);

/* Some rows' losses at their scores, with their offsets and targets, unweighted. The arrays start
 * at the first of those rows; `values` or `curvatures` may be NULL. */
void sf_problem_losses(const sf_problem *problem, sf_range rows, const double *scores,
                       double *values, double *slopes, double *curvatures);

/* The same for all local rows, which threads share. */
void sf_problem_all_losses(const sf_problem *problem, const double *scores, double *values,
                           double *slopes, double *curvatures);

/* The slopes alone, at `count` scores for each row of a loss with one output. The two scratch
 * arrays are as long as the scores. */
void sf_problem_slopes_side_by_side(const sf_problem *problem, sf_range rows, int32_t count,
                                    const double *scores, double *const scratch[2], double *slopes);

/* The convex conjugates of some rows' losses, with their offsets, at -duals. */
void sf_problem_conjugates(const sf_problem *problem, sf_range rows, const double *duals,
                           double *values);

/* One row's slope, for one output, with little delay. */
static inline double sf_problem_slope(const sf_problem *problem, int64_t row, double score) {
    return problem->loss.kind->slope(
        problem->loss.parameter, score + sf_problem_offset(problem, row), problem->targets[row]);
}

/* The score that, with the mean offset, predicts the mean target, or even odds. */
double sf_problem_typical_score(const sf_problem *problem);

/* Multiplies each row's `per_row` numbers by its share of the mean, in place. */
void sf_problem_weigh(const sf_problem *problem, sf_range rows, int32_t per_row, double *values);

/* The rows' part of a weighted mean of one number for each row. */
double sf_problem_mean(const sf_problem *problem, sf_range rows, const double *values);

/* The summed weight of the rows that this process holds. */
double sf_problem_local_weight(const sf_problem *problem);

/* The distance between scores over which a kink's change of slope is felt: 1 for classes, and
 * otherwise the targets' mean distance from their mean. */
double sf_problem_kink_width(const sf_problem *problem);

/* The loss's curvature for choosing sizes and methods: its largest, that of a rounded kink, or
 * with a log link that at the mean target. */
double sf_problem_curvature(const sf_problem *problem);

/* A weighted mean over all processes' rows. */
static inline double sf_problem_global_mean(const sf_problem *problem, const double *values) {
    const sf_range own = {0, sf_problem_rows(problem)};
    return sf_rows_sum(problem->design->x, sf_problem_mean(problem, own, values));
}

/* An estimate of the condition number over n, for unscaled rows: |x|^2 beta / (lambda n). */
double sf_problem_condition(const sf_problem *problem);

/* Coefficients, and what a pass computes from them. */
typedef struct sf_point {
    double *coefficients;
    double *scores;
    double *gradient;   /* NULL if unwanted */
    double *curvatures; /* the loss's own, unweighted; NULL if unwanted */
    double objective;
} sf_point;

/* Fills the point from its coefficients, in one pass. */
void sf_problem_evaluate(const sf_problem *problem, sf_passes *passes, sf_point *point);

/* The same, trusting the point's scores. Without a gradient it reads no rows. */
void sf_problem_evaluate_scored(const sf_problem *problem, sf_passes *passes, sf_point *point);

/* product = (the Hessian of F, at these curvatures) vector, in one pass. */
void sf_problem_hessian_product(const sf_problem *problem, sf_passes *passes,
                                const double *curvatures, const double *vector, double *product);

/* One output's entry on the diagonal of each row's Hessian, weighted. Here and above, a quadratic
 * loss needs no curvatures. */
void sf_problem_output_curvatures(const sf_problem *problem, const double *curvatures,
                                  int32_t output, double *result);

/* The mean of those over the outputs. */
void sf_problem_row_curvatures(const sf_problem *problem, const double *curvatures, double *result);

/* A simplex ignores a shift of all of a column's weights. This takes the shift out of a vector,
 * which keeps the iterates where the optimum lies. Other outputs are left alone. */
void sf_remove_common_shift(const sf_problem *problem, double *vector);

#endif
