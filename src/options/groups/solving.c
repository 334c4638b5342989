/* The options of how a fit is carried out, whatever the solver. */
#include "options/table.h"

/* ---- Solving --------------------------------------------------------------------------- */

static const sf_choice SOLVERS[] = {
    {"exact", SF_SOLVER_EXACT}, {"sgd", SF_SOLVER_SGD}, {"gd", SF_SOLVER_GD}, {0}};

static const sf_option SOLVING[] = {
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
    {.name = "time",
     .kind = &sf_text_option,
     .field = SF_FIELD(solving.time),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help =
         "a column of dates or numbers that gives the order of events: tune and measure on later "
         "rows from earlier ones"},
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
    .title = "Solving", .kept_in_model = true, .options = SOLVING};

/* ---- Checkpoints ----------------------------------------------------------------------- */

static const sf_option CHECKPOINTS[] = {
    {.name = "checkpoint",
     .kind = &sf_text_option,
     .field = SF_FIELD(checkpoint.path),
     .placeholder = "FILE",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "save the run's progress in this file, and resume from it if it exists"},
    {.name = "checkpoint-every",
     .kind = &sf_number_option,
     .field = SF_FIELD(checkpoint.interval),
     .placeholder = "SECONDS",
     .range = &sf_from_zero,
     .initial = "60",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the least time from one checkpoint to the next"},
    {.name = "keep-checkpoint",
     .kind = &sf_switch_option,
     .field = SF_FIELD(checkpoint.stays),
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "leave the checkpoint in place when the run has succeeded"},
    {0},
};

const sf_option_group sf_checkpoint_group = {
    .title = "Checkpoints", .kept_in_model = false, .options = CHECKPOINTS};

/* ---- Machine --------------------------------------------------------------------------- */

static const sf_option_range THREADS = {1, 1024, false, "from 1 to 1024"};

static const sf_option MACHINE[] = {
    {.name = "threads",
     .kind = &sf_integer_option,
     .field = SF_FIELD(threads),
     .placeholder = "N",
     .range = &THREADS,
     .otherwise = "the CPUs that the process may use",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "the most threads to use"},
    {.name = "kernels",
     .kind = &sf_kernels_option,
     .field = SF_FIELD(kernels),
     .placeholder = "NAME",
     .otherwise = "the best that the CPU runs",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "the kernel set: avx512, avx2 or portable"},
    {0},
};

const sf_option_group sf_machine_group = {
    .title = "The machine", .kept_in_model = false, .options = MACHINE};
