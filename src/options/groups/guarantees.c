/* What the theorems assume, and how sure they are to be. */
#include "options/table.h"

/* Squares and fourth powers of these stay within double precision. */
const sf_option_range sf_bounding_sizes = {1e-50, 1e50, false, "from 1e-50 to 1e50"};

static const sf_option OPTIONS[] = {
    {.name = "certify",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.row_norm),
     .placeholder = "R",
     .range = &sf_bounding_sizes,
     .commands = SF_IN_TRAINING | SF_IN_CONVERT,
     .help = "enforce what the theorems assume: scale longer rows down to norm R, penalise the "
             "intercept, and learn no setting from the data"},
    {.name = "target-bound",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.target_bound),
     .placeholder = "Y",
     .range = &sf_bounding_sizes,
     .commands = SF_IN_TRAINING | SF_IN_PLAN,
     .help = "to certify a regression: targets are clipped to the range from -Y to Y"},
    {.name = "classes",
     .kind = &sf_list_option,
     .field = SF_FIELD(risk.classes),
     .placeholder = "A,B,C",
     .commands = SF_IN_TRAINING | SF_IN_PLAN,
     .help = "every class that can occur, to certify softmax or to --resume on rows with more"},
    {.name = "delta",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.delta),
     .placeholder = "P",
     .range = &sf_between_zero_and_one,
     .initial = "0.05",
     .commands = SF_IN_TRAINING | SF_IN_PLAN,
     .help = "the probability with which a guarantee may fail"},
    {.name = "stop-by-bound",
     .kind = &sf_switch_option,
     .field = SF_FIELD(risk.stop_by_bound),
     .commands = SF_IN_TRAINING,
     .help =
         "with --certify, choose among 1, 2, 4, ... up to --epochs by training loss plus bound"},
    {.name = "no-guarantees",
     .kind = &sf_switch_option,
     .field = SF_FIELD(risk.no_guarantees),
     .excludes = "certify",
     .commands = SF_IN_TRAINING,
     .help = "leave the guarantees out of the report"},
    {0},
};

const sf_option_group sf_guarantees_group = {
    .title = "Guarantees", .kept_in_model = true, .options = OPTIONS};
