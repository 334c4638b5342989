/* How a file is read, and the roles of a table's columns. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "options/table.h"

static const sf_choice FORMATS[] = {{"libsvm", SF_FORMAT_LIBSVM}, {"csv", SF_FORMAT_CSV}, {0}};

static const sf_choice MARKS[] = {{"point", '.'}, {"comma", ','}, {0}};

static const sf_option_range SKIPPED_ROWS = {0, SF_MOST_SKIPPED_ROWS, false, "from 0 to 1000"};

static const sf_option_range FIRST_INDICES = {0, 1, false, "from 0 to 1"};

static steadfit_status parse_separator(const sf_option *option, const char *text, void *field,
                                       json_t **value, steadfit_error *error) {
    static const sf_choice NAMES[] = {
        {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}};
    int separator = strlen(text) == 1 && strchr(SF_SEPARATORS, text[0]) != NULL ? text[0] : 0;
    for (size_t k = 0; k < sizeof NAMES / sizeof *NAMES; k++) {
        separator = strcmp(text, NAMES[k].word) == 0 ? NAMES[k].value : separator;
    }
    if (separator == 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--%s must be comma, semicolon, tab, space, or one of ,;|:^~#!&*/, not '%s'",
                       option->name, sf_excerpt_of_string(text).text);
    }
    *(int *)field = separator;
    *value = json_string(text);
    return STEADFIT_OK;
}

static const sf_option_kind SEPARATOR_OPTION = {.name = "text", .parse = parse_separator};

static const sf_option OPTIONS[] = {
    {.name = "target",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.target),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_EVAL | SF_IN_CONVERT,
     .help = "the table's column to predict; A,B,C fits a model for each"},
    {.name = "ignore",
     .kind = &sf_list_option,
     .field = SF_FIELD(reading.ignore),
     .placeholder = "A,B",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_CONVERT,
     .help = "columns to leave out"},
    {.name = "categorical",
     .kind = &sf_list_option,
     .field = SF_FIELD(reading.categorical),
     .placeholder = "A,B",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_CONVERT,
     .help = "columns to read as categories, even if they hold numbers"},
    {.name = "text",
     .kind = &sf_list_option,
     .field = SF_FIELD(reading.text),
     .placeholder = "A,B",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_CONVERT,
     .help = "columns of free text, to read as TF-IDF of their words"},
    {.name = "verbatim",
     .kind = &sf_list_option,
     .field = SF_FIELD(reading.verbatim),
     .placeholder = "A,B",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_CONVERT,
     .help = "categories, or the target, in which every spelling is a level of its own, even NA"},
    {.name = "all-levels",
     .kind = &sf_list_option,
     .field = SF_FIELD(reading.all_levels),
     .placeholder = "A,B",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_CONVERT,
     .help =
         "categories whose levels are no secret, and stay in the model however few rows they have"},
    {.name = "numeric",
     .kind = &sf_list_option,
     .field = SF_FIELD(reading.numeric),
     .placeholder = "A,B",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_CONVERT,
     .help = "columns to read as numbers and to keep, even if they count the rows"},
    {.name = "missing",
     .kind = &sf_list_option,
     .field = SF_FIELD(reading.missing),
     .placeholder = "A,B",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "values that mean missing, besides NA, NaN, null and ?"},
    {.name = "id",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.id),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_PREDICT | SF_IN_CONVERT,
     .help = "a column that names the rows; predictions repeat it"},
    {.name = "weight",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.weight),
     .placeholder = "COL",
     .excludes = "count",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_EVAL | SF_IN_CONVERT,
     .help = "a column of row weights"},
    {.name = "count",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.count),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_EVAL | SF_IN_CONVERT,
     .help = "a column that says how many times each row occurs"},
    {.name = "offset",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.offset),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "a column that is added to the score as it is"},
    {.name = "exposure",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.exposure),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "with a log link: a column, such as the time at risk, that multiplies the prediction"},
    {.name = "group",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.group),
     .placeholder = "COL",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_EVAL | SF_IN_CONVERT,
     .help = "a column, or qid in a LIBSVM file: rows that share its value are held out together, "
             "and intervals allow for their being alike"},
    {.name = "format",
     .kind = &sf_choice_option,
     .field = SF_FIELD(reading.format),
     .placeholder = "NAME",
     .choices = FORMATS,
     .otherwise = "known by its content",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "the file's format"},
    {.name = "separator",
     .kind = &SEPARATOR_OPTION,
     .field = SF_FIELD(reading.separator),
     .placeholder = "CHAR",
     .otherwise = "known by the header",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "what stands between cells: a sign such as ';', or comma, semicolon, tab or space"},
    {.name = "decimal",
     .kind = &sf_choice_option,
     .field = SF_FIELD(reading.decimal),
     .placeholder = "MARK",
     .choices = MARKS,
     .otherwise = "known by the numbers",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "the decimal mark"},
    {.name = "no-header",
     .kind = &sf_switch_option,
     .field = SF_FIELD(reading.no_header),
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "the first line is a row; name columns by number, from 1"},
    {.name = "skip-rows",
     .kind = &sf_integer_option,
     .field = SF_FIELD(reading.skip_rows),
     .placeholder = "N",
     .range = &SKIPPED_ROWS,
     .otherwise = "none",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "lines to skip under the header; with any N, the header and the next row are not "
             "questioned"},
    {.name = "first-index",
     .kind = &sf_integer_option,
     .field = SF_FIELD(reading.first_index),
     .placeholder = "0|1",
     .range = &FIRST_INDICES,
     .otherwise = "0 if the training file has that index, and otherwise 1",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "the index of a LIBSVM file's first feature"},
    {.name = "encoding",
     .kind = &sf_text_option,
     .field = SF_FIELD(reading.encoding),
     .placeholder = "NAME",
     .otherwise = "utf-8",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_CONVERT,
     .help = "the file's text encoding, such as windows-1252 or utf-16"},
    {0},
};

const sf_option_group sf_reading_group = {
    .title = "Reading data", .kept_in_model = true, .options = OPTIONS};
