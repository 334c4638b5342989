#include "solvers/smooth/hessian.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "linalg/design.h"
#include "linalg/rows.h"

/* About how many pairs of classes one uncertain row can serve. */
static const double PAIRS_PER_ROW = 3;

static bool is_coupled(const sf_problem *problem, sf_hessian_plan plan) {
    return sf_loss_is_simplex(&problem->loss) && !plan.by_output;
}

bool sf_hessian_plan_is_exact(const sf_problem *problem, sf_hessian_plan plan) {
    return plan.sample >= (double)sf_problem_global_rows(problem) && !plan.in_float &&
           (!sf_loss_is_simplex(&problem->loss) || !plan.by_output);
}

static double triangle_cost(const sf_problem *problem, sf_hessian_plan plan) {
    const double outputs = problem->loss.outputs;
    const double rows = (double)sf_problem_global_rows(problem);
    const int64_t width = sf_design_width(problem->design);
    const double gram =
        sf_min(plan.sample, rows) * sf_gram_row_cost(problem->design, plan.in_float) + 12 * rows +
        4 * (double)width * (double)width;
    const double factors = plan.unfactored ? 0 : 1;
    const bool coupled = is_coupled(problem, plan);
    const double side = (double)width * (coupled ? outputs : sqrt(outputs));
    if (side > SF_LARGEST_FACTOR ||
        !sf_has_room_for_squares(problem->design->run, problem->design->x, side)) {
        return INFINITY;
    }
    return coupled ? outputs * (outputs - 1) / 2 * gram +
                         factors * sf_cholesky_cost(sf_problem_size(problem))
                   : outputs * (gram + factors * sf_cholesky_cost(width));
}

/* So that the one-hot block of the Hessian stays diagonal, and positive. */
static bool penalises_each_level(const sf_problem *problem) {
    const sf_range levels = problem->design->levels;
    bool positive = sf_penalty_is_separable(problem);
    const int64_t distinct = sf_penalty_is_identity(problem) ? 1 : levels.count;
    for (int64_t level = 0; level < distinct && positive; level++) {
        positive = sf_penalty_diagonal(problem, levels.first + level) > 0;
    }
    return positive;
}

bool sf_schur_applies(const sf_problem *problem) {
    const sf_design *design = problem->design;
    return design->levels.count > 0 && problem->loss.outputs == 1 &&
           penalises_each_level(problem) &&
           (design->centers == NULL || problem->penalty.free_intercept);
}

bool sf_hessian_uses_schur(const sf_problem *problem) {
    return sf_schur_applies(problem) &&
           sf_schur_cost(problem->design) <
               triangle_cost(problem, (sf_hessian_plan){.sample = INFINITY});
}

double sf_hessian_cost(const sf_problem *problem, sf_hessian_plan plan) {
    return !plan.unfactored && sf_hessian_uses_schur(problem) ? sf_schur_cost(problem->design)
                                                              : triangle_cost(problem, plan);
}

double sf_hessian_solve_cost(const sf_problem *problem) {
    const double size = (double)sf_problem_size(problem);
    return sf_hessian_uses_schur(problem) ? sf_schur_solve_cost(problem->design) : size * size;
}

/* A sample that misses a column's few rows leaves it no curvature, and steps overshoot. A row's
 * length, with each column in units of its own curvature, stands in for the row's leverage. */
static steadfit_status find_leverage_scores(sf_hessian *hessian, const double *curvatures) {
    const sf_problem *problem = hessian->problem;
    const int64_t rows = sf_problem_rows(problem);
    double *leverage_scores = SF_NEW(&hessian->memory, double, rows);
    if (hessian->memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    double *scales = hessian->diagonal;
    sf_problem_row_curvatures(problem, curvatures, hessian->sample.weights);
    SF_TRY(sf_gram_diagonal(problem->design, hessian->sample.weights, scales));
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        const double curvature = scales[j] + sf_penalty_diagonal(problem, j);
        scales[j] = curvature > 0 ? sf_design_scale(problem->design, j) / sqrt(curvature) : 0;
    }
    const sf_design rescaled = sf_design_viewed(*problem->design, problem->design->centers, scales);
    SF_TRY(sf_design_row_squares(&rescaled, leverage_scores));
    const double mean = sf_problem_global_mean(problem, leverage_scores);
    const double most = (double)sf_problem_global_rows(problem);
    for (int64_t i = 0; i < rows; i++) {
        leverage_scores[i] = 0.25 + 0.75 * (mean > 0 ? sf_min(most, leverage_scores[i] / mean) : 1);
    }
    hessian->leverage_scores = leverage_scores;
    return STEADFIT_OK;
}

