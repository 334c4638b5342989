/* A matrix product in single precision; see sf_single_product. */
#ifndef SF_KERNELS_ISA_SINGLES_H
#define SF_KERNELS_ISA_SINGLES_H

#include "kernels/isa/outputs.h"

typedef float singles __attribute__((vector_size(sizeof(vector)), may_alias));

enum { SINGLE_LANES = 2 * SF_LANES };

SF_INLINE void single_tile(const sf_single_product *work, int64_t line, int lines, int64_t first,
                           int vectors) {
    const int64_t stride = work->stride / SINGLE_LANES;
    const float *x = work->x + line * work->line_step;
    const singles *in = (const singles *)work->in + first;
    singles *out = (singles *)work->out + line * stride + first;
    singles sums[GROUP][STRIP] = {{{0}}};
    for (int64_t term = 0; term < work->terms; term++, in += stride, x += work->term_step) {
        for (int a = 0; a < lines; a++) {
            for (int v = 0; v < vectors; v++) {
                sums[a][v] += x[a * work->line_step] * in[v];
            }
        }
    }
    for (int a = 0; a < lines; a++) {
        for (int v = 0; v < vectors; v++) {
            if (work->adds) {
                sums[a][v] += out[a * stride + v];
            }
            out[a * stride + v] = sums[a][v];
        }
    }
}

SF_INLINE void single_strip(sf_single_product work, int64_t first, int vectors) {
    int64_t line = 0;
    for (; line + GROUP <= work.lines; line += GROUP) {
        single_tile(&work, line, GROUP, first, vectors);
    }
    for (; line < work.lines; line++) {
        single_tile(&work, line, 1, first, vectors);
    }
}

/* A strip of one vector waits on its own sums, so four go as two and two. */
static void single_product(const sf_single_product *work) {
    const int64_t vectors = work->stride / SINGLE_LANES;
    for (int64_t first = 0; first < vectors;) {
        const int64_t left = vectors - first;
        if (left == 1) {
            single_strip(*work, first++, 1);
        } else if (left == 2 || left == 4) {
            single_strip(*work, first, 2);
            first += 2;
        } else {
            single_strip(*work, first, STRIP);
            first += STRIP;
        }
    }
}

#endif
