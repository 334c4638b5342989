/* The options of how far a fit is to be trusted: guarantees, plans and audits. */
#include "options/table.h"

/* ---- Guarantees ------------------------------------------------------------------------ */

/* Squares and fourth powers of these stay within double precision. */
const sf_option_range sf_bounding_sizes = {1e-50, 1e50, false, "from 1e-50 to 1e50"};

static const sf_option_range HELD_SHARES = {0, 0.9, false, "from 0 to 0.9"};

static const sf_option GUARANTEES[] = {
    {.name = "hold-back",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.hold_back),
     .placeholder = "SHARE",
     .range = &HELD_SHARES,
     .initial = "0",
     .commands = SF_IN_TRAINING,
     .help =
         "set this share of the rows aside at random, learn everything from the rest, and prove "
         "a bound on the model's error"},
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
     .help = "for a regression's bounds: targets are clipped to the range from -Y to Y"},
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
    .title = "Guarantees", .kept_in_model = true, .options = GUARANTEES};

/* ---- Planning -------------------------------------------------------------------------- */

static const sf_option PLANNING[] = {
    {.name = "row-norm",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.plan.row_norm),
     .placeholder = "R",
     .range = &sf_bounding_sizes,
     .commands = SF_IN_PLAN,
     .help = "the norm of the longest row, the intercept's 1 included"},
    {.name = "weight-norm",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.plan.weight_norm),
     .placeholder = "B",
     .range = &sf_bounding_sizes,
     .commands = SF_IN_PLAN,
     .help = "the norm within which the best weights lie, the intercept included"},
    {.name = "epsilon",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.plan.epsilon),
     .placeholder = "X",
     .range = &sf_bounding_sizes,
     .commands = SF_IN_PLAN,
     .help = "how far above the best weights' loss the model may be"},
    {.name = "rows",
     .kind = &sf_integer_option,
     .field = SF_FIELD(risk.plan.rows),
     .placeholder = "N",
     .range = &sf_above_zero,
     .otherwise = "as many as each plan needs",
     .commands = SF_IN_PLAN,
     .help = "the rows that you have"},
    {.name = "gamma",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.plan.gamma),
     .placeholder = "X",
     .range = &sf_bounding_sizes,
     .commands = SF_IN_PLAN,
     .help = "the wanted stability: how long may SGD run on --rows, at a constant --step?"},
    {0},
};

const sf_option_group sf_planning_group = {.title = "The plan", .options = PLANNING};

/* ---- Audit ----------------------------------------------------------------------------- */

static const sf_option_range REPEATS = {0, 100000, false, "from 0 to 100000"};

static const sf_option AUDIT[] = {
    {.name = "focus",
     .kind = &sf_text_option,
     .field = SF_FIELD(audit.focus),
     .placeholder = "FEATURE",
     .commands = SF_IN_AUDIT,
     .help = "study one coefficient, free of its penalty: its interval, and the fewest rows that "
             "overturn it"},
    {.name = "cluster",
     .kind = &sf_text_option,
     .field = SF_FIELD(audit.cluster_by),
     .placeholder = "COL",
     .otherwise = "the --group, or none",
     .commands = SF_IN_AUDIT,
     .help = "standard errors allow for rows that share this column's value being alike; it is a "
             "feature only if --categorical or --numeric names it too"},
    {.name = "bootstrap",
     .kind = &sf_integer_option,
     .field = SF_FIELD(audit.bootstrap),
     .placeholder = "N",
     .range = &REPEATS,
     .initial = "0",
     .commands = SF_IN_AUDIT,
     .help = "repeat the whole fit on N resamples (200 is usual), to see how predictions and "
             "coefficients vary"},
    {.name = "replace",
     .kind = &sf_integer_option,
     .field = SF_FIELD(audit.replace),
     .placeholder = "N",
     .range = &REPEATS,
     .initial = "0",
     .commands = SF_IN_AUDIT,
     .help = "run N pairs of fits on data that differs in one row, to measure the expected gap "
             "and the distance between the fits"},
    {.name = "full",
     .kind = &sf_switch_option,
     .field = SF_FIELD(audit.full),
     .commands = SF_IN_AUDIT | SF_IN_EVAL,
     .help = "find all that the HTML report shows, with an audit's experiments sized to suit the "
             "data; --html implies it"},
    {0},
};

const sf_option_group sf_audit_group = {
    .title = "Experiments", .kept_in_model = false, .options = AUDIT};

/* ---- Predictions ----------------------------------------------------------------------- */

static const sf_option_range LEVELS = {0.05, 0.999, false, "from 0.05 to 0.999"};

static const sf_option PREDICTIONS[] = {
    {.name = "interval",
     .kind = &sf_number_option,
     .field = SF_FIELD(risk.interval),
     .placeholder = "P",
     .range = &LEVELS,
     .initial = "0.9",
     .commands = SF_IN_SCORING,
     .help = "the share of targets that each row's interval, or set of classes, is to hold; "
             "predict adds them only if this is given"},
    {.name = "contributions",
     .kind = &sf_switch_option,
     .field = SF_FIELD(contributions),
     .commands = SF_IN_PREDICT,
     .help = "add each column's part of the score, and the baseline that the parts are added to"},
    {0},
};

const sf_option_group sf_predictions_group = {.title = "Predictions", .options = PREDICTIONS};
