/* Loop bodies for one row and a lazy vector. */
#ifndef SF_KERNELS_ISA_LAZY_H
#define SF_KERNELS_ISA_LAZY_H

#include <math.h>

#include "kernels/isa/sparse.h"
#include "kernels/steps.h"

enum { DENSE_STRIDE = GROUP * SF_LANES };

/* A sparse row with fewer entries leaves no time to ask for another piece by piece. */
enum { SHORT_ROW = 32 };

SF_INLINE void ask_for_stride(sf_upcoming upcoming, int64_t entry) {
    for (int64_t k = 0; k < DENSE_STRIDE && entry < upcoming.count; k += SF_PIECE) {
        __builtin_prefetch(upcoming.values + (entry + k) * upcoming.value_size);
    }
}

typedef int64_t lane_bits __attribute__((vector_size(sizeof(vector))));

/* ---- Thresholds ------------------------------------------------------------------------ */

SF_INLINE vector shrink_lanes(vector value, double threshold) {
#if defined(SF_X86_VECTORS) && SF_LANES == 4
    const vector high = _mm256_set1_pd(threshold);
    return value - _mm256_max_pd(-high, _mm256_min_pd(high, value));
#else
    const vector high = (vector){0} + threshold;
    const lane_bits above = value > high;
    const lane_bits below = value < -high;
    return value - (vector)((above & (lane_bits)high) | (below & (lane_bits)-high) |
                            (~(above | below) & (lane_bits)value));
#endif
}

/* What to store so that shrinking gives the value back. */
SF_INLINE vector stretch_lanes(vector value, double threshold) {
    return value + (vector)(((lane_bits)value & INT64_MIN) | (lane_bits)((vector){0} + threshold));
}

/* ---- Products -------------------------------------------------------------------------- */

SF_INLINE vector shrunk(vector stored, bool shrinks, double threshold) {
    return shrinks ? shrink_lanes(stored, threshold) : stored;
}

/* weights += multiplier x_row, made on the way through a product with the same weights. */
typedef struct owed_add {
    bool due;
    double *weights;
    int64_t row;
    double multiplier;
} owed_add;

SF_INLINE vector load_weights(const sf_matrix *x, const double *stored, int64_t j, owed_add owed) {
    vector weights = load(stored + j);
    if (owed.due) {
        weights += owed.multiplier * load_entries(x, owed.row * x->columns + j);
        store(owed.weights + j, weights);
    }
    return weights;
}

SF_INLINE double dense_sweep(const sf_matrix *x, int64_t row, const double *stored, bool shrinks,
                             double threshold, sf_upcoming upcoming, owed_add owed) {
    const int64_t d = x->columns;
    vector sums[GROUP] = {{0}};
    int64_t j = 0;
    for (; j + DENSE_STRIDE <= d; j += DENSE_STRIDE) {
        ask_for_stride(upcoming, j);
        for (int64_t k = 0; k < GROUP; k++) {
            const int64_t at = j + k * SF_LANES;
            const vector weights = shrunk(load_weights(x, stored, at, owed), shrinks, threshold);
            sums[k] += weights * load_entries(x, row * d + at);
        }
    }
    sf_ask_for_rest(upcoming, j);
    for (; j + SF_LANES <= d; j += SF_LANES) {
        const vector weights = shrunk(load_weights(x, stored, j, owed), shrinks, threshold);
        sums[0] += weights * load_entries(x, row * d + j);
    }
    double tail = 0;
    for (; j < d; j++) {
        if (owed.due) {
            owed.weights[j] += owed.multiplier * sf_matrix_value(x, owed.row * d + j);
        }
        const double weight = shrinks ? sf_shrink(stored[j], threshold) : stored[j];
        tail += weight * sf_matrix_value(x, row * d + j);
    }
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3])) + tail;
}

SF_INLINE double dense_dot(const sf_matrix *x, int64_t row, const double *stored, bool shrinks,
                           double threshold, sf_upcoming upcoming) {
    return dense_sweep(x, row, stored, shrinks, threshold, upcoming, (owed_add){0});
}

SF_INLINE vector gather(const sf_matrix *x, int64_t entry, const double *from) {
    vector result;
    for (int lane = 0; lane < SF_LANES; lane++) {
        result[lane] = from[sf_matrix_index(x, entry + lane)];
    }
    return result;
}

SF_INLINE vector sparse_values(const sf_matrix *x, int64_t entry) {
    return x->value_type == SF_ONES ? (vector){0} + 1 : load_entries(x, entry);
}

