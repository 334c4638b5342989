/* Loop bodies for several outputs. Vectors run along the outputs; where these do not fill the
 * last vector, it is moved back to overlap the one before. */
#ifndef SF_KERNELS_ISA_OUTPUTS_H
#define SF_KERNELS_ISA_OUTPUTS_H

#include "kernels/isa/dense.h"

/* A tile of GROUP x STRIP vectors fills 12 of AVX2's 16 registers. */
enum { STRIP = 3, STRIP_OUTPUTS = STRIP * SF_LANES };

/* Up to STRIP vectors' worth of the outputs. */
typedef struct strip {
    int64_t outputs; /* of the whole matrix, and so its stride */
    int64_t first;
    int64_t last_vector; /* where the last vector starts */
} strip;

SF_INLINE int64_t strip_position(strip part, int vectors, int v) {
    return v == vectors - 1 ? part.last_vector : part.first + (int64_t)v * SF_LANES;
}

/* With fewer outputs than lanes there is nothing to overlap. */
SF_INLINE vector strip_load(const double *line, strip part, int vectors, int v) {
    return vectors == 1 && part.outputs < SF_LANES ? load_first(line, part.outputs)
                                                   : load(line + strip_position(part, vectors, v));
}

SF_INLINE void strip_store(double *line, strip part, int vectors, int v, vector value) {
    if (vectors == 1 && part.outputs < SF_LANES) {
        store_first(line, part.outputs, value);
    } else {
        store(line + strip_position(part, vectors, v), value);
    }
}

/* out[a] (+)= sum over b of x[entry + a * a_step + b * b_step] * in[b], for `lines` values of a.
 * With a over rows it gives scores, and with a over columns the transposed product. */
typedef struct tile {
    int64_t entry, a_step, b_step, b_count;
    const double *in;
    double *out;
    bool adds;
} tile;

SF_INLINE void dense_tile(const sf_matrix *x, tile work, int lines, strip part, int vectors) {
    vector sums[GROUP][STRIP];
    for (int a = 0; a < lines; a++) {
        for (int v = 0; v < vectors; v++) {
            sums[a][v] =
                work.adds ? strip_load(work.out + a * part.outputs, part, vectors, v) : (vector){0};
        }
    }
    for (int64_t b = 0; b < work.b_count; b++) {
        vector in[STRIP];
        for (int v = 0; v < vectors; v++) {
            in[v] = strip_load(work.in + b * part.outputs, part, vectors, v);
        }
        for (int a = 0; a < lines; a++) {
            const double value = sf_matrix_value(x, work.entry + a * work.a_step + b * work.b_step);
            for (int v = 0; v < vectors; v++) {
                sums[a][v] += value * in[v];
            }
        }
    }
    for (int a = 0; a < lines; a++) {
        for (int v = 0; v < vectors; v++) {
            strip_store(work.out + a * part.outputs, part, vectors, v, sums[a][v]);
        }
    }
}

SF_INLINE void dense_strip(const sf_matrix *x, sf_range rows, bool transposed, const double *in,
                           double *out, strip part, int vectors) {
    const int64_t d = x->columns;
    tile work = {.entry = rows.first * d,
                 .a_step = transposed ? 1 : d,
                 .b_step = transposed ? d : 1,
                 .b_count = transposed ? rows.count : d,
                 .in = in,
                 .out = out,
                 .adds = transposed};
    for (int64_t left = transposed ? d : rows.count; left > 0;) {
        const int lines = left >= GROUP ? GROUP : 1;
        if (lines == GROUP) {
            dense_tile(x, work, GROUP, part, vectors);
        } else {
            dense_tile(x, work, 1, part, vectors);
        }
        work.entry += lines * work.a_step;
        work.out += lines * part.outputs;
        left -= lines;
    }
}

/* Only scores come here; it has the arguments of dense_strip. */
SF_INLINE void sparse_strip(const sf_matrix *x, sf_range rows, bool transposed, const double *in,
                            double *out, strip part, int vectors) {
    (void)transposed;
    for (int64_t i = 0; i < rows.count; i++) {
        vector sums[STRIP] = {{0}};
        const int64_t end = sf_matrix_start(x, rows.first + i + 1);
        for (int64_t entry = sf_matrix_start(x, rows.first + i); entry < end; entry++) {
            const double *line = in + sf_matrix_index(x, entry) * part.outputs;
            for (int v = 0; v < vectors; v++) {
                sums[v] += sf_matrix_value(x, entry) * strip_load(line, part, vectors, v);
            }
        }
        for (int v = 0; v < vectors; v++) {
            strip_store(out + i * part.outputs, part, vectors, v, sums[v]);
        }
    }
}

#define ADD_LANES(lanes, to, value, from)                                                          \
    do {                                                                                           \
        typedef double piece                                                                       \
            __attribute__((vector_size((lanes) * sizeof(double)), aligned(8), may_alias));         \
        *(piece *)(to) += (value) * *(const piece *)(from);                                        \
    } while (0)

/* The next row often adds to the same line, and would wait long for a store that was masked, or
 * that another overlapped. So a line ends in ever smaller pieces. */
SF_INLINE void sparse_add_lines(const sf_matrix *x, sf_range rows, int64_t outputs,
                                const double *in, double *out) {
    for (int64_t row = rows.first; row < rows.first + rows.count; row++, in += outputs) {
        const int64_t end = sf_matrix_start(x, row + 1);
        for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
            double *line = out + sf_matrix_index(x, entry) * outputs;
            const double value = sf_matrix_value(x, entry);
            int64_t k = 0;
            for (; k + SF_LANES <= outputs; k += SF_LANES) {
                ADD_LANES(SF_LANES, line + k, value, in + k);
            }
            if (SF_LANES > 4 && (outputs & 4) != 0) {
                ADD_LANES(4, line + k, value, in + k);
                k += 4;
            }
            if (SF_LANES > 2 && (outputs & 2) != 0) {
                ADD_LANES(2, line + k, value, in + k);
                k += 2;
            }
            if (k < outputs) {
                line[k] += value * in[k];
            }
        }
    }
}

/* out = X in, or out += X' in. */
SF_INLINE void product_with_outputs(const sf_matrix *x, sf_range rows, bool transposed,
                                    int64_t outputs, const double *in, double *out) {
    if (transposed && sf_matrix_is_sparse(x)) {
        SF_SPECIALISE_SPARSE(sparse_add_lines, x, rows, outputs, in, out);
        return;
    }
    for (int64_t first = 0; first < outputs;) {
        int64_t count = outputs - first;
        if (count > STRIP_OUTPUTS) {
            /* Leave a whole vector for the last strip: an overlap of strips would add twice. */
            count = count < STRIP_OUTPUTS + SF_LANES ? STRIP_OUTPUTS - SF_LANES : STRIP_OUTPUTS;
        }
        const strip part = {outputs, first, first + count - SF_LANES};
        if (count <= SF_LANES) {
            SF_SPECIALISE(strip, x, rows, transposed, in, out, part, 1);
        } else if (count <= (int64_t)2 * SF_LANES) {
            SF_SPECIALISE(strip, x, rows, transposed, in, out, part, 2);
        } else {
            SF_SPECIALISE(strip, x, rows, transposed, in, out, part, STRIP);
        }
        first += count;
    }
}

#endif
