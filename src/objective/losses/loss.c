/* The table of losses. */
#include "objective/losses/loss.h"

#include <assert.h>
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
