/* Loop bodies over the pairs of a sparse row's entries, and a row-major lower triangle that has a
 * place for each pair of columns. For a table's categories that is a count by pairs of levels. */
#ifndef SF_KERNELS_ISA_PAIRS_H
#define SF_KERNELS_ISA_PAIRS_H

#include "kernels/isa/dense.h"

/* ---- Entry by entry. Two lines at a time halve the loads and the loop exits. ---- */

SF_INLINE void outer_by_entries(const sf_matrix *x, int64_t row, double multiplier, int64_t stride,
                                double *triangle) {
    const int64_t start = sf_matrix_start(x, row);
    int64_t entry = sf_matrix_start(x, row + 1) - 1;
    for (; entry > start; entry -= 2) {
        double *lower = triangle + sf_matrix_index(x, entry) * stride;
        double *upper = triangle + sf_matrix_index(x, entry - 1) * stride;
        const double lower_factor = multiplier * sf_matrix_value(x, entry);
        const double upper_factor = multiplier * sf_matrix_value(x, entry - 1);
        for (int64_t other = start; other < entry; other++) {
            const int64_t j = sf_matrix_index(x, other);
            const double value = sf_matrix_value(x, other);
            lower[j] += lower_factor * value;
            upper[j] += upper_factor * value;
        }
        lower[sf_matrix_index(x, entry)] += lower_factor * sf_matrix_value(x, entry);
    }
    if (entry == start) {
        const double value = sf_matrix_value(x, entry);
        triangle[sf_matrix_index(x, entry) * (stride + 1)] += multiplier * value * value;
    }
}

/* What two entries add to a form, given their lines' products with the entries before them. */
SF_INLINE double form_of_two(const double *upper, const double *lower, int64_t first,
                             int64_t second, double a, double b, double upper_sum,
                             double lower_sum) {
    return a * (2 * upper_sum + a * upper[first]) +
           b * (2 * (lower_sum + a * lower[first]) + b * lower[second]);
}

SF_INLINE double form_by_entries(const sf_matrix *x, int64_t row, int64_t stride,
                                 const double *triangle) {
    const int64_t start = sf_matrix_start(x, row);
    int64_t entry = sf_matrix_start(x, row + 1) - 1;
    double form = 0;
    for (; entry > start; entry -= 2) {
        const int64_t first = sf_matrix_index(x, entry - 1);
        const int64_t second = sf_matrix_index(x, entry);
        const double *upper = triangle + first * stride;
        const double *lower = triangle + second * stride;
        double upper_sum = 0;
        double lower_sum = 0;
        for (int64_t other = start; other < entry - 1; other++) {
            const int64_t j = sf_matrix_index(x, other);
            upper_sum += upper[j] * sf_matrix_value(x, other);
            lower_sum += lower[j] * sf_matrix_value(x, other);
        }
        form += form_of_two(upper, lower, first, second, sf_matrix_value(x, entry - 1),
                            sf_matrix_value(x, entry), upper_sum, lower_sum);
    }
    if (entry == start) {
        const double value = sf_matrix_value(x, entry);
        form += triangle[sf_matrix_index(x, entry) * (stride + 1)] * value * value;
    }
    return form;
}

/* ---- By couples of neighbouring columns, as runs of numbers and hat functions come ---- */

enum { FEWEST_TO_COUPLE = 20, MOST_TO_COUPLE = 256 };

typedef double couple __attribute__((vector_size(2 * sizeof(double))));

/* An entry without a neighbour is coupled with a 0. */
typedef struct coupled_row {
    int count;
    int64_t columns[MOST_TO_COUPLE];
    couple values[MOST_TO_COUPLE];
} coupled_row;

/* False unless that leaves clearly fewer pairs. */
SF_INLINE bool couple_entries(const sf_matrix *x, int64_t row, coupled_row *coupled) {
    const int64_t start = sf_matrix_start(x, row);
    const int64_t end = sf_matrix_start(x, row + 1);
    if (end - start < FEWEST_TO_COUPLE || end - start > MOST_TO_COUPLE) {
        return false;
    }
    int64_t neighbours = 0;
    for (int64_t entry = start + 1; entry < end; entry++) {
        neighbours += sf_matrix_index(x, entry) == sf_matrix_index(x, entry - 1) + 1;
    }
    if (8 * neighbours < 3 * (end - start)) {
        return false;
    }
    int count = 0;
    for (int64_t entry = start; entry < end; count++) {
        const int64_t column = sf_matrix_index(x, entry);
        const bool both = entry + 1 < end && sf_matrix_index(x, entry + 1) == column + 1;
        coupled->columns[count] = column;
        coupled->values[count] =
            (couple){sf_matrix_value(x, entry), both ? sf_matrix_value(x, entry + 1) : 0};
        entry += 1 + both;
    }
    coupled->count = count;
    return true;
}

SF_INLINE couple load_couple(const double *from) {
    couple result;
    memcpy(&result, from, sizeof result);
    return result;
}

SF_INLINE void add_couple(double *to, couple more) {
    more += load_couple(to);
    memcpy(to, &more, sizeof more);
}

/* A coupled 0 may stand past the last column, so its line is never touched. */
static void outer_by_couples(const coupled_row *row, double multiplier, int64_t stride,
                             double *triangle) {
    for (int a = 0; a < row->count; a++) {
        const int64_t column = row->columns[a];
        const couple factors = multiplier * row->values[a];
        double *upper = triangle + column * stride;
        upper[column] += factors[0] * row->values[a][0];
        if (row->values[a][1] == 0) {
            for (int b = 0; b < a; b++) {
                add_couple(upper + row->columns[b], factors[0] * row->values[b]);
            }
            continue;
        }
        for (int b = 0; b < a; b++) {
            double *place = upper + row->columns[b];
            const couple values = row->values[b];
            add_couple(place, factors[0] * values);
            add_couple(place + stride, factors[1] * values);
        }
        add_couple(upper + stride + column, factors[1] * row->values[a]);
    }
}

static double form_by_couples(const coupled_row *row, int64_t stride, const double *triangle) {
    double form = 0;
    for (int a = 0; a < row->count; a++) {
        const int64_t column = row->columns[a];
        const couple own = row->values[a];
        const bool both = own[1] != 0;
        const double *upper = triangle + column * stride;
        const double *lower = upper + both * stride;
        couple upper_sums = {0};
        couple lower_sums = {0};
        for (int b = 0; b < a; b++) {
            upper_sums += load_couple(upper + row->columns[b]) * row->values[b];
            lower_sums += load_couple(lower + row->columns[b]) * row->values[b];
        }
        form += form_of_two(upper, lower, column, column + both, own[0], own[1],
                            upper_sums[0] + upper_sums[1], lower_sums[0] + lower_sums[1]);
    }
    return form;
}

/* ---- Whichever suits the row ---- */

SF_INLINE void sparse_row_outer(const sf_matrix *x, int64_t row, double multiplier, int64_t stride,
                                double *triangle) {
    coupled_row coupled;
    if (couple_entries(x, row, &coupled)) {
        outer_by_couples(&coupled, multiplier, stride, triangle);
    } else {
        outer_by_entries(x, row, multiplier, stride, triangle);
    }
}

SF_INLINE double sparse_row_form(const sf_matrix *x, int64_t row, int64_t stride,
                                 const double *triangle) {
    coupled_row coupled;
    return couple_entries(x, row, &coupled) ? form_by_couples(&coupled, stride, triangle)
                                            : form_by_entries(x, row, stride, triangle);
}

#endif
