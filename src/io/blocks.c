#include "io/records.h"

#include "base/error.h"
#include "base/scalar.h"
#include "scan/lines.h"

/* Lines that are a record each, of the full width, and all end alike. */
typedef struct block {
    const sf_layout *plan;
    sf_chunk *chunk;
    char *text, *end;
    const int32_t *stops;
    int32_t *other_rows; /* room to list those of a column that need a closer look */
    int64_t stops_per_row;
    int64_t rows; /* after a fault, those before it */
    sf_split split;
} block;

static bool split_block(block *lines) {
    const sf_layout *plan = lines->plan;
    const sf_cell text = {lines->text, (size_t)(lines->end - lines->text)};
    sf_buffer *room = &lines->chunk->scratch;
    if (!sf_buffer_reserve(room, 2 * (text.length + SF_SPARE_STOPS) * sizeof *lines->stops) ||
        !plan->scanner->split_records(text, plan->separator, room->start, &lines->split) ||
        lines->split.cells < plan->width) {
        return false;
    }
    const int32_t *stops = lines->stops = room->start;
    lines->other_rows = (int32_t *)room->start + lines->split.cells + 1;
    const size_t end_length = sf_line_end_length(text.text + stops[plan->width]);
    lines->stops_per_row = plan->width + (int64_t)end_length - 1;
    lines->rows = lines->split.cells / lines->stops_per_row;
    bool is_regular = lines->rows >= SF_SHORTEST_RUN &&
                      lines->split.cells == lines->rows * lines->stops_per_row &&
                      lines->split.line_end_bytes == lines->rows * (int64_t)end_length;
    for (int64_t row = 0; row < lines->rows && is_regular; row++, stops += lines->stops_per_row) {
        const char *line_end = text.text + stops[plan->width];
        sf_csv record = {plan->separator, lines->text + (stops[0] + 1), lines->end, 0};
        is_regular = sf_is_line_end(*line_end) && sf_line_end_length(line_end) == end_length &&
                     !sf_csv_skip_empty(&record) && !sf_skip_heading(plan, &record);
    }
    return is_regular;
}

static bool has_inner_quotes(const block *lines, sf_cell raw) {
    return *raw.text == '"' && lines->split.has_doubled_quotes &&
           memchr(raw.text + 1, '"', raw.length - 2) != NULL;
}

/* The cell without its quotes and blanks. Inner quotes are undone in place. */
static inline sf_cell plain_text(const block *lines, sf_cell raw, bool has_inner) {
    if (!has_inner) {
        return sf_cell_trim(*raw.text == '"' ? (sf_cell){raw.text + 1, raw.length - 2} : raw);
    }
    sf_csv csv = {lines->plan->separator, lines->text + (raw.text - lines->text), lines->end, 0};
    (void)sf_csv_cell(&csv, &raw, &lines->chunk->fault); /* the scanner has checked the quotes */
    return raw;
}

/* A guess, from where printf would put it. */
static bool has_exponent(sf_cell number) {
    return number.length > 4 && sf_lower(number.text[number.length - 4]) == 'e';
}

/* Reads the listed rows one by one. Returns how many the scanner could have read. */
static int64_t keep_others(block *lines, int32_t j, const sf_cell_run *cells, int64_t count,
                           double *kept, int64_t stride) {
    const sf_layout *plan = lines->plan;
    sf_chunk *chunk = lines->chunk;
    sf_column_notes *notes = &plan->notes[chunk->thread][j];
    int64_t numbers = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t row = lines->other_rows[k];
        const sf_cell raw = sf_cell_in_run(cells, row);
        const bool has_inner = has_inner_quotes(lines, raw);
        const sf_cell cell = plain_text(lines, raw, has_inner);
        double *place = &kept[row * stride];
        if (!sf_read_plain_number(plan, j, cell, place)) {
            if (sf_keep_cell(plan, j, cell, lines->split.is_ascii, chunk, place) != STEADFIT_OK) {
                lines->rows = row;
                break;
            }
            if (notes->has_few_numbers && !notes->vocabulary.is_varied && !has_inner) {
                sf_vocabulary_remember(&notes->vocabulary, raw, *place);
            }
        }
        numbers += !isnan(*place) && cell.length == raw.length && !has_exponent(cell);
    }
    return numbers;
}

