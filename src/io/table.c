#include "io/table.h"

#include <stdio.h>

#include "base/error.h"
#include "io/dialect.h"
#include "io/records.h"
#include "model/model.h"
#include "scan/csv.h"
#include "table/across.h"
#include "table/finish.h"
#include "table/roles.h"

/* ---- The header ------------------------------------------------------------------------ */

static steadfit_status read_first_record(sf_reader *reader, const sf_dialect *dialect, sf_csv *csv,
                                         sf_buffer *cells) {
    steadfit_error *error = reader->run->error;
    const char *name = reader->data->name;
    size_t width = 0;
    steadfit_error fault;
    const steadfit_status status = sf_csv_next(csv, SF_MAX_TABLE_COLUMNS, cells, &width, &fault);
    if (status != STEADFIT_OK) {
        return SF_FAIL(error, status, "%s, line %lld%s%s", name, dialect->line + 1LL,
                       status == STEADFIT_BAD_DATA ? "" : ": ", fault.message);
    }
    if (width > SF_MAX_TABLE_COLUMNS) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has %zu columns, and the limit is %d", name,
                       width, SF_MAX_TABLE_COLUMNS);
    }
    return STEADFIT_OK;
}

static steadfit_status name_by_header(sf_frame *frame, const sf_dialect *dialect,
                                      const sf_cell *names, int32_t width) {
    for (int32_t j = 0; j < width; j++) {
        if (!sf_is_utf8(names[j].text, names[j].length)) {
            return SF_FAIL(frame->run->error, STEADFIT_BAD_DATA,
                           "%s, line %lld: the name '%s' " SF_NOT_UTF8, frame->data->name,
                           dialect->line + 1LL, sf_excerpt_of(names[j].text, names[j].length).text);
        }
    }
    /* Spreadsheets leave empty columns at the right edge. */
    while (width > 1 && names[width - 1].length == 0) {
        width--;
    }
    return sf_frame_name_columns(frame, names, width);
}

