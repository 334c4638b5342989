/* How a file is read, and the roles of a table's columns. */
#include "options/table.h"

static const sf_choice FORMATS[] = {{"libsvm", SF_FORMAT_LIBSVM}, {"csv", SF_FORMAT_CSV}, {0}};

static const sf_option OPTIONS[] = {
    {.name = "target",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.target),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING,
     .help = "the table's column to predict"},
    {.name = "ignore",
     .kind = &sf_list_option,
     .field = SF_FIELD(reading.ignore),
     .placeholder = "A,B",
     .commands = SF_IN_TRAINING,
     .help = "columns to leave out"},
    {.name = "id",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.id),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_PREDICT,
     .help = "a column that names the rows; predictions repeat it"},
    {.name = "weight",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.weight),
     .placeholder = "COL",
     .excludes = "count",
     .commands = SF_IN_TRAINING | SF_IN_EVAL,
     .help = "a column of row weights"},
    {.name = "count",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.count),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_EVAL,
     .help = "a column that says how many times each row occurs"},
    {.name = "format",
     .kind = &sf_choice_option,
     .field = SF_FIELD(reading.format),
     .placeholder = "NAME",
     .choices = FORMATS,
     .otherwise = "known by its content",
     .commands = SF_IN_TRAINING | SF_IN_SCORING,
     .help = "the file's format"},
    {0},
};

const sf_option_group sf_reading_group = {
    .title = "Reading data", .kept_in_model = true, .options = OPTIONS};
