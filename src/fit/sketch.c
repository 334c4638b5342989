#include "fit/sketch.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "kernels/specialise.h"

/* Longer rows are folded into so many numbers, which keeps a distance to about an eighth. */
enum { WIDTH = 32, PAIRS_FOR_SCALES = 24 };

void sf_step_between(const sf_fit *fit, int64_t from, int64_t to, double *step) {
    memset(step, 0, (size_t)fit->data->x.columns * sizeof *step);
    sf_fit_run(fit)->kernels->row_add(&fit->data->x, to, 1, step);
    sf_fit_run(fit)->kernels->row_add(&fit->data->x, from, -1, step);
}

sf_sketch_view sf_learn_sketch_view(const sf_fit *fit, sf_arena *memory) {
    const sf_matrix *x = &fit->data->x;
    const double *known = fit->problem.design->scales;
    const sf_sketch_view view = {SF_NEW(memory, double, x->columns),
                                 SF_NEW(memory, double, x->columns)};
    double *variances = view.scales;
    double *step = view.factors;
    if (memory->failed) {
        return view;
    }
    /* The errors of many columns' scales average out. */
    const uint64_t pairs = x->columns > 8LL * WIDTH ? PAIRS_FOR_SCALES / 3 : PAIRS_FOR_SCALES;
    const double share = 0.5 / (double)pairs;
    for (uint64_t k = 0; k < pairs && known == NULL; k++) {
        sf_step_between(fit, sf_random_below(1, k, x->rows), sf_random_below(0, k, x->rows), step);
#pragma omp simd
        for (int64_t j = 0; j < x->columns; j++) {
            variances[j] += step[j] * step[j] * share;
        }
    }
    /* A column that is constant but for added noise, as at an image's edge, must stay small. */
    const int64_t some = sf_min_count(x->columns, WIDTH);
    double drawn[WIDTH];
    for (int64_t k = 0; k < some; k++) {
        drawn[k] = variances[sf_random_below(2, (uint64_t)k, x->columns)];
    }
    const sf_ranked *order = known == NULL ? sf_rank(some, drawn, memory) : NULL;
    const double largest = order != NULL ? sqrt(10 / order[some / 2].value) : INFINITY;
    for (int64_t j = 0; j < x->columns; j++) {
        view.scales[j] = known != NULL            ? known[j]
                         : isnormal(variances[j]) ? 1 / sqrt(variances[j])
                                                  : 0;
        const double sign = 1 - 2 * (double)(sf_random(3, (uint64_t)j) & 1);
        view.factors[j] = sign * sf_min(view.scales[j], largest);
    }
    return view;
}

SF_INLINE void dense_fold(const sf_matrix *x, int64_t row, const double *factors, double *sums) {
    for (int64_t first = 0; first < x->columns; first += WIDTH) {
        const int64_t count = sf_min_count(WIDTH, x->columns - first);
#pragma omp simd
        for (int64_t k = 0; k < count; k++) {
            sums[k] += sf_matrix_value(x, row * x->columns + first + k) * factors[first + k];
        }
    }
}

static void fold(const sf_matrix *x, int64_t row, const double *factors, double *sums) {
    if (!sf_matrix_is_sparse(x)) {
        SF_SPECIALISE_DENSE(dense_fold, x, row, factors, sums);
        return;
    }
    for (int64_t k = sf_matrix_start(x, row); k < sf_matrix_start(x, row + 1); k++) {
        const int64_t j = sf_matrix_index(x, k);
        sums[j % WIDTH] += sf_matrix_value(x, k) * factors[j];
    }
}

sf_sketch sf_sketch_rows(const sf_fit *fit, const double *factors, int64_t count,
                         const int64_t *rows, sf_arena *memory) {
    const int64_t width = sf_min_count(fit->data->x.columns, WIDTH);
    float *values = SF_NEW(memory, float, (count * width));
    double *squares = SF_NEW(memory, double, count);
    const sf_sketch sketch = {
        sf_fit_run(fit)->kernels,
        {.rows = count, .columns = width, .value_type = SF_FLOATS, .values = values},
        squares};
    if (memory->failed || count == 0) {
        return sketch;
    }
    double origin[WIDTH] = {0}; /* floats would lose a column that lies far from 0 */
    fold(&fit->data->x, rows[0], factors, origin);
    SF_FOR_EACH_LISTED (i, &fit->data->x, rows, ((sf_range){0, count})) {
        double sums[WIDTH] = {0};
        fold(&fit->data->x, rows[i], factors, sums);
#pragma omp simd
        for (int64_t k = 0; k < width; k++) {
            values[i * width + k] = (float)(sums[k] - origin[k]);
        }
    }
    sketch.kernels->row_squares(&sketch.x, (sf_range){0, count}, squares);
    return sketch;
}

void sf_sketch_nearness(const sf_sketch *sketch, int64_t from, sf_range rows, double *nearness) {
    double twice[WIDTH] = {0};
    sketch->kernels->row_add(&sketch->x, from, 2, twice);
    sketch->kernels->scores(&sketch->x, rows, 1, twice, nearness);
    const double own = sketch->squares[from];
#pragma omp simd
    for (int64_t i = 0; i < rows.count; i++) {
        nearness[i] -= sketch->squares[rows.first + i] + own;
    }
}
