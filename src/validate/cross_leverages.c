#include "validate/cross_leverages.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "platform/blas.h"
#include "platform/jobs.h"

/* The watched rows are cut into a fixed number of stretches, whose sums are added in order. */
enum { STRETCHES = 16 };

/* Multiples of the means. Rows are watched for a leverage or a form above these. */
static const double WATCHED_LEVERAGE = 0.5;
static const double WATCHED_FORM = 2;

/* Single precision serves if it blurs the moves by at most this share, and the rows' squared norms
 * are far inside its range. */
static const double FLOAT_ERROR = 0.01;
static const double FLOAT_DECADES = 15;

/* Added to each norm, so that the allowance for rounding covers underflow too. */
static const double LEAST_NORM = 1e-12;

static double curvature_of(const sf_validator *validator, int64_t row) {
    return sf_problem_share(&validator->problem, row) * validator->point.curvatures[row];
}

sf_watched sf_watch_rows(const sf_validator *validator, sf_arena *memory) {
    const sf_problem *problem = &validator->problem;
    const sf_matrix *x = problem->design->x;
    const int64_t rows = sf_problem_rows(problem);
    sf_watched watched = {.rows = SF_NEW(memory, int64_t, rows)};
    double used = 0;
    double leverages = 0;
    double forms = 0;
    for (int64_t i = 0; i < rows; i++) {
        used += sf_problem_share(problem, i) > 0;
        leverages += curvature_of(validator, i) * validator->forms[i];
        forms += validator->forms[i];
    }
    SF_ROWS_SUM_EACH(x, &used, &leverages, &forms);
    for (int64_t i = 0; i < rows && !memory->failed; i++) {
        const double form = validator->forms[i];
        if (curvature_of(validator, i) * form > WATCHED_LEVERAGE * leverages / used ||
            form > WATCHED_FORM * forms / used) {
            watched.rows[watched.count++] = i;
        } else {
            watched.unwatched_form = sf_max(watched.unwatched_form, form);
        }
    }
    watched.unwatched_form = sf_rows_max(x, watched.unwatched_form);
    return watched;
}

typedef struct summing {
    const sf_validator *validator;
    const sf_watched *watched;
    sf_packer packer;
    int count;
    int64_t *own_rows;        /* for each direction; -1 if another process has it */
    double *directions;       /* width x count */
    float *floats;            /* the same; NULL unless single precision serves */
    double *slacks;           /* for each direction: what that can lose, for a row of norm 1 */
    double *panels;           /* for each worker; NULL for sparse rows, whose directions are raw */
    double *moves;            /* for each worker, SF_BLOCK_ROWS x count */
    sf_cross_leverages *sums; /* STRETCHES x count */
} summing;

static void move_sparse_row(const summing *work, int64_t row, double *moves) {
    const sf_design *design = work->packer.design;
    design->run->kernels->scores(design->x, (sf_range){row, 1}, work->count, work->directions,
                                 moves);
    if (design->intercept) {
        design->run->kernels->add(work->count, 1,
                                  work->directions + design->x->columns * work->count, moves);
    }
}

/* In single precision `moves` gets floats, and `squares` the rows' squared norms. */
static void find_moves(const summing *work, sf_range listed, int worker, double *moves,
                       double *squares) {
    const sf_design *design = work->packer.design;
    const int width = (int)sf_design_width(design);
    const bool in_floats = work->floats != NULL;
    void *panel =
        work->panels != NULL ? work->panels + (int64_t)worker * SF_BLOCK_ROWS * width : NULL;
    const int64_t *rows = work->watched->rows;
    if (panel != NULL) {
        sf_pack_panel(&work->packer, rows, listed, NULL, in_floats, panel);
    } else {
        SF_FOR_EACH_LISTED (k, design->x, rows, listed) {
            move_sparse_row(work, rows[k], moves + (k - listed.first) * work->count);
        }
    }
    if (in_floats) {
        const sf_matrix packed = {listed.count, width, SF_FLOATS, .values = panel};
        design->run->kernels->row_squares(&packed, (sf_range){0, listed.count}, squares);
        SF_BLAS(cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)listed.count,
                            work->count, width, 1, panel, width, work->floats, work->count, 0,
                            (float *)moves, work->count));
    } else if (panel != NULL) {
        SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)listed.count,
                            work->count, width, 1, panel, width, work->directions, work->count, 0,
                            moves, work->count));
    }
}

