#include "linalg/gram.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/moments.h"
#include "linalg/paging.h"
#include "linalg/rows.h"
#include "platform/blas.h"
#include "platform/parallel.h"

/* Rows packed for one call of syrk: about the depth that BLAS blocks for. */
enum { PANEL_ROWS = 256 };

enum { NARROW_WIDTH = 20 };

/* Threads' own triangles may always take this much; beyond it, a quarter of the data's size. */
static const double FREE_BYTES = 256e6;

/* One thread's triangle and panel, each large enough for doubles. */
struct sf_gram_part {
    void *triangle;
    void *panel;
};

typedef enum gram_route { OUTER_PRODUCTS, FLOAT_PANELS, DOUBLE_PANELS } gram_route;

/* BLAS would spend longer rearranging such a panel than our kernels take for the whole square. */
static bool is_narrow(const sf_design *design, bool in_floats) {
    return !in_floats && sf_design_width(design) <= NARROW_WIDTH;
}

double sf_panel_row_cost(const sf_design *design, bool single) {
    const double width = (double)sf_design_width(design);
    if (is_narrow(design, single)) {
        return 20 + width + width * width / 6;
    }
    return 40 + 3 * width + width * width / (single ? 24 : 12);
}

double sf_outer_row_cost(const sf_design *design) {
    const sf_matrix *x = design->x;
    if (!sf_matrix_is_sparse(x) || design->far_centers) {
        return INFINITY;
    }
    const double per_pair = x->columns <= 400 ? 1.5 : 4; /* the triangle in cache, or not */
    return 40 + per_pair * sf_row_pairs(x);
}

double sf_gram_row_cost(const sf_design *design, bool single) {
    return sf_min(sf_panel_row_cost(design, single), sf_outer_row_cost(design));
}

sf_gram_work sf_gram_work_create(const sf_design *design, sf_arena *memory) {
    const int64_t width = sf_design_width(design);
    const double spare_bytes = sf_max(FREE_BYTES, 2 * (double)sf_matrix_entries(design->x));
    const double affordable = 1 + spare_bytes / (8 * (double)(width * width) + 1);
    const int parts = (int)sf_min(design->run->threads, affordable);
    const sf_gram_work work = {.packer = sf_packer_create(design, memory),
                               .parts = parts,
                               .states = SF_NEW(memory, struct sf_gram_part, parts)};
    const int64_t panel_rows = sf_min_count(PANEL_ROWS, design->x->rows);
    for (int part = 0; part < parts && !memory->failed; part++) {
        work.states[part].triangle = SF_NEW(memory, double, width *width);
        work.states[part].panel = SF_NEW(memory, double, panel_rows *width);
    }
    return work;
}

static void add_panel(const sf_gram_work *work, const struct sf_gram_part *own, sf_range listed,
                      const sf_row_sample *sample, bool in_floats) {
    const sf_design *design = work->packer.design;
    const int width = (int)sf_design_width(design);
    const int64_t row_bytes = (int64_t)width * (in_floats ? 4 : 8);
    double roots[PANEL_ROWS];
    for (int64_t k = 0; k < listed.count; k++) {
        roots[k] = sqrt(sample->weights[listed.first + k]);
    }
    /* Far-flung rows of a mapped file would hold many pages each, if packed all at once. */
    const int64_t step = sf_is_paged(design->x) ? 1 : listed.count;
    for (int64_t k = 0; k < listed.count; k += step) {
        sf_pack_rows(&work->packer, step, sample->rows + listed.first + k, roots + k, in_floats,
                     (char *)own->panel + k * row_bytes);
        sf_listed_row_passed(design->x, sample->rows, listed.first + k);
    }
    if (is_narrow(design, in_floats)) {
        const sf_matrix panel = {.rows = listed.count, .columns = width, .values = own->panel};
        design->run->kernels->accumulate(&panel, (sf_range){0, listed.count}, width, own->panel,
                                         own->triangle);
    } else if (in_floats) {
        SF_BLAS(cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, width, (int)listed.count, 1,
                            own->panel, width, 1, own->triangle, width));
    } else {
        SF_BLAS(cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, width, (int)listed.count, 1,
                            own->panel, width, 1, own->triangle, width));
    }
}