SF_INLINE double sparse_dot(const sf_matrix *x, int64_t row, const double *stored, bool shrinks,
                            double threshold, sf_upcoming upcoming) {
    enum { VECTORS = SF_PIECE / SF_LANES };
    const int64_t start = sf_matrix_start(x, row);
    const int64_t count = sf_matrix_start(x, row + 1) - start;
    if (!shrinks && count < SHORT_ROW) {
        sf_ask_for_rest(upcoming, 0);
        return sparse_row_dot(x, row, stored);
    }
    vector sums[VECTORS] = {{0}};
    int64_t i = 0;
    for (; i + SF_PIECE <= count; i += SF_PIECE) {
        sf_ask_for_piece(upcoming, sf_min_count(i, upcoming.count));
        for (int64_t k = 0; k < VECTORS; k++) {
            const int64_t entry = start + i + k * SF_LANES;
            sums[k] +=
                sparse_values(x, entry) * shrunk(gather(x, entry, stored), shrinks, threshold);
        }
    }
    sf_ask_for_rest(upcoming, i);
    double tail = 0;
    for (int64_t entry = start + i; entry < start + count; entry++) {
        const double weight = stored[sf_matrix_index(x, entry)];
        tail += sf_matrix_value(x, entry) * (shrinks ? sf_shrink(weight, threshold) : weight);
    }
    for (int k = 1; k < VECTORS; k++) {
        sums[0] += sums[k];
    }
    return sum_lanes(sums[0]) + tail;
}

/* ---- Updates --------------------------------------------------------------------------- */

typedef enum extras { PLAIN = 0, SHRINKS = 1, SUMS = 2, MEASURES = 4 } extras;

SF_INLINE double add_one(sf_lazy_vector v, int64_t j, double change, extras with) {
    const double before = with & SHRINKS ? sf_shrink(v.stored[j], v.threshold) : v.stored[j];
    const double after = before + change;
    v.stored[j] = with & SHRINKS ? after + copysign(v.threshold, after) : after;
    if (with & SUMS) {
        v.sum[j] -= v.sum_factor * change;
    }
    return with & MEASURES ? change * (before + after) : 0;
}

/* Returns what to store in place of `stored`. */
SF_INLINE vector add_lanes(vector stored, double threshold, vector change, extras with,
                           vector *growth) {
    const vector before = with & SHRINKS ? shrink_lanes(stored, threshold) : stored;
    const vector after = before + change;
    if (with & MEASURES) {
        *growth += change * (before + after);
    }
    return with & SHRINKS ? stretch_lanes(after, threshold) : after;
}

SF_INLINE void dense_add_lanes(const sf_matrix *x, int64_t row, int64_t j, double multiplier,
                               sf_lazy_vector v, extras with, vector *growth) {
    const vector change = multiplier * load_entries(x, row * x->columns + j);
    store(v.stored + j, add_lanes(load(v.stored + j), v.threshold, change, with, growth));
    if (with & SUMS) {
        store(v.sum + j, load(v.sum + j) - v.sum_factor * change);
    }
}

SF_INLINE double dense_add(const sf_matrix *x, int64_t row, double multiplier, sf_lazy_vector v,
                           extras with) {
    const int64_t d = x->columns;
    vector growths[2] = {{0}};
    int64_t j = 0;
    for (; j + 2 * SF_LANES <= d; j += 2 * SF_LANES) {
        dense_add_lanes(x, row, j, multiplier, v, with, &growths[0]);
        dense_add_lanes(x, row, j + SF_LANES, multiplier, v, with, &growths[1]);
    }
    /* In the same pieces as the product, whose loads can then take these stores directly. */
    if (j + SF_LANES <= d) {
        dense_add_lanes(x, row, j, multiplier, v, with, &growths[0]);
        j += SF_LANES;
    }
    double growth = sum_lanes(growths[0] + growths[1]);
    for (; j < d; j++) {
        growth += add_one(v, j, multiplier * sf_matrix_value(x, row * d + j), with);
    }
    return growth;
}

SF_INLINE double sparse_add(const sf_matrix *x, int64_t row, double multiplier, sf_lazy_vector v,
                            extras with) {
    if (with == PLAIN) {
        sparse_row_add(x, row, multiplier, v.stored);
        return 0;
    }
    const int64_t end = sf_matrix_start(x, row + 1);
    int64_t entry = sf_matrix_start(x, row);
    vector growths = {0};
    for (; entry + SF_LANES <= end; entry += SF_LANES) {
        const vector change = multiplier * sparse_values(x, entry);
        const vector stored =
            add_lanes(gather(x, entry, v.stored), v.threshold, change, with, &growths);
        for (int lane = 0; lane < SF_LANES; lane++) {
            const int64_t j = sf_matrix_index(x, entry + lane);
            v.stored[j] = stored[lane];
            if (with & SUMS) {
                v.sum[j] -= v.sum_factor * change[lane];
            }
        }
    }
    double growth = sum_lanes(growths);
    for (; entry < end; entry++) {
        growth +=
            add_one(v, sf_matrix_index(x, entry), multiplier * sf_matrix_value(x, entry), with);
    }
    return growth;
}

#endif
