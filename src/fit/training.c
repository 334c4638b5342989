#include "fit/training.h"

#include "base/scalar.h"
#include "solvers/solver.h"

double sf_training_loss(const sf_training *training) {
    const double penalty = sf_penalty_value(&training->problem, training->solution.coefficients);
    return sf_max(training->solution.objective - penalty, 0);
}
