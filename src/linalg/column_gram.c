/* Both ways take the rows in blocks that stay in cache: full columns as dense panels for BLAS, and
 * sparse ones by tiles. A tile is a few columns made dense, and each entry of a later column picks
 * one row of it. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/gram.h"
#include "linalg/panels.h"
#include "platform/parallel.h"

enum { PANEL_ROWS = 248, TILE_ROWS = 2048 };

/* The threads' own lines may take this much. */
static const double SPARE_BYTES = 256e6;

typedef struct gram_job {
    const sf_run *run;
    const sf_column_copy *columns;
    int64_t first;
    int64_t count;
    int64_t rows;
    const double *weights;
    double *triangle;
    int parts;
    double cost;
} gram_job;

static double panel_cost(double rows, int64_t first, int64_t count) {
    return rows * (2 * (double)count + (double)(count * count - first * first) / 12);
}

static double tile_cost(double rows, int64_t first, int64_t count, const sf_column_copy *columns) {
    const double calls = 1 + rows / TILE_ROWS;
    double cost = 0;
    for (int64_t c = 0; c < count; c++) {
        const double entries = (double)columns[c].global_count;
        const double tiles = c < first ? 0 : 1 + (double)c / SF_TILE;
        cost += 5 * entries + rows / 4 + tiles * (6 * entries + 60 * calls);
    }
    return cost;
}

sf_gram_plan sf_column_gram_plan(const sf_design *design, const sf_column_copy *columns,
                                 int64_t first, int64_t count, bool single) {
    const double rows = (double)sf_global_rows(design->x);
    const double panels = panel_cost(rows, first, count);
    const double tiles = single ? tile_cost(rows, first, count, columns) : INFINITY;
    return (sf_gram_plan){design,         columns,
                          first,          count,
                          tiles < panels, sf_min(panels, tiles) + 3 * (double)(count * count)};
}

/* ---- Panels: a thread takes a part of the rows ---- */

typedef struct panel_part {
    double *panel; /* columns x PANEL_ROWS */
    double *lines; /* new columns x columns */
    int64_t *cursors;
} panel_part;

static void pack_column(const sf_column_copy *column, sf_range rows, const double *roots,
                        int64_t *cursor, double *packed) {
    if (column->rows == NULL) {
        for (int64_t i = 0; i < rows.count; i++) {
            packed[i] = roots[i] * column->values[rows.first + i];
        }
        return;
    }
    memset(packed, 0, (size_t)rows.count * sizeof *packed);
    int64_t k = *cursor;
    for (; k < column->count && column->rows[k] < rows.first + rows.count; k++) {
        const int64_t i = column->rows[k] - rows.first;
        packed[i] = roots[i] * column->values[k];
    }
    *cursor = k;
}

typedef struct panel_work {
    const gram_job *job;
    const panel_part *parts;
} panel_work;

static void add_panel(const void *context, sf_range rows, int part) {
    const gram_job *job = ((const panel_work *)context)->job;
    const panel_part *own = &((const panel_work *)context)->parts[part];
    double roots[PANEL_ROWS];
    for (int64_t i = 0; i < rows.count; i++) {
        roots[i] = sqrt(job->weights[rows.first + i]);
    }
    for (int64_t c = 0; c < job->count; c++) {
        pack_column(&job->columns[c], rows, roots, &own->cursors[c], own->panel + c * PANEL_ROWS);
    }
    sf_add_inner_products((sf_panel){own->panel, rows.count, PANEL_ROWS},
                          (sf_range){job->first, job->count - job->first}, 1, own->lines,
                          job->count);
}

static steadfit_status by_panels(const gram_job *job) {
    SF_SCOPED_ARENA(memory);
    const int64_t size = (job->count - job->first) * job->count;
    const int threads = (int)sf_min(job->parts, 1 + SPARE_BYTES / (8 * (double)size));
    panel_part *parts = SF_NEW(&memory, panel_part, threads);
    for (int part = 0; part < threads && !memory.failed; part++) {
        parts[part] =
            (panel_part){SF_NEW(&memory, double, (job->count * PANEL_ROWS)),
                         SF_NEW(&memory, double, size), SF_NEW(&memory, int64_t, job->count)};
    }
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(job->run->error);
    }
    for (int part = 0; part < threads; part++) {
        const int64_t first_row = sf_even_part(job->rows, part, threads).first;
        for (int64_t c = 0; c < job->count; c++) {
            parts[part].cursors[c] = sf_column_entries_before(&job->columns[c], first_row);
        }
    }
    SF_TRY(sf_for_each_block(job->run, (sf_blocking){job->rows, PANEL_ROWS, threads, job->cost},
                             add_panel, &(panel_work){job, parts}));
    const int64_t start = sf_packed_start(job->first);
    memset(job->triangle + start, 0,
           (size_t)(sf_packed_start(job->count) - start) * sizeof(double));
    for (int part = 0; part < threads; part++) {
        for (int64_t a = job->first; a < job->count; a++) {
            job->run->kernels->add(a + 1, 1, parts[part].lines + (a - job->first) * job->count,
                                   job->triangle + sf_packed_start(a));
        }
    }
    return STEADFIT_OK;
}

/* ---- Tiles: each is one thread's ---- */

typedef struct tile_work {
    const gram_job *job;
    int64_t blocks;
    int64_t *ends;      /* blocks + 1 lines: each column's entries before that block */
    int32_t *every_row; /* of a block */
    float *panels;      /* for each thread, TILE_ROWS x SF_TILE, and 0 between uses */
    double *sums;       /* for each thread, columns x SF_TILE, likewise */
    double *unpolled;   /* cycles, on the calling thread */
    _Atomic steadfit_status *status;
} tile_work;

