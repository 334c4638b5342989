#include "linalg/gram.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/prefetch.h"
#include "linalg/moments.h"
#include "linalg/panels.h"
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
static bool is_narrow(const sf_design *design, bool single) {
    return !single && sf_design_width(design) <= NARROW_WIDTH;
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

static gram_route route_of(const sf_design *design, bool single) {
    const gram_route panels = single ? FLOAT_PANELS : DOUBLE_PANELS;
    return sf_outer_row_cost(design) < sf_panel_row_cost(design, single) ? OUTER_PRODUCTS : panels;
}

sf_gram_work sf_gram_work_create(const sf_design *design, sf_arena *memory) {
    const int64_t width = sf_design_width(design);
    const double spare_bytes = sf_max(FREE_BYTES, 2 * (double)sf_matrix_entries(design->x));
    const double affordable = 1 + spare_bytes / (8 * (double)(width * width) + 1);
    const int parts = (int)sf_min(design->run->threads, affordable);
    const sf_gram_work work = {.packer = sf_packer_create(design, memory),
                               .parts = parts,
                               .states = SF_NEW(memory, struct sf_gram_part, parts)};
    const bool may_pack =
        route_of(design, true) != OUTER_PRODUCTS || route_of(design, false) != OUTER_PRODUCTS;
    const int64_t panel_rows = may_pack ? sf_min_count(PANEL_ROWS, design->x->rows) : 0;
    for (int part = 0; part < parts && !memory->failed; part++) {
        work.states[part].triangle = SF_NEW(memory, double, width *width);
        work.states[part].panel = SF_NEW(memory, double, panel_rows *width);
    }
    return work;
}

static void add_panel(const sf_gram_work *work, const struct sf_gram_part *own, sf_range listed,
                      const sf_weighted_rows *sample, bool single) {
    const sf_design *design = work->packer.design;
    const int32_t width = (int32_t)sf_design_width(design);
    double roots[PANEL_ROWS];
    for (int64_t k = 0; k < listed.count; k++) {
        roots[k] = sqrt(sample->weights[listed.first + k]);
    }
    const sf_matrix panel =
        sf_pack_panel(&work->packer, sample->rows, listed, roots, single, own->panel);
    if (is_narrow(design, single)) {
        design->run->kernels->accumulate(&panel, sf_all_rows(&panel), width, own->panel,
                                         own->triangle);
    } else {
        sf_add_outer_products(&panel, 1, own->triangle);
    }
}

/* Of the raw rows (x, 1); view_triangle centres and scales the sum. */
static void add_sparse_rows(const sf_gram_work *work, double *triangle, sf_range listed,
                            const sf_weighted_rows *sample) {
    const sf_design *design = work->packer.design;
    const int64_t width = sf_design_width(design);
    double *intercept_line = triangle + design->x->columns * width;
    SF_FOR_EACH_LISTED (k, design->x, sample->rows, listed) {
        sf_prefetch_listed(design->x, sample->rows, k, sample->count);
        const int64_t row = sample->rows[k];
        const double weight = sample->weights[k];
        design->run->kernels->row_outer(design->x, row, weight, width, triangle);
        if (design->intercept) {
            design->run->kernels->row_add(design->x, row, weight, intercept_line);
            intercept_line[width - 1] += weight;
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

static void merge_line(const sf_gram_work *work, int parts, bool single, int64_t i, double *gram) {
    const sf_design *design = work->packer.design;
    const int64_t start = i * sf_design_width(design);
    memset(gram + start, 0, (size_t)(i + 1) * sizeof *gram);
    for (int part = 0; part < parts; part++) {
        /* A line is a one-row matrix. */
        const int64_t item_size = single ? 4 : 8;
        char *line = (char *)work->states[part].triangle + start * item_size;
        const sf_matrix row = {
            .columns = i + 1, .value_type = single ? SF_FLOATS : SF_DOUBLES, .values = line};
        design->run->kernels->row_add(&row, 0, 1, gram + start);
    }
}

/* Only the triangle travels. It is packed into a thread's own. */
static void add_other_processes(const sf_gram_work *work, double *gram) {
    const sf_design *design = work->packer.design;
    const int64_t width = sf_design_width(design);
    const int64_t count = sf_packed_start(width);
    double *packed = work->states[0].triangle;
    for (int64_t i = 0; i < width; i++) {
        memcpy(packed + sf_packed_start(i), gram + i * width, (size_t)(i + 1) * sizeof *gram);
    }
    sf_rows_sum_array(design->x, count, packed);
    for (int64_t i = 0; i < width; i++) {
        memcpy(gram + i * width, packed + sf_packed_start(i), (size_t)(i + 1) * sizeof *gram);
    }
}

typedef struct gram_job {
    const sf_gram_work *work;
    const sf_weighted_rows *sample;
    gram_route route;
    int parts;
    double *gram;
} gram_job;

/* Even when it is new: a fresh page that is read before it is written faults twice. */
static void clear_triangle(const void *context, int64_t part) {
    const gram_job *job = context;
    const sf_design *design = job->work->packer.design;
    const int64_t width = sf_design_width(design);
    const bool single = job->route == FLOAT_PANELS;
    const int64_t item_size = single ? 4 : 8;
    for (int64_t i = 0; i < width; i++) {
        memset((char *)job->work->states[part].triangle + i * width * item_size, 0,
               (size_t)((is_narrow(design, single) ? width : i + 1) * item_size));
    }
}

static void add_block(const void *context, sf_range listed, int part) {
    const gram_job *job = context;
    const struct sf_gram_part *own = &job->work->states[part];
    if (job->route == OUTER_PRODUCTS) {
        add_sparse_rows(job->work, own->triangle, listed, job->sample);
    } else {
        add_panel(job->work, own, listed, job->sample, job->route == FLOAT_PANELS);
    }
}

static void merge_parts(const void *context, int64_t line) {
    const gram_job *job = context;
    merge_line(job->work, job->parts, job->route == FLOAT_PANELS, line, job->gram);
}

steadfit_status sf_gram(const sf_gram_work *work, const sf_weighted_rows *sample, bool single,
                        double *gram) {
    const sf_design *design = work->packer.design;
    const int64_t width = sf_design_width(design);
    const int64_t count = sample->count;
    const gram_route route = route_of(design, single);
    const double cost = (double)count * sf_gram_row_cost(design, single);
    const int parts = (int)sf_min_count(work->parts, sf_run_threads_for(design->run, cost / 2));
    const gram_job job = {work, sample, route, parts, gram};
    sf_for_each_part(parts, clear_triangle, &job);
    SF_TRY(sf_for_each_block(design->run, (sf_blocking){count, PANEL_ROWS, parts, cost}, add_block,
                             &job));
    sf_for_each(parts, width, 8, merge_parts, &job);
    if (sf_is_sharded(design->x)) {
        add_other_processes(work, gram);
    }
    if (route == OUTER_PRODUCTS) {
        view_triangle(work, gram);
    }
    return STEADFIT_OK;
}

steadfit_status sf_gram_diagonal(const sf_design *design, const double *weights, double *diagonal) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = design->x;
    double *means = SF_NEW(&memory, double, x->columns);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    SF_TRY(sf_column_moments(design->run, x, weights, means, diagonal));
    double total = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        total += weights[i];
    }
    total = sf_rows_sum(x, total);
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
