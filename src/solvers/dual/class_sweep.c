/* Few rows are in doubt, and they are the slow ones to settle. So a row is visited as often as its
 * duals have lately moved (after Csiba, Qu and Richtarik 2015).
 *
 * Dense rows go in blocks, to make matrix products of the work. A block is scored at once, its Gram
 * matrix tells how each step moves the later rows' scores, and the coefficients follow at the end.
 * That is the same as one row at a time. Threads share it by bands of columns. */
#include "solvers/dual/class_sweep.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "kernels/prefetch.h"
#include "platform/parallel.h"

enum { LINE = 16, MOST_BLOCK_ROWS = 32, MANY_CLASSES = 48, POLLED_VISITS = 1024 };

/* Below this many multiply-adds in its share of a block, a thread would mostly wait. */
static const double LEAST_BAND_WORK = 1e5;

/* A smaller change of a probability might be subnormal in single precision, which is slow. */
static const double LEAST_SINGLE_MOVE = 1e-14;

/* Visits to a row in one sweep. Their mean is at most 1. */
static const double FEWEST_VISITS = 0.2;
static const double MOST_VISITS = 24;

/* Some columns of the block, and their lines of w. */
typedef struct band {
    _Alignas(64) sf_range columns;
    void *w;
    void *values;
    double *row; /* one of the block's */
    int64_t ends[2];
    sf_matrix block;
    /* What these columns add to the block's. */
    void *scores;
    double gram[MOST_BLOCK_ROWS][MOST_BLOCK_ROWS];
} band;

typedef struct sf_class_work {
    bool packs;
    /* Then a band's arrays and the multipliers are floats, with lines of whole cache lines.
     * Otherwise they are doubles, and its w lies in the sweeper's own. */
    bool single;
    int32_t stride;
    sf_packer packer;
    int block_rows;
    int band_count;
    band *bands;
    double *moves;     /* block_rows x classes */
    void *multipliers; /* the same, for the bands' update */
    double *scores;    /* of one row */
    double *shares;    /* its probabilities */
    double *intercept; /* in the sweeper's w, or else zeros */
    /* For each row. */
    double *rates;   /* visits in a sweep */
    double *credits; /* the part of a visit that is left over */
    double *lengths; /* of its last step */
    int64_t *order;
    int64_t first; /* the block's place in the order */
} class_work;

bool sf_class_sweep_packs(const sf_matrix *x) {
    return 3 * (double)sf_global_entries(x) >= (double)sf_global_rows(x) * (double)x->columns;
}

double sf_class_sweep_cost(const sf_problem *problem) {
    const sf_matrix *x = problem->design->x;
    const int32_t classes = problem->loss.outputs;
    /* With few classes, more of the time goes to waiting for the steps. */
    const double idle_threads = sf_class_sweep_packs(x) && classes >= MANY_CLASSES ? 1 : 1.4;
    return idle_threads * (1.3 * sf_pass_cost(problem->design, classes) +
                           4 * (double)sf_global_entries(x) + 1200 * (double)sf_global_rows(x));
}

static void create_bands(const sf_problem *problem, double *w, sf_arena *memory, class_work *work) {
    const sf_matrix *x = problem->design->x;
    const int32_t classes = problem->loss.outputs;
    /* Packing and the Gram matrix cost about as much as two more lines of classes. */
    const double repaid =
        (double)x->columns * (work->stride + 2 * LINE) * work->block_rows / LEAST_BAND_WORK;
    work->band_count = work->packs ? (int)sf_clamp(repaid, 1, problem->design->run->threads) : 1;
    work->bands = SF_NEW(memory, band, work->band_count);
    for (int b = 0; b < work->band_count && !memory->failed; b++) {
        const sf_range columns = sf_even_part(x->columns, b, work->band_count);
        work->bands[b] =
            (band){.columns = columns,
                   .w = work->single ? (void *)SF_NEW(memory, float, columns.count * work->stride)
                                     : w + columns.first * classes,
                   .scores = SF_NEW(memory, double, (int64_t)work->block_rows * work->stride),
                   .values = SF_NEW(memory, double, work->block_rows *columns.count),
                   .row = SF_NEW(memory, double, columns.count)};
    }
}

