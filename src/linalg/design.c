#include "linalg/design.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/specialise.h"
#include "linalg/moments.h"
#include "linalg/paging.h"
#include "linalg/rows.h"
#include "linalg/submatrix.h"
#include "platform/parallel.h"

/* Beyond this ratio of squared mean to variance, raw squares keep too few digits of the spread. */
static const double FAR_CENTER = 1e6;

const sf_design *sf_design_bind(const sf_design *design, const sf_run *run, sf_arena *memory) {
    sf_design *bound = SF_NEW(memory, sf_design, 1);
    if (bound == NULL) {
        return design;
    }
    *bound = *design;
    bound->run = run;
    return bound;
}

/* A constant column adds nothing to a free intercept. Without one it is the user's own. */
static double scale_of(double mean, double variance, bool centered, bool standardise) {
    if (variance > 0) {
        return standardise ? 1 / sqrt(variance) : 1;
    }
    if (mean == 0) {
        return 1;
    }
    if (centered) {
        return 0;
    }
    return standardise ? 1 / fabs(mean) : 1;
}

steadfit_status sf_design_adapt(sf_design *design, const double *weights, bool center,
                                bool standardise, sf_arena *memory) {
    if (!center && !standardise) {
        return STEADFIT_OK;
    }
    const int64_t columns = design->x->columns;
    double *means = SF_NEW(memory, double, columns);
    double *scales = SF_NEW(memory, double, columns);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    double *variances = scales;
    /* Scales change the fit, but any centres near the means will do. */
    SF_TRY((standardise ? sf_column_moments : sf_sampled_moments)(design->run, design->x, weights,
                                                                  means, variances));
    bool rescaled = false;
    for (int64_t j = 0; j < columns; j++) {
        design->far_centers |=
            center && variances[j] > 0 && means[j] * means[j] > FAR_CENTER * variances[j];
        scales[j] = scale_of(means[j], variances[j], center, standardise);
        if (standardise && scales[j] != 0 && design->fixed_spreads != NULL &&
            design->fixed_spreads[j] > 0) {
            scales[j] = 1 / design->fixed_spreads[j];
        }
        rescaled |= scales[j] != 1;
    }
    design->centers = center ? means : NULL;
    design->scales = rescaled ? scales : NULL;
    return STEADFIT_OK;
}

static void scale_columns(const sf_design *design, int32_t outputs, double *values) {
    for (int64_t j = 0; j < design->x->columns && design->scales != NULL; j++) {
        for (int32_t k = 0; k < outputs; k++) {
            values[j * outputs + k] *= design->scales[j];
        }
    }
}

static void negate(int32_t count, double *values) {
    for (int32_t k = 0; k < count; k++) {
        values[k] = -values[k];
    }
}

/* intercepts += centers . weights */
static void shift_intercepts(const sf_design *design, int32_t outputs, double *raw) {
    const sf_kernels *kernels = design->run->kernels;
    const int64_t columns = design->x->columns;
    if (outputs == 1) {
        raw[columns] += kernels->dot(columns, design->centers, raw);
    } else {
        const sf_matrix weights = {.rows = columns, .columns = outputs, .values = raw};
        kernels->accumulate(&weights, (sf_range){0, columns}, 1, design->centers,
                            raw + columns * outputs);
    }
}

void sf_design_to_raw(const sf_design *design, int32_t outputs, double *coefficients) {
    scale_columns(design, outputs, coefficients);
    if (design->centers != NULL) {
        double *intercepts = coefficients + design->x->columns * outputs;
        negate(outputs, intercepts);
        shift_intercepts(design, outputs, coefficients);
        negate(outputs, intercepts);
    }
}

void sf_design_from_raw(const sf_design *design, int32_t outputs, double *coefficients) {
    if (design->centers != NULL) {
        shift_intercepts(design, outputs, coefficients);
    }
    for (int64_t j = 0; j < design->x->columns && design->scales != NULL; j++) {
        for (int32_t k = 0; k < outputs; k++) {
            double *coefficient = &coefficients[j * outputs + k];
            *coefficient = design->scales[j] != 0 ? *coefficient / design->scales[j] : 0;
        }
    }
}

void sf_design_view_sum(const sf_design *design, int32_t outputs, double *sum) {
    if (design->centers != NULL) {
        const sf_matrix centers = {
            .rows = 1, .columns = design->x->columns, .values = design->centers};
        double *totals = sum + centers.columns * outputs;
        negate(outputs, totals);
        design->run->kernels->accumulate(&centers, (sf_range){0, 1}, outputs, totals, sum);
        negate(outputs, totals);
    }
    scale_columns(design, outputs, sum);
}

sf_packer sf_packer_create(const sf_design *design, sf_arena *memory) {
    const int64_t columns = design->x->columns;
    double *centers = SF_NEW(memory, double, columns);
    double *scales = SF_NEW(memory, double, columns);
    for (int64_t j = 0; j < columns && !memory->failed; j++) {
        centers[j] = sf_design_center(design, j);
        scales[j] = sf_design_scale(design, j);
    }
    return (sf_packer){design, centers, scales};
}