static void keep_cells(block *lines, int32_t j, const sf_cell_run *cells, double *kept,
                       int64_t stride) {
    const sf_layout *plan = lines->plan;
    sf_column_notes *notes = &plan->notes[lines->chunk->thread][j];
    int64_t others = 0;
    int64_t numbers = 0;
    const bool keeps_whole = plan->kept[j] == SF_KEEP_WHOLE;
    /* No cell holds a line feed, so with that for a mark the scanner takes only whole numbers. */
    const char mark = (char)(plan->kept[j] == SF_KEEP_NONE || keeps_whole ? plan->mark : '\n');
    if (notes->has_few_numbers || plan->kept[j] == SF_KEEP_ALL || cells->count < SF_SHORTEST_RUN) {
        others = sf_vocabulary_recall(&notes->vocabulary, cells, kept, stride, lines->other_rows);
    } else if (plan->scanner->read_numbers(cells, mark, kept, stride) && !keeps_whole) {
        return;
    } else {
        for (int32_t row = 0; row < cells->count; row++) {
            lines->other_rows[others] = row;
            others += isnan(kept[row * stride]) ||
                      (keeps_whole && sf_cell_in_run(cells, row).length <= strlen("-850"));
        }
        numbers = cells->count - others;
    }
    numbers += keep_others(lines, j, cells, others, kept, stride);
    notes->has_few_numbers = 4 * numbers < cells->count;
}

static void read_column(block *lines, int32_t j) {
    const sf_layout *plan = lines->plan;
    const sf_frame *frame = plan->frame;
    const sf_cell_run cells = {lines->text, lines->stops + j, lines->stops_per_row, lines->rows};
    if (plan->places[j] == SF_NO_CELL) {
        const bool is_ignored = j < frame->width && frame->columns[j].role == SF_ROLE_IGNORED;
        for (int64_t row = 0; row < lines->rows && !is_ignored; row++) {
            const sf_cell raw = sf_cell_in_run(&cells, row);
            const sf_cell cell = plain_text(lines, raw, has_inner_quotes(lines, raw));
            if (sf_keep_unplaced(plan, j, cell, lines->chunk) != STEADFIT_OK) {
                lines->rows = row;
            }
        }
        return;
    }
    const sf_role role = frame->columns[j].role;
    const int64_t stride = role == SF_ROLE_FEATURE ? frame->feature_count : 1;
    double *kept = (double *)sf_cells_of_role(&lines->chunk->parsed, role)->start +
                   lines->chunk->rows * stride + (role == SF_ROLE_FEATURE ? plan->places[j] : 0);
    keep_cells(lines, j, &cells, kept, stride);
}

/* A column at a time, so that each loop meets one kind of cell. A fault cuts the block short, which
 * leaves the first in the file's order. */
static steadfit_status read_columns(block *lines) {
    const sf_frame *frame = lines->plan->frame;
    sf_chunk *chunk = lines->chunk;
    sf_storage *parsed = &chunk->parsed;
    int64_t *starts = sf_buffer_extend(&parsed->lines, (size_t)lines->rows * sizeof *starts);
    if (starts == NULL || !sf_frame_extend_cells(frame, lines->rows, parsed)) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    for (int32_t j = 0; j < lines->plan->width; j++) {
        read_column(lines, j);
    }
    for (int64_t row = 0; row < lines->rows; row++) {
        starts[row] = chunk->line + row;
    }
    chunk->line += lines->rows;
    chunk->rows += lines->rows;
    return chunk->fault.status;
}

/* Enough lines to repay a visit to each column, and few enough to stay in the nearest cache. */
char *sf_end_of_block(const sf_layout *plan, const sf_csv *csv) {
    enum { LEAST_BYTES = 12 << 10, BYTES_PER_COLUMN = 128, MOST_BYTES = 1 << 18 };
    const int64_t wanted =
        sf_min_count(LEAST_BYTES + (int64_t)BYTES_PER_COLUMN * plan->width, MOST_BYTES);
    return csv->at + sf_whole_lines(csv->at, (size_t)sf_min_count(wanted, csv->end - csv->at));
}

steadfit_status sf_read_block(const sf_layout *plan, sf_csv *csv, char *end, sf_chunk *chunk) {
    block lines = {plan, chunk, csv->at, .end = end};
    if (plan->scanner != NULL && split_block(&lines)) {
        SF_TRY(read_columns(&lines));
        csv->at = end;
        csv->line = chunk->line;
    }
    return STEADFIT_OK;
}
