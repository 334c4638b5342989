#include "linalg/norms.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/specialise.h"
#include "linalg/blocks.h"
#include "linalg/paging.h"
#include "platform/parallel.h"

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
    const sf_range rows = sf_share_of_rows(x, (int)part, job->parts);
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        job->squares[i] =
            SF_SPECIALISE(view_square, x, i, job->view, job->of_empty_row) + design->intercept;
        sf_rows_passed(x, (sf_range){i, 1});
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
    *length = sqrt(sf_most(sf_cluster_of(x), largest) + (raw && design->intercept));
    return STEADFIT_OK;
}