void sf_pack_rows(const sf_packer *packer, int64_t count, const int64_t *rows,
                  const double *multipliers, bool single, void *out) {
    const sf_design *design = packer->design;
    const sf_packing packing = {packer->centers, packer->scales, design->intercept, single, 0};
    design->run->kernels->pack(design->x, count, rows, multipliers, &packing, out);
}

void sf_pack_columns(const sf_packer *packer, int64_t row, sf_range columns, bool single,
                     void *out) {
    const sf_matrix *x = packer->design->x;
    const int64_t ends[] = {sf_entry_from(x, row, columns.first),
                            sf_entry_from(x, row, columns.first + columns.count)};
    sf_matrix piece = *x;
    piece.columns = columns.count;
    if (sf_matrix_is_sparse(x)) {
        piece.offsets = ends;
        piece.wide_offsets = true;
    } else {
        piece.values = (const char *)x->values + ends[0] * sf_value_size(x);
    }
    const sf_packing packing = {packer->centers + columns.first, packer->scales + columns.first,
                                false, single, columns.first};
    packer->design->run->kernels->pack(&piece, 1, &(int64_t){0}, &(double){1}, &packing, out);
}

sf_matrix sf_pack_panel(const sf_packer *packer, const int64_t *rows, sf_range places,
                        const double *multipliers, bool single, void *out) {
    const sf_matrix *x = packer->design->x;
    const int64_t width = sf_design_width(packer->design);
    /* Far-flung rows of a mapped file would hold many pages each, if packed all at once. */
    if (multipliers != NULL && !sf_is_paged(x)) {
        sf_pack_rows(packer, places.count, rows + places.first, multipliers, single, out);
    } else {
        SF_FOR_EACH_LISTED (place, x, rows, places) {
            const int64_t k = place - places.first;
            sf_pack_row(packer, rows[place], multipliers != NULL ? multipliers[k] : 1, single,
                        (char *)out + k * width * (single ? 4 : 8));
        }
    }
    return (sf_matrix){places.count, width, single ? SF_FLOATS : SF_DOUBLES, .values = out};
}

SF_INLINE double dense_view_square(const sf_matrix *x, int64_t row, const sf_packer *view,
                                   double of_empty_row) {
    (void)of_empty_row;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < x->columns; j++) {
        const double z =
            (sf_matrix_value(x, row * x->columns + j) - view->centers[j]) * view->scales[j];
        sum += z * z;
    }
    return sum;
}

/* Each stored entry replaces what its column adds to an empty row. */
SF_INLINE double sparse_view_square(const sf_matrix *x, int64_t row, const sf_packer *view,
                                    double of_empty_row) {
    double stored = 0;
    double replaced = 0;
    const int64_t end = sf_matrix_start(x, row + 1);
    for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
        const int64_t j = sf_matrix_index(x, entry);
        const double z = (sf_matrix_value(x, entry) - view->centers[j]) * view->scales[j];
        const double empty = view->centers[j] * view->scales[j];
        stored += z * z;
        replaced += empty * empty;
    }
    return stored + sf_max(of_empty_row - replaced, 0);
}

typedef struct squares_job {
    const sf_packer *view;
    double of_empty_row;
    int parts;
    double *squares;
} squares_job;

static void square_part(const void *context, int64_t part) {
    const squares_job *job = context;
    const sf_design *design = job->view->design;
    const sf_matrix *x = design->x;
    const sf_range rows = sf_part_of_rows(x, (int)part, job->parts);
    SF_FOR_EACH_ROW (i, x, rows) {
        job->squares[i] =
            SF_SPECIALISE(view_square, x, i, job->view, job->of_empty_row) + design->intercept;
    }
}

steadfit_status sf_design_row_squares(const sf_design *design, double *squares) {
    const sf_matrix *x = design->x;
    if (design->centers == NULL && design->scales == NULL) {
        for (int64_t i = 0; i < x->rows; i++) {
            squares[i] = design->row_squares[i] + design->intercept;
        }
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    const sf_packer view = sf_packer_create(design, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    double of_empty_row = 0;
    for (int64_t j = 0; j < x->columns; j++) {
        const double empty = view.centers[j] * view.scales[j];
        of_empty_row += empty * empty;
    }
    const int parts = sf_run_threads_for(design->run, sf_product_work(x));
    sf_for_each_part(parts, square_part, &(squares_job){&view, of_empty_row, parts, squares});
    return STEADFIT_OK;
}

steadfit_status sf_design_longest_row(const sf_design *design, double *length) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = design->x;
    const bool raw = design->centers == NULL && design->scales == NULL;
    double *squares = SF_NEW(&memory, double, raw ? 0 : x->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    if (!raw) {
        SF_TRY(sf_design_row_squares(design, squares));
    }
    const double largest =
        design->run->kernels->largest_size(x->rows, raw ? design->row_squares : squares);
    *length = sqrt(sf_rows_max(x, largest) + (raw && design->intercept));
    return STEADFIT_OK;
}
