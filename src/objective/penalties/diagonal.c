/* Q = diag(factors). A factor of 0 leaves its column unpenalised. */
#include <math.h>

#include "base/scalar.h"
#include "objective/problem.h"

static bool describes(const sf_penalty *penalty) {
    return penalty->factors != NULL;
}

static double diagonal(const sf_problem *problem, int64_t column) {
    return problem->penalty.factors[column];
}

static double inner(const sf_problem *problem, const double *a, const double *b) {
    const int32_t outputs = problem->loss.outputs;
    double sum = 0;
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        for (int64_t at = j * outputs; at < (j + 1) * outputs; at++) {
            sum += diagonal(problem, j) * a[at] * b[at];
        }
    }
    return sum;
}

static void add_line(int64_t line, int32_t count, double scale, const double *vectors,
                     double *sum) {
    for (int64_t at = line * count; at < (line + 1) * count; at++) {
        sum[at] += scale * vectors[at];
    }
}

static void add_product(const sf_problem *problem, int32_t count, double scale,
                        const double *vectors, double *sum) {
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        add_line(j, count, scale * diagonal(problem, j), vectors, sum);
    }
}

static void add_root_product(const sf_problem *problem, int32_t count, double scale,
                             const double *vectors, double *sum) {
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        add_line(j, count, scale * sqrt(diagonal(problem, j)), vectors, sum);
    }
}

static double least_eigenvalue(const sf_problem *problem) {
    double least = INFINITY;
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        least = sf_min(least, diagonal(problem, j));
    }
    return least;
}

static double inverse_form(const sf_problem *problem, const double *vector, double unpenalised) {
    const int32_t outputs = problem->loss.outputs;
    double sum = 0;
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        const double factor = diagonal(problem, j);
        for (int64_t at = j * outputs; at < (j + 1) * outputs; at++) {
            const double square = vector[at] * vector[at];
            sum += factor > 0 ? square / factor : square * unpenalised;
        }
    }
    return sum;
}

const sf_penalty_kind sf_diagonal_penalty = {
    .describes = describes,
    .separable = true,
    .inner = inner,
    .add_product = add_product,
    .add_root_product = add_root_product,
    .diagonal = diagonal,
    .least_eigenvalue = least_eigenvalue,
    .inverse_form = inverse_form,
};
