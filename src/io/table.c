/* From the cells of a table to dense rows. */
#include "io/table.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "data/schema.h"
#include "io/csv.h"
#include "io/digits.h"
#include "model/model.h"

/* ---- Rows ------------------------------------------------------------------------------ */

static steadfit_status refuse_cell(sf_chunk *chunk, const char *column, sf_cell cell,
                                   const char *cause, const char *advice) {
    return SF_FAIL(&chunk->fault, STEADFIT_BAD_DATA, ", column '%s': the value '%s' %s%s",
                   sf_excerpt_of_string(column).text, sf_excerpt_of(cell.text, cell.length).text,
                   cause, advice);
}

static steadfit_status keep_weight(sf_chunk *chunk, const char *column, sf_cell cell,
                                   bool is_count) {
    double weight = 0;
    const sf_cell_type type = sf_cell_read(cell, &weight);
    const char *fault =
        type == SF_CELL_NUMBER ? sf_weight_fault(weight, is_count) : sf_cell_fault(type);
    if (fault != NULL) {
        return refuse_cell(chunk, column, cell, fault,
                           is_count ? ", so it is no count" : ", so it is no weight");
    }
    return sf_buffer_append(&chunk->parsed.weights, &weight, sizeof weight)
               ? STEADFIT_OK
               : SF_OUT_OF_MEMORY(&chunk->fault);
}

static steadfit_status keep_id(sf_chunk *chunk, const char *column, sf_cell cell) {
    if (!sf_is_utf8(cell.text, cell.length)) {
        return refuse_cell(chunk, column, cell, "is not UTF-8", "; save the file as UTF-8");
    }
    sf_storage *parsed = &chunk->parsed;
    const int64_t start = (int64_t)parsed->id_text.size;
    const bool kept = sf_buffer_append(&parsed->id_starts, &start, sizeof start) &&
                      sf_buffer_append(&parsed->id_text, cell.text, cell.length) &&
                      sf_buffer_append(&parsed->id_text, "", 1);
    return kept ? STEADFIT_OK : SF_OUT_OF_MEMORY(&chunk->fault);
}

static steadfit_status keep_label(sf_chunk *chunk, sf_cell cell) {
    sf_label label = {.cell = cell, .line = chunk->line};
    label.type = sf_cell_read(cell, &label.number);
    return sf_buffer_append(&chunk->labels, &label, sizeof label) ? STEADFIT_OK
                                                                  : SF_OUT_OF_MEMORY(&chunk->fault);
}

static steadfit_status encode_cell(const sf_table_plan *plan, size_t j, sf_cell cell, double *row,
                                   sf_chunk *chunk) {
    const sf_planned_column *column = &plan->columns[j];
    switch (column->role) {
    case SF_ROLE_FEATURE: {
        double *value = &row[column->feature];
        const char *end = cell.text + cell.length;
        if (cell.length > 0 && sf_scan_padded_number(cell.text, end, value) == end &&
            sf_is_usable(*value)) {
            return STEADFIT_OK;
        }
        const sf_cell_type type = sf_cell_read(cell, value);
        return type == SF_CELL_NUMBER
                   ? STEADFIT_OK
                   : refuse_cell(chunk, plan->names[j], cell, sf_cell_fault(type),
                                 "; correct it, or train without the column (--ignore)");
    }
    case SF_ROLE_TARGET:
        return keep_label(chunk, cell);
    case SF_ROLE_ID:
        return keep_id(chunk, plan->names[j], cell);
    case SF_ROLE_WEIGHT:
    case SF_ROLE_COUNT:
        return keep_weight(chunk, plan->names[j], cell, column->role == SF_ROLE_COUNT);
    case SF_ROLE_GROUP:
        if (cell.length == 0 || !sf_is_utf8(cell.text, cell.length)) {
            return refuse_cell(chunk, plan->names[j], cell, "names no group", "");
        }
        return sf_buffer_append(&chunk->parsed.groups, cell.text, cell.length) &&
                       sf_buffer_append(&chunk->parsed.groups, "", 1)
                   ? STEADFIT_OK
                   : SF_OUT_OF_MEMORY(&chunk->fault);
    case SF_ROLE_SPARE:
        return cell.length == 0 ? STEADFIT_OK
                                : SF_FAIL(&chunk->fault, STEADFIT_BAD_DATA,
                                          ": column %zu holds '%s', but has no name in the header",
                                          j + 1, sf_excerpt_of(cell.text, cell.length).text);
    default:
        return STEADFIT_OK;
    }
}

static steadfit_status encode_row(const sf_table_plan *plan, const sf_cell *cells, size_t count,
                                  sf_chunk *chunk) {
    if (count < (size_t)plan->named_width || count > (size_t)plan->width) {
        return SF_FAIL(&chunk->fault, STEADFIT_BAD_DATA,
                       ": the row has %zu cell%s, and the header has %d", count,
                       count == 1 ? "" : "s", plan->width);
    }
    double *row = sf_buffer_extend(&chunk->parsed.values, (size_t)plan->features * sizeof *row);
    if (row == NULL) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    for (size_t j = 0; j < count; j++) {
        SF_TRY(encode_cell(plan, j, cells[j], row, chunk));
    }
    return sf_chunk_add_row(chunk);
}

static steadfit_status parse_records(const void *context, sf_chunk *chunk) {
    const sf_table_plan *plan = context;
    sf_csv csv = {plan->separator, chunk->text, chunk->end, 0};
    for (; csv.at < csv.end; chunk->line = csv.line) {
        size_t count = 0;
        SF_TRY(sf_csv_next(&csv, SF_MAX_TABLE_COLUMNS, &chunk->scratch, &count, &chunk->fault));
        if (!sf_csv_is_empty(&chunk->scratch)) {
            SF_TRY(encode_row(plan, chunk->scratch.start, count, chunk));
        }
    }
    return STEADFIT_OK;
}

