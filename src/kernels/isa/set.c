/* One kernel set. The build compiles this file once for each instruction set, with SF_LANES,
 * SF_SET (the table's symbol) and SF_SET_NAME defined. */
#include <math.h>

#include "kernels/isa/class_step.h"
#include "kernels/isa/dense.h"
#include "kernels/isa/outputs.h"
#include "kernels/isa/pairs.h"
#include "kernels/isa/singles.h"
#include "kernels/isa/sparse.h"
#include "kernels/prefetch.h"

/* Kept apart, since its many variables would crowd the other loops out of the registers. */
__attribute__((noinline)) static void of_outputs(const sf_matrix *x, sf_range rows, bool transposed,
                                                 int32_t outputs, const double *in, double *out) {
    if (transposed) {
        product_with_outputs(x, rows, true, outputs, in, out);
    } else {
        product_with_outputs(x, rows, false, outputs, in, out);
    }
}

static void scores(const sf_matrix *x, sf_range rows, int32_t outputs, const double *w,
                   double *result) {
    if (outputs == 1) {
        SF_SPECIALISE(scores, x, rows, w, result);
    } else {
        of_outputs(x, rows, false, outputs, w, result);
    }
}

static void accumulate(const sf_matrix *x, sf_range rows, int32_t outputs,
                       const double *multipliers, double *sum) {
    if (outputs == 1) {
        SF_SPECIALISE(accumulate, x, rows, multipliers, sum);
    } else {
        of_outputs(x, rows, true, outputs, multipliers, sum);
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

static void row_add(const sf_matrix *x, int64_t row, double multiplier, double *w) {
    SF_SPECIALISE(row_add, x, row, multiplier, w);
}

SF_INLINE void pack_lines(const sf_matrix *x, bool sparse, int64_t count, const int64_t *rows,
                          const double *multipliers, sf_packing packing, bool single, char *out) {
    const int64_t line_bytes = (x->columns + packing.with_constant) * (single ? 4 : 8);
    const int64_t ahead = line_bytes < 512 ? 8 : 2;
    for (int64_t k = 0; k < count; k++, out += line_bytes) {
        if (k + ahead < count) {
            sf_prefetch_row(x, rows[k + ahead]);
        }
        if (sparse) {
            sparse_row_pack(x, rows[k], packing.centers, packing.scales, packing.first_index,
                            multipliers[k], single, out);
        } else {
            dense_row_pack(x, rows[k], packing.centers, packing.scales, multipliers[k], single,
                           out);
        }
        if (packing.with_constant) {
            put_packed(single, out, x->columns, multipliers[k]);
        }
    }
}

SF_INLINE void pack_as(const sf_matrix *x, int64_t count, const int64_t *rows,
                       const double *multipliers, sf_packing packing, bool single, void *out) {
    if (sf_matrix_is_sparse(x)) {
        SF_SPECIALISE_SPARSE(pack_lines, x, true, count, rows, multipliers, packing, single, out);
    } else {
        SF_SPECIALISE_DENSE(pack_lines, x, false, count, rows, multipliers, packing, single, out);
    }
}

static void pack(const sf_matrix *x, int64_t count, const int64_t *rows, const double *multipliers,
                 const sf_packing *packing, void *out) {
    if (packing->single) {
        pack_as(x, count, rows, multipliers, *packing, true, out);
    } else {
        pack_as(x, count, rows, multipliers, *packing, false, out);
    }
}

static void row_outer(const sf_matrix *x, int64_t row, double multiplier, int64_t stride,
                      double *triangle) {
    SF_SPECIALISE_SPARSE(sparse_row_outer, x, row, multiplier, stride, triangle);
}

static double row_form(const sf_matrix *x, int64_t row, int64_t stride, const double *triangle) {
    return SF_SPECIALISE_SPARSE(sparse_row_form, x, row, stride, triangle);
}

static void tile_dot(int64_t count, const int32_t *rows, const double *values, int64_t first_row,
                     const float *panel, double *sums) {
    typedef float floats __attribute__((vector_size(sizeof(vector))));
    enum { FLOATS = 2 * SF_LANES, VECTORS = SF_TILE / FLOATS };
    floats held[VECTORS];
    for (int v = 0; v < VECTORS; v++) {
        held[v] = (floats){0};
    }
    for (int64_t k = 0; k < count; k++) {
        const float *line = panel + (rows[k] - first_row) * SF_TILE;
        const float value = (float)values[k];
        for (int64_t v = 0; v < VECTORS; v++) {
            floats part;
            memcpy(&part, line + v * FLOATS, sizeof part);
            held[v] += value * part;
        }
    }
    float totals[SF_TILE];
    for (int64_t v = 0; v < VECTORS; v++) {
        const floats part = held[v];
        memcpy(totals + v * FLOATS, &part, sizeof part);
    }
    for (int t = 0; t < SF_TILE; t += SF_LANES) {
        store(sums + t, load(sums + t) + load_floats(totals + t));
    }
}

static double dot(int64_t count, const double *a, const double *b) {
    return dense_row_dot(&(sf_matrix){.columns = count, .values = a}, 0, b);
}

static double sum_of(int64_t count, const double *values) {
    vector sums[GROUP] = {{0}};
    int64_t i = 0;
    for (; i + (int64_t)GROUP * SF_LANES <= count; i += (int64_t)GROUP * SF_LANES) {
        for (int64_t k = 0; k < GROUP; k++) {
            sums[k] += load(values + i + k * SF_LANES);
        }
    }
    double sum = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; i < count; i++) {
        sum += values[i];
    }
    return sum;
}

static double largest_size(int64_t count, const double *values) {
    double largest = 0;
#pragma omp simd reduction(max : largest)
    for (int64_t i = 0; i < count; i++) {
        largest = sf_max(largest, fabs(values[i]));
    }
    return largest;
}

static void add(int64_t count, double multiplier, const double *a, double *b) {
    dense_row_add(&(sf_matrix){.columns = count, .values = a}, 0, multiplier, b);
}

#if defined(SF_VECTOR_MATH) && (defined(SF_X86_VECTORS) || defined(__ARM_NEON) && SF_LANES == 2)

/* SLEEF's, within one unit in the last place; or glibc's libmvec, by the names of the x86-64 vector
 * function ABI. */
#if SF_LANES == 2
vector Sleef_expd2_u10(vector value);
vector Sleef_logd2_u10(vector value);
#define sf_vector_exp Sleef_expd2_u10
#define sf_vector_log Sleef_logd2_u10
#elif SF_LANES == 8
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

static double largest_of(int32_t count, const double *values) {
    double largest = values[0];
#pragma omp simd reduction(max : largest)
    for (int32_t k = 0; k < count; k++) {
        largest = sf_max(largest, values[k]);
    }
    return largest;
}

static void softmax(int64_t count, int32_t classes, const double *scores, double *probabilities,
                    double *sums) {
    /* exp of less would be slow to multiply; such a probability is 0 for any purpose. */
    const double lowest = -300;
    for (int64_t at = 0; at < count * classes; at += classes) {
        const double top = largest_of(classes, scores + at);
#pragma omp simd
        for (int32_t k = 0; k < classes; k++) {
            probabilities[at + k] = sf_max(scores[at + k] - top, lowest);
        }
    }
    exp_each(count * classes, probabilities);
    for (int64_t i = 0; i < count; i++) {
        double *row = probabilities + i * classes;
        const double sum = sum_of(classes, row);
        const double inverse = 1 / sum;
#pragma omp simd
        for (int32_t k = 0; k < classes; k++) {
            row[k] *= inverse;
        }
        if (sums != NULL) {
            sums[i] = sum;
        }
    }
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
    .pack = pack,
    .row_outer = row_outer,
    .row_form = row_form,
    .tile_dot = tile_dot,
    .single_product = single_product,
    .dot = dot,
    .sum = sum_of,
    .largest = largest_of,
    .largest_size = largest_size,
    .add = add,
    .exp = exp_each,
    .log = log_each,
    .softmax = softmax,
    .class_step = class_step,
    .steps = &SF_STEPS_OF(SF_SET),
};
