/* The table of losses, and what they have in common. */
#include "objective/losses/loss.h"

#include <assert.h>
#include <math.h>
#include <string.h>

extern const sf_loss_kind sf_logistic, sf_softmax, sf_hinge, sf_squared_hinge, sf_squared, sf_huber,
    sf_quantile, sf_poisson, sf_gamma, sf_tweedie;

const sf_loss_kind *const sf_losses[] = {
    &sf_logistic, &sf_softmax, &sf_hinge, &sf_squared_hinge, &sf_squared, &sf_huber,
    &sf_quantile, &sf_poisson, &sf_gamma, &sf_tweedie,       NULL,
};

static_assert(sizeof sf_losses <= sizeof(void * [SF_MOST_LOSSES + 1]), "raise SF_MOST_LOSSES");

const sf_loss_kind *sf_loss_find(const char *name) {
    const sf_loss_kind *const *kind = sf_losses;
    while (*kind != NULL && strcmp((*kind)->name, name) != 0) {
        kind++;
    }
    return *kind;
}

const char *sf_target_fault(const sf_loss_kind *kind, double target) {
    if (!sf_has_log_link(kind) || (target > 0 && target <= SF_LARGEST_LOG_TARGET)) {
        return NULL;
    }
    if (target != 0) {
        return target < 0 ? "is negative" : "is above 1e100";
    }
    return kind->needs_positive_targets ? "is not positive" : NULL;
}

bool sf_setting_allows(const sf_loss_setting *setting, double value) {
    const double low = setting->range == SF_BETWEEN_1_AND_2 ? 1 : 0;
    return value > low && (setting->range == SF_ABOVE_0 || value < low + 1);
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
