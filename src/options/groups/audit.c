/* The experiments that an audit can add. */
#include "options/table.h"

static const sf_option_range REPEATS = {0, 100000, false, "from 0 to 100000"};

static const sf_option OPTIONS[] = {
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
     .commands = SF_IN_AUDIT,
     .help = "run every experiment that the HTML report shows, sized to suit the data; --html "
             "implies it"},
    {0},
};

const sf_option_group sf_audit_group = {
    .title = "Experiments", .kept_in_model = false, .options = OPTIONS};