sf_class_sweeper sf_class_sweeper_create(const sf_problem *problem, double *w, bool may_round,
                                         sf_arena *memory) {
    const sf_design *design = problem->design;
    const int64_t rows = sf_problem_rows(problem);
    const int32_t classes = problem->loss.outputs;
    class_work *work = SF_NEW(memory, class_work, 1);
    const sf_class_sweeper sweeper = {problem, w, SF_NEW(memory, double, (rows * classes)),
                                      design->intercept, .work = work};
    if (memory->failed) {
        return sweeper;
    }
    work->packs = sf_class_sweep_packs(design->x);
    work->single = work->packs && may_round;
    work->stride = work->single ? (classes + LINE - 1) / LINE * LINE : classes;
    work->block_rows = 1;
    if (work->packs) {
        work->packer = sf_packer_create(design, memory);
        /* The Gram matrix grows with the block, and the products only with the classes. */
        work->block_rows = 4 * (int)sf_clamp(classes / 24.0, 2, MOST_BLOCK_ROWS / 4.0);
    }
    create_bands(problem, w, memory, work);
    work->moves = SF_NEW(memory, double, (int64_t)work->block_rows *classes);
    work->multipliers = SF_NEW(memory, double, (int64_t)work->block_rows * work->stride);
    work->scores = SF_NEW(memory, double, work->stride);
    work->shares = SF_NEW(memory, double, classes);
    work->intercept =
        design->intercept ? w + design->x->columns * classes : SF_NEW(memory, double, classes);
    work->rates = SF_NEW(memory, double, rows);
    work->credits = SF_NEW(memory, double, rows);
    work->lengths = SF_NEW(memory, double, rows);
    work->order = SF_NEW(memory, int64_t, 2 * rows + 1);
    for (int64_t i = 0; i < rows && !memory->failed; i++) {
        work->rates[i] = sf_problem_weight(problem, i) > 0;
        work->credits[i] = sf_random_unit(0, (uint64_t)i);
    }
    return sweeper;
}

/* ---- Which rows to visit ----------------------------------------------------------------- */

static void plan_visits(sf_class_sweeper *sweeper, uint64_t key) {
    const class_work *work = sweeper->work;
    const int64_t rows = sf_problem_rows(sweeper->problem);
    const double total = sweeper->problem->loss.kernels->sum(rows, work->lengths);
    double used = 0;
    for (int64_t i = 0; i < rows; i++) {
        used += work->rates[i] > 0;
    }
    sweeper->visits = 0;
    for (int64_t i = 0; i < rows; i++) {
        if (work->rates[i] > 0 && total > 0) {
            const double due =
                FEWEST_VISITS + (1 - FEWEST_VISITS) * used * (work->lengths[i] / total);
            work->rates[i] = (work->rates[i] + sf_min(due, MOST_VISITS)) / 2;
        }
        work->credits[i] += work->rates[i];
        while (work->credits[i] >= 1) {
            work->credits[i]--;
            work->order[sweeper->visits++] = i;
        }
    }
    sf_shuffle(key, sweeper->visits, work->order);
}

/* ---- A block ----------------------------------------------------------------------------- */

/* Returns its square. */
static double take_sparse_row(const sf_design *design, int64_t row, band *own) {
    const sf_matrix *x = design->x;
    const int64_t first = sf_matrix_start(x, row);
    double square = 0;
    own->ends[1] = sf_matrix_start(x, row + 1) - first;
    for (int64_t k = 0; k < own->ends[1]; k++) {
        own->row[k] =
            sf_matrix_value(x, first + k) * sf_design_scale(design, sf_matrix_index(x, first + k));
        square += own->row[k] * own->row[k];
    }
    own->block =
        (sf_matrix){.rows = 1,
                    .columns = x->columns,
                    .values = own->row,
                    .offsets = own->ends,
                    .indices = (const char *)x->indices + first * (x->wide_indices ? 8 : 4),
                    .wide_offsets = true,
                    .wide_indices = x->wide_indices};
    return square;
}

static int64_t upcoming_row(const sf_class_sweeper *sweeper, int64_t place) {
    return sweeper->work->order[sf_min_count(place + 2, sweeper->visits - 1)];
}

static void take_block(const sf_class_sweeper *sweeper, int64_t count, band *own) {
    const class_work *work = sweeper->work;
    const sf_kernels *kernels = sweeper->problem->loss.kernels;
    const sf_matrix *x = sweeper->problem->design->x;
    const int64_t width = own->columns.count;
    own->block =
        (sf_matrix){count, width, work->single ? SF_FLOATS : SF_DOUBLES, .values = own->values};
    for (int64_t t = 0; t < count; t++) {
        sf_pack_columns(&work->packer, work->order[work->first + t], own->columns, work->single,
                        (char *)own->values + t * width * (work->single ? 4 : 8));
        const int64_t soon =
            sf_matrix_start(x, upcoming_row(sweeper, work->first + t)) + own->columns.first;
        if (!sf_matrix_is_sparse(x)) {
            sf_prefetch_items(x->values, sf_value_size(x), soon, soon + width);
        }
        memset(own->row, 0, (size_t)width * sizeof *own->row);
        kernels->row_add(&own->block, t, 1, own->row);
        kernels->scores(&own->block, (sf_range){0, t + 1}, 1, own->row, own->gram[t]);
    }
}

/* Updates a band by the last block's steps, and scores the next block. */
static void advance_band(const void *context, int64_t b) {
    const sf_class_sweeper *sweeper = context;
    const class_work *work = sweeper->work;
    const sf_kernels *kernels = sweeper->problem->loss.kernels;
    band *own = &work->bands[b];
    const sf_matrix *block = &own->block;
    if (work->first > 0 && work->single) {
        kernels->single_product(&(sf_single_product){block->columns, block->rows, 1, block->columns,
                                                     work->stride, own->values, work->multipliers,
                                                     own->w, true});
    } else if (work->first > 0) {
        kernels->accumulate(block, (sf_range){0, block->rows}, work->stride, work->multipliers,
                            own->w);
    }
    const int64_t count = sf_min_count(work->block_rows, sweeper->visits - work->first);
    if (count <= 0) {
        return;
    }
    if (work->packs) {
        take_block(sweeper, count, own);
    } else {
        own->gram[0][0] = take_sparse_row(sweeper->problem->design, work->order[work->first], own);
    }
    if (work->single) {
        kernels->single_product(&(sf_single_product){count, block->columns, block->columns, 1,
                                                     work->stride, own->values, own->w, own->scores,
                                                     false});
    } else {
        kernels->scores(block, (sf_range){0, count}, work->stride, own->w, own->scores);
    }
}