/* New rows for a model may lack the target, which moves the columns after it. */
static steadfit_status name_by_position(sf_frame *frame, sf_cell *names, int32_t width) {
    enum { NAME_BYTES = 24 };
    const sf_schema *trained = frame->model == NULL ? NULL : frame->model->schema;
    const int32_t expected =
        trained == NULL || trained->headless_width == 0 ? width : trained->headless_width;
    if (width != expected && (width != expected - 1LL || trained->target == NULL)) {
        return SF_FAIL(frame->run->error, STEADFIT_BAD_DATA,
                       "%s has %d columns, and the model's table, which had no header, had %d",
                       frame->data->name, width, expected);
    }
    char *text = sf_arena_take(&frame->memory, width, NAME_BYTES);
    if (text == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    for (int32_t j = 0, number = 1; j < width; number++) {
        (void)snprintf(text, NAME_BYTES, "column %d", number);
        if (width == expected || strcmp(text, trained->target) != 0) {
            names[j++] = sf_cell_of(text);
            text += NAME_BYTES;
        }
    }
    frame->data->schema->headless_width = width;
    return sf_frame_name_columns(frame, names, width);
}

/* Names the frame's columns, and leaves the reader at the first row. */
static steadfit_status read_header(sf_reader *reader, const sf_dialect *dialect, bool has_header,
                                   sf_frame *frame, int32_t *width) {
    SF_SCOPED_BUFFER(copy);
    SF_SCOPED_BUFFER(cells);
    const size_t length = dialect->end - dialect->start;
    sf_csv csv = sf_csv_on_copy(dialect->separator, (char *)reader->ahead.start + dialect->start,
                                length, &copy);
    const char *text = csv.at;
    if (text == NULL) {
        return SF_OUT_OF_MEMORY(reader->run->error);
    }
    SF_TRY(read_first_record(reader, dialect, &csv, &cells));
    *width = (int32_t)(cells.size / sizeof(sf_cell));
    SF_TRY(has_header ? name_by_header(frame, dialect, cells.start, *width)
                      : name_by_position(frame, cells.start, *width));
    sf_reader_skip(reader, dialect->start + (has_header ? (size_t)(csv.at - text) : 0),
                   dialect->line + (has_header ? csv.line : 0));
    return sf_reader_put_back(reader);
}

/* ---- The table ------------------------------------------------------------------------- */

static bool says_total(const char *text) {
    const sf_cell cell = sf_cell_of(text);
    return sf_cell_is_spelled(cell, "total") || sf_cell_is_spelled(cell, "totals") ||
           sf_cell_is_spelled(cell, "total:") || sf_cell_is_spelled(cell, "grand total") ||
           sf_cell_is_spelled(cell, "sum");
}

static const char *text_at(const sf_frame *frame, const sf_frame_column *column, int64_t row) {
    if (column->role == SF_ROLE_ID) {
        return sf_data_id_at(frame->data, row);
    }
    const double cell = column->cells == NULL ? 0 : sf_frame_cell(column, row);
    const bool is_word = isnan(cell) && sf_cell_word(cell) != SF_NO_WORD;
    return is_word ? sf_names_get(&column->words, sf_cell_word(cell)) : "";
}

/* The next column in which the table's last row says so, or the width. */
static int32_t find_total(const sf_frame *frame, bool has_last_row, int32_t j) {
    while (j < frame->width &&
           !(has_last_row && says_total(text_at(frame, &frame->columns[j], frame->rows - 1)))) {
        j++;
    }
    return (int32_t)-sf_most(frame->data->cluster, -j);
}

/* One row of sums outweighs all the others in a fit. */
static steadfit_status refuse_totals(const sf_frame *frame) {
    steadfit_cluster *cluster = frame->data->cluster;
    steadfit_error *error = frame->run->error;
    const sf_place rows = sf_place_of(cluster, frame->rows);
    const bool has_last = frame->rows > 0 && rows.first + frame->rows == rows.total;
    const int64_t last = frame->rows - has_last;
    for (int32_t j = 0; rows.total > 1 && (j = find_total(frame, has_last, j)) < frame->width;
         j++) {
        const sf_frame_column *column = &frame->columns[j];
        int64_t first = 0;
        while (first < last && !says_total(text_at(frame, column, first))) {
            first++;
        }
        if (!sf_any(cluster, first < last)) {
            const steadfit_status own =
                !has_last
                    ? STEADFIT_OK
                    : SF_FAIL(error, STEADFIT_BAD_DATA,
                              "%s, line %lld: the last row is a row of totals ('%s'); remove it",
                              frame->data->name, (long long)sf_data_line_at(frame->data, last),
                              text_at(frame, column, last));
            return sf_agree(cluster, own, error);
        }
    }
    return STEADFIT_OK;
}

static steadfit_status read_into(sf_reader *reader, sf_frame *frame) {
    steadfit_error *error = reader->run->error;
    const bool has_header = !reader->options->no_header &&
                            (reader->model == NULL || reader->model->schema->headless_width == 0);
    sf_dialect dialect;
    SF_TRY(sf_dialect_find(reader, has_header, &dialect));
    frame->mark = dialect.mark;
    reader->data->schema->has_decimal_comma = dialect.mark == ',';
    /* A few new rows may not show the mark that the training file did. */
    const bool had_comma = reader->model != NULL && reader->model->schema->has_decimal_comma;
    frame->usual_mark = dialect.separator == ';' || had_comma ? ',' : '.';
    int32_t width = 0;
    SF_TRY(read_header(reader, &dialect, has_header, frame, &width));
    if (dialect.titles > 0) {
        SF_TRY(sf_data_note(reader->data, error,
                            "the header is on line %lld; the text above it is skipped",
                            dialect.line + 1LL));
    }
    if (dialect.mark == ',') {
        SF_TRY(sf_data_note(reader->data, error, "numbers are read with a decimal comma"));
    }
    SF_TRY(sf_records_parse(reader, frame, dialect.separator, width));
    sf_frame_locate_cells(frame);
    SF_TRY(sf_join_columns(frame));
    if (reader->model == NULL) {
        SF_TRY(refuse_totals(frame));
    }
    return sf_frame_finish(frame);
}

steadfit_status sf_table_read(sf_reader *reader, const steadfit_options *options) {
    sf_frame frame = {.run = reader->run,
                      .options = options,
                      .model = reader->model,
                      .data = reader->data,
                      .is_file = true};
    const steadfit_status status = read_into(reader, &frame);
    sf_frame_release(&frame);
    return status;
}
