#include "io/formats.h"

#include "base/error.h"
#include "base/scalar.h"
#include "io/heading.h"
#include "io/records.h"
#include "model/model.h"
#include "table/finish.h"
#include "table/frame.h"
#include "table/marks.h"
#include "table/roles.h"

/* ---- Which numbers keep their spelling -------------------------------------------------- */

/* A number loses its spelling as it is read, so the first rows must tell where that may matter. */
typedef struct column_start {
    sf_mark_evidence marks;
    bool has_text, has_marks;
} column_start;

/* A shortcut for most cells: digits, perhaps with a minus and a point. Gives the digits before the
 * point, and those after it or -1. */
static bool is_plain_number(sf_cell cell, int *whole, int *decimals) {
    *whole = 0;
    *decimals = -1;
    for (size_t k = cell.text[0] == '-'; k < cell.length; k++) {
        if (cell.text[k] == '.' && *decimals < 0) {
            *decimals = 0;
        } else if (sf_is_digit(cell.text[k])) {
            *(*decimals < 0 ? whole : decimals) += 1;
        } else {
            return false;
        }
    }
    return *whole > 0;
}

/* A row without a target may be a footnote. */
static bool is_labelled(const sf_frame *frame, const sf_body *body, const sf_record *row) {
    return frame->model != NULL ||
           !sf_body_lacks(body, sf_record_cell(row, frame->target - frame->columns));
}

static column_start study_start(const sf_frame *frame, const sf_body *body, int32_t j) {
    enum { ENOUGH_VOTES = 8 };
    column_start start = {0};
    for (int32_t k = 0; k < body->count && !start.has_text; k++) {
        const sf_cell cell = sf_record_cell(body->rows[k], j);
        int whole = 0;
        int decimals = 0;
        const bool is_plain = cell.length > 0 && is_plain_number(cell, &whole, &decimals);
        if (is_plain && decimals < 0) {
            /* Only the number of digits matters. */
            static const double SIZES[] = {0, 1, 10, 100, 1000};
            start.marks.largest_whole =
                sf_max(start.marks.largest_whole, SIZES[whole < 4 ? whole : 4]);
        } else if (is_plain && (decimals != 3 || start.marks.points > 0)) {
            start.marks.points++;
            start.has_marks = true;
        } else if (sf_weigh_mark(cell, frame->usual_mark, &start.marks)) {
            start.has_marks = true;
        } else {
            start.has_text = !sf_body_lacks(body, cell) && is_labelled(frame, body, body->rows[k]);
        }
    }
    /* Each column has about as much say as another. */
    start.marks.points = start.marks.points < ENOUGH_VOTES ? start.marks.points : ENOUGH_VOTES;
    start.marks.commas = start.marks.commas < ENOUGH_VOTES ? start.marks.commas : ENOUGH_VOTES;
    return start;
}

static bool is_declared_text(const sf_frame *frame, const sf_frame_column *column) {
    if (column->role == SF_ROLE_TARGET) {
        return sf_target_is_text(frame);
    }
    return sf_role_groups_rows(column->role) ||
           (column->role == SF_ROLE_FEATURE && sf_is_read_as_text(column));
}

/* Whether a target of numbers may be classes such as 2.1 and 2.10. */
static bool may_be_classes(const sf_frame *frame, const sf_body *body, const column_start *start) {
    enum { FEWEST_COPIES = 3 };
    const bool are_classes = sf_options_ask_for_classes(frame->options);
    if (are_classes || frame->options->objective.loss != NULL || !start->has_marks) {
        return are_classes;
    }
    const int64_t j = frame->target - frame->columns;
    int32_t rare = 0;
    for (int32_t k = 0; k < body->count && 4 * rare <= body->count; k++) {
        rare += sf_body_copies(body, j, sf_record_cell(body->rows[k], j)) < FEWEST_COPIES;
    }
    return 4 * rare <= body->count;
}