/* The sample comes with a factor for each of the candidates, or for each row if that is NULL. */
static void subsample(const sf_hessian *hessian, const sf_weighted_rows *candidates, double size,
                      uint64_t number, sf_weighted_rows *sample) {
    const sf_matrix *x = hessian->problem->design->x;
    const int64_t *rows = candidates != NULL ? candidates->rows : NULL;
    const double *leverage_scores =
        size < (double)sf_global_rows(x) ? hessian->leverage_scores : NULL;
    sample->count = candidates != NULL ? candidates->count : x->rows;
    for (int64_t i = 0; i < sample->count && leverage_scores != NULL; i++) {
        sample->weights[i] *= leverage_scores[rows != NULL ? rows[i] : i];
    }
    sf_importance_sample(hessian->problem->design->run, x, rows, size, sf_random(0, number),
                         sample);
    for (int64_t i = 0; i < sample->count && leverage_scores != NULL; i++) {
        sample->weights[i] /= leverage_scores[sample->rows[i]];
    }
}

/* Matrix number `block` holds the loss's part alone, or if `again`, its last factor. */
static steadfit_status penalise_and_factor(sf_hessian *hessian, int32_t block, bool again) {
    const sf_problem *problem = hessian->problem;
    const int32_t outputs = is_coupled(problem, hessian->plan) ? problem->loss.outputs : 1;
    const int64_t size = sf_design_width(problem->design) * outputs;
    double *matrix = hessian->factor + block * size * size;
    double *unpenalised = hessian->unpenalised + block * size;
    if (hessian->plan.unfactored) {
        return STEADFIT_OK;
    }
    if (again) {
        sf_cholesky_undo(size, matrix);
        sf_penalty_add_to_matrix(problem, outputs, -hessian->lambda, matrix);
    }
    for (int64_t i = 0; i < size; i++) {
        matrix[i * (size + 1)] = unpenalised[i] = again ? unpenalised[i] : matrix[i * (size + 1)];
    }
    sf_penalty_add_to_matrix(problem, outputs, problem->penalty.lambda, matrix);
    double jitter = hessian->plan.in_float ? SF_FLOAT_JITTER : 0;
    SF_TRY(sf_cholesky_jittered(hessian->problem->design->run, size, matrix, hessian->diagonal,
                                &jitter));
    hessian->jitter = sf_max(hessian->jitter, jitter);
    return STEADFIT_OK;
}

static steadfit_status update_by_output(sf_hessian *hessian, const double *curvatures) {
    const sf_problem *problem = hessian->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t width = sf_design_width(problem->design);
    for (int32_t k = 0; k < outputs; k++) {
        double *matrix = hessian->factor + k * width * width;
        sf_problem_output_curvatures(problem, curvatures, k, hessian->sample.weights);
        subsample(hessian, NULL, hessian->plan.sample, (uint64_t)k, &hessian->sample);
        SF_TRY(sf_gram(&hessian->gram_work, &hessian->sample, hessian->plan.in_float, matrix));
        SF_TRY(penalise_and_factor(hessian, k, false));
    }
    return STEADFIT_OK;
}

/* Adds gram (x) (e_k - e_l)(e_k - e_l)'. What lands above the diagonal is ignored. */
static void add_class_pair(const sf_hessian *hessian, int32_t k, int32_t l) {
    const int32_t outputs = hessian->problem->loss.outputs;
    const int64_t width = sf_design_width(hessian->problem->design);
    const int64_t size = width * outputs;
    for (int64_t i = 0; i < width; i++) {
        double *line_k = hessian->factor + (i * outputs + k) * size;
        double *line_l = hessian->factor + (i * outputs + l) * size;
        for (int64_t j = 0; j <= i; j++) {
            const double entry = hessian->gram[i * width + j];
            line_k[j * outputs + k] += entry;
            line_k[j * outputs + l] -= entry;
            line_l[j * outputs + k] -= entry;
            line_l[j * outputs + l] += entry;
        }
    }
}

/* A common shift has no curvature from the data. No gradient points along it, so giving it the
 * column's mean curvature changes no step, and makes the matrix definite. */
static void fill_null_space(const sf_hessian *hessian) {
    const int32_t outputs = hessian->problem->loss.outputs;
    const int64_t size = sf_problem_size(hessian->problem);
    for (int64_t first = 0; first < size; first += outputs) {
        double *block = hessian->factor + first * (size + 1);
        double trace = 0;
        for (int32_t k = 0; k < outputs; k++) {
            trace += block[k * (size + 1)];
        }
        for (int32_t k = 0; k < outputs; k++) {
            for (int32_t l = 0; l <= k; l++) {
                block[k * size + l] += trace / outputs / outputs;
            }
        }
    }
}

