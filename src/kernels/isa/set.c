/* One kernel set. The build compiles this file once for each instruction set, with SF_LANES,
 * SF_SET (the table's symbol) and SF_SET_NAME defined. */
#include <math.h>

#include "kernels/isa/dense.h"
#include "kernels/isa/outputs.h"
#include "kernels/isa/sparse.h"

static void scores(const sf_matrix *x, sf_range rows, int32_t outputs, const double *w,
                   double *result) {
    if (outputs == 1) {
        SF_SPECIALISE(scores, x, rows, w, result);
    } else {
        product_with_outputs(x, rows, false, outputs, w, result);
    }
}

static void accumulate(const sf_matrix *x, sf_range rows, int32_t outputs, const double *factors,
                       double *sum) {
    if (outputs == 1) {
        SF_SPECIALISE(accumulate, x, rows, factors, sum);
    } else {
        product_with_outputs(x, rows, true, outputs, factors, sum);
    }
}

static void row_squares(const sf_matrix *x, sf_range rows, double *squares) {
    SF_SPECIALISE(row_squares, x, rows, squares);
}

static void moments(const sf_matrix *x, sf_range rows, const double *weights,
                    const sf_moment_sums *sums) {
    SF_SPECIALISE(moments, x, rows, weights, *sums);
}

static double row_dot(const sf_matrix *x, int64_t row, const double *w) {
    return SF_SPECIALISE(row_dot, x, row, w);
}

static void row_add(const sf_matrix *x, int64_t row, double factor, double *w) {
    SF_SPECIALISE(row_add, x, row, factor, w);
}

static void row_pack(const sf_matrix *x, int64_t row, const double *centers, const double *scales,
                     double factor, bool to_floats, void *out) {
    if (to_floats) {
        SF_SPECIALISE(row_pack, x, row, centers, scales, factor, true, out);
    } else {
        SF_SPECIALISE(row_pack, x, row, centers, scales, factor, false, out);
    }
}

static void row_outer(const sf_matrix *x, int64_t row, double factor, int64_t stride,
                      double *triangle) {
    SF_SPECIALISE_SPARSE(sparse_row_outer, x, row, factor, stride, triangle);
}

static void tile_dot(int64_t count, const int32_t *rows, const double *values, int64_t first_row,
                     const double *panel, double *sums) {
    enum { VECTORS = SF_TILE / SF_LANES };
    vector held[2][VECTORS] = {{{0}}};
    int64_t k = 0;
    for (; k + 2 <= count; k += 2) {
        for (int half = 0; half < 2; half++) {
            const double *line = panel + (rows[k + half] - first_row) * SF_TILE;
            for (int64_t v = 0; v < VECTORS; v++) {
                held[half][v] += values[k + half] * load(line + v * SF_LANES);
            }
        }
    }
    for (int64_t v = 0; v < VECTORS; v++) {
        if (k < count) {
            held[0][v] += values[k] * load(panel + (rows[k] - first_row) * SF_TILE + v * SF_LANES);
        }
        store(sums + v * SF_LANES, load(sums + v * SF_LANES) + (held[0][v] + held[1][v]));
    }
}

static double dot(int64_t count, const double *a, const double *b) {
    return dense_row_dot(&(sf_matrix){.columns = count, .values = a}, 0, b);
}

static void add(int64_t count, double factor, const double *a, double *b) {
    dense_row_add(&(sf_matrix){.columns = count, .values = a}, 0, factor, b);
}

#if defined(SF_X86_VECTORS) && defined(SF_HAVE_LIBMVEC)

/* glibc's libmvec, by the names of the x86-64 vector function ABI. */
#if SF_LANES == 8
vector sf_vector_exp(vector value) __asm__("_ZGVeN8v_exp");
vector sf_vector_log(vector value) __asm__("_ZGVeN8v_log");
#else
vector sf_vector_exp(vector value) __asm__("_ZGVdN4v_exp");
vector sf_vector_log(vector value) __asm__("_ZGVdN4v_log");
#endif

/* The tail goes through the same function, so a value's result never depends on its place. */
SF_INLINE void apply(vector function(vector), int64_t count, double *values) {
    int64_t i = 0;
    for (; i + SF_LANES <= count; i += SF_LANES) {
        store(values + i, function(load(values + i)));
    }
    if (i < count) {
        const size_t bytes = (size_t)(count - i) * sizeof *values;
        vector tail = (vector){0} + 1;
        memcpy(&tail, values + i, bytes);
        tail = function(tail);
        memcpy(values + i, &tail, bytes);
    }
}

#else

#define sf_vector_exp exp
#define sf_vector_log log

SF_INLINE void apply(double function(double), int64_t count, double *values) {
    for (int64_t i = 0; i < count; i++) {
        values[i] = function(values[i]);
    }
}

#endif

static void exp_each(int64_t count, double *values) {
    apply(sf_vector_exp, count, values);
}

static void log_each(int64_t count, double *values) {
    apply(sf_vector_log, count, values);
}

extern const sf_step_kernels SF_STEPS_OF(SF_SET);

const sf_kernels SF_SET = {
    .name = SF_SET_NAME,
    .scores = scores,
    .accumulate = accumulate,
    .row_squares = row_squares,
    .moments = moments,
    .row_dot = row_dot,
    .row_add = row_add,
    .row_pack = row_pack,
    .row_outer = row_outer,
    .tile_dot = tile_dot,
    .dot = dot,
    .add = add,
    .exp = exp_each,
    .log = log_each,
    .steps = &SF_STEPS_OF(SF_SET),
};
