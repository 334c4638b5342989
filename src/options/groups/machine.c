/* What the work runs on. */
#include "options/table.h"

static const sf_option_range THREADS = {1, 1024, false, "from 1 to 1024"};

static const sf_option OPTIONS[] = {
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
    .title = "The machine", .kept_in_model = false, .options = OPTIONS};
