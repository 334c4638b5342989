#include "data/row_products.h"

#include <math.h>
#include <string.h>

#include "base/blas.h"
#include "base/error.h"
#include "base/scalar.h"
#include "data/blocks.h"

enum { PANEL_COLUMNS = 256, TILE_ROWS = 256 };

double sf_row_products_cost(const sf_design *design) {
    const sf_matrix *x = design->x;
    const double entries = (double)sf_whole_entries(x);
    const double rows = (double)sf_whole_rows(x);
    if (sf_matrix_is_sparse(x)) {
        return rows * (entries + 2 * (double)x->columns);
    }
    return entries * (3 + rows / 12);
}

static void pack_panel_row(const sf_packer *packer, int64_t row, sf_range columns, double *out) {
    const sf_matrix *x = packer->design->x;
    const int64_t item_size = x->value_type == SF_FLOATS ? 4 : 8;
    const sf_matrix piece = {.columns = columns.count,
                             .value_type = x->value_type,
                             .values = (const char *)x->values +
                                       (row * x->columns + columns.first) * item_size};
    const sf_packing packing = {.centers = packer->centers + columns.first,
                                .scales = packer->scales + columns.first};
    packer->design->run->kernels->pack(&piece, 1, &(int64_t){0}, &(double){1}, &packing, out);
}

/* The lines of the triangle that belong to these rows. */
static void add_tile(const double *panel, int depth, sf_range rows, int n, double *products) {
    const double *own = panel + rows.first * depth;
    double *lines = products + rows.first * n;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows.count, (int)rows.first, depth, 1,
                own, depth, panel, depth, 1, lines, n);
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)rows.count, depth, 1, own, depth, 1,
                lines + rows.first, n);
}

static steadfit_status dense_products(const sf_packer *packer, int threads, double *panel,
                                      double *products) {
    SF_SERIAL_BLAS;
    const sf_matrix *x = packer->design->x;
    const int64_t tile_rows =
        threads == 1 ? x->rows : sf_min_count(TILE_ROWS, 16 + x->rows / (4 * threads));
    const int64_t tiles = (x->rows + tile_rows - 1) / tile_rows;
    memset(products, 0, (size_t)(x->rows * x->rows) * sizeof *products);
    for (int64_t done = 0; done < x->columns; done += PANEL_COLUMNS) {
        const sf_range columns = sf_block_at((sf_range){0, x->columns}, done, PANEL_COLUMNS);
#pragma omp parallel num_threads(threads) if (threads > 1)
        {
#pragma omp for schedule(static)
            for (int64_t i = 0; i < x->rows; i++) {
                pack_panel_row(packer, i, columns, panel + i * columns.count);
            }
#pragma omp for schedule(dynamic)
            for (int64_t tile = tiles - 1; tile >= 0; tile--) {
                const sf_range rows =
                    sf_block_at((sf_range){0, x->rows}, tile * tile_rows, tile_rows);
                add_tile(panel, (int)columns.count, rows, (int)x->rows, products);
            }
        }
        SF_TRY(sf_run_poll(packer->design->run, "fitting", NAN));
    }
    return STEADFIT_OK;
}

/* Row i of the view, turned into raw coefficients, scores the rows up to i. */
static void sparse_line(const sf_packer *packer, int64_t i, double *coefficients, double *line) {
    const sf_design *design = packer->design;
    sf_pack_row(packer, i, 1, false, coefficients);
    coefficients[design->x->columns] = 0;
    sf_design_to_raw(design, 1, coefficients);
    design->run->kernels->scores(design->x, (sf_range){0, i + 1}, 1, coefficients, line);
    for (int64_t j = 0; j <= i; j++) {
        line[j] += coefficients[design->x->columns];
    }
}

static steadfit_status sparse_products(const sf_packer *packer, int threads, double *scratch,
                                       double *products) {
    const sf_matrix *x = packer->design->x;
    for (int64_t first = 0; first < x->rows; first += TILE_ROWS) {
        const int64_t end = sf_min_count(first + TILE_ROWS, x->rows);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
        for (int64_t i = first; i < end; i++) {
            sparse_line(packer, i, scratch + omp_get_thread_num() * (x->columns + 1),
                        products + i * x->rows);
        }
        SF_TRY(sf_run_poll(packer->design->run, "fitting", NAN));
    }
    return STEADFIT_OK;
}

steadfit_status sf_row_products(const sf_design *design, double *products) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = design->x;
    const bool sparse = sf_matrix_is_sparse(x);
    const int threads = sf_run_threads_for(design->run, sf_row_products_cost(design) / 64);
    const sf_packer packer = sf_packer_create(design, &memory);
    double *scratch =
        SF_NEW(&memory, double, sparse ? threads *(x->columns + 1) : x->rows *PANEL_COLUMNS);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    return sparse ? sparse_products(&packer, threads, scratch, products)
                  : dense_products(&packer, threads, scratch, products);
}
