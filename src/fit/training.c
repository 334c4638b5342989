#include "fit/training.h"

#include "base/scalar.h"
#include "objective/penalty.h"
#include "solvers/proximal/lasso.h"

double sf_training_loss(const sf_training *training) {
    const double penalty = sf_lasso_penalty(&training->problem, training->solution.coefficients);
    return sf_max(training->solution.objective - penalty, 0);
}