/* Rows whose class is sure matter to no pair, so they are subsampled once for all the pairs. */
static void choose_candidates(sf_hessian *hessian, const double *probabilities) {
    const sf_problem *problem = hessian->problem;
    const double pairs = problem->loss.outputs * (problem->loss.outputs - 1.0) / 2;
    sf_weighted_rows *candidates = &hessian->candidates;
    double *curvatures = hessian->sample.weights;
    sf_problem_row_curvatures(problem, probabilities, curvatures);
    memcpy(candidates->weights, curvatures, (size_t)sf_problem_rows(problem) * sizeof(double));
    const double sample = hessian->plan.sample;
    const double most = (double)sf_problem_global_rows(problem) / 2;
    subsample(hessian, NULL, sf_max(sample, sf_min(pairs / PAIRS_PER_ROW * sample, most)), 0,
              candidates);
    for (int64_t i = 0; i < candidates->count; i++) {
        const int64_t row = candidates->rows[i];
        candidates->weights[i] =
            candidates->weights[i] / curvatures[row] * sf_problem_share(problem, row);
    }
}

/* diag(p) - p p' is the sum over pairs of classes of p_k p_l (e_k - e_l)(e_k - e_l)'. */
static steadfit_status update_coupled(sf_hessian *hessian, const double *probabilities) {
    const sf_problem *problem = hessian->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t size = sf_problem_size(problem);
    const sf_weighted_rows *candidates = &hessian->candidates;
    choose_candidates(hessian, probabilities);
    memset(hessian->factor, 0, (size_t)(size * size) * sizeof(double));
    for (int32_t k = 1; k < outputs; k++) {
        for (int32_t l = 0; l < k; l++) {
            for (int64_t i = 0; i < candidates->count; i++) {
                const double *own = probabilities + candidates->rows[i] * outputs;
                hessian->sample.weights[i] = candidates->weights[i] * own[k] * own[l];
            }
            subsample(hessian, candidates, hessian->plan.sample, (uint64_t)k * outputs + l,
                      &hessian->sample);
            SF_TRY(sf_gram(&hessian->gram_work, &hessian->sample, hessian->plan.in_float,
                           hessian->gram));
            add_class_pair(hessian, k, l);
        }
    }
    if (!hessian->plan.unfactored) {
        fill_null_space(hessian);
    }
    return penalise_and_factor(hessian, 0, false);
}

static sf_weighted_rows create_sample(int64_t rows, sf_arena *memory) {
    return (sf_weighted_rows){0, SF_NEW(memory, int64_t, rows), SF_NEW(memory, double, rows)};
}

static steadfit_status allocate(sf_hessian *hessian, bool coupled) {
    const sf_problem *problem = hessian->problem;
    sf_arena *memory = &hessian->memory;
    const int64_t width = sf_design_width(problem->design);
    const int64_t size = sf_problem_size(problem);
    sf_arena_release(memory);
    hessian->leverage_scores = NULL;
    if (!hessian->plan.unfactored && sf_hessian_uses_schur(problem)) {
        hessian->schur = sf_schur_create(problem->design, memory);
        hessian->factor = memory->failed ? NULL : hessian->schur->factor;
        return memory->failed ? SF_OUT_OF_MEMORY(problem->design->run->error) : STEADFIT_OK;
    }
    hessian->gram_work = sf_gram_work_create(problem->design, memory);
    hessian->sample = create_sample(sf_problem_rows(problem), memory);
    hessian->candidates = create_sample(coupled ? sf_problem_rows(problem) : 0, memory);
    hessian->gram = SF_NEW(memory, double, coupled ? width *width : 0);
    hessian->diagonal = SF_NEW(memory, double, size);
    hessian->unpenalised = SF_NEW(memory, double, size);
    hessian->factor = SF_NEW(memory, double, size *(coupled ? size : width));
    return memory->failed ? SF_OUT_OF_MEMORY(problem->design->run->error) : STEADFIT_OK;
}

static steadfit_status penalise_and_factor_schur(sf_hessian *hessian) {
    for (int64_t j = 0; j < sf_problem_size(hessian->problem); j++) {
        hessian->schur->ridge[j] = sf_penalty_diagonal(hessian->problem, j);
    }
    return sf_schur_factor(hessian->schur, &hessian->jitter);
}

static steadfit_status update(sf_hessian *hessian, const double *curvatures) {
    hessian->jitter = 0;
    if (hessian->schur != NULL) {
        hessian->plan = (sf_hessian_plan){.sample = INFINITY};
        sf_problem_row_curvatures(hessian->problem, curvatures, hessian->schur->row_weights);
        SF_TRY(sf_schur_build(hessian->schur));
        return penalise_and_factor_schur(hessian);
    }
    return is_coupled(hessian->problem, hessian->plan) ? update_coupled(hessian, curvatures)
                                                       : update_by_output(hessian, curvatures);
}

