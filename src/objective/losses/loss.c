/* The table of losses, and what they have in common. */
#include "objective/losses/loss.h"

#include <assert.h>
#include <math.h>
#include <string.h>

extern const sf_loss_kind sf_logistic, sf_softmax, sf_hinge, sf_squared_hinge, sf_squared, sf_huber,
    sf_quantile;

const sf_loss_kind *const sf_losses[] = {
    &sf_logistic, &sf_softmax, &sf_hinge,    &sf_squared_hinge,
    &sf_squared,  &sf_huber,   &sf_quantile, NULL,
};

static_assert(sizeof sf_losses <= sizeof(void * [SF_MOST_LOSSES + 1]), "raise SF_MOST_LOSSES");

const sf_loss_kind *sf_loss_find(const char *name) {
    const sf_loss_kind *const *kind = sf_losses;
    while (*kind != NULL && strcmp((*kind)->name, name) != 0) {
        kind++;
    }
    return *kind;
}

static double unchanged(double value) {
    return value;
}

const sf_link sf_identity_link = {unchanged, unchanged, NULL};

double sf_logistic_function(double score) {
    return 1 / (1 + exp(-score));
}

double sf_log_odds(double probability) {
    return log(probability / (1 - probability));
}

void sf_loss_hessian_product(const sf_loss *loss, int64_t rows, const double *curvatures,
                             const double *vectors, double *products) {
    const int32_t outputs = loss->outputs;
    for (int64_t i = 0; i < rows * outputs; i++) {
        products[i] = curvatures[i] * vectors[i];
    }
    for (int64_t at = 0; sf_loss_is_simplex(loss) && at < rows * outputs; at += outputs) {
        double mean = 0;
        for (int32_t k = 0; k < outputs; k++) {
            mean += products[at + k];
        }
        for (int32_t k = 0; k < outputs; k++) {
            products[at + k] -= curvatures[at + k] * mean;
        }
    }
}
