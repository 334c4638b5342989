/* With Z the centred rows, W their shares and Z'WZ = V diag(s) V', the basis B = Z V gives
 *
 *   scores = mean + B diag(1 / (s + lambda)) B'W (y - mean),  q_i = 1 + sum_j B_ij^2 / (s_j +
 * lambda).
 *
 * Searches share their values of lambda, so the scores at each are found for a batch of targets,
 * as one matrix product. Wide rows are first put in the kernel form. For tall ones, Z'WZ and Z'Wy
 * give any gradient, and so a duality gap that owes nothing to V, without a pass over the rows. */
#include "validate/shared_ridge.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/scalar.h"
#include "platform/blas.h"
#include "platform/parallel.h"
#include "validate/validator.h"

/* Shares of the largest eigenvalue. Below the first is only rounding, and up to the second too few
 * digits are left, so each target is better served by its own Cholesky factors. */
static const double ROUNDING = 1e-14;
static const double RESOLVED = 1e-8;

/* A loss below this share of the target's variance is too inexact as a difference. */
static const double CANCELLED = 1e-6;

static const double MOST_BASIS_ENTRIES = 2.5e8;

enum { PANEL_ROWS = 256, LARGEST_BATCH = 48, SMALLEST_BATCH = 4 };

typedef struct at_lambda {
    struct at_lambda *next;
    double lambda;
    double *forms;
    double *scores; /* less the mean: a line for each target of the batch, */
    int32_t first;  /* from this one on; -1 for none yet */
} at_lambda;

struct sf_shared_ridge {
    sf_arena memory;
    int32_t count;
    const double *const *targets;
    bool is_tried, is_usable;
    uint64_t key; /* of the problem that was decomposed */

    bool is_wide;
    sf_kernel_form span;
    int64_t rows, columns, rank;
    int32_t batch;
    double *centers;     /* the columns' means in the view; zeros without an intercept */
    double *gram;        /* Z'WZ, as a lower triangle with the stride of the design's width */
    double *crosses;     /* targets x columns: Z'W (y - mean) */
    double *eigenvalues; /* those that are not 0 */
    double *vectors;     /* rank x columns */
    double *basis;       /* rows x rank */
    double *means;       /* of the targets */
    double *products;    /* targets x rank: B'W (y - mean) */
    at_lambda *lambdas;
    sf_memo memos[SF_FINDINGS];
};

sf_shared_ridge *sf_shared_ridge_create(int32_t count, const double *const *targets) {
    sf_shared_ridge *ridge = calloc(1, sizeof *ridge);
    if (ridge != NULL) {
        ridge->count = count;
        ridge->targets = targets;
    }
    return ridge;
}

void sf_shared_ridge_free(sf_shared_ridge *ridge) {
    if (ridge != NULL) {
        sf_arena_release(&ridge->memory);
        free(ridge);
    }
}

/* ---- The decomposition ------------------------------------------------------------------ */

/* The view's centres are only near the means, so the intercept is eliminated. */
static steadfit_status find_gram(sf_shared_ridge *ridge, const sf_problem *problem, double *gram) {
    SF_SCOPED_ARENA(memory);
    const int64_t width = sf_design_width(problem->design);
    const sf_gram_work work = sf_gram_work_create(problem->design, &memory);
    sf_weighted_rows all = {0, SF_NEW(&memory, int64_t, ridge->rows),
                            SF_NEW(&memory, double, ridge->rows)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t i = 0; i < ridge->rows; i++) {
        all.rows[all.count] = i;
        all.weights[all.count] = sf_problem_share(problem, i);
        all.count += sf_problem_share(problem, i) > 0;
    }
    SF_TRY(sf_gram(&work, &all, false, gram));
    for (int64_t j = 0; j < ridge->columns && problem->design->intercept; j++) {
        ridge->centers[j] = gram[ridge->columns * width + j];
        for (int64_t k = 0; k <= j; k++) {
            gram[j * width + k] -= ridge->centers[j] * ridge->centers[k];
        }
    }
    return STEADFIT_OK;
}

