#include "linalg/panels.h"

#include <math.h>
#include <stdatomic.h>

#include "platform/blas.h"
#include "platform/parallel.h"

void sf_add_outer_products(const sf_matrix *panel, double sign, void *triangle) {
    const int width = (int)panel->columns;
    if (width > 0 && panel->value_type == SF_FLOATS) {
        SF_BLAS(cblas_ssyrk(CblasRowMajor, CblasLower, CblasTrans, width, (int)panel->rows,
                            (float)sign, panel->values, width, 1, triangle, width));
    } else if (width > 0) {
        SF_BLAS(cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, width, (int)panel->rows, sign,
                            panel->values, width, 1, triangle, width));
    }
}

void sf_add_inner_products(sf_panel panel, sf_range lines, double sign, double *out,
                           int64_t stride) {
    const double *vectors = panel.values + lines.first * panel.stride;
    if (lines.first > 0) {
        SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)lines.count,
                            (int)lines.first, (int)panel.length, sign, vectors, (int)panel.stride,
                            panel.values, (int)panel.stride, 1, out, (int)stride));
    }
    SF_BLAS(cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)lines.count,
                        (int)panel.length, sign, vectors, (int)panel.stride, 1, out + lines.first,
                        (int)stride));
}

typedef struct block_loop {
    const sf_run *run;
    sf_blocking blocking;
    sf_block_body *body;
    const void *context;
    _Atomic steadfit_status *status;
} block_loop;

static void run_part(const void *context, int64_t part) {
    const block_loop *loop = context;
    const sf_blocking blocking = loop->blocking;
    const sf_range items = sf_even_part(blocking.count, (int)part, blocking.parts);
    double unpolled = SF_POLL_COST;
    for (int64_t done = 0; done < items.count && *loop->status == STEADFIT_OK;
         done += blocking.block_size) {
        const sf_range block = sf_block_at(items, done, blocking.block_size);
        loop->body(loop->context, block, (int)part);
        unpolled += blocking.cost * (double)block.count / (double)blocking.count;
        if (part == 0 && unpolled >= SF_POLL_COST) {
            unpolled = 0;
            *loop->status = sf_run_poll(loop->run, "fitting", NAN);
        }
    }
}

steadfit_status sf_for_each_block(const sf_run *run, sf_blocking blocking, sf_block_body *body,
                                  const void *context) {
    _Atomic steadfit_status status = STEADFIT_OK;
    sf_for_each_part(blocking.parts, run_part,
                     &(block_loop){run, blocking, body, context, &status});
    return status;
}
