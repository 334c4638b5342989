/* Dense panels of rows are multiplied by L^-1. Short sparse rows pick their entries from H^-1,
 * which loses twice as many digits, so that needs H to be well conditioned. */
#include "linalg/quadratic_forms.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/prefetch.h"
#include "linalg/cholesky.h"
#include "linalg/gram.h"
#include "linalg/rows.h"
#include "linalg/sampling.h"
#include "platform/blas.h"
#include "platform/jobs.h"

static const double WELL_CONDITIONED = 1e8;
static const double FLOAT_CONDITIONED = 1e6;

typedef struct form_work {
    sf_packer packer;
    int64_t *rows;
    int64_t count;
    double *matrix; /* H^-1 for the raw rows (x, 1), or L^-1 */
    float *floats;  /* L^-1, or NULL */
    double *panels; /* one for each worker */
    double *forms;
} form_work;

double sf_factor_condition(int64_t size, const double *factor) {
    double largest = 1;
    for (int64_t i = 0; i < size; i++) {
        const double *line = factor + i * size;
        largest = sf_max(largest,
                         SF_BLAS(cblas_ddot((int)i + 1, line, 1, line, 1)) / (line[i] * line[i]));
    }
    return largest;
}

static double picking_cost(const sf_design *design) {
    return sf_outer_row_cost(design);
}

/* Estimated processor cycles for each row. */
static double quadratic_form_cost(const sf_design *design, bool single) {
    return sf_min(sf_panel_row_cost(design, single), picking_cost(design));
}

static steadfit_status pick_block(void *context, int64_t job, int worker, const sf_run *run) {
    (void)worker;
    const form_work *work = context;
    const sf_design *design = work->packer.design;
    const sf_matrix *x = design->x;
    const int64_t width = sf_design_width(design);
    const double *intercept_line = work->matrix + x->columns * width;
    const sf_range listed =
        sf_block_at((sf_range){0, work->count}, job * SF_BLOCK_ROWS, SF_BLOCK_ROWS);
    SF_FOR_EACH_LISTED (k, x, work->rows, listed) {
        sf_prefetch_listed(x, work->rows, k, work->count);
        const int64_t row = work->rows[k];
        double form = design->intercept ? intercept_line[x->columns] +
                                              2 * run->kernels->row_dot(x, row, intercept_line)
                                        : 0;
        form += run->kernels->row_form(x, row, width, work->matrix);
        work->forms[row] = sf_max(form, 0);
    }
    return STEADFIT_OK;
}

static steadfit_status multiply_block(void *context, int64_t job, int worker, const sf_run *run) {
    const form_work *work = context;
    const int width = (int)sf_design_width(work->packer.design);
    const bool single = work->floats != NULL;
    void *panel = work->panels + (int64_t)worker * SF_BLOCK_ROWS * width;
    const sf_range listed =
        sf_block_at((sf_range){0, work->count}, job * SF_BLOCK_ROWS, SF_BLOCK_ROWS);
    const sf_matrix whitened =
        sf_pack_panel(&work->packer, work->rows, listed, NULL, single, panel);
    if (single) {
        SF_BLAS(cblas_strmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                            (int)listed.count, width, 1, work->floats, width, panel, width));
    } else {
        SF_BLAS(cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                            (int)listed.count, width, 1, work->matrix, width, panel, width));
    }
    double squares[SF_BLOCK_ROWS];
    run->kernels->row_squares(&whitened, (sf_range){0, listed.count}, squares);
    for (int64_t k = 0; k < listed.count; k++) {
        work->forms[work->rows[listed.first + k]] = squares[k];
    }
    return STEADFIT_OK;
}

/* The matrix is symmetric, so the view can be undone on its lines and then on its columns. */
static void invert_for_raw_rows(const sf_design *design, const double *factor, double *matrix) {
    const int64_t width = sf_design_width(design);
    sf_cholesky_invert(design->run, width, factor, matrix);
    sf_design_to_raw(design, (int32_t)width, matrix);
    for (int64_t i = 0; i < width; i++) {
        sf_design_to_raw(design, 1, matrix + i * width);
    }
}

/* Drops the float copy if an entry is outside its range. */
static void invert_triangle(int width, const double *factor, form_work *work) {
    int info = 0;
    memcpy(work->matrix, factor, (size_t)width * width * sizeof *factor);
    SF_BLAS(LAPACK_dtrtri("U", "N", &width, work->matrix, &width, &info));
    for (int64_t i = 0; i < width && work->floats != NULL; i++) {
        for (int64_t j = 0; j <= i; j++) {
            work->floats[i * width + j] = (float)sf_clamp(work->matrix[i * width + j], -1e38, 1e38);
        }
        if (!(fabs(log10(work->matrix[i * width + i])) < 20)) {
            work->floats = NULL;
        }
    }
}

steadfit_status sf_inverse_quadratic_forms(const sf_design *design, const double *factor,
                                           const double *wanted, bool single, double *forms) {
    SF_SCOPED_ARENA(memory);
    const int64_t width = sf_design_width(design);
    if (width == 0) {
        memset(forms, 0, (size_t)design->x->rows * sizeof *forms);
        return STEADFIT_OK;
    }
    const double condition = sf_factor_condition(width, factor);
    single = single && condition < FLOAT_CONDITIONED;
    const bool picks =
        condition < WELL_CONDITIONED && picking_cost(design) < sf_panel_row_cost(design, single);
    form_work work = {
        .packer = sf_packer_create(design, &memory),
        .rows = SF_NEW(&memory, int64_t, design->x->rows + 1),
        .matrix = SF_NEW(&memory, double, (width * width)),
        .floats = single && !picks ? SF_NEW(&memory, float, (width * width)) : NULL,
        .panels = SF_NEW(&memory, double, picks ? 0 : width *SF_BLOCK_ROWS * design->run->threads),
        .forms = forms};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    work.count = sf_list_positive(design->x->rows, wanted, work.rows);
    if (picks) {
        invert_for_raw_rows(design, factor, work.matrix);
    } else {
        invert_triangle((int)width, factor, &work);
    }
    const sf_run alone = sf_run_alone(design->run);
    return sf_run_jobs(&alone, "holding out rows", (work.count + SF_BLOCK_ROWS - 1) / SF_BLOCK_ROWS,
                       SF_BLOCK_ROWS * quadratic_form_cost(design, single),
                       picks ? pick_block : multiply_block, &work);
}
