#include <string.h>

#include "base/error.h"
#include "solvers/proximal/subproblem.h"

static const double VISIT_COST = 8;

sf_matrix_model sf_matrix_model_create(int64_t size, sf_arena *memory) {
    return (sf_matrix_model){.size = size,
                             .diagonal = SF_NEW(memory, double, size),
                             .hessian_step = SF_NEW(memory, double, size),
                             .step = SF_NEW(memory, double, size),
                             .old_gradient = SF_NEW(memory, double, size)};
}

double sf_matrix_model_visit_cost(int64_t size) {
    return VISIT_COST + 40 + 0.6 * (double)size;
}

static double product_entry(const sf_subproblem *model, int64_t j) {
    return model->state[j];
}

static void move(const sf_subproblem *model, int64_t j, double change) {
    const double *line = (const double *)model->source + j * model->state_size;
    model->run->kernels->add(model->state_size, change, line, model->state);
}

static double energy(const sf_subproblem *model) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < model->state_size; j++) {
        sum += (model->values[j] - model->start[j]) * model->state[j];
    }
    return sum;
}

steadfit_status sf_matrix_model_step(const sf_matrix_model *model, sf_subproblem *quadratic,
                                     double accuracy) {
    const int64_t size = model->size;
    for (int64_t j = 0; j < size; j++) {
        model->diagonal[j] = sf_max(model->matrix[j * (size + 1)], 0);
    }
    quadratic->diagonal = model->diagonal;
    quadratic->state = model->hessian_step;
    quadratic->state_size = quadratic->whole_state_size = size;
    quadratic->source = model->matrix;
    quadratic->product_entry = product_entry;
    quadratic->move = move;
    quadratic->energy = energy;
    quadratic->visit_cost = VISIT_COST;
    quadratic->move_cost = sf_matrix_model_visit_cost(size) - VISIT_COST;
    SF_TRY(sf_subproblem_minimise(quadratic, accuracy, INFINITY));
    for (int64_t j = 0; j < size; j++) {
        model->step[j] = quadratic->values[j] - quadratic->start[j];
    }
    memcpy(model->old_gradient, quadratic->gradient, (size_t)size * sizeof(double));
    return STEADFIT_OK;
}

/* On one thread, since the sweeps that follow want the lines in its cache. */
void sf_matrix_model_learn(const sf_matrix_model *model, const sf_run *run, const double *gradient,
                           double share) {
    const sf_kernels *kernels = run->kernels;
    const int64_t size = model->size;
    double *seen = model->old_gradient;
    for (int64_t j = 0; j < size; j++) {
        seen[j] = (gradient[j] - seen[j]) / share;
    }
    const double expected = kernels->dot(size, model->step, model->hessian_step);
    const double found = kernels->dot(size, model->step, seen);
    if (!(expected > 0 && found > 0.1 * expected && found < 1e6 * expected)) {
        return;
    }
    for (int64_t j = 0; j < size; j++) {
        double *line = model->matrix + j * size;
        kernels->add(size, -model->hessian_step[j] / expected, model->hessian_step, line);
        kernels->add(size, seen[j] / found, seen, line);
    }
}