static steadfit_status sum_stretch(void *context, int64_t job, int worker, const sf_run *run) {
    (void)run;
    const summing *work = context;
    const sf_range stretch = sf_even_part(work->watched->count, (int)job, STRETCHES);
    double *moves = work->moves + (int64_t)worker * SF_BLOCK_ROWS * work->count;
    const sf_matrix found = {.value_type = work->floats != NULL ? SF_FLOATS : SF_DOUBLES,
                             .values = moves};
    sf_cross_leverages *sums = work->sums + job * work->count;
    for (int64_t done = 0; done < stretch.count; done += SF_BLOCK_ROWS) {
        const sf_range listed = sf_block_at(stretch, done, SF_BLOCK_ROWS);
        double squares[SF_BLOCK_ROWS] = {0};
        find_moves(work, listed, worker, moves, squares);
        for (int64_t k = 0; k < listed.count; k++) {
            const int64_t row = work->watched->rows[listed.first + k];
            const double curvature = curvature_of(work->validator, row);
            const double root = sqrt(work->validator->forms[row]);
            const double norm = sqrt(squares[k]) + LEAST_NORM;
            for (int s = 0; s < work->count; s++) {
                if (row != work->own_rows[s]) {
                    const double move = sf_matrix_value(&found, k * work->count + s);
                    sf_cross_leverages_add(curvature, root, fabs(move), norm * work->slacks[s],
                                           &sums[s]);
                }
            }
        }
    }
    return STEADFIT_OK;
}

static void find_directions(const summing *work, const int64_t *units) {
    const sf_validator *validator = work->validator;
    const sf_design *design = validator->problem.design;
    const sf_matrix *x = design->x;
    for (int s = 0; s < work->count; s++) {
        const int64_t row = work->own_rows[s] = sf_unit_first_row(&validator->units, units[s]);
        if (row < 0) {
            continue;
        }
        const int64_t first = sf_matrix_start(x, row);
        for (int64_t entry = first; entry < sf_matrix_start(x, row + 1); entry++) {
            const int64_t j = sf_matrix_is_sparse(x) ? sf_matrix_index(x, entry) : entry - first;
            work->directions[j * work->count + s] = sf_matrix_value(x, entry);
        }
        if (design->intercept) {
            work->directions[x->columns * work->count + s] = 1;
        }
    }
    sf_rows_sum_array(x, sf_design_width(design) * work->count, work->directions);
    sf_design_view_sum(design, work->count, work->directions);
    sf_factor_solve(&validator->hessian, work->count, work->directions);
}

/* Adds each direction's product with its own column of `others` to its sum. */
static void add_products(const summing *work, const double *others, double *sums) {
    for (int64_t j = 0; j < sf_design_width(work->packer.design); j++) {
        const double *line = work->directions + j * work->count;
        const double *other = others + j * work->count;
#pragma omp simd
        for (int s = 0; s < work->count; s++) {
            sums[s] += line[s] * other[s];
        }
    }
}

/* Rounding z and d to floats and adding up n products, in any order, errs by at most
 * (n + 2) u / (1 - (n + 2) u) |z| |d|, with u = 2^-24. The spare 1% covers that denominator and
 * the norms' own rounding. Over all rows the errors have a length of at most that of a row whose
 * squared norm is H's trace. */
