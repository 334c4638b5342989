#include "linalg/row_loops.h"

#include <string.h>

#include "base/scalar.h"
#include "platform/parallel.h"

enum { WORK_PER_ROW = 8, STRETCH_ROWS = 2048, MOST_STRETCHES = 256 };

int sf_row_loop_threads(const sf_run *run, int64_t rows) {
    return sf_run_threads_for(run, WORK_PER_ROW * (double)rows);
}

typedef struct mapping {
    int64_t rows;
    int stretches;
    sf_rows_map *map;
    const void *context;
    sf_totals *totals;
} mapping;

static void map_stretch(const void *context, int64_t stretch) {
    const mapping *job = context;
    const sf_range own = sf_even_part(job->rows, (int)stretch, job->stretches);
    sf_totals totals = {{0}};
    for (int64_t done = 0; done < own.count; done += SF_BLOCK_ROWS) {
        sf_add_totals(job->map(job->context, sf_block_at(own, done, SF_BLOCK_ROWS)), &totals);
    }
    job->totals[stretch] = totals;
}

sf_totals sf_map_rows(const sf_run *run, int64_t rows, sf_rows_map *map, const void *context) {
    const int stretches = (int)sf_min_count(1 + rows / STRETCH_ROWS, MOST_STRETCHES);
    const int threads = sf_row_loop_threads(run, rows);
    sf_totals totals[MOST_STRETCHES];
    sf_for_each(threads, stretches, (stretches + threads - 1) / threads, map_stretch,
                &(mapping){rows, stretches, map, context, totals});
    sf_totals all = {{0}};
    for (int k = 0; k < stretches; k++) {
        sf_add_totals(totals[k], &all);
    }
    return all;
}

typedef struct sifting {
    int64_t count;
    int parts;
    sf_sieve *sieve;
    const void *context;
    int64_t *kept;
} sifting;

static void sift_part(const void *context, int64_t part) {
    const sifting *job = context;
    job->kept[part] = job->sieve(job->context, sf_even_part(job->count, (int)part, job->parts));
}

int64_t sf_sift(const sf_run *run, int64_t count, sf_sieve *sieve, const void *context,
                int64_t *rows, double *weights) {
    const int parts = sf_row_loop_threads(run, count);
    int64_t kept[parts];
    sf_for_each_part(parts, sift_part, &(sifting){count, parts, sieve, context, kept});
    int64_t total = kept[0];
    for (int part = 1; part < parts; total += kept[part++]) {
        const int64_t first = sf_even_part(count, part, parts).first;
        memmove(rows + total, rows + first, (size_t)kept[part] * sizeof *rows);
        if (weights != NULL) {
            memmove(weights + total, weights + first, (size_t)kept[part] * sizeof *weights);
        }
    }
    return total;
}
