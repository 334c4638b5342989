/* Going on after a kill. */
#include "options/table.h"

static const sf_option OPTIONS[] = {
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
    .title = "Checkpoints", .kept_in_model = false, .options = OPTIONS};
