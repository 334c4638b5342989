#include "io/sample.h"

#include "table/frame.h"

enum { MOST_RECORDS = 200, MOST_WIDE_RECORDS = 12, WIDE_CELLS = 500 };

static bool read_record(sf_csv *csv, sf_text_sample *sample, sf_buffer *cells, sf_record *record) {
    size_t count = 0;
    steadfit_error fault;
    if (sf_csv_next(csv, SF_MAX_TABLE_COLUMNS + 1, cells, &count, &fault) != STEADFIT_OK) {
        if (sample->fault.status == STEADFIT_OK) {
            sample->fault = fault;
        }
        record->has_fault = true;
        cells->size = 0;
        if (fault.status == STEADFIT_NO_MEMORY ||
            !sf_buffer_append(cells, &(sf_cell){"", 0}, sizeof(sf_cell))) {
            return false;
        }
        while (!sf_is_line_end(*csv->at)) {
            csv->at++;
        }
        sf_csv_end_record(csv);
    }
    record->count = (int64_t)(cells->size / sizeof(sf_cell));
    record->end_line = csv->line;
    return sf_buffer_append(&sample->cells, cells->start, cells->size) &&
           sf_buffer_append(&sample->list, record, sizeof *record);
}

bool sf_sample_read(sf_cell start, bool is_whole, sf_syntax syntax, int32_t skipped,
                    sf_text_sample *sample) {
    SF_SCOPED_BUFFER(cells);
    const size_t length =
        is_whole ? start.length : sf_csv_whole_records(syntax.separator, start.text, start.length);
    sf_csv csv = sf_csv_on_copy(syntax.separator, start.text, length, &sample->text);
    if (csv.at == NULL) {
        return false;
    }
    if (syntax.is_aligned) {
        sf_csv_squeeze(&csv);
    }
    sample->syntax = syntax;
    int32_t wide = 0;
    for (int64_t position = 0; csv.at != csv.end && sample->count < skipped + MOST_RECORDS &&
                               wide < skipped + MOST_WIDE_RECORDS;
         position++) {
        if (sf_csv_skip_empty(&csv)) {
            continue;
        }
        sf_record record = {
            .position = position, .line = csv.line, .starts_quoted = *csv.at == '"'};
        if (!read_record(&csv, sample, &cells, &record)) {
            return false;
        }
        sample->count++;
        wide += record.count > WIDE_CELLS;
    }
    sample->is_whole = is_whole && csv.at == csv.end;
    sample->records = sample->list.start;
    const sf_cell *next = sample->cells.start;
    for (int32_t k = 0; k < sample->count; next += sample->records[k++].count) {
        sample->records[k].cells = next;
    }
    return true;
}

void sf_text_sample_release(sf_text_sample *sample) {
    sf_buffer_release(&sample->text);
    sf_buffer_release(&sample->cells);
    sf_buffer_release(&sample->list);
    *sample = (sf_text_sample){0};
}
