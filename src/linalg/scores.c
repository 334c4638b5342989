#include "linalg/scores.h"

#include "base/arena.h"
#include "base/error.h"
#include "linalg/blocks.h"
#include "linalg/paging.h"
#include "platform/parallel.h"

typedef struct scoring {
    const sf_run *run;
    const sf_matrix *x;
    int32_t outputs;
    int parts;
    const double *weights;
    const double *intercepts;
    double *scores;
} scoring;

static void score_part(const void *context, int64_t part) {
    const scoring *job = context;
    const int32_t outputs = job->outputs;
    const sf_range share = sf_share_of_rows(job->x, (int)part, job->parts);
    for (int64_t done = 0; done < share.count; done += SF_BLOCK_ROWS) {
        const sf_range block = sf_block_at(share, done, SF_BLOCK_ROWS);
        double *out = job->scores + block.first * outputs;
        job->run->kernels->scores(job->x, block, outputs, job->weights, out);
        sf_rows_passed(job->x, block);
        for (int64_t i = 0; i < block.count; i++) {
            for (int32_t k = 0; k < outputs; k++) {
                out[i * outputs + k] += job->intercepts[k];
            }
        }
    }
}

steadfit_status sf_raw_scores(const sf_run *run, const sf_matrix *x, int32_t outputs,
                              const double *weights, const double *intercepts, double *scores) {
    SF_SCOPED_ARENA(memory);
    if (outputs > 1) {
        double *by_column = SF_NEW(&memory, double, x->columns *outputs);
        if (memory.failed) {
            return SF_OUT_OF_MEMORY(run->error);
        }
        for (int64_t j = 0; j < x->columns; j++) {
            for (int32_t k = 0; k < outputs; k++) {
                by_column[j * outputs + k] = weights[k * x->columns + j];
            }
        }
        weights = by_column;
    }
    const int parts = sf_run_threads_for(run, sf_product_work(x) * outputs);
    sf_for_each_part(parts, score_part,
                     &(scoring){run, x, outputs, parts, weights, intercepts, scores});
    return STEADFIT_OK;
}
