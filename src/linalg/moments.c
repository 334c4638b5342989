/* Sums are taken about one real row, so a column far from 0 keeps its spread. */
#include "linalg/moments.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "platform/parallel.h"

enum { STRETCH_ROWS = 64, SAMPLE_STRIDE = 16, FEWEST_TO_SAMPLE = 16384 };

static int64_t heaviest_row(const sf_matrix *x, const double *weights) {
    int64_t heaviest = 0;
    for (int64_t i = 1; i < x->rows && weights != NULL; i++) {
        heaviest = weights[i] > weights[heaviest] ? i : heaviest;
    }
    return heaviest;
}

static void write_origin(const sf_run *run, const sf_matrix *x, const double *weights,
                         double *origin) {
    const int64_t row = heaviest_row(x, weights);
    const double weight = x->rows == 0 ? -1 : weights != NULL ? weights[row] : 1;
    memset(origin, 0, (size_t)x->columns * sizeof *origin);
    if (sf_rows_hold_max(x, weight)) {
        run->kernels->row_add(x, row, 1, origin);
    }
    sf_rows_sum_array(x, x->columns, origin);
}

/* Returns the rows' total weight. */
static double sum_rows(const sf_run *run, const sf_matrix *x, sf_range rows, const double *weights,
                       int64_t stride, const sf_moment_sums *sums) {
    double ones[STRETCH_ROWS];
    for (int i = 0; i < STRETCH_ROWS; i++) {
        ones[i] = 1;
    }
    double total = 0;
    const int64_t step = stride * STRETCH_ROWS;
    const int64_t end = rows.first + rows.count;
    /* Stretches start at the same global rows, however those are split. */
    for (int64_t start = rows.first - (sf_first_row(x) + rows.first) % step; start < end;
         start += step) {
        const int64_t first = start > rows.first ? start : rows.first;
        const sf_range block = {first, sf_min_count(start + STRETCH_ROWS, end) - first};
        if (block.count <= 0) {
            continue;
        }
        const double *block_weights = weights != NULL ? weights + block.first : ones;
        run->kernels->moments(x, block, block_weights, sums);
        sf_rows_passed(x, block);
        /* In the kernel's order, so that a full sparse column's weight equals it to the bit. */
        for (int64_t i = 0; i < block.count; i++) {
            total += block_weights[i];
        }
    }
    for (int64_t j = 0; j < x->columns && sf_matrix_is_sparse(x); j++) {
        const double of_zeros = total - sums->weights[j];
        sums->firsts[j] -= of_zeros * sums->shifts[j];
        sums->seconds[j] += of_zeros * sums->shifts[j] * sums->shifts[j];
    }
    return total;
}

typedef struct moments_job {
    const sf_run *run;
    const sf_matrix *x;
    const double *weights;
    int64_t stride;
    int parts;
    const sf_moment_sums *sums;
    double *totals;
} moments_job;

static void sum_part(const void *context, int64_t part) {
    const moments_job *job = context;
    job->totals[part] = sum_rows(job->run, job->x, sf_part_of_rows(job->x, (int)part, job->parts),
                                 job->weights, job->stride, &job->sums[part]);
}

/* Of one stretch of rows in every `stride`. */
static steadfit_status find_moments(const sf_run *run, const sf_matrix *x, const double *weights,
                                    int64_t stride, double *means, double *variances) {
    SF_SCOPED_ARENA(memory);
    const int64_t d = x->columns;
    const int parts = sf_run_threads_for(run, sf_product_work(x) / (double)stride);
    sf_moment_sums *sums = SF_NEW(&memory, sf_moment_sums, parts);
    double *totals = SF_NEW(&memory, double, parts);
    for (int part = 0; part < parts && !memory.failed; part++) {
        sums[part] = (sf_moment_sums){means, SF_NEW(&memory, double, d), SF_NEW(&memory, double, d),
                                      SF_NEW(&memory, double, d)};
    }
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    write_origin(run, x, weights, means);

    sf_for_each_part(parts, sum_part, &(moments_job){run, x, weights, stride, parts, sums, totals});
    for (int part = 1; part < parts; part++) {
        totals[0] += totals[part];
        run->kernels->add(d, 1, sums[part].firsts, sums[0].firsts);
        run->kernels->add(d, 1, sums[part].seconds, sums[0].seconds);
    }
    sf_rows_sum_array(x, 1, totals);
    sf_rows_sum_array(x, d, sums[0].firsts);
    sf_rows_sum_array(x, d, sums[0].seconds);
    const double per_weight = totals[0] > 0 ? 1 / totals[0] : 0;
    for (int64_t j = 0; j < d; j++) {
        const double offset = sums[0].firsts[j] * per_weight;
        means[j] = totals[0] > 0 ? means[j] + offset : 0;
        variances[j] = sf_max(sums[0].seconds[j] * per_weight - offset * offset, 0);
    }
    return STEADFIT_OK;
}

steadfit_status sf_column_moments(const sf_run *run, const sf_matrix *x, const double *weights,
                                  double *means, double *variances) {
    return find_moments(run, x, weights, 1, means, variances);
}

steadfit_status sf_sampled_moments(const sf_run *run, const sf_matrix *x, const double *weights,
                                   double *means, double *variances) {
    bool doubtful = weights != NULL || sf_global_rows(x) < FEWEST_TO_SAMPLE;
    if (!doubtful) {
        SF_TRY(find_moments(run, x, NULL, SAMPLE_STRIDE, means, variances));
    }
    for (int64_t j = 0; j < x->columns && !doubtful; j++) {
        doubtful = variances[j] == 0 && means[j] != 0;
    }
    return doubtful ? sf_column_moments(run, x, weights, means, variances) : STEADFIT_OK;
}