/* Leaves the rank at 0 unless every eigenvalue is clearly 0 or clearly not. */
static steadfit_status find_eigenvectors(sf_shared_ridge *ridge, const sf_design *design,
                                         double *gram) {
    SF_SCOPED_ARENA(memory);
    const int n = (int)ridge->columns;
    const int stride = (int)sf_design_width(design);
    const int room = 1 + 6 * n + 2 * n * n;
    const int integers = 3 + 5 * n;
    double *work = SF_NEW(&memory, double, room);
    int *integer_work = SF_NEW(&memory, int, integers);
    double *values = SF_NEW(&memory, double, n);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    double smallest_column = INFINITY;
    for (int64_t j = 0; j < n; j++) {
        const double square = gram[j * (stride + 1)];
        smallest_column = square > 0 ? sf_min(smallest_column, square) : smallest_column;
    }
    int info = 0;
    SF_BLAS(LAPACK_dsyevd("V", "U", &n, gram, &stride, values, work, &room, integer_work, &integers,
                          &info));
    const double largest = values[n - 1];
    int64_t first = 0;
    while (first < n && values[first] <= ROUNDING * largest) {
        first++;
    }
    if (info != 0 || first == n || !(sf_min(values[first], smallest_column) > RESOLVED * largest)) {
        return STEADFIT_OK;
    }
    ridge->rank = n - first;
    for (int64_t k = 0; k < ridge->rank; k++) {
        ridge->eigenvalues[k] = values[first + k];
        memcpy(ridge->vectors + k * n, gram + (first + k) * stride, (size_t)n * sizeof *gram);
    }
    return STEADFIT_OK;
}

typedef struct rotation {
    const sf_shared_ridge *ridge;
    const sf_problem *problem;
    sf_packer packer;
    int parts;
    int64_t room; /* of each part: a panel of rows, their targets, and its share of the crosses */
    double *spaces;
} rotation;

static void rotate_part(const void *context, int64_t part) {
    const rotation *work = context;
    const sf_shared_ridge *ridge = work->ridge;
    const sf_design *design = work->problem->design;
    const int width = (int)sf_design_width(design);
    const int rank = (int)ridge->rank;
    double *panel = work->spaces + part * work->room;
    double *targets = panel + (int64_t)PANEL_ROWS * width;
    double *crosses = targets + (int64_t)PANEL_ROWS * ridge->count;
    const sf_range own = sf_part_of_rows(design->x, (int)part, work->parts);
    for (int64_t done = 0; done < own.count; done += PANEL_ROWS) {
        const sf_range rows = sf_block_at(own, done, PANEL_ROWS);
        for (int64_t i = 0; i < rows.count; i++) {
            sf_pack_row(&work->packer, rows.first + i, 1, false, panel + i * width);
            design->run->kernels->add(ridge->columns, -1, ridge->centers, panel + i * width);
        }
        for (int64_t k = 0; k < ridge->count; k++) {
            for (int64_t i = 0; i < rows.count; i++) {
                targets[k * PANEL_ROWS + i] = sf_problem_share(work->problem, rows.first + i) *
                                              (ridge->targets[k][rows.first + i] - ridge->means[k]);
            }
        }
        double *basis = ridge->basis + rows.first * rank;
        SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rows.count, rank,
                            (int)ridge->columns, 1, panel, width, ridge->vectors,
                            (int)ridge->columns, 0, basis, rank));
        SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, ridge->count,
                            (int)ridge->columns, (int)rows.count, 1, targets, PANEL_ROWS, panel,
                            width, 1, crosses, (int)ridge->columns));
    }
}

