#include "io/heading.h"

#include <stdio.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/number.h"
#include "base/scalar.h"
#include "model/model.h"
#include "table/roles.h"

enum { MOST_LABEL_ROWS = 5 };

typedef struct reading {
    sf_frame *frame;
    const sf_dialect *dialect;
    const sf_record *header;     /* or NULL */
    const sf_record *next, *end; /* the records under it */
    sf_heading *heading;
    const char *file;
    steadfit_error *error;
} reading;

static const sf_schema *trained_schema(const sf_frame *frame) {
    static const sf_schema UNTRAINED;
    return frame->model != NULL ? frame->model->schema : &UNTRAINED;
}

/* A validation file is read with the options of its training file, for a model that is yet to be
 * fitted. The count is then that file's. */
static bool is_skip_given(const sf_frame *frame) {
    return sf_options_given(frame->options, "skip-rows") &&
           (frame->model == NULL || frame->model->weights != NULL);
}

int32_t sf_rows_to_skip(const sf_frame *frame) {
    return is_skip_given(frame) ? (int32_t)frame->options->reading.skip_rows
                                : trained_schema(frame)->skipped_rows;
}

static long long line_of(const sf_record *record) {
    return record->line + 1LL;
}

/* The first record after this many, empty ones included, under the header. */
static const sf_record *record_after(const reading *work, int64_t skipped) {
    const int64_t position = skipped + (work->header != NULL ? work->header->position + 1 : 0);
    int32_t k = 0;
    while (k < work->end - work->next && work->next[k].position < position) {
        k++;
    }
    return work->next + k;
}

static steadfit_status study_from(const reading *work, const sf_record *first) {
    sf_frame *frame = work->frame;
    return sf_body_study(first, (int32_t)(work->end - first), work->header, work->heading->width,
                         work->dialect->named + frame->has_row_names, &frame->memory,
                         &work->heading->body)
               ? STEADFIT_OK
               : SF_OUT_OF_MEMORY(work->error);
}

/* ---- The width ------------------------------------------------------------------------- */

/* R writes no name above its row names, which differ, and are quoted unless it is told otherwise.
 * A header that merely lacks its last name must not pass for that. */
static bool are_row_names(const sf_body *body, char separator) {
    double last = -INFINITY;
    for (int32_t k = 0; k < body->count; k++) {
        const sf_record *row = body->rows[k];
        double number = 0;
        const bool is_number = sf_parse_number(row->cells[0].text, row->cells[0].length, &number);
        const bool counts = number > last && number == trunc(number);
        if (sf_body_copies(body, 0, row->cells[0]) > 1 ||
            (!row->starts_quoted && (separator == ',' || (is_number && !counts)))) {
            return false;
        }
        last = number;
    }
    return true;
}

/* Every row may be one cell wider than the header: at its end with a separator, or at its start. */
static steadfit_status decide_width(const reading *work, const sf_record *first) {
    const sf_record *model_row = work->header != NULL ? work->header : first;
    if (model_row->has_fault) {
        return SF_FAIL(work->error, STEADFIT_BAD_DATA, "%s, line %lld%s", work->file,
                       line_of(model_row), work->dialect->sample.fault.message);
    }
    if (model_row->count > SF_MAX_TABLE_COLUMNS) {
        return SF_FAIL(work->error, STEADFIT_BAD_DATA, "%s has more columns than the limit of %d",
                       work->file, SF_MAX_TABLE_COLUMNS);
    }
    const int32_t width = work->heading->width = (int32_t)model_row->count;
    SF_TRY(study_from(work, first));
    const sf_body *body = &work->heading->body;
    int32_t wider = 0;
    int32_t filled = 0;
    for (int32_t k = 0; k < body->count; k++) {
        wider += body->rows[k]->count == width + 1;
        filled += sf_record_cell(body->rows[k], width).length > 0;
    }
    if (work->header == NULL || wider == 0 || wider < body->count) {
        return STEADFIT_OK;
    }
    work->frame->has_row_names =
        filled > 0 && are_row_names(body, work->dialect->sample.syntax.separator);
    work->heading->width += filled == 0 || work->frame->has_row_names;
    return work->frame->has_row_names ? study_from(work, first) : STEADFIT_OK;
}

/* ---- Titles and the header ------------------------------------------------------------- */

