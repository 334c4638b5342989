/* Householder reflections fold each panel of rows into its thread's triangle, and then the
 * triangles into one (TSQR: Demmel, Grigori, Hoemmen and Langou 2012). To LAPACK, which is
 * column-major, our rows are columns, so the routine is LQ. */
#include "linalg/qr.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "platform/blas.h"
#include "platform/parallel.h"

enum { REFLECTOR_BLOCK = 16 };

typedef struct folder {
    double *triangle;
    double *panel;
    double *reflectors;
    double *scratch;
} folder;

/* The last `triangular` of the rows are known to form a triangle themselves. */
static void fold(const folder *into, int side, double *rows, int count, int triangular) {
    const int block = side < REFLECTOR_BLOCK ? side : REFLECTOR_BLOCK;
    int info = 0;
    SF_BLAS(LAPACK_dtplqt(&side, &count, &triangular, &block, into->triangle, &side, rows, &side,
                          into->reflectors, &block, into->scratch, &info));
}

static void fold_block(const sf_packer *packer, const folder *into, sf_range block,
                       const double *weights, const double *targets) {
    const int64_t side = sf_design_width(packer->design) + 1;
    for (int64_t k = 0; k < block.count; k++) {
        const int64_t row = block.first + k;
        const double root = weights != NULL ? sqrt(weights[row]) : 1;
        sf_pack_row(packer, row, root, false, into->panel + k * side);
        into->panel[k * side + side - 1] = root * targets[row];
    }
    sf_rows_passed(packer->design->x, block);
    fold(into, (int)side, into->panel, (int)block.count, 0);
}

/* Every process folds the others' triangles into the first one's, so all get the same bits. */
static steadfit_status fold_processes(const sf_design *design, const folder *into, int64_t side) {
    SF_SCOPED_ARENA(memory);
    steadfit_cluster *cluster = sf_cluster_of(design->x);
    const size_t bytes = (size_t)(side * side) * sizeof(double);
    double *own = SF_NEW(&memory, double, (side * side));
    double *other = SF_NEW(&memory, double, (side * side));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    memcpy(own, into->triangle, bytes);
    sf_broadcast(cluster, 0, into->triangle, bytes);
    for (int32_t rank = 1; rank < cluster->size; rank++) {
        double *next = rank == cluster->rank ? own : other;
        sf_broadcast(cluster, rank, next, bytes);
        fold(into, (int)side, next, (int)side, (int)side);
    }
    return STEADFIT_OK;
}

typedef struct folding {
    const sf_packer *packer;
    const double *weights;
    const double *targets;
    int parts;
    const folder *folders;
    _Atomic steadfit_status *status;
} folding;

static void fold_part(const void *context, int64_t part) {
    const folding *job = context;
    const sf_design *design = job->packer->design;
    const sf_range rows = sf_part_of_rows(design->x, (int)part, job->parts);
    for (int64_t done = 0; done < rows.count && *job->status == STEADFIT_OK;
         done += SF_BLOCK_ROWS) {
        fold_block(job->packer, &job->folders[part], sf_block_at(rows, done, SF_BLOCK_ROWS),
                   job->weights, job->targets);
        if (part == 0) {
            *job->status = sf_run_poll(design->run, "fitting", (double)done / (double)rows.count);
        }
    }
}

steadfit_status sf_qr_update(const sf_design *design, const double *weights, const double *targets,
                             double *triangle) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = design->x;
    const int64_t side = sf_design_width(design) + 1;
    const int parts = (int)sf_min_count(sf_run_threads_for(design->run, (double)(x->rows * side)),
                                        1 + x->rows / (2 * side));
    const sf_packer packer = sf_packer_create(design, &memory);
    folder *folders = SF_NEW(&memory, folder, parts);
    for (int part = 0; part < parts && !memory.failed; part++) {
        folders[part] = (folder){part == 0 ? triangle : SF_NEW(&memory, double, side *side),
                                 SF_NEW(&memory, double, SF_BLOCK_ROWS *side),
                                 SF_NEW(&memory, double, REFLECTOR_BLOCK *side),
                                 SF_NEW(&memory, double, REFLECTOR_BLOCK *side)};
    }
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    if (sf_rank_in(sf_cluster_of(x)) > 0) {
        memset(triangle, 0, (size_t)(side * side) * sizeof *triangle);
    }
    _Atomic steadfit_status status = STEADFIT_OK;
    sf_for_each_part(parts, fold_part,
                     &(folding){&packer, weights, targets, parts, folders, &status});
    for (int part = 1; part < parts && status == STEADFIT_OK; part++) {
        fold(&folders[0], (int)side, folders[part].triangle, (int)side, (int)side);
    }
    return status == STEADFIT_OK && sf_is_sharded(x) ? fold_processes(design, &folders[0], side)
                                                     : status;
}
