/* The parameters of a run, in a form whose steps cost only a row's entries. The weights are
 * scale * v, so decay and projection change one number; so do L1 and averaging (kernels/steps.h).
 *
 * Parameters are outputs x columns weights, then any intercepts, which are kept as they are. */
#ifndef SF_SOLVERS_STOCHASTIC_ITERATE_H
#define SF_SOLVERS_STOCHASTIC_ITERATE_H

#include "kernels/kernels.h"
#include "platform/stages.h"

typedef struct sf_shape {
    int64_t columns;
    int32_t outputs;
    int32_t intercepts;   /* 0, or one for each output */
    bool free_intercept;  /* no penalty reaches them */
    bool holds_intercept; /* instead, every row ends with an entry that stands for the 1 */
} sf_shape;

static inline int64_t sf_shape_weights(sf_shape shape) {
    return shape.columns * shape.outputs;
}

static inline int64_t sf_shape_size(sf_shape shape) {
    return sf_shape_weights(shape) + shape.intercepts;
}

typedef struct sf_iterate {
    const sf_step_kernels *kernels;
    sf_shape shape;
    sf_lazy_vector v;
    double *intercepts;
    double scale;
    double least_scale;
    bool measures;
    double squares;      /* |v|^2, if it measures */
    double total_weight; /* of the iterates in the sum */
} sf_iterate;

/* Starts at 0. */
sf_iterate sf_iterate_create(const sf_kernels *kernels, sf_shape shape, bool averages,
                             bool projects, sf_arena *memory);

void sf_iterate_serialise(sf_state *state, sf_iterate *iterate, bool averages);

/* Makes v.stored the parameters themselves, and v.sum their weighted sum, in O(size). */
void sf_iterate_flush(sf_iterate *iterate);

static inline void sf_iterate_keep_scale(sf_iterate *iterate) {
    if (iterate->scale < iterate->least_scale) {
        sf_iterate_flush(iterate);
    }
}

/* One output's weights . x_row */
static inline double sf_iterate_dot(const sf_iterate *iterate, int32_t output, const sf_matrix *x,
                                    int64_t row, const sf_upcoming *upcoming) {
    const double *stored = iterate->v.stored + output * iterate->shape.columns;
    return iterate->scale * iterate->kernels->dot(x, row, stored, iterate->v.threshold, upcoming);
}

/* One output's weights += factor x_row */
static inline void sf_iterate_add(sf_iterate *iterate, int32_t output, const sf_matrix *x,
                                  int64_t row, double factor) {
    sf_lazy_vector part = iterate->v;
    part.stored += output * iterate->shape.columns;
    part.sum += part.sum_factor != 0 ? output * iterate->shape.columns : 0;
    iterate->squares +=
        iterate->kernels->add(x, row, factor * (1 / iterate->scale), &part, iterate->measures);
}

/* parameters += factor vector */
void sf_iterate_add_all(sf_iterate *iterate, double factor, const double *vector);

/* Multiplies the weights, and the intercepts too if `all` or they are penalised. */
static inline void sf_iterate_multiply(sf_iterate *iterate, double factor, bool all) {
    for (int32_t k = 0; (all || !iterate->shape.free_intercept) && k < iterate->shape.intercepts;
         k++) {
        iterate->intercepts[k] *= factor;
    }
    iterate->scale *= factor;
    sf_iterate_keep_scale(iterate);
}

/* Moves each penalised parameter towards 0. It costs O(size) beside a sum or a projection. */
void sf_iterate_shrink(sf_iterate *iterate, double threshold);

void sf_iterate_project(sf_iterate *iterate, double radius);

/* sum += weight parameters */
void sf_iterate_record(sf_iterate *iterate, double weight);

/* The average so far of a flushed iterate, or the parameters if nothing was recorded. */
void sf_iterate_output(const sf_iterate *iterate, double *output);

#endif