/* Names such as 0, 1, 2, years or wavelengths, unless their columns hold those very numbers. */
static bool is_sequence(const reading *work) {
    enum { BEYOND_CHANCE = 6 };
    int count = 0;
    double last = 0;
    double step = 0;
    bool rises = true;
    bool is_even = true;
    bool are_years = true;
    bool is_in_columns = true;
    for (int64_t j = 0; j < work->header->count; j++) {
        const sf_cell name = work->header->cells[j];
        double number = 0;
        if (!sf_parse_number(name.text, name.length, &number)) {
            continue;
        }
        const bool is_whole = number == trunc(number);
        rises &= count == 0 || number > last;
        is_even &= is_whole && (count < 2 || number - last == step);
        are_years &= is_whole && number >= 1700 && number <= 2200;
        is_in_columns = is_in_columns && sf_body_copies(&work->heading->body, j, name) > 0;
        step = number - last;
        last = number;
        count++;
    }
    const bool counts = rises && is_even && (count > 2 || (count == 2 && step == 1));
    return !is_in_columns && (counts || are_years || (rises && count >= BEYOND_CHANCE));
}

static bool is_like_row(const reading *work, const sf_record *record) {
    const sf_body *body = &work->heading->body;
    const sf_likeness likeness = sf_compare_record(body, record, 0, false);
    return likeness.unlike == 0 && likeness.like >= (body->width > 1 ? 2 : 1);
}

/* The first row of a table above the header, if an earlier record named the same column. */
static const sf_record *find_upper_table(const reading *work) {
    const sf_dialect *dialect = work->dialect;
    const sf_record *upper = &dialect->sample.records[dialect->first_naming];
    sf_likeness likeness = {0};
    for (const sf_record *row = upper + 1; row < work->header && row->count == upper->count;
         row++) {
        sf_compare_cell(&work->heading->body, dialect->named, row->cells[dialect->first_named],
                        false, &likeness);
    }
    return likeness.like >= 2 && likeness.like > likeness.unlike ? upper + 1 : NULL;
}

static steadfit_status question_header(const reading *work) {
    const sf_record *titles = work->dialect->sample.records;
    const sf_likeness own =
        sf_compare_record(&work->heading->body, work->header, work->frame->has_row_names, false);
    /* A model has met these names before. */
    const bool is_known = work->frame->model != NULL && work->header == titles;
    if (own.unlike_numbers == 0 && own.like_numbers > 0 && own.like > own.unlike && !is_known &&
        (own.like > own.like_numbers || !is_sequence(work))) {
        return SF_FAIL(
            work->error, STEADFIT_BAD_DATA,
            "%s, line %lld: this looks like a row of data, and not like a header; if the "
            "table has none, give --no-header, or if this is it, --skip-rows 0",
            work->file, line_of(work->header));
    }
    const sf_record *row = find_upper_table(work);
    for (const sf_record *title = titles; title < work->header && row == NULL; title++) {
        row = is_like_row(work, title) ? title : NULL;
    }
    return row == NULL
               ? STEADFIT_OK
               : SF_FAIL(work->error, STEADFIT_BAD_DATA,
                         "%s, line %lld: this looks like a row of data, but the header is "
                         "on line %lld; keep one table in the file, give --no-header if it "
                         "has none, or give --skip-rows 0 to pass over all above the header",
                         work->file, line_of(row), line_of(work->header));
}

/* ---- Names ----------------------------------------------------------------------------- */

static steadfit_status name_by_header(const reading *work) {
    sf_frame *frame = work->frame;
    const int32_t shift = frame->has_row_names;
    int32_t width = shift + (int32_t)work->header->count;
    sf_cell *names = SF_NEW(&frame->memory, sf_cell, width);
    if (names == NULL) {
        return SF_OUT_OF_MEMORY(work->error);
    }
    for (int32_t j = shift; j < width; j++) {
        const sf_cell name = names[j] = work->header->cells[j - shift];
        if (!sf_is_utf8(name.text, name.length)) {
            return SF_FAIL(work->error, STEADFIT_BAD_DATA,
                           "%s, line %lld: the name '%s' " SF_NOT_UTF8, work->file,
                           line_of(work->header), sf_excerpt_of(name.text, name.length).text);
        }
    }
    /* Spreadsheets leave empty columns at the right edge. */
    while (width > 1 && names[width - 1].length == 0) {
        width--;
    }
    return sf_frame_name_columns(frame, names, width);
}