static void keep_multipliers(const class_work *work, int32_t classes, int64_t t, double least) {
    const double *moves = work->moves + t * classes;
    if (!work->single) {
        memcpy((double *)work->multipliers + t * classes, moves, (size_t)classes * sizeof *moves);
        return;
    }
    float *to = (float *)work->multipliers + t * work->stride;
#pragma omp simd
    for (int64_t k = 0; k < classes; k++) {
        to[k] = (float)sf_shrink(moves[k], least);
    }
}

static void step_row(sf_class_sweeper *sweeper, int64_t t) {
    const class_work *work = sweeper->work;
    const sf_problem *problem = sweeper->problem;
    const sf_kernels *kernels = problem->loss.kernels;
    const int32_t classes = problem->loss.outputs;
    const int64_t row = work->order[work->first + t];
    const band *end = work->bands + work->band_count;
    double products[MOST_BLOCK_ROWS];
    for (int64_t earlier = 0; earlier <= t; earlier++) {
        products[earlier] = 0;
        for (const band *own = work->bands; own < end; own++) {
            products[earlier] += own->gram[t][earlier];
        }
    }
    kernels->scores(&(sf_matrix){1, t, .values = products}, (sf_range){0, 1}, classes, work->moves,
                    work->scores);
    kernels->add(classes, 1, work->intercept, work->scores);
    for (const band *own = work->bands; own < end; own++) {
        const sf_matrix scores = {t + 1, work->stride, work->single ? SF_FLOATS : SF_DOUBLES,
                                  .values = own->scores};
        kernels->row_add(&scores, t, 1, work->scores);
    }
    kernels->softmax(1, classes, work->scores, work->shares, NULL);
    const double share = sf_problem_share(problem, row);
    const double reach = share / problem->penalty.lambda;
    double *moves = work->moves + t * classes;
    const sf_class_progress progress = kernels->class_step(
        &(sf_class_step){.classes = classes,
                         .probabilities = work->shares,
                         .stiffness = reach * (products[t] + sweeper->intercept_square),
                         .reach = reach,
                         .duals = sweeper->probabilities + row * classes,
                         .moves = moves});
    kernels->add(classes, sweeper->intercept_square, moves, work->intercept);
    keep_multipliers(work, classes, t, LEAST_SINGLE_MOVE * reach);
    work->lengths[row] = share * sqrt(progress.squares);
    sweeper->gap += share / work->rates[row] * progress.gap;
    sweeper->loss -= share / work->rates[row] * log(work->shares[(int32_t)problem->targets[row]]);
}

static void copy_bands(const sf_class_sweeper *sweeper, bool back) {
    const class_work *work = sweeper->work;
    const int32_t classes = sweeper->problem->loss.outputs;
    for (const band *own = work->bands; own < work->bands + work->band_count && work->single;
         own++) {
        for (int64_t j = 0; j < own->columns.count; j++) {
            double *whole = sweeper->w + (own->columns.first + j) * classes;
            float *part = (float *)own->w + j * work->stride;
            for (int64_t k = 0; k < classes && back; k++) {
                whole[k] = part[k];
            }
            for (int64_t k = 0; k < classes && !back; k++) {
                part[k] = (float)whole[k];
            }
        }
    }
}

steadfit_status sf_class_sweep(sf_class_sweeper *sweeper, uint64_t key) {
    class_work *work = sweeper->work;
    const sf_design *design = sweeper->problem->design;
    const int32_t classes = sweeper->problem->loss.outputs;
    plan_visits(sweeper, key);
    copy_bands(sweeper, false);
    sweeper->loss = sweeper->gap = 0;
    for (work->first = 0; work->first < sweeper->visits; work->first += work->block_rows) {
        sf_for_each_part(work->band_count, advance_band, sweeper);
        for (int64_t t = 0; t < work->bands->block.rows; t++) {
            const int64_t place = work->first + t;
            const int64_t soon = upcoming_row(sweeper, place);
            sf_prefetch_items(sweeper->probabilities, sizeof(double), soon * classes,
                              (soon + 1) * classes);
            if (sf_matrix_is_sparse(design->x)) {
                sf_prefetch_listed(design->x, work->order, place, sweeper->visits);
            }
            step_row(sweeper, t);
            SF_TRY(place % POLLED_VISITS == 0 ? sf_run_poll(design->run, "fitting", NAN)
                                              : STEADFIT_OK);
        }
    }
    sf_for_each_part(work->band_count, advance_band, sweeper);
    copy_bands(sweeper, true);
    return STEADFIT_OK;
}