steadfit_status sf_hessian_update(sf_hessian *hessian, sf_hessian_plan plan,
                                  const double *curvatures) {
    const bool coupled = is_coupled(hessian->problem, plan);
    const bool fits =
        hessian->factor != NULL && coupled == is_coupled(hessian->problem, hessian->plan);
    hessian->plan = plan;
    hessian->lambda = hessian->problem->penalty.lambda;
    if (!fits) {
        SF_TRY(allocate(hessian, coupled));
    }
    if (plan.by_leverage && hessian->schur == NULL && hessian->leverage_scores == NULL &&
        plan.sample < (double)sf_problem_global_rows(hessian->problem)) {
        SF_TRY(find_leverage_scores(hessian, curvatures));
    }
    SF_TRY(update(hessian, curvatures));
    if (isinf(hessian->jitter) && plan.in_float) { /* the data is beyond single precision's range */
        hessian->plan.in_float = false;
        SF_TRY(update(hessian, curvatures));
    }
    if (isinf(hessian->jitter)) {
        return SF_FAIL(hessian->problem->design->run->error, STEADFIT_FIT_FAILED,
                       "the values are so large that their squares overflow; rescale the data");
    }
    return STEADFIT_OK;
}

steadfit_status sf_hessian_repenalise(sf_hessian *hessian) {
    const sf_problem *problem = hessian->problem;
    hessian->jitter = 0;
    if (hessian->schur != NULL) {
        return penalise_and_factor_schur(hessian);
    }
    for (int32_t k = 0; k < (is_coupled(problem, hessian->plan) ? 1 : problem->loss.outputs); k++) {
        SF_TRY(penalise_and_factor(hessian, k, true));
    }
    hessian->lambda = problem->penalty.lambda;
    return STEADFIT_OK;
}

void sf_hessian_plan_serialise(sf_state *state, sf_hessian_plan *plan) {
    SF_SERIALISE(state, plan->sample);
    plan->in_float = sf_serialise_flag(state, plan->in_float);
    plan->by_output = sf_serialise_flag(state, plan->by_output);
    plan->by_leverage = sf_serialise_flag(state, plan->by_leverage);
    plan->unfactored = sf_serialise_flag(state, plan->unfactored);
}

void sf_hessian_serialise(sf_state *state, sf_hessian *hessian) {
    const sf_problem *problem = hessian->problem;
    const int64_t rows = sf_problem_rows(problem);
    const int64_t size = sf_problem_size(problem);
    if (!sf_serialise_flag(state, hessian->factor != NULL)) {
        return;
    }
    sf_hessian_plan_serialise(state, &hessian->plan);
    const bool coupled = is_coupled(problem, hessian->plan);
    const bool has_leverage_scores = sf_serialise_flag(state, hessian->leverage_scores != NULL);
    if (sf_is_restoring(state) && sf_state_check(state, allocate(hessian, coupled)) &&
        has_leverage_scores) {
        hessian->leverage_scores = SF_NEW(&hessian->memory, double, rows);
        sf_state_check_memory(state, &hessian->memory);
    }
    SF_SERIALISE_ARRAY(state, hessian->leverage_scores, rows);
    SF_SERIALISE_ARRAY(state, hessian->unpenalised, size);
    const int64_t triangles = size * (coupled ? size : sf_design_width(problem->design));
    SF_SERIALISE_ARRAY(state, hessian->factor,
                       hessian->schur != NULL ? hessian->schur->size : triangles);
    SF_SERIALISE(state, hessian->lambda);
    SF_SERIALISE(state, hessian->jitter);
}

void sf_hessian_solve(const sf_hessian *hessian, double *vector) {
    const sf_problem *problem = hessian->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t width = sf_design_width(problem->design);
    sf_remove_common_shift(problem, vector);
    if (hessian->schur != NULL) {
        sf_schur_solve(hessian->schur, 1, vector, 1);
    } else if (is_coupled(problem, hessian->plan)) {
        sf_cholesky_solve(width * outputs, hessian->factor, vector, 1);
    } else {
        for (int32_t k = 0; k < outputs; k++) {
            sf_cholesky_solve(width, hessian->factor + k * width * width, vector + k, outputs);
        }
    }
    sf_remove_common_shift(problem, vector);
}

double sf_hessian_along(const sf_problem *problem, sf_passes *passes, const double *direction,
                        const double *curvatures, double *scratch) {
    sf_passes_run(passes, (sf_pass){.coefficients = direction, .scores = scratch});
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        scratch[i] *= scratch[i] * (curvatures != NULL ? curvatures[i] : 1);
    }
    return sf_problem_global_mean(problem, scratch);
}
