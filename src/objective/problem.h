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

/* The same problem, for a job that has its own threads, monitor and error. Check `memory`. */
static inline sf_problem sf_problem_bind(const sf_problem *problem, const sf_run *run,
                                         sf_arena *memory) {
    sf_problem bound = *problem;
    bound.design = sf_design_bind(problem->design, run, memory);
    return bound;
}

/* This process's rows, which the arrays are for. */
static inline int64_t sf_problem_rows(const sf_problem *problem) {
    return problem->design->x->rows;
}

/* All processes' rows, which choices go by. */
static inline int64_t sf_problem_global_rows(const sf_problem *problem) {
    return sf_global_rows(problem->design->x);
}

static inline steadfit_cluster *sf_problem_cluster(const sf_problem *problem) {
    return sf_cluster_of(problem->design->x);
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

/* The mean loss alone, as a problem. */
static inline sf_problem sf_problem_unpenalised(const sf_problem *problem) {
    sf_problem loss_alone = *problem;
    loss_alone.penalty = (sf_penalty){.free_intercept = problem->penalty.free_intercept};
    return loss_alone;
}

/* Multiplies each row's `per_row` numbers by its share of the mean, in place. */
void sf_problem_weigh(const sf_problem *problem, sf_range rows, int32_t per_row, double *values);

/* The rows' part of a weighted mean of one number for each row. */
double sf_problem_mean(const sf_problem *problem, sf_range rows, const double *values);

/* The summed weight of the rows that this process holds. */
double sf_problem_local_weight(const sf_problem *problem);

/* The distance between scores over which a kink's change of slope is felt: 1 for classes, and
 * otherwise the targets' mean distance from their mean. */
double sf_problem_kink_width(const sf_problem *problem);

/* The loss's curvature for choosing sizes and methods: its largest, or that of a rounded kink. */
double sf_problem_curvature(const sf_problem *problem);

/* That mean, over all processes' rows. */
static inline double sf_problem_global_mean(const sf_problem *problem, const double *values) {
    const sf_range own = {0, sf_problem_rows(problem)};
    return sf_total(sf_problem_cluster(problem), sf_problem_mean(problem, own, values));
}

/* The stiffness of a typical unscaled row against the loss's own: about |x|^2 beta / (lambda n). */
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

/* Multiplies each row's entry of `vectors` by the loss's Hessian at that row, unweighted. */
void sf_curve(int64_t rows, int32_t outputs, const double *curvatures, const double *vectors,
              double *products);

/* That Hessian's diagonal entry, from what the loss gave for the same output. */
static inline double sf_own_curvature(int32_t outputs, double given) {
    return outputs == 1 ? given : given * (1 - given);
}

/* That entry for each row, weighted. Here and above, a quadratic loss needs no curvatures. */
void sf_problem_output_curvatures(const sf_problem *problem, const double *curvatures,
                                  int32_t output, double *result);

/* The mean of those over the outputs. */
void sf_problem_row_curvatures(const sf_problem *problem, const double *curvatures, double *result);

/* Softmax ignores a shift of all of a column's weights. This takes the shift out of a vector,
 * which keeps the iterates where the optimum lies. With one output it does nothing. */
void sf_remove_common_shift(const sf_problem *problem, double *vector);

#endif