static sf_spellings spellings_of(const sf_frame *frame, const sf_body *body,
                                 const sf_frame_column *column, const column_start *start) {
    const bool is_open = frame->model == NULL && column->demand == SF_DEMAND_NOTHING &&
                         !sf_role_needs_numbers(column->role);
    if (is_declared_text(frame, column) || (is_open && start->has_text)) {
        return SF_KEEP_ALL;
    }
    if (is_open && column == frame->target && may_be_classes(frame, body, start)) {
        return SF_KEEP_DECIMALS;
    }
    return sf_spellings_for_mark(frame, &start->marks);
}

/* Chooses the decimal mark from the columns of numbers, and then what each column keeps. */
static steadfit_status plan_numbers(sf_frame *frame, const sf_body *body, char separator) {
    SF_SCOPED_ARENA(scratch);
    column_start *starts = SF_NEW(&scratch, column_start, frame->width);
    if (starts == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    sf_frame_choose_mark(frame, 0, separator);
    sf_mark_evidence all = {0};
    for (int32_t j = 0; j < frame->width; j++) {
        const sf_frame_column *column = &frame->columns[j];
        if (column->role < SF_ROLE_GROUP && !is_declared_text(frame, column)) {
            starts[j] = study_start(frame, body, j);
            const bool votes = !starts[j].has_text || sf_holds_numbers(body, j);
            all.points += votes ? starts[j].marks.points : 0;
            all.commas += votes ? starts[j].marks.commas : 0;
        }
    }
    sf_frame_choose_mark(frame, sf_elected_mark(&all), separator);
    for (int32_t j = 0; j < frame->width; j++) {
        frame->columns[j].kept = spellings_of(frame, body, &frame->columns[j], &starts[j]);
    }
    return frame->mark == ',' ? sf_data_note(frame->data, frame->run->error,
                                             "numbers are read with a decimal comma")
                              : STEADFIT_OK;
}

/* ---- The table ------------------------------------------------------------------------- */

static steadfit_status skip_lines(sf_reader *reader, int64_t lines) {
    const char *text = reader->ahead.start;
    size_t bytes = 0;
    for (int64_t line = 0; line < lines && bytes < reader->ahead.size; line++) {
        while (!sf_is_line_end(text[bytes])) {
            bytes++;
        }
        bytes += sf_line_end_length(text + bytes);
    }
    sf_reader_skip(reader, bytes < reader->ahead.size ? bytes : reader->ahead.size, lines);
    return sf_reader_put_back(reader);
}

static steadfit_status read_into(sf_reader *reader, sf_frame *frame, sf_dialect *dialect) {
    const bool has_header = !reader->options->no_header &&
                            (reader->model == NULL || reader->model->schema->headless_width == 0);
    sf_heading heading = {0};
    SF_TRY(sf_frame_declare_missing(frame));
    SF_TRY(sf_dialect_find(reader, has_header, sf_rows_to_skip(frame), dialect));
    SF_TRY(sf_heading_read(frame, dialect, has_header, &heading));
    const sf_syntax syntax = dialect->sample.syntax;
    sf_schema *schema = reader->data->schema;
    schema->separator = (char)(heading.width > 1 ? syntax.separator : 0);
    schema->is_aligned = syntax.is_aligned;

    SF_TRY(plan_numbers(frame, &heading.body, schema->separator));
    SF_TRY(skip_lines(reader, heading.lines));
    SF_TRY(sf_records_parse(reader, frame, syntax, &heading));
    sf_text_sample_release(&dialect->sample);
    sf_frame_locate_cells(frame);
    SF_TRY(sf_join_columns(frame));
    return sf_frame_finish(frame);
}

steadfit_status sf_table_read(sf_reader *reader, const steadfit_options *options) {
    sf_frame frame = {.run = reader->run,
                      .options = options,
                      .model = reader->model,
                      .data = reader->data,
                      .is_file = true};
    sf_dialect dialect = {0};
    const steadfit_status status = read_into(reader, &frame, &dialect);
    sf_text_sample_release(&dialect.sample);
    sf_frame_release(&frame);
    return status;
}
