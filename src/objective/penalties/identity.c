/* Q = I: ridge. */
#include "objective/problem.h"

static bool describes(const sf_penalty *penalty) {
    (void)penalty;
    return true;
}

static double inner(const sf_problem *problem, const double *a, const double *b) {
    return problem->loss.kernels->dot(problem->design->x->columns * problem->loss.outputs, a, b);
}

static void add_product(const sf_problem *problem, int32_t count, double scale,
                        const double *vectors, double *sum) {
    problem->loss.kernels->add(problem->design->x->columns * count, scale, vectors, sum);
}

static double diagonal(const sf_problem *problem, int64_t column) {
    (void)problem;
    (void)column;
    return 1;
}

static double least_eigenvalue(const sf_problem *problem) {
    return diagonal(problem, 0);
}

static double inverse_form(const sf_problem *problem, const double *vector, double unpenalised) {
    (void)unpenalised;
    return inner(problem, vector, vector);
}

const sf_penalty_kind sf_identity_penalty = {
    .describes = describes,
    .separable = true,
    .inner = inner,
    .add_product = add_product,
    .add_root_product = add_product,
    .diagonal = diagonal,
    .least_eigenvalue = least_eigenvalue,
    .inverse_form = inverse_form,
};