/* Of the raw rows (x, 1); view_triangle centres and scales the sum. */
static void add_outer_products(const sf_gram_work *work, double *triangle, sf_range listed,
                               const sf_row_sample *sample) {
    const sf_design *design = work->packer.design;
    const int64_t width = sf_design_width(design);
    double *intercept_line = triangle + design->x->columns * width;
    for (int64_t k = listed.first; k < listed.first + listed.count; k++) {
        const int64_t row = sample->rows[k];
        const double factor = sample->weights[k];
        design->run->kernels->row_outer(design->x, row, factor, width, triangle);
        sf_listed_row_passed(design->x, sample->rows, k);
        if (design->intercept) {
            design->run->kernels->row_add(design->x, row, factor, intercept_line);
            intercept_line[width - 1] += factor;
        }
    }
}

static void view_triangle(const sf_gram_work *work, double *gram) {
    const sf_design *design = work->packer.design;
    if (design->centers == NULL && design->scales == NULL) {
        return;
    }
    const int64_t width = sf_design_width(design);
    const double *centers = work->packer.centers;
    const double *scales = work->packer.scales;
    double *sums = gram + design->x->columns * width;
    for (int64_t i = 0; i < design->x->columns; i++) {
        double *line = gram + i * width;
        if (design->centers != NULL) {
            const double centered_sum = sums[i] - centers[i] * sums[width - 1];
            for (int64_t j = 0; j <= i; j++) {
                line[j] -= centers[i] * sums[j] + centered_sum * centers[j];
            }
        }
        for (int64_t j = 0; j <= i; j++) {
            line[j] *= scales[i] * scales[j];
        }
    }
    if (design->intercept) {
        sf_design_view_sum(design, 1, sums);
    }
}

static void merge_line(const sf_gram_work *work, int parts, bool in_floats, int64_t i,
                       double *gram) {
    const sf_design *design = work->packer.design;
    const int64_t start = i * sf_design_width(design);
    const int64_t written = is_narrow(design, in_floats) ? sf_design_width(design) : i + 1;
    memset(gram + start, 0, (size_t)(i + 1) * sizeof *gram);
    for (int part = 0; part < parts; part++) {
        /* A line is a one-row matrix. Clearing it leaves the triangle ready for its next use. */
        const int64_t item_size = in_floats ? 4 : 8;
        char *line = (char *)work->states[part].triangle + start * item_size;
        const sf_matrix row = {
            .columns = i + 1, .value_type = in_floats ? SF_FLOATS : SF_DOUBLES, .values = line};
        design->run->kernels->row_add(&row, 0, 1, gram + start);
        memset(line, 0, (size_t)(written * item_size));
    }
}

/* Only the triangle travels. It is packed into a thread's own, which is left clear again. */
static void add_other_processes(const sf_gram_work *work, double *gram) {
    const sf_design *design = work->packer.design;
    const int64_t width = sf_design_width(design);
    const int64_t count = width * (width + 1) / 2;
    double *packed = work->states[0].triangle;
    for (int64_t i = 0; i < width; i++) {
        memcpy(packed + i * (i + 1) / 2, gram + i * width, (size_t)(i + 1) * sizeof *gram);
    }
    sf_sum_across(sf_cluster_of(design->x), count, packed);
    for (int64_t i = 0; i < width; i++) {
        memcpy(gram + i * width, packed + i * (i + 1) / 2, (size_t)(i + 1) * sizeof *gram);
    }
    memset(packed, 0, (size_t)count * sizeof *packed);
}

typedef struct gram_job {
    const sf_gram_work *work;
    const sf_row_sample *sample;
    gram_route route;
    int parts;
    int64_t panels_per_poll;
    double *gram;
    _Atomic steadfit_status *status;
} gram_job;

