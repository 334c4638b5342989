/* How the minimum is found. */
#include "options/table.h"

static const sf_choice SOLVERS[] = {
    {"exact", SF_SOLVER_EXACT}, {"sgd", SF_SOLVER_SGD}, {"gd", SF_SOLVER_GD}, {0}};

static const sf_option OPTIONS[] = {
    {.name = "solver",
     .kind = &sf_choice_option,
     .field = SF_FIELD(solving.solver),
     .placeholder = "NAME",
     .choices = SOLVERS,
     .initial = "exact",
     .commands = SF_IN_TRAINING,
     .help = "the solver"},
    {.name = "tol",
     .kind = &sf_number_option,
     .field = SF_FIELD(solving.tolerance),
     .placeholder = "X",
     .range = &sf_between_zero_and_one,
     .otherwise = "1e-6, or 1e-4 for a loss with a kink; 0.01 for sgd and gd",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the largest (F - F*) / F that the exact solver may leave, and that sgd and gd call "
             "converged"},
    {.name = "method",
     .kind = &sf_text_option,
     .field = SF_FIELD(solving.method),
     .placeholder = "NAME",
     .otherwise = "chosen by the data's shape",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the exact solver's method"},
    {.name = "max-passes",
     .kind = &sf_integer_option,
     .field = SF_FIELD(solving.max_passes),
     .placeholder = "N",
     .range = &sf_above_zero,
     .otherwise = "the method's own limit",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "give up after this many passes over the data"},
    {.name = "loo-estimator",
     .kind = &sf_text_option,
     .field = SF_FIELD(solving.loo_estimator),
     .placeholder = "NAME",
     .otherwise = "chosen by the data's shape",
     .commands = SF_IN_TRAINING,
     .help = "how rows are held out, for lambda and in an audit, such as refit, alo or k-fold"},
    {.name = "seed",
     .kind = &sf_integer_option,
     .field = SF_FIELD(solving.seed),
     .placeholder = "N",
     .range = &sf_from_zero,
     .initial = "0",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the seed of every random choice"},
    {0},
};

const sf_option_group sf_solving_group = {
    .title = "Solving", .kept_in_model = true, .options = OPTIONS};
