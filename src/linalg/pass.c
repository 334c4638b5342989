#include "linalg/pass.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "platform/parallel.h"

/* What one thread works on. */
struct sf_pass_part {
    sf_range rows;
    double *sum;
    double *scores;
    sf_block block;
    sf_totals totals;
};

sf_passes sf_passes_create(const sf_design *design, int32_t outputs, sf_arena *memory) {
    const sf_matrix *x = design->x;
    const int64_t size = sf_design_width(design) * outputs;
    /* Each thread clears and merges a sum of its own, which its rows must repay. */
    const double work = sf_product_work(x) * outputs;
    const double repaid = sf_max(1, work / (4 * (double)size + 1));
    const int parts = (int)sf_min(sf_run_threads_for(design->run, work), repaid);
    const sf_passes passes = {.design = design,
                              .outputs = outputs,
                              .parts = parts,
                              .raw_coefficients = SF_NEW(memory, double, size),
                              .states = SF_NEW(memory, struct sf_pass_part, parts),
                              .message = sf_is_sharded(x) ? SF_NEW(memory, double, SF_TOTALS + size)
                                                          : NULL};
    const int64_t block_size = sf_min_count(SF_BLOCK_ROWS, x->rows) * outputs;
    for (int part = 0; part < parts && !memory->failed; part++) {
        struct sf_pass_part *own = &passes.states[part];
        own->rows = sf_part_of_rows(x, part, parts);
        own->sum = part > 0 ? SF_NEW(memory, double, size) : NULL;
        own->scores = SF_NEW(memory, double, block_size);
        own->block.multipliers = SF_NEW(memory, double, block_size);
        for (int k = 0; k < SF_PASS_SCRATCH; k++) {
            own->block.scratch[k] = SF_NEW(memory, double, block_size);
        }
    }
    return passes;
}

static void block_scores(const sf_passes *passes, const double *raw, sf_range rows,
                         double *scores) {
    const sf_design *design = passes->design;
    const int32_t outputs = passes->outputs;
    design->run->kernels->scores(design->x, rows, outputs, raw, scores);
    for (int32_t k = 0; k < outputs && design->intercept; k++) {
        const double intercept = raw[design->x->columns * outputs + k];
        for (int64_t i = 0; i < rows.count; i++) {
            scores[i * outputs + k] += intercept;
        }
    }
}

static void block_accumulate(const sf_passes *passes, const sf_block *block, double *sum) {
    const sf_design *design = passes->design;
    const int32_t outputs = passes->outputs;
    design->run->kernels->accumulate(design->x, block->rows, outputs, block->multipliers, sum);
    double *totals = sum + design->x->columns * outputs;
    if (design->intercept && outputs == 1) {
        *totals += design->run->kernels->sum(block->rows.count, block->multipliers);
    } else if (design->intercept) {
        for (int64_t i = 0; i < block->rows.count; i++) {
            for (int32_t k = 0; k < outputs; k++) {
                totals[k] += block->multipliers[i * outputs + k];
            }
        }
    }
}

typedef struct running {
    const sf_passes *passes;
    const sf_pass *pass;
} running;

static void run_part(const void *context, int64_t part) {
    const sf_passes *passes = ((const running *)context)->passes;
    const sf_pass *pass = ((const running *)context)->pass;
    struct sf_pass_part *own = &passes->states[part];
    const int32_t outputs = passes->outputs;
    double *sum = own->sum != NULL ? own->sum : pass->sum;
    if (pass->sum != NULL) {
        memset(sum, 0, (size_t)(sf_design_width(passes->design) * outputs) * sizeof *sum);
    }
    /* Several outputs are bound by arithmetic, and their tiles want more rows. */
    const int64_t cached_rows = sf_rows_per_block(passes->design->x) * (outputs > 1 ? 2 : 1);
    const int64_t step =
        pass->sum != NULL ? sf_min_count(cached_rows, SF_BLOCK_ROWS) : SF_BLOCK_ROWS;
    sf_block block = own->block;
    sf_totals totals = {{0}};
    SF_FOR_EACH_BLOCK (rows, passes->design->x, own->rows, step) {
        block.rows = rows;
        double *scores =
            pass->scores != NULL ? pass->scores + block.rows.first * outputs : own->scores;
        block.scores = scores;
        if (pass->coefficients != NULL) {
            block_scores(passes, pass->coefficients, block.rows, scores);
        }
        if (pass->map != NULL) {
            sf_add_totals(pass->map(pass->context, &block), &totals);
        }
        if (pass->sum != NULL) {
            block_accumulate(passes, &block, sum);
        }
    }
    own->totals = totals;
}