static steadfit_status rotate(sf_shared_ridge *ridge, const sf_problem *problem) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = problem->design;
    const int64_t size = ridge->count * ridge->columns;
    rotation work = {
        .ridge = ridge,
        .problem = problem,
        .packer = sf_packer_create(design, &memory),
        .parts = sf_run_threads_for(design->run, (double)(ridge->rows * ridge->rank * ridge->rank)),
        .room = PANEL_ROWS * (sf_design_width(design) + ridge->count) + size};
    work.spaces = SF_NEW(&memory, double, (work.parts * work.room));
    ridge->basis = SF_NEW(&ridge->memory, double, (ridge->rows * ridge->rank));
    ridge->crosses = SF_NEW(&ridge->memory, double, size);
    ridge->products = SF_NEW(&ridge->memory, double, (ridge->count * ridge->rank));
    ridge->means = SF_NEW(&ridge->memory, double, ridge->count);
    if (memory.failed || ridge->memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int32_t k = 0; k < ridge->count && design->intercept; k++) {
        ridge->means[k] = sf_problem_global_mean(problem, ridge->targets[k]);
    }
    sf_for_each_part(work.parts, rotate_part, &work);
    for (int part = 1; part <= work.parts; part++) {
        design->run->kernels->add(size, 1, work.spaces + part * work.room - size, ridge->crosses);
    }
    SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, ridge->count, (int)ridge->rank,
                        (int)ridge->columns, 1, ridge->crosses, (int)ridge->columns, ridge->vectors,
                        (int)ridge->columns, 0, ridge->products, (int)ridge->rank));
    /* The scores at some twenty lambdas then take about twice the room of the basis. */
    ridge->batch = (int32_t)sf_min(
        ridge->count, sf_clamp((double)ridge->rank / 10, SMALLEST_BATCH, LARGEST_BATCH));
    return STEADFIT_OK;
}