/* New rows for a model may lack the target, which moves the columns after it. */
static steadfit_status name_by_position(const reading *work) {
    enum { NAME_BYTES = 24 };
    sf_frame *frame = work->frame;
    const sf_schema *trained = trained_schema(frame);
    const int32_t width = work->heading->width;
    const int32_t expected = trained->headless_width == 0 ? width : trained->headless_width;
    if (width != expected && (width != expected - 1LL || trained->target == NULL)) {
        return SF_FAIL(work->error, STEADFIT_BAD_DATA,
                       "%s has %d columns, and the model's table, which had no header, had %d",
                       work->file, width, expected);
    }
    sf_cell *names = SF_NEW(&frame->memory, sf_cell, width);
    char *text = sf_arena_take(&frame->memory, width, NAME_BYTES);
    if (frame->memory.failed) {
        return SF_OUT_OF_MEMORY(work->error);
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

/* ---- Labels ---------------------------------------------------------------------------- */

static uint32_t checksum_of(const sf_record *first, const sf_record *end) {
    uint64_t checksum = 0;
    for (const sf_record *record = first; record < end; record++) {
        for (int64_t j = 0; j < record->count; j++) {
            checksum = sf_checksum(record->cells[j].text, record->cells[j].length, checksum);
        }
    }
    return (uint32_t)checksum;
}

/* The model's rows are skipped only where the new file has such rows too. Moves `first` back if it
 * has not. */
static steadfit_status confirm_labels(const reading *work, const sf_record **first) {
    if (checksum_of(work->next, *first) == trained_schema(work->frame)->skipped_checksum) {
        return STEADFIT_OK;
    }
    int labels = 0;
    int rows = 0;
    for (const sf_record *record = work->next; record < *first; record++) {
        const sf_likeness likeness = sf_compare_record(&work->heading->body, record, 0, false);
        labels += likeness.like == 0 && (likeness.unlike_numbers > 0 || likeness.unlike > 1);
        rows += likeness.like > 0;
    }
    if (labels == *first - work->next) {
        return STEADFIT_OK;
    }
    if (*first == work->end || (rows > 0 && labels == 0)) {
        *first = work->next;
        return study_from(work, *first);
    }
    return SF_FAIL(work->error, STEADFIT_BAD_DATA,
                   "%s, line %lld: this may be a row or a label, and the model's table had labels "
                   "here; give --skip-rows 0 or --skip-rows %d",
                   work->file, line_of(work->next), sf_rows_to_skip(work->frame));
}

static bool lacks_target(const reading *work, const sf_record *record) {
    const sf_frame *frame = work->frame;
    return sf_body_lacks(&work->heading->body,
                         sf_record_cell(record, frame->target - frame->columns));
}

static bool is_label_row(const reading *work, const sf_record *record) {
    const sf_frame *frame = work->frame;
    const sf_body *body = &work->heading->body;
    const int64_t target = frame->target - frame->columns;
    sf_likeness own = {0};
    sf_compare_cell(body, target, sf_record_cell(record, target), true, &own);
    const sf_likeness all = sf_compare_record(body, record, 0, true);
    if (lacks_target(work, record)) {
        return all.like == 0 && all.unlike_numbers > 0;
    }
    /* A label may be a number, such as a year. */
    return own.unlike > 0 && all.unlike > 1 && all.like == all.like_numbers &&
           2 * all.like <= all.unlike && (all.like == 0 || sf_has_usual_levels(body, target));
}

/* Labels without a target, such as a row of units, would not be trained on anyway. */
static steadfit_status find_labels(const reading *work, const sf_record **first, int32_t *skipped) {
    const sf_record *end = work->next;
    bool has_target = false;
    while (end + 1 < work->end && end - work->next < MOST_LABEL_ROWS && is_label_row(work, end) &&
           end->position - work->header->position <= SF_MOST_SKIPPED_ROWS) {
        has_target |= !lacks_target(work, end);
        *skipped = (int32_t)(end++->position - work->header->position);
    }
    if (has_target) {
        return SF_FAIL(
            work->error, STEADFIT_BAD_DATA,
            "%s, line %lld: this looks like a row of labels, and not like the data under "
            "it; give --skip-rows %d, or if it is data, --skip-rows 0",
            work->file, line_of(work->next), *skipped);
    }
    *first = end;
    return end > work->next ? study_from(work, end) : STEADFIT_OK;
}

/* ---- Together -------------------------------------------------------------------------- */

/* A few new rows say less than the model does. */
static bool suits_model(const sf_frame *frame, const sf_record *record) {
    for (int32_t place = 0; place < frame->feature_count; place++) {
        const sf_frame_column *column = frame->features[place];
        const sf_cell cell = sf_record_cell(record, column - frame->columns - frame->has_row_names);
        bool suits = column->encoding.kind == SF_COLUMN_TEXT ||
                     (sf_column_is_numeric(&column->encoding) && !isnan(sf_amount_of(cell, '.')));
        for (int32_t k = 0; k < column->encoding.level_count && !suits; k++) {
            suits = sf_is_same_text(cell, sf_cell_of(column->encoding.levels[k]));
        }
        if (!suits) {
            return false;
        }
    }
    return true;
}

static bool is_unlike_rows(const reading *work, const sf_record *record) {
    const sf_likeness likeness = sf_compare_record(
        &work->heading->body, record, record == work->header && work->frame->has_row_names, false);
    const bool may_be_row = work->frame->model != NULL && suits_model(work->frame, record);
    return likeness.unlike_numbers > 0 || (likeness.like == 0 && record->count > 1 && !may_be_row);
}

static steadfit_status leave_heading(const reading *work, const sf_record *first, int32_t skipped) {
    sf_frame *frame = work->frame;
    sf_heading *heading = work->heading;
    sf_schema *schema = frame->data->schema;
    const sf_record *top = work->dialect->sample.records;
    heading->lines = first > top ? first[-1].end_line : 0;
    heading->repeatable = work->header;
    while (work->header != NULL && work->header + heading->repeatable_count < first &&
           is_unlike_rows(work, work->header + heading->repeatable_count)) {
        heading->repeatable_count++;
    }
    schema->skips_rows = is_skip_given(frame) || first > work->next;
    schema->skipped_rows = schema->skips_rows ? skipped : 0;
    schema->skipped_checksum = checksum_of(work->next, first);
    if (work->header != NULL && work->header > top) {
        SF_TRY(sf_data_note(frame->data, work->error,
                            "the header is on line %lld; the text above it is skipped",
                            line_of(work->header)));
    }
    if (frame->has_row_names) {
        SF_TRY(sf_data_note(frame->data, work->error,
                            "the header is one name short, so the first column is taken for row "
                            "names, as R writes them"));
    }
    return first > work->next && !is_skip_given(frame)
               ? sf_data_note(frame->data, work->error,
                              "labels under the header are skipped, up to line %lld",
                              (long long)heading->lines)
               : STEADFIT_OK;
}

steadfit_status sf_heading_read(sf_frame *frame, const sf_dialect *dialect, bool has_header,
                                sf_heading *heading) {
    const sf_text_sample *sample = &dialect->sample;
    const reading work = {.frame = frame,
                          .dialect = dialect,
                          .header = has_header ? &sample->records[dialect->header] : NULL,
                          .next = sample->records + (has_header ? dialect->header + 1 : 0),
                          .end = sample->records + sample->count,
                          .heading = heading,
                          .file = frame->data->name,
                          .error = frame->run->error};
    heading->body.missing_words = &frame->missing_words;
    int32_t skipped = sf_rows_to_skip(frame);
    const sf_record *first = record_after(&work, skipped);
    const bool is_remembered = !is_skip_given(frame) && first > work.next;
    if (first == work.end && skipped > 0 && !(is_remembered && sample->is_whole)) {
        return SF_FAIL(work.error, STEADFIT_BAD_DATA, "%s has no rows after the %d to skip",
                       work.file, skipped);
    }
    SF_TRY(decide_width(&work, first < work.end ? first : work.next));
    if (is_remembered) {
        heading->body.count = first < work.end ? heading->body.count : 0;
        SF_TRY(confirm_labels(&work, &first));
    }
    const bool is_vouched_for = is_skip_given(frame) || trained_schema(frame)->skips_rows;
    if (has_header && dialect->named >= 0 && !is_vouched_for) {
        SF_TRY(question_header(&work));
    }
    SF_TRY(has_header ? name_by_header(&work) : name_by_position(&work));
    if (has_header && frame->model == NULL && !is_vouched_for) {
        SF_TRY(find_labels(&work, &first, &skipped));
    }
    return leave_heading(&work, first, skipped);
}