static void add_part(const void *context, int64_t part) {
    const gram_job *job = context;
    const sf_gram_work *work = job->work;
    const sf_range own = sf_even_part(job->sample->count, (int)part, job->parts);
    for (int64_t done = 0; done < own.count && *job->status == STEADFIT_OK; done += PANEL_ROWS) {
        const sf_range listed = sf_block_at(own, done, PANEL_ROWS);
        if (job->route == OUTER_PRODUCTS) {
            add_outer_products(work, work->states[part].triangle, listed, job->sample);
        } else {
            add_panel(work, &work->states[part], listed, job->sample, job->route == FLOAT_PANELS);
        }
        if (part == 0 && (done / PANEL_ROWS) % job->panels_per_poll == 0) {
            *job->status = sf_run_poll(work->packer.design->run, "fitting", NAN);
        }
    }
}

static void merge_parts(const void *context, int64_t line) {
    const gram_job *job = context;
    merge_line(job->work, job->parts, job->route == FLOAT_PANELS, line, job->gram);
}

steadfit_status sf_gram(const sf_gram_work *work, const sf_row_sample *sample, bool single,
                        double *gram) {
    const sf_design *design = work->packer.design;
    const int64_t width = sf_design_width(design);
    const int64_t count = sample->count;
    const double outer_cost = sf_outer_row_cost(design);
    const double panel_cost = sf_panel_row_cost(design, single);
    const gram_route panels = single ? FLOAT_PANELS : DOUBLE_PANELS;
    const gram_route route = outer_cost < panel_cost ? OUTER_PRODUCTS : panels;
    const double cost = (double)count * sf_min(outer_cost, panel_cost);
    const int parts = (int)sf_min_count(work->parts, sf_run_threads_for(design->run, cost / 2));
    _Atomic steadfit_status status = STEADFIT_OK;
    const gram_job job = {work, sample, route, parts, 1 + (int64_t)(1e5 / panel_cost),
                          gram, &status};
    sf_for_each_part(parts, add_part, &job);
    sf_for_each(parts, width, 8, merge_parts, &job);
    if (design->x->global != NULL && status == STEADFIT_OK) {
        add_other_processes(work, gram);
    }
    if (route == OUTER_PRODUCTS) {
        view_triangle(work, gram);
    }
    return status;
}

steadfit_status sf_gram_diagonal(const sf_design *design, const double *factors, double *diagonal) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = design->x;
    double *means = SF_NEW(&memory, double, x->columns);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    SF_TRY(sf_column_moments(design->run, x, factors, means, diagonal));
    double total = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        total += factors[i];
    }
    total = sf_total(sf_cluster_of(x), total);
    for (int64_t j = 0; j < x->columns; j++) {
        const double offset = means[j] - sf_design_center(design, j);
        const double scale = sf_design_scale(design, j);
        diagonal[j] = total * (diagonal[j] + offset * offset) * scale * scale;
    }
    if (design->intercept) {
        diagonal[x->columns] = total;
    }
    return STEADFIT_OK;
}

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
    SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows.count, (int)rows.first,
                        depth, 1, own, depth, panel, depth, 1, lines, n));
    SF_BLAS(cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)rows.count, depth, 1, own,
                        depth, 1, lines + rows.first, n));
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
    pack_panel_row(job->packer, i, job->columns, job->panel + i * job->columns.count);
}

/* The last tiles are the longest, so they go first. */
static void multiply_tile(const void *context, int64_t item, int thread) {
    (void)thread;
    const panel_job *job = context;
    const int64_t count = job->packer->design->x->rows;
    const sf_range rows =
        sf_block_at((sf_range){0, count}, (job->tiles - 1 - item) * job->tile_rows, job->tile_rows);
    add_tile(job->panel, (int)job->columns.count, rows, (int)count, job->products);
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
