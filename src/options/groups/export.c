#include "options/table.h"

static const sf_choice LANGUAGES[] = {
    {"sql", SF_TO_SQL}, {"c", SF_TO_C}, {"onnx", SF_TO_ONNX}, {0}};

static const sf_option OPTIONS[] = {
    {.name = "to",
     .kind = &sf_choice_option,
     .field = SF_FIELD(export.language),
     .placeholder = "LANGUAGE",
     .choices = LANGUAGES,
     .initial = "sql",
     .commands = SF_IN_EXPORT,
     .help = "one SELECT for SQLite, DuckDB and PostgreSQL; one C file that needs only libm; or "
             "ONNX, which the Python package writes"},
    {.name = "table",
     .kind = &sf_text_option,
     .field = SF_FIELD(export.table),
     .placeholder = "NAME",
     .otherwise = "data",
     .commands = SF_IN_EXPORT,
     .help = "the table or view that the SQL reads, perhaps as SCHEMA.NAME"},
    {0},
};

const sf_option_group sf_export_group = {.title = "Export", .options = OPTIONS};
