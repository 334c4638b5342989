#include "solvers/proximal/quadratic.h"

/* Each coefficient's terms are combined first: near the minimum they all but cancel. */
double sf_quadratic_change(const sf_quadratic *model) {
    const sf_penalty *penalty = &model->penalty;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < penalty->count; j++) {
        const double from = model->start[j];
        const double to = model->values[j];
        const double growth = fabs(to) - fabs(from);
        sum += model->gradient[j] * (to - from) +
               penalty->factors[j] * growth *
                   (penalty->l1 + penalty->l2 / 2 * (fabs(to) + fabs(from)));
    }
    return sum + model->energy(model) / 2;
}