static void scatter_tile(const gram_job *job, sf_range tile, sf_range rows, const int64_t *ends,
                         float *panel) {
    for (int64_t t = 0; t < tile.count; t++) {
        const sf_column_copy *column = &job->columns[tile.first + t];
        for (int64_t k = ends[tile.first + t]; k < ends[job->count + tile.first + t]; k++) {
            const int64_t row = sf_column_row(column, k);
            panel[(row - rows.first) * SF_TILE + t] =
                (float)(job->weights[row] * column->values[k]);
        }
    }
}

/* A column's run in a block is too short for the processor to foresee it. */
static inline void prefetch_entries(const sf_column_copy *column, int64_t first) {
    for (int64_t k = first; k < sf_min_count(first + 48, column->count) && column->rows != NULL;
         k += 8) {
        __builtin_prefetch(column->values + k);
        __builtin_prefetch(column->rows + k);
    }
}

static void add_tile(const gram_job *job, const tile_work *work, sf_range tile, int64_t thread) {
    float *panel = work->panels + thread * TILE_ROWS * SF_TILE;
    double *sums = work->sums + thread * job->count * SF_TILE;
    const int64_t first = tile.first > job->first ? tile.first : job->first;
    for (int64_t block = 0; block < work->blocks; block++) {
        const sf_range rows = sf_block_at((sf_range){0, job->rows}, block * TILE_ROWS, TILE_ROWS);
        const int64_t *ends = work->ends + block * job->count;
        scatter_tile(job, tile, rows, ends, panel);
        for (int64_t c = first; c < job->count; c++) {
            const sf_column_copy *column = &job->columns[c];
            if (c + 2 < job->count) {
                prefetch_entries(column + 2, ends[c + 2]);
            }
            const bool full = column->rows == NULL;
            job->run->kernels->tile_dot(
                ends[job->count + c] - ends[c], full ? work->every_row : column->rows + ends[c],
                column->values + ends[c], full ? 0 : rows.first, panel, sums + c * SF_TILE);
        }
        memset(panel, 0, (size_t)(rows.count * SF_TILE) * sizeof *panel);
    }
    for (int64_t c = first; c < job->count; c++) {
        memcpy(job->triangle + sf_packed_start(c) + tile.first, sums + c * SF_TILE,
               (size_t)sf_min_count(SF_TILE, c + 1 - tile.first) * sizeof *sums);
        memset(sums + c * SF_TILE, 0, SF_TILE * sizeof *sums);
    }
}

static void find_ends(const void *context, int64_t c) {
    const tile_work *work = context;
    const gram_job *job = work->job;
    for (int64_t block = 1; block <= work->blocks; block++) {
        work->ends[block * job->count + c] =
            sf_column_entries_before(&job->columns[c], sf_min_count(block * TILE_ROWS, job->rows));
    }
}

static void take_tile(const void *context, int64_t item, int thread) {
    const tile_work *work = context;
    const gram_job *job = work->job;
    const sf_range tile = sf_block_at((sf_range){0, job->count}, item * SF_TILE, SF_TILE);
    if (thread == 0 && *work->status == STEADFIT_OK) {
        *work->unpolled += job->cost * (double)tile.count / (double)job->count;
        if (*work->unpolled > SF_POLL_COST) {
            *work->unpolled = 0;
            *work->status = sf_run_poll(job->run, "fitting", NAN);
        }
    }
    if (*work->status == STEADFIT_OK) {
        add_tile(job, work, tile, thread);
    }
}

static steadfit_status by_tiles(const gram_job *job) {
    SF_SCOPED_ARENA(memory);
    _Atomic steadfit_status status = STEADFIT_OK;
    const int64_t blocks = (job->rows + TILE_ROWS - 1) / TILE_ROWS;
    const tile_work work = {.job = job,
                            .unpolled = &(double){0},
                            .status = &status,
                            .blocks = blocks,
                            .ends = SF_NEW(&memory, int64_t, (blocks + 1) * job->count),
                            .every_row = SF_NEW(&memory, int32_t, TILE_ROWS),
                            .panels =
                                SF_NEW(&memory, float, (int64_t)job->parts *TILE_ROWS *SF_TILE),
                            .sums = SF_NEW(&memory, double, job->parts * job->count * SF_TILE)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(job->run->error);
    }
    for (int32_t i = 0; i < TILE_ROWS; i++) {
        work.every_row[i] = i;
    }
    sf_for_each(job->parts, job->count, 16, find_ends, &work);
    sf_for_each_dynamic(job->parts, (job->count + SF_TILE - 1) / SF_TILE, take_tile, &work);
    return status;
}

steadfit_status sf_column_gram(sf_gram_plan plan, const double *weights, double *triangle) {
    const sf_design *design = plan.design;
    const gram_job job = {.run = design->run,
                          .columns = plan.columns,
                          .first = plan.first,
                          .count = plan.count,
                          .rows = design->x->rows,
                          .weights = weights,
                          .triangle = triangle,
                          .parts = sf_run_threads_for(design->run, plan.cost / 2),
                          .cost = plan.cost};
    SF_TRY(plan.single ? by_tiles(&job) : by_panels(&job));
    const int64_t start = sf_packed_start(plan.first);
    sf_rows_sum_array(design->x, sf_packed_start(plan.count) - start, triangle + start);
    return STEADFIT_OK;
}
