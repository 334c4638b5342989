#include "fit/goal.h"

#include "fit/guarantees.h"
#include "solvers/solver.h"

void sf_training_set_goal(sf_training *training) {
    const sf_solving_options *solving = &training->options->solving;
    training->goal = sf_stopping_for(&training->problem, sf_training_tolerance(training));
    training->goal.seed = solving->seed;
    if (solving->max_passes > 0) {
        training->goal.max_passes = (double)solving->max_passes;
    }
}
