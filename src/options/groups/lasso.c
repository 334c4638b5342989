/* Penalty factors, and the path over l1 that `path` prints and --l1 auto chooses from. */
#include "options/table.h"

static const sf_option_range POINTS = {2, 10000, false, "from 2 to 10000"};
static const sf_option_range FOLDS = {2, 1000, false, "from 2 to 1000"};

static const sf_choice CHECKS[] = {{"leave-one-out", SF_CHECK_ON_SUPPORT},
                                   {"folds", SF_CHECK_BY_FOLDS},
                                   {"none", SF_CHECK_NONE},
                                   {0}};

static const sf_option OPTIONS[] = {
    {.name = "penalty-factors",
     .kind = &sf_list_option,
     .field = SF_FIELD(lasso.factors),
     .placeholder = "COL=X,...",
     .otherwise = "1 for every column",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "multiplies these columns' penalties, L1 and L2; 0 leaves a column unpenalised"},
    {.name = "path-points",
     .kind = &sf_integer_option,
     .field = SF_FIELD(lasso.points),
     .placeholder = "N",
     .range = &POINTS,
     .otherwise = "100, or 40 for --l1 auto",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "how many values of l1 the path has, evenly spaced in their logarithm"},
    {.name = "path-ratio",
     .kind = &sf_number_option,
     .field = SF_FIELD(lasso.ratio),
     .placeholder = "X",
     .range = &sf_between_zero_and_one,
     .otherwise = "1e-4, or 0.01 with no more rows than columns",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the path's last l1, as a share of the smallest that gives the empty model"},
    {.name = "path-check",
     .kind = &sf_choice_option,
     .field = SF_FIELD(lasso.check),
     .placeholder = "NAME",
     .choices = CHECKS,
     .otherwise = "leave-one-out with many rows for each column, otherwise folds",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "how the path's held-out loss is found; leave-one-out is approximate"},
    {.name = "path-folds",
     .kind = &sf_integer_option,
     .field = SF_FIELD(lasso.folds),
     .placeholder = "K",
     .range = &FOLDS,
     .initial = "10",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the number of folds; giving it asks for folds"},
    {0},
};

const sf_option_group sf_lasso_group = {
    .title = "Sparse models", .kept_in_model = true, .options = OPTIONS};
