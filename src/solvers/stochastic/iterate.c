#include "solvers/stochastic/iterate.h"

#include <math.h>

#include "base/scalar.h"

/* The running sum is a difference of terms that grow as 1 / scale, and loses that many digits. */
static const double LEAST_AVERAGING_SCALE = 1e-3;
static const double LEAST_SCALE = 1e-30;

sf_iterate sf_iterate_create(const sf_kernels *kernels, sf_shape shape, bool averages,
                             bool projects, sf_arena *memory) {
    double *stored = SF_NEW(memory, double, sf_shape_size(shape));
    return (sf_iterate){
        .kernels = kernels->steps,
        .shape = shape,
        .v = {.stored = stored, .sum = SF_NEW(memory, double, averages ? sf_shape_size(shape) : 1)},
        .intercepts = stored != NULL ? stored + sf_shape_weights(shape) : NULL,
        .scale = 1,
        .least_scale = averages ? LEAST_AVERAGING_SCALE : LEAST_SCALE,
        .measures = projects};
}

void sf_iterate_serialise(sf_state *state, sf_iterate *iterate, bool averages) {
    SF_SERIALISE_ARRAY(state, iterate->v.stored, sf_shape_size(iterate->shape));
    SF_SERIALISE_ARRAY(state, iterate->v.sum, averages ? sf_shape_size(iterate->shape) : 0);
    SF_SERIALISE(state, iterate->v.threshold);
    SF_SERIALISE(state, iterate->v.sum_factor);
    SF_SERIALISE(state, iterate->scale);
    SF_SERIALISE(state, iterate->squares);
    SF_SERIALISE(state, iterate->total_weight);
}

void sf_iterate_flush(sf_iterate *iterate) {
    iterate->squares =
        iterate->kernels->flush(sf_shape_weights(iterate->shape), iterate->scale, &iterate->v);
    iterate->scale = 1;
    iterate->v.threshold = 0;
    iterate->v.sum_factor = 0;
}

void sf_iterate_add_all(sf_iterate *iterate, double factor, const double *vector) {
    const sf_shape shape = iterate->shape;
    const sf_matrix lines = {.rows = shape.outputs, .columns = shape.columns, .values = vector};
    for (int32_t k = 0; k < shape.outputs; k++) {
        sf_iterate_add(iterate, k, &lines, k, factor);
    }
    for (int32_t k = 0; k < shape.intercepts; k++) {
        iterate->intercepts[k] += factor * vector[sf_shape_weights(shape) + k];
    }
}

void sf_iterate_shrink(sf_iterate *iterate, double threshold) {
    for (int32_t k = 0; !iterate->shape.free_intercept && k < iterate->shape.intercepts; k++) {
        iterate->intercepts[k] = sf_shrink(iterate->intercepts[k], threshold);
    }
    iterate->v.threshold += threshold / iterate->scale;
    if (iterate->measures || iterate->v.sum_factor != 0) {
        sf_iterate_flush(iterate);
    }
}

void sf_iterate_project(sf_iterate *iterate, double radius) {
    double squares = iterate->scale * iterate->scale * iterate->squares;
    for (int32_t k = 0; k < iterate->shape.intercepts; k++) {
        squares += iterate->intercepts[k] * iterate->intercepts[k];
    }
    if (squares > radius * radius) {
        sf_iterate_multiply(iterate, radius / sqrt(squares), true);
    }
}

void sf_iterate_record(sf_iterate *iterate, double weight) {
    if (iterate->v.threshold != 0) {
        sf_iterate_flush(iterate);
    }
    iterate->v.sum_factor += weight * iterate->scale;
    iterate->total_weight += weight;
    for (int32_t k = 0; k < iterate->shape.intercepts; k++) {
        iterate->v.sum[sf_shape_weights(iterate->shape) + k] += weight * iterate->intercepts[k];
    }
}

void sf_iterate_output(const sf_iterate *iterate, double *output) {
    const bool averaged = iterate->total_weight > 0;
    const double *from = averaged ? iterate->v.sum : iterate->v.stored;
    const double factor = averaged ? 1 / iterate->total_weight : 1;
    for (int64_t j = 0; j < sf_shape_size(iterate->shape); j++) {
        output[j] = factor * from[j];
    }
}