static void try_floats(summing *work, const double *squares, float *room) {
    const sf_validator *validator = work->validator;
    const int64_t width = sf_design_width(work->packer.design);
    const double rounding = 1.01 * (double)(width + 2) * FLT_EPSILON / 2;
    double trace = 0;
    for (int64_t j = 0; j < width; j++) {
        const double *line = validator->hessian.factor + j * width;
        trace += SF_BLAS(cblas_ddot((int)j + 1, line, 1, line, 1));
    }
    double errors = 0;
    double forms = 0;
    for (int s = 0; s < work->count; s++) {
        work->slacks[s] = rounding * (sqrt(squares[s]) + LEAST_NORM);
        errors += work->slacks[s] * work->slacks[s] * trace;
        forms += work->own_rows[s] >= 0 ? validator->forms[work->own_rows[s]] : 0;
    }
    forms = sf_rows_sum(validator->problem.design->x, forms);
    if (!(sqrt(errors / forms) <= FLOAT_ERROR && fabs(log10(trace)) < FLOAT_DECADES)) {
        memset(work->slacks, 0, (size_t)work->count * sizeof *work->slacks);
        return;
    }
    work->floats = room;
    for (int64_t at = 0; at < width * work->count; at++) {
        work->floats[at] = (float)work->directions[at];
    }
}

static void merge(const sf_cross_leverages *more, sf_cross_leverages *total) {
    total->squares += more->squares;
    total->rooted += more->rooted;
    total->cubes += more->cubes;
    total->fourths += more->fourths;
    total->largest = sf_max(total->largest, more->largest);
}

steadfit_status sf_find_cross_leverages(const sf_validator *validator, const sf_watched *watched,
                                        int count, const int64_t *units,
                                        sf_cross_leverages *totals) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = validator->problem.design;
    const int64_t width = sf_design_width(design);
    const int64_t block_rows = (int64_t)design->run->threads * SF_BLOCK_ROWS;
    const bool packs = !sf_matrix_is_sparse(design->x);
    double *squares = SF_NEW(&memory, double, count);
    double *penalties = SF_NEW(&memory, double, count);
    double *penalised = SF_NEW(&memory, double, (width * count));
    float *floats = SF_NEW(&memory, float, packs ? width *count : 0);
    summing work = {.validator = validator,
                    .watched = watched,
                    .packer = sf_packer_create(design, &memory),
                    .count = count,
                    .own_rows = SF_NEW(&memory, int64_t, count),
                    .directions = SF_NEW(&memory, double, (width * count)),
                    .slacks = SF_NEW(&memory, double, count),
                    .panels = packs ? SF_NEW(&memory, double, (block_rows * width)) : NULL,
                    .moves = SF_NEW(&memory, double, (block_rows * count)),
                    .sums = SF_NEW(&memory, sf_cross_leverages, (int64_t)STRETCHES * count)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    find_directions(&work, units);
    sf_penalty_add_product(&validator->problem, count, validator->problem.penalty.lambda,
                           work.directions, penalised);
    add_products(&work, penalised, penalties);
    for (int s = 0; s < count; s++) {
        totals[s] = (sf_cross_leverages){.penalty = penalties[s]};
    }
    if (packs) {
        add_products(&work, work.directions, squares);
        try_floats(&work, squares, floats);
    } else {
        sf_design_to_raw(design, count, work.directions);
    }
    const sf_run alone = sf_run_alone(design->run);
    SF_TRY(
        sf_run_jobs(&alone, "holding out rows", STRETCHES,
                    count * sf_unit_operations(&validator->shape, SF_CROSS_LEVERAGES) / STRETCHES,
                    sum_stretch, &work));
    sf_place place;
    const sf_cross_leverages *all = sf_rows_gather(design->x, work.sums, (int64_t)STRETCHES * count,
                                                   sizeof *all, &memory, &place);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t at = 0; at < place.total; at++) {
        merge(&all[at], &totals[at % count]);
    }
    return STEADFIT_OK;
}
