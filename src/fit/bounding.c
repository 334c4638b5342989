#include "fit/bounding.h"

#include <stdatomic.h>

#include "bounds/sgd.h"
#include "fit/guarantees.h"
#include "platform/parallel.h"

/* Fewer steps take less time than starting a thread. */
enum { FEWEST_STEPS = 20000 };

typedef struct bounded_run {
    sf_training *training;
    const sf_step_view *view;
    sf_observer observer;
    steadfit_status status;
    sf_premises premises;
    sf_sgd_config planned;
    sf_stability stability;
    steadfit_status bound_status;
    atomic_bool is_wanted;
} bounded_run;

static bool is_still_wanted(void *context, const char *stage, double done) {
    (void)stage;
    (void)done;
    return ((bounded_run *)context)->is_wanted;
}

static void descend_or_bound(const void *context, int64_t part) {
    bounded_run *both = *(bounded_run *const *)context;
    sf_training *training = both->training;
    if (part == 0) {
        both->status = sf_descend(both->view, &training->recipe, both->observer,
                                  training->solution.coefficients);
        both->is_wanted =
            both->status == STEADFIT_OK && training->recipe.epochs == both->planned.epochs;
    } else {
        const sf_run run = {.threads = 1, .monitor = is_still_wanted, .monitor_context = both};
        both->bound_status =
            sf_sgd_stability(&both->premises, &both->planned, &run, &both->stability);
    }
}

steadfit_status sf_descend_and_bound(sf_training *training, const sf_step_view *view,
                                     sf_observer observer) {
    const sf_sgd_config *recipe = &training->recipe;
    bounded_run *both = &(bounded_run){.training = training,
                                       .view = view,
                                       .observer = observer,
                                       .planned = *recipe,
                                       .is_wanted = true};
    training->has_stability = false;
    const bool is_read = training->selection != NULL ||
                         !(training->unreported || training->options->risk.no_guarantees);
    const bool pays = training->run.threads > 1 && recipe->batch < recipe->rows &&
                      recipe->epochs * recipe->rows >= FEWEST_STEPS;
    /* Whatever fails here is tried again, and reported, when the guarantees are listed. */
    const bool bounds = is_read && pays && !recipe->peeks.stop &&
                        sf_training_may_have_bounds(training) &&
                        sf_training_premises(training, &both->premises) == STEADFIT_OK;
    sf_for_each_part(bounds ? 2 : 1, descend_or_bound, (const void *)&both);
    training->has_stability = bounds && both->is_wanted && both->bound_status == STEADFIT_OK;
    training->stability = both->stability;
    return both->status;
}
