/* Dense rows are multiplied a panel of columns at a time, and a sparse row scores the others. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/gram.h"
#include "linalg/panels.h"
#include "platform/parallel.h"

enum { PANEL_COLUMNS = 256, TILE_ROWS = 256 };

double sf_kernel_matrix_cost(const sf_design *design) {
    const sf_matrix *x = design->x;
    const double entries = (double)sf_global_entries(x);
    const double rows = (double)sf_global_rows(x);
    if (sf_matrix_is_sparse(x)) {
        return rows * (entries + 2 * (double)x->columns);
    }
    return entries * (3 + rows / 12);
}

typedef struct panel_job {
    const sf_packer *packer;
    sf_range columns;
    int64_t tile_rows;
    int64_t tiles;
    double *panel;
    double *products;
} panel_job;

static void pack_row(const void *context, int64_t i) {
    const panel_job *job = context;
    sf_pack_columns(job->packer, i, job->columns, false, job->panel + i * job->columns.count);
}

/* The last tiles are the longest, so they go first. */
static void multiply_tile(const void *context, int64_t item, int thread) {
    (void)thread;
    const panel_job *job = context;
    const int64_t count = job->packer->design->x->rows;
    const sf_range rows =
        sf_block_at((sf_range){0, count}, (job->tiles - 1 - item) * job->tile_rows, job->tile_rows);
    const sf_panel panel = {job->panel, job->columns.count, job->columns.count};
    sf_add_inner_products(panel, rows, 1, job->products + rows.first * count, count);
}

static steadfit_status dense_products(const sf_packer *packer, int threads, double *panel,
                                      double *products) {
    const sf_matrix *x = packer->design->x;
    const int64_t tile_rows =
        threads == 1 ? x->rows : sf_min_count(TILE_ROWS, 16 + x->rows / (4 * threads));
    const int64_t tiles = (x->rows + tile_rows - 1) / tile_rows;
    memset(products, 0, (size_t)(x->rows * x->rows) * sizeof *products);
    for (int64_t done = 0; done < x->columns; done += PANEL_COLUMNS) {
        const sf_range columns = sf_block_at((sf_range){0, x->columns}, done, PANEL_COLUMNS);
        const panel_job job = {packer, columns, tile_rows, tiles, panel, products};
        sf_for_each(threads, x->rows, 1 + x->rows / threads, pack_row, &job);
        sf_for_each_dynamic(threads, tiles, multiply_tile, &job);
        SF_TRY(sf_run_poll(packer->design->run, "fitting", NAN));
    }
    return STEADFIT_OK;
}

typedef struct lines_job {
    const sf_packer *packer;
    int64_t first;
    double *scratch;
    double *products;
} lines_job;

/* Row i of the view, turned into raw coefficients, scores the rows up to i. */
static void sparse_line(const void *context, int64_t item, int thread) {
    const lines_job *job = context;
    const sf_packer *packer = job->packer;
    const sf_design *design = packer->design;
    const int64_t i = job->first + item;
    double *coefficients = job->scratch + thread * (design->x->columns + 1);
    double *line = job->products + i * design->x->rows;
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
        sf_for_each_dynamic(threads, sf_min_count(TILE_ROWS, x->rows - first), sparse_line,
                            &(lines_job){packer, first, scratch, products});
        SF_TRY(sf_run_poll(packer->design->run, "fitting", NAN));
    }
    return STEADFIT_OK;
}

steadfit_status sf_kernel_matrix(const sf_design *design, double *products) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = design->x;
    const bool sparse = sf_matrix_is_sparse(x);
    const int threads = sf_run_threads_for(design->run, sf_kernel_matrix_cost(design) / 64);
    const sf_packer packer = sf_packer_create(design, &memory);
    double *scratch =
        SF_NEW(&memory, double, sparse ? threads *(x->columns + 1) : x->rows *PANEL_COLUMNS);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    return sparse ? sparse_products(&packer, threads, scratch, products)
                  : dense_products(&packer, threads, scratch, products);
}