static steadfit_status decompose(sf_shared_ridge *ridge, const sf_problem *problem) {
    SF_SCOPED_ARENA(memory);
    if (ridge->is_wide) {
        SF_TRY(sf_kernel_form_find(problem, &ridge->memory, &ridge->span));
        problem = &ridge->span.problem;
    }
    const int64_t width = sf_design_width(problem->design);
    ridge->rows = sf_problem_rows(problem);
    ridge->columns = problem->design->x->columns;
    double *gram = SF_NEW(&memory, double, (width * width));
    ridge->gram = SF_NEW(&ridge->memory, double, (width * width));
    ridge->centers = SF_NEW(&ridge->memory, double, ridge->columns);
    ridge->eigenvalues = SF_NEW(&ridge->memory, double, ridge->columns);
    ridge->vectors = SF_NEW(&ridge->memory, double, (ridge->columns * ridge->columns));
    if (memory.failed || ridge->memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (ridge->columns == 0) {
        return STEADFIT_OK;
    }
    SF_TRY(find_gram(ridge, problem, ridge->gram));
    memcpy(gram, ridge->gram, (size_t)(width * width) * sizeof *gram);
    SF_TRY(find_eigenvectors(ridge, problem->design, gram));
    ridge->is_usable = ridge->rank > 0;
    return ridge->is_usable ? rotate(ridge, problem) : STEADFIT_OK;
}

/* ---- Which problems it serves ----------------------------------------------------------- */

static int32_t position_of(const sf_shared_ridge *ridge, const sf_problem *problem) {
    int32_t k = 0;
    while (k < ridge->count && ridge->targets[k] != problem->targets) {
        k++;
    }
    return k;
}

static uint64_t with_numbers(uint64_t key, const double *numbers, int64_t count) {
    return sf_checksum(numbers, numbers != NULL ? (size_t)count * sizeof *numbers : 0, key);
}

/* All come from one matrix, but a target's rows may be merged or weighted in its own way. */
static uint64_t key_of(const sf_problem *problem) {
    const sf_design *design = problem->design;
    uint64_t key = with_numbers((uint64_t)sf_design_width(design), &problem->total_weight, 1);
    key = with_numbers(key, design->row_squares, design->x->rows);
    key = with_numbers(key, problem->weights, design->x->rows);
    key = with_numbers(key, design->centers, design->x->columns);
    return with_numbers(key, design->scales, design->x->columns);
}

static bool is_plain_ridge(const sf_problem *problem) {
    return problem->loss.kind->quadratic && sf_penalty_is_ridge(problem) &&
           problem->penalty.free_intercept == problem->design->intercept &&
           !problem->design->holds_intercept && problem->offsets == NULL;
}

static bool suits(const sf_validator *validator, bool is_wide) {
    const sf_problem *problem = &validator->problem;
    const sf_design *design = problem->design;
    const double side = is_wide ? validator->shape.rows : validator->shape.columns;
    return validator->factored && validator->effort == SF_SURVEY && !sf_is_forced(validator) &&
           is_plain_ridge(problem) && sf_has_scalar_units(validator) &&
           validator->drops.total == 0 && !sf_is_sharded(design->x) && !sf_must_stream(design->x) &&
           2 * validator->shape.one_hot < side && validator->shape.rows * side < MOST_BASIS_ENTRIES;
}

static bool serves(const sf_shared_ridge *ridge, const sf_problem *problem) {
    return ridge != NULL && ridge->is_usable && is_plain_ridge(problem) &&
           position_of(ridge, problem) < ridge->count && ridge->key == key_of(problem);
}

steadfit_status sf_join_shared_ridge(sf_validator *validator, bool is_wide) {
    sf_shared_ridge *ridge = validator->request.shared;
    const sf_problem *problem = &validator->problem;
    if (ridge == NULL || !suits(validator, is_wide) ||
        position_of(ridge, problem) == ridge->count) {
        return STEADFIT_OK;
    }
    if (!ridge->is_tried) {
        ridge->is_tried = true;
        ridge->is_wide = is_wide;
        ridge->key = key_of(problem);
        SF_TRY(decompose(ridge, problem));
    }
    validator->shares_ridge = serves(ridge, problem);
    return STEADFIT_OK;
}

bool sf_memo_read(const sf_memo *memo) {
    if (!serves(memo->ridge, memo->problem)) {
        return false;
    }
    const sf_memo *kept = &memo->ridge->memos[memo->finding];
    if (kept->numbers == NULL || kept->count != memo->count || kept->variant != memo->variant) {
        return false;
    }
    memcpy(memo->numbers, kept->numbers, (size_t)memo->count * sizeof(double));
    return true;
}

void sf_memo_write(const sf_memo *memo) {
    if (!serves(memo->ridge, memo->problem) || memo->ridge->memos[memo->finding].numbers != NULL) {
        return;
    }
    double *copy = SF_NEW(&memo->ridge->memory, double, memo->count);
    if (copy != NULL) {
        memo->ridge->memos[memo->finding] =
            (sf_memo){.variant = memo->variant,
                      .numbers = memcpy(copy, memo->numbers, (size_t)memo->count * sizeof *copy),
                      .count = memo->count};
    }
}

/* ---- One lambda ------------------------------------------------------------------------- */

typedef struct scoring {
    const sf_shared_ridge *ridge;
    const at_lambda *at;
    const double *inverses; /* of s + lambda, if the forms are wanted */
    const double *weights;  /* in the basis, a line for each target */
    int targets;
    int parts;
} scoring;

static void score_part(const void *context, int64_t part) {
    const scoring *work = context;
    const sf_shared_ridge *ridge = work->ridge;
    const int rank = (int)ridge->rank;
    const int64_t end = ridge->rows * (part + 1) / work->parts;
    for (int64_t first = ridge->rows * part / work->parts; first < end; first += PANEL_ROWS) {
        const int64_t count = sf_min_count(PANEL_ROWS, end - first);
        SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, work->targets, (int)count,
                            rank, 1, work->weights, rank, ridge->basis + first * rank, rank, 0,
                            work->at->scores + first, (int)ridge->rows));
        for (int64_t i = first; i < first + count && work->inverses != NULL; i++) {
            const double *line = ridge->basis + i * rank;
            double form = 0;
#pragma omp simd reduction(+ : form)
            for (int64_t j = 0; j < rank; j++) {
                form += line[j] * line[j] * work->inverses[j];
            }
            work->at->forms[i] = form;
        }
    }
}

static void weigh_basis(const sf_shared_ridge *ridge, int64_t target, double lambda,
                        double *weights) {
    for (int64_t j = 0; j < ridge->rank; j++) {
        weights[j] = ridge->products[target * ridge->rank + j] / (ridge->eigenvalues[j] + lambda);
    }
}