static size_t cut_at_record(const void *context, const char *text, size_t length) {
    return sf_csv_whole_records(((const sf_table_plan *)context)->separator, text, length);
}

/* ---- The header ------------------------------------------------------------------------ */

/* Looks ahead until a whole record is in sight, and settles its separator. */
static steadfit_status sight_record(sf_reader *reader, size_t start, char *separator,
                                    size_t *whole) {
    for (;;) {
        const char *text = (const char *)reader->ahead.start + start;
        const size_t length = reader->ahead.size - start;
        *separator = sf_csv_find_separator(text, length);
        *whole = reader->ended ? length : sf_csv_whole_records(*separator, text, length);
        if (reader->ended || *whole > 0) {
            return STEADFIT_OK;
        }
        if (reader->ahead.size >= SF_MAX_LINE_BYTES) {
            return SF_FAIL(reader->run->error, STEADFIT_BAD_DATA,
                           "%s, line %lld: the header runs past the limit of %d MiB",
                           reader->data->name, (long long)reader->line, SF_MAX_LINE_BYTES >> 20);
        }
        SF_TRY(sf_reader_look_ahead(reader, 2 * reader->ahead.size + 1));
    }
}

/* The header is the first record that holds anything. */
static steadfit_status read_header(sf_reader *reader, sf_arena *memory, sf_table_plan *plan) {
    enum { MOST_EMPTY_ROWS = 1000 };
    steadfit_error *error = reader->run->error;
    const char *name = reader->data->name;
    SF_SCOPED_BUFFER(cells);
    for (size_t start = 0; reader->line <= MOST_EMPTY_ROWS;) {
        size_t whole = 0;
        SF_TRY(sight_record(reader, start, &plan->separator, &whole));
        if (whole == 0) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has no rows", name);
        }
        char *text = reader->ahead.start;
        sf_csv csv = {plan->separator, text + start, text + start + whole, 0};
        size_t width = 0;
        steadfit_error fault;
        const steadfit_status status =
            sf_csv_next(&csv, SF_MAX_TABLE_COLUMNS, &cells, &width, &fault);
        if (status != STEADFIT_OK) {
            return SF_FAIL(error, status, "%s, line %lld%s%s", name, (long long)reader->line,
                           status == STEADFIT_BAD_DATA ? "" : ": ", fault.message);
        }
        if (width > SF_MAX_TABLE_COLUMNS) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has %zu columns, and the limit is %d",
                           name, width, SF_MAX_TABLE_COLUMNS);
        }
        start = (size_t)(csv.at - text);
        if (!sf_csv_is_empty(&cells)) {
            SF_TRY(sf_table_plan_make(reader, cells.start, (int32_t)width, memory, plan));
            sf_reader_skip(reader, start, csv.line);
            return STEADFIT_OK;
        }
        reader->line += csv.line;
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has no header in its first %d lines", name,
                   MOST_EMPTY_ROWS);
}

/* ---- The table ------------------------------------------------------------------------- */

static steadfit_status explain_absent_target(const sf_reader *reader) {
    const char *target = reader->model->schema->target;
    steadfit_data *data = reader->data;
    steadfit_error reason;
    sf_error_set(&reason, STEADFIT_BAD_DATA,
                 "%s has no target column '%s'; if it has another name, give it with --target",
                 data->name, sf_excerpt_of_string(target == NULL ? "" : target).text);
    data->why_no_targets = sf_arena_copy_text(&data->memory, reason.message);
    return data->why_no_targets == NULL ? SF_OUT_OF_MEMORY(reader->run->error) : STEADFIT_OK;
}

static steadfit_status number_groups(steadfit_data *data, steadfit_error *error) {
    int32_t *groups = SF_NEW(&data->memory, int32_t, data->x.rows);
    const char *name = data->storage.groups.start;
    sf_names seen = {0};
    bool numbered = groups != NULL;
    for (int64_t row = 0; numbered && row < data->x.rows; row++, name += strlen(name) + 1) {
        groups[row] = sf_names_add(&seen, name, strlen(name));
        numbered = groups[row] >= 0;
    }
    data->groups = groups;
    data->group_count = seen.count;
    sf_names_release(&seen);
    return numbered ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

steadfit_status sf_table_read(sf_reader *reader) {
    SF_SCOPED_ARENA(memory);
    steadfit_data *data = reader->data;
    sf_table_plan plan = {0};
    SF_TRY(read_header(reader, &memory, &plan));
    reader->labels.column = data->schema->target;
    if (data->schema->target == NULL) {
        SF_TRY(explain_absent_target(reader));
    }
    if (!sf_buffer_reserve(&data->storage.values, 0)) {
        return SF_OUT_OF_MEMORY(reader->run->error);
    }
    SF_TRY(sf_reader_parse(reader, &(sf_parser){&plan, cut_at_record, parse_records}));
    const sf_matrix x = {
        .rows = reader->rows, .columns = plan.features, .values = data->storage.values.start};
    SF_TRY(sf_data_adopt(reader->run, x, data));
    if (data->storage.groups.size > 0) {
        SF_TRY(number_groups(data, reader->run->error));
    }
    if (data->storage.weights.size == 0) {
        return STEADFIT_OK;
    }
    return sf_data_adopt_weights(data, data->storage.weights.start, data->schema->count != NULL,
                                 reader->run->error);
}
