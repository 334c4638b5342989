#include "fit/bounding.h"

#include "fit/guarantees.h"
#include "risk/sgd.h"

/* Fewer steps take less time than starting a thread. */
enum { FEWEST_STEPS = 20000 };

static bool is_still_wanted(void *context, const char *stage, double done) {
    (void)stage;
    (void)done;
    return atomic_load(&((sf_bounding *)context)->wanted);
}

static void *bound(void *context) {
    sf_bounding *bounding = context;
    const sf_run run = {.threads = 1, .monitor = is_still_wanted, .monitor_context = bounding};
    bounding->status =
        sf_sgd_stability(&bounding->premises, &bounding->recipe, &run, &bounding->stability);
    return NULL;
}

void sf_bounding_start(sf_training *training, sf_bounding *bounding) {
    const sf_recipe *recipe = &training->recipe;
    *bounding = (sf_bounding){.training = training, .recipe = *recipe, .wanted = true};
    training->has_stability = false;
    const bool is_read = training->selection != NULL ||
                         !(training->unreported || training->options->risk.no_guarantees);
    const bool pays = training->run.threads > 1 && recipe->batch < recipe->rows &&
                      recipe->epochs * recipe->rows >= FEWEST_STEPS;
    /* Whatever fails here is tried again, and reported, when the guarantees are listed. */
    bounding->started = is_read && pays && !recipe->peeks.stop &&
                        sf_training_may_have_bounds(training) &&
                        sf_training_premises(training, &bounding->premises) == STEADFIT_OK &&
                        pthread_create(&bounding->thread, NULL, bound, bounding) == 0;
}

void sf_bounding_finish(sf_bounding *bounding, bool succeeded) {
    if (!bounding->started) {
        return;
    }
    sf_training *training = bounding->training;
    const bool as_planned = succeeded && training->recipe.epochs == bounding->recipe.epochs;
    atomic_store(&bounding->wanted, as_planned);
    (void)pthread_join(bounding->thread, NULL);
    training->has_stability = as_planned && bounding->status == STEADFIT_OK;
    training->stability = bounding->stability;
}