/* Check the ridge's memory. */
static at_lambda *entry_for(sf_shared_ridge *ridge, double lambda) {
    at_lambda *at = ridge->lambdas;
    while (at != NULL && at->lambda != lambda) {
        at = at->next;
    }
    if (at == NULL && (at = SF_NEW(&ridge->memory, at_lambda, 1)) != NULL) {
        *at = (at_lambda){ridge->lambdas, lambda, SF_NEW(&ridge->memory, double, ridge->rows),
                          SF_NEW(&ridge->memory, double, (ridge->batch * ridge->rows)), -1};
        ridge->lambdas = at;
    }
    return at;
}

/* Targets come in order, so the batch is this one and those that follow. */
static steadfit_status score_batch(const sf_run *run, const sf_shared_ridge *ridge, int32_t target,
                                   at_lambda *at) {
    SF_SCOPED_ARENA(memory);
    const int targets = (int)sf_min_count(ridge->batch, ridge->count - target);
    double *weights = SF_NEW(&memory, double, (targets * ridge->rank));
    double *inverses = SF_NEW(&memory, double, ridge->rank);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int k = 0; k < targets; k++) {
        weigh_basis(ridge, target + k, at->lambda, weights + k * ridge->rank);
    }
    for (int64_t j = 0; j < ridge->rank; j++) {
        inverses[j] = 1 / (ridge->eigenvalues[j] + at->lambda);
    }
    const scoring work = {
        ridge,   at,      at->first < 0 ? inverses : NULL,
        weights, targets, sf_run_threads_for(run, (double)(ridge->rows * ridge->rank * targets))};
    sf_for_each_part(work.parts, score_part, &work);
    at->first = target;
    return STEADFIT_OK;
}