static void add_other_processes(const sf_passes *passes, int64_t size, double *sum,
                                sf_totals *totals) {
    double *message = passes->message;
    memcpy(message, totals, sizeof *totals);
    if (sum != NULL) {
        memcpy(message + SF_TOTALS, sum, (size_t)size * sizeof *sum);
    }
    sf_rows_sum_array(passes->design->x, SF_TOTALS + (sum != NULL ? size : 0), message);
    memcpy(totals, message, sizeof *totals);
    if (sum != NULL) {
        memcpy(sum, message + SF_TOTALS, (size_t)size * sizeof *sum);
    }
}

sf_totals sf_passes_run(sf_passes *passes, sf_pass pass) {
    const sf_design *design = passes->design;
    const int64_t size = sf_design_width(design) * passes->outputs;
    if (pass.coefficients != NULL && (design->centers != NULL || design->scales != NULL)) {
        memcpy(passes->raw_coefficients, pass.coefficients, (size_t)size * sizeof(double));
        sf_design_to_raw(design, passes->outputs, passes->raw_coefficients);
        pass.coefficients = passes->raw_coefficients;
    }
    /* A few long rows repay threads only if they are read. */
    const bool reads = pass.coefficients != NULL || pass.sum != NULL;
    const int threads = reads || design->x->rows > SF_BLOCK_ROWS ? passes->parts : 1;
    sf_for_each(threads, passes->parts, 1, run_part, &(running){passes, &pass});
    sf_totals totals = passes->states[0].totals;
    for (int part = 1; part < passes->parts; part++) {
        sf_add_totals(passes->states[part].totals, &totals);
        if (pass.sum != NULL) {
            design->run->kernels->add(size, 1, passes->states[part].sum, pass.sum);
        }
    }
    if (passes->message != NULL && pass.map != NULL) {
        add_other_processes(passes, size, pass.sum, &totals);
    }
    if (pass.sum != NULL) {
        sf_design_view_sum(design, passes->outputs, pass.sum);
    }
    passes->count += reads;
    return totals;
}

typedef struct given_multipliers {
    const double *multipliers;
    int32_t outputs;
} given_multipliers;

static sf_totals copy_multipliers(const void *context, const sf_block *block) {
    const given_multipliers *given = context;
    memcpy(block->multipliers, given->multipliers + block->rows.first * given->outputs,
           (size_t)(block->rows.count * given->outputs) * sizeof(double));
    return (sf_totals){{0}};
}

void sf_passes_transpose(sf_passes *passes, const double *multipliers, double *sum) {
    const given_multipliers given = {multipliers, passes->outputs};
    sf_passes_run(passes, (sf_pass){.map = copy_multipliers, .context = &given, .sum = sum});
}

double sf_pass_cost(const sf_design *design, int32_t outputs) {
    const sf_matrix *x = design->x;
    const bool sparse = sf_matrix_is_sparse(x);
    const double reading = x->value_type == SF_FLOATS ? 0.7 : 1;
    const double per_entry = sparse ? 2.5 + 0.6 * outputs : sf_max(reading, 0.4 * outputs);
    const double per_row = (sparse ? 30 : 10) + 20.0 * outputs;
    return per_entry * (double)sf_global_entries(x) + per_row * (double)sf_global_rows(x) +
           4.0 * (double)(sf_design_width(design) * outputs);
}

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
    const sf_range own = sf_part_of_rows(job->x, (int)part, job->parts);
    SF_FOR_EACH_BLOCK (block, job->x, own, SF_BLOCK_ROWS) {
        double *out = job->scores + block.first * outputs;
        job->run->kernels->scores(job->x, block, outputs, job->weights, out);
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
