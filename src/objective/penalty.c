/* The table of the kinds of Q. This file adds lambda and the intercept to what they do. */
#include "objective/penalty.h"

#include <float.h>
#include <math.h>

#include "base/scalar.h"
#include "objective/categories.h"
#include "objective/problem.h"

extern const sf_penalty_kind sf_identity_penalty, sf_diagonal_penalty, sf_block_penalty;

/* The first that describes a penalty is its kind. The last describes them all. */
static const sf_penalty_kind *const KINDS[] = {
    &sf_block_penalty,
    &sf_diagonal_penalty,
    &sf_identity_penalty,
};

static const sf_penalty_kind *kind_of(const sf_problem *problem) {
    size_t k = 0;
    while (k + 1 < sizeof KINDS / sizeof KINDS[0] && !KINDS[k]->describes(&problem->penalty)) {
        k++;
    }
    return KINDS[k];
}

static bool penalises_intercept(const sf_problem *problem) {
    return problem->design->intercept && !problem->penalty.free_intercept;
}

static double intercept_dot(const sf_problem *problem, const double *a, const double *b) {
    const int32_t outputs = problem->loss.outputs;
    const int64_t first = problem->design->x->columns * outputs;
    return problem->design->intercept ? problem->loss.kernels->dot(outputs, a + first, b + first)
                                      : 0;
}

static void add_intercepts(const sf_problem *problem, int32_t count, double scale,
                           const double *vectors, double *sum) {
    const int64_t first = problem->design->x->columns * count;
    if (penalises_intercept(problem)) {
        problem->loss.kernels->add(count, scale, vectors + first, sum + first);
    }
}

bool sf_penalty_is_identity(const sf_problem *problem) {
    const bool absent = problem->penalty.lambda == 0 && problem->penalty.l1 == 0;
    return absent || kind_of(problem) == &sf_identity_penalty;
}

bool sf_penalty_is_smooth(const sf_problem *problem) {
    return problem->penalty.l1 == 0 && problem->penalty.bounds == NULL;
}

bool sf_penalty_is_ridge(const sf_problem *problem) {
    return sf_penalty_is_smooth(problem) && sf_penalty_is_identity(problem);
}

bool sf_penalty_is_separable(const sf_problem *problem) {
    return problem->penalty.lambda == 0 || kind_of(problem)->separable;
}

double sf_penalty_factor(const sf_problem *problem, int64_t column) {
    if (column == problem->design->x->columns) {
        return penalises_intercept(problem);
    }
    return problem->penalty.factors != NULL ? problem->penalty.factors[column] : 1;
}

sf_limits sf_penalty_limits(const sf_problem *problem, int64_t column) {
    const bool given = problem->penalty.bounds != NULL && column < problem->design->x->columns;
    const double scale = given ? sf_design_scale(problem->design, column) : 0;
    if (!given || scale == 0) {
        return (sf_limits){-INFINITY, INFINITY};
    }
    const sf_limits raw = problem->penalty.bounds[column];
    return (sf_limits){raw.low / scale, raw.high / scale};
}

bool sf_penalty_binds(const sf_problem *problem, int64_t column, double coefficient) {
    const sf_limits limits = sf_penalty_limits(problem, column);
    return coefficient <= limits.low || coefficient >= limits.high;
}

void sf_penalty_to_raw(const sf_problem *problem, double *coefficients) {
    const sf_design *design = problem->design;
    sf_design_to_raw(design, problem->loss.outputs, coefficients);
    for (int64_t j = 0; j < design->x->columns && problem->penalty.bounds != NULL; j++) {
        const sf_limits raw = problem->penalty.bounds[j];
        const double found = coefficients[j];
        const double rounding = 2 * DBL_EPSILON * fabs(found);
        coefficients[j] = found <= raw.low + rounding    ? raw.low
                          : found >= raw.high - rounding ? raw.high
                                                         : found;
        /* The view leaves a constant column out, so the intercept makes up for its bound. */
        if (design->centers != NULL && sf_design_scale(design, j) == 0) {
            coefficients[design->x->columns] -= design->centers[j] * coefficients[j];
        }
    }
    sf_measure_from_references(problem, coefficients);
}

double sf_penalty_value(const sf_problem *problem, const double *coefficients) {
    const int64_t count = problem->penalty.l1 > 0 ? sf_problem_size(problem) : 0;
    double sizes = 0;
    for (int64_t j = 0; j < count; j++) {
        if (coefficients[j] != 0) {
            sizes += sf_penalty_factor(problem, j / problem->loss.outputs) * fabs(coefficients[j]);
        }
    }
    return problem->penalty.l1 * sizes + sf_penalty_quadratic(problem, coefficients);
}

double sf_penalty_inner(const sf_problem *problem, const double *a, const double *b) {
    if (problem->penalty.lambda == 0) {
        return 0;
    }
    const double intercepts = penalises_intercept(problem) ? intercept_dot(problem, a, b) : 0;
    return problem->penalty.lambda * (kind_of(problem)->inner(problem, a, b) + intercepts);
}

void sf_penalty_add_product(const sf_problem *problem, int32_t count, double scale,
                            const double *vectors, double *sum) {
    kind_of(problem)->add_product(problem, count, scale, vectors, sum);
    add_intercepts(problem, count, scale, vectors, sum);
}

void sf_penalty_add_root_product(const sf_problem *problem, int32_t count, double scale,
                                 const double *vectors, double *sum) {
    kind_of(problem)->add_root_product(problem, count, scale, vectors, sum);
    add_intercepts(problem, count, scale, vectors, sum);
}

static double diagonal_of(const sf_problem *problem, int64_t column) {
    return column < problem->design->x->columns ? kind_of(problem)->diagonal(problem, column)
                                                : penalises_intercept(problem);
}

double sf_penalty_diagonal(const sf_problem *problem, int64_t column) {
    return problem->penalty.lambda * diagonal_of(problem, column);
}

void sf_penalty_add_to_matrix(const sf_problem *problem, int32_t count, double scale,
                              double *matrix) {
    const int64_t side = sf_design_width(problem->design) * count;
    for (int64_t i = 0; i < side; i++) {
        matrix[i * (side + 1)] += scale * diagonal_of(problem, i / count);
    }
    if (!kind_of(problem)->separable) {
        kind_of(problem)->add_couplings(problem, count, scale, matrix);
    }
}

double sf_penalty_convexity(const sf_problem *problem) {
    const double least =
        problem->design->x->columns > 0 ? kind_of(problem)->least_eigenvalue(problem) : 1;
    return problem->penalty.lambda * (penalises_intercept(problem) ? sf_min(least, 1) : least);
}

double sf_penalty_conjugate(const sf_problem *problem, const double *vector, double unpenalised) {
    const double intercepts =
        (penalises_intercept(problem) ? 1 : unpenalised) * intercept_dot(problem, vector, vector);
    return (kind_of(problem)->inverse_form(problem, vector, unpenalised) + intercepts) /
           (2 * problem->penalty.lambda);
}
