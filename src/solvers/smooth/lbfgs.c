/* The two-loop recursion (Nocedal and Wright, Numerical Optimization, algorithm 7.4). */
#include "solvers/smooth/lbfgs.h"

#include <string.h>

#include "base/scalar.h"

sf_lbfgs sf_lbfgs_create(const sf_kernels *kernels, int64_t size, sf_arena *memory) {
    return (sf_lbfgs){.kernels = kernels,
                      .size = size,
                      .steps = SF_NEW(memory, double, SF_LBFGS_PAIRS *size),
                      .changes = SF_NEW(memory, double, SF_LBFGS_PAIRS *size),
                      .scratch = SF_NEW(memory, double, size)};
}

void sf_lbfgs_forget(sf_lbfgs *history) {
    history->count = 0;
}

void sf_lbfgs_remember(sf_lbfgs *history, const sf_point *before, const sf_point *after) {
    const int slot = (history->newest + 1) % SF_LBFGS_PAIRS;
    double *step = history->steps + slot * history->size;
    double *change = history->changes + slot * history->size;
    for (int64_t j = 0; j < history->size; j++) {
        step[j] = after->coefficients[j] - before->coefficients[j];
        change[j] = after->gradient[j] - before->gradient[j];
    }
    history->products[slot] = history->kernels->dot(history->size, step, change);
    history->newest = slot;
    history->count += history->count < SF_LBFGS_PAIRS;
    if (!(history->products[slot] > 0)) { /* a flat stretch of the loss, or rounding */
        sf_lbfgs_forget(history);
    }
}

static int slot_of(const sf_lbfgs *history, int age) {
    return (history->newest + SF_LBFGS_PAIRS - age) % SF_LBFGS_PAIRS;
}

/* The multiple of the preconditioner that fits the newest pair. A pair that ran into one steep
 * row says little of the other directions, so it may not shrink them all. */
static double fitted_scale(const sf_lbfgs *history, sf_preconditioner *precondition,
                           const void *context) {
    if (history->count == 0) {
        return 1;
    }
    const double *change = history->changes + history->newest * history->size;
    memcpy(history->scratch, change, (size_t)history->size * sizeof *change);
    precondition(context, history->scratch);
    const double squares = history->kernels->dot(history->size, change, history->scratch);
    return squares > 0 ? sf_max(history->products[history->newest] / squares, 0.5) : 1;
}

void sf_lbfgs_direction(const sf_lbfgs *history, sf_preconditioner *precondition,
                        const void *context, const double *gradient, double *direction) {
    const sf_kernels *kernels = history->kernels;
    const int64_t size = history->size;
    double shares[SF_LBFGS_PAIRS] = {0};
    for (int64_t j = 0; j < size; j++) {
        direction[j] = -gradient[j];
    }
    for (int age = 0; age < history->count; age++) {
        const int slot = slot_of(history, age);
        shares[age] =
            kernels->dot(size, history->steps + slot * size, direction) / history->products[slot];
        kernels->add(size, -shares[age], history->changes + slot * size, direction);
    }
    precondition(context, direction);
    const double scale = fitted_scale(history, precondition, context);
    for (int64_t j = 0; j < size; j++) {
        direction[j] *= scale;
    }
    for (int age = history->count - 1; age >= 0; age--) {
        const int slot = slot_of(history, age);
        const double share =
            kernels->dot(size, history->changes + slot * size, direction) / history->products[slot];
        kernels->add(size, shares[age] - share, history->steps + slot * size, direction);
    }
}