/* Writes the target's scores at the problem's lambda. */
static steadfit_status find_scores(sf_shared_ridge *ridge, const sf_problem *problem,
                                   double *scores, const double **forms) {
    const int32_t target = position_of(ridge, problem);
    at_lambda *at = entry_for(ridge, problem->penalty.lambda);
    if (ridge->memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    if (at->first < 0 || target < at->first || target >= at->first + ridge->batch) {
        SF_TRY(score_batch(problem->design->run, ridge, target, at));
    }
    const double *centred = at->scores + (target - at->first) * ridge->rows;
    for (int64_t i = 0; i < ridge->rows; i++) {
        scores[i] = ridge->means[target] + centred[i];
    }
    *forms = at->forms;
    return STEADFIT_OK;
}

steadfit_status sf_shared_ridge_hold_out(sf_validator *validator) {
    sf_shared_ridge *ridge = validator->request.shared;
    const sf_problem *problem = &validator->problem;
    const double *forms = NULL;
    SF_TRY(find_scores(ridge, problem, validator->point.scores, &forms));
    for (int64_t i = 0; i < ridge->rows; i++) {
        validator->forms[i] = forms[i] + problem->design->intercept;
    }
    sf_problem_all_losses(problem, validator->point.scores, validator->losses, validator->slopes,
                          validator->point.curvatures);
    validator->train_loss = sf_problem_global_mean(problem, validator->losses);
    validator->result.estimator = validator->surveying ? sf_plain_alo.name : sf_refined_alo.name;
    sf_start_result(validator, SF_HELD_OUT_EXACT, "the closed form for squared loss", true);
    sf_alo_rows_from_forms(validator);
    return STEADFIT_OK;
}

steadfit_status sf_shared_ridge_optimum(sf_shared_ridge *ridge, const sf_problem *problem,
                                        double *coefficients) {
    SF_SCOPED_ARENA(memory);
    const sf_kernels *kernels = problem->loss.kernels;
    const int32_t target = position_of(ridge, problem);
    double *weights = SF_NEW(&memory, double, ridge->rank);
    double *found = SF_NEW(&memory, double, ridge->columns + 1);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    weigh_basis(ridge, target, problem->penalty.lambda, weights);
    for (int64_t k = 0; k < ridge->rank; k++) {
        kernels->add(ridge->columns, weights[k], ridge->vectors + k * ridge->columns, found);
    }
    found[ridge->columns] =
        ridge->means[target] - kernels->dot(ridge->columns, ridge->centers, found);
    if (ridge->is_wide) { /* the fit that posed the form may be gone */
        ridge->span.whole = problem->design;
        return sf_kernel_form_expand(&ridge->span, found, coefficients);
    }
    memcpy(coefficients, found, (size_t)sf_problem_size(problem) * sizeof *found);
    return STEADFIT_OK;
}

/* ---- Gradients without a pass ------------------------------------------------------------ */

/* The mean loss's gradient in the weights of the centred columns. Returns that in the intercept,
 * which is the mean residual. */
static double centred_gradient(const sf_shared_ridge *ridge, const sf_problem *problem,
                               const double *coefficients, double *gradient) {
    const int32_t target = position_of(ridge, problem);
    const int64_t n = ridge->columns;
    const sf_kernels *kernels = problem->loss.kernels;
    memcpy(gradient, ridge->crosses + target * n, (size_t)n * sizeof *gradient);
    SF_BLAS(cblas_dsymv(CblasRowMajor, CblasLower, (int)n, 1, ridge->gram,
                        (int)sf_design_width(problem->design), coefficients, 1, -1, gradient, 1));
    return problem->design->intercept ? coefficients[n] - ridge->means[target] +
                                            kernels->dot(n, ridge->centers, coefficients)
                                      : 0;
}

bool sf_shared_ridge_gradient(const sf_shared_ridge *ridge, const sf_problem *problem,
                              const double *coefficients, double *gradient, double *loss) {
    if (!serves(ridge, problem) || ridge->is_wide) {
        return false;
    }
    const int32_t target = position_of(ridge, problem);
    const int64_t n = ridge->columns;
    const sf_kernels *kernels = problem->loss.kernels;
    double variance = 0;
    for (int64_t i = 0; i < ridge->rows; i++) {
        const double centred = problem->targets[i] - ridge->means[target];
        variance += sf_problem_share(problem, i) * centred * centred;
    }
    const double residual = centred_gradient(ridge, problem, coefficients, gradient);
    *loss = (variance + residual * residual + kernels->dot(n, coefficients, gradient) -
             kernels->dot(n, coefficients, ridge->crosses + target * n)) /
            2;
    kernels->add(n, residual, ridge->centers, gradient);
    if (problem->design->intercept) {
        gradient[n] = residual;
    }
    return *loss > CANCELLED * variance;
}

/* With the residuals as the dual point, the gap is |gradient of F|^2 / (2 lambda). */
steadfit_status sf_shared_ridge_solve(sf_shared_ridge *ridge, const sf_problem *problem,
                                      const sf_stopping *stopping, sf_solution *solution,
                                      bool *is_solved) {
    SF_SCOPED_ARENA(memory);
    const double lambda = problem->penalty.lambda;
    *is_solved = false;
    if (!(lambda > 0) || !serves(ridge, problem)) {
        return STEADFIT_OK;
    }
    SF_TRY(sf_shared_ridge_optimum(ridge, problem, solution->coefficients));
    if (ridge->is_wide) {
        return STEADFIT_OK;
    }
    double *gradient = SF_NEW(&memory, double, ridge->columns);
    double *losses = SF_NEW(&memory, double, ridge->rows);
    double *slopes = SF_NEW(&memory, double, ridge->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    const double *forms = NULL;
    SF_TRY(find_scores(ridge, problem, solution->scores, &forms));
    sf_problem_all_losses(problem, solution->scores, losses, slopes, NULL);
    const sf_kernels *kernels = problem->loss.kernels;
    const double residual = centred_gradient(ridge, problem, solution->coefficients, gradient);
    kernels->add(ridge->columns, lambda, solution->coefficients, gradient);
    solution->objective =
        sf_problem_global_mean(problem, losses) + sf_penalty_value(problem, solution->coefficients);
    solution->gap =
        (kernels->dot(ridge->columns, gradient, gradient) / lambda + residual * residual) / 2;
    *is_solved = solution->gap <= sf_allowed_gap(stopping, solution->objective);
    solution->gap_proven = solution->converged = *is_solved;
    solution->method = "eigenvectors";
    return STEADFIT_OK;
}
