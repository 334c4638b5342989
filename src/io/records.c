#include "io/records.h"

#include "base/error.h"
#include "base/scalar.h"
#include "io/vocabulary.h"
#include "scan/bulk.h"
#include "scan/cell_scan.h"
#include "scan/csv.h"
#include "scan/lines.h"

enum { NO_CELL = -1 };

/* What one thread knows of one column. */
typedef struct column_notes {
    sf_vocabulary vocabulary;
    bool has_few_numbers; /* that the scanner can read, in its last block */
} column_notes;

/* A record's cells are gathered in one array: the features, then the target, weight and group. */
typedef struct layout {
    sf_frame *frame;
    char separator;
    char mark;
    int32_t width;
    int32_t *places;                /* of each column in that array, or NO_CELL */
    column_notes **notes;           /* for each thread, and then each column */
    const sf_bulk_scanner *scanner; /* or NULL */
} layout;

enum { OTHER_CELLS = SF_ROLE_GROUP };

static sf_buffer *buffer_of(sf_storage *storage, sf_role role) {
    sf_buffer *const buffers[] = {[SF_ROLE_FEATURE] = &storage->values,
                                  [SF_ROLE_TARGET] = &storage->targets,
                                  [SF_ROLE_WEIGHT] = &storage->weights,
                                  [SF_ROLE_GROUP] = &storage->groups};
    return buffers[role];
}

/* ---- Cells ----------------------------------------------------------------------------- */

static steadfit_status refuse_bytes(sf_chunk *chunk, const char *column, sf_cell cell) {
    return SF_FAIL(&chunk->fault, STEADFIT_BAD_DATA, ", column '%s': the value '%s' %s",
                   sf_excerpt_of_string(column).text, sf_excerpt_of(cell.text, cell.length).text,
                   memchr(cell.text, 0, cell.length) != NULL ? "holds a NUL byte" : SF_NOT_UTF8);
}

static inline steadfit_status keep_word(const layout *plan, int32_t j, sf_cell cell, bool is_ascii,
                                        sf_chunk *chunk, double *kept) {
    bool is_new = false;
    if (!sf_vocabulary_enter(&plan->notes[chunk->thread][j].vocabulary, cell, kept, &is_new)) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    return is_new && !is_ascii && !sf_is_utf8(cell.text, cell.length)
               ? refuse_bytes(chunk, plan->frame->columns[j].name, cell)
               : STEADFIT_OK;
}

/* Only a matter of speed, as words are read for numbers too. It passes over dates. */
static bool may_be_long_number(sf_cell cell) {
    const char first = cell.text[0];
    return (sf_is_digit(first) || first == '-' || first == '+') &&
           !(cell.length >= strlen("2024-1-1") && cell.text[4] == '-');
}

/* For a cell that is no short number. */
static inline steadfit_status keep_cell(const layout *plan, int32_t j, sf_cell cell, bool is_ascii,
                                        sf_chunk *chunk, double *kept) {
    const char *end = cell.text + cell.length;
    if (cell.length == 0) {
        *kept = sf_word_cell(SF_NO_WORD);
        return STEADFIT_OK;
    }
    if (may_be_long_number(cell) && sf_scan_number(cell.text, end, plan->mark, kept) == end &&
        sf_is_short_number(*kept)) {
        return STEADFIT_OK;
    }
    return keep_word(plan, j, cell, is_ascii, chunk, kept);
}

/* Any cell, in any column. */
static steadfit_status parse_cell(const layout *plan, int32_t j, sf_csv *csv, sf_chunk *chunk,
                                  double *row) {
    sf_cell cell;
    SF_TRY(sf_csv_cell(csv, &cell, &chunk->fault));
    if (plan->places[j] != NO_CELL) {
        double *kept = &row[plan->places[j]];
        return sf_read_short_number(cell, plan->mark, kept)
                   ? STEADFIT_OK
                   : keep_cell(plan, j, cell, false, chunk, kept);
    }
    if (j >= plan->frame->width) {
        return cell.length == 0 ? STEADFIT_OK
                                : SF_FAIL(&chunk->fault, STEADFIT_BAD_DATA,
                                          ": column %d holds '%s', but has no name in the header",
                                          j + 1, sf_excerpt_of(cell.text, cell.length).text);
    }
    if (plan->frame->columns[j].role != SF_ROLE_ID) {
        return STEADFIT_OK;
    }
    if (!sf_is_utf8(cell.text, cell.length)) {
        return refuse_bytes(chunk, plan->frame->columns[j].name, cell);
    }
    return sf_storage_add_id(&chunk->parsed, cell.text, cell.length)
               ? STEADFIT_OK
               : SF_OUT_OF_MEMORY(&chunk->fault);
}

/* ---- Records --------------------------------------------------------------------------- */

static steadfit_status refuse_width(const layout *plan, sf_csv *csv, size_t count,
                                    sf_chunk *chunk) {
    size_t more = 0;
    if (*csv->at == plan->separator) {
        csv->at++;
        SF_TRY(sf_csv_next(csv, 0, &chunk->scratch, &more, &chunk->fault));
    }
    return SF_FAIL(
        &chunk->fault, STEADFIT_BAD_DATA, ": the row has %zu cell%s, and the %s has %d%s",
        count + more, count + more == 1 ? "" : "s",
        plan->frame->data->schema->headless_width > 0 ? "first" : "header", plan->width,
        more > 0 ? "; put a cell in quotes if it holds the separator, or give --separator" : "");
}

static bool is_bare(sf_cell cell) {
    return cell.length == 0 || (cell.text[0] != '"' && !sf_is_blank(cell.text[0]) &&
                                !sf_is_blank(cell.text[cell.length - 1]));
}

static steadfit_status parse_cells(const layout *plan, sf_csv *csv, sf_chunk *chunk, double *row) {
    const char separator = plan->separator;
    const char mark = plan->mark;
    const int32_t width = plan->width;
    const int32_t *places = plan->places;
    char *at = csv->at;
    int32_t count = 0;
    for (;; at++) {
        const int32_t place = places[count];
        char *start = at;
        at = sf_find_stop(at, separator);
        const sf_cell cell = {start, (size_t)(at - start)};
        if (place != NO_CELL && sf_read_short_number(cell, mark, &row[place])) {
            /* Most cells end here. */
        } else if (place != NO_CELL && is_bare(cell)) {
            SF_TRY(keep_cell(plan, count, cell, false, chunk, &row[place]));
        } else {
            csv->at = start;
            SF_TRY(parse_cell(plan, count, csv, chunk, row));
            at = csv->at;
        }
        if (++count == width || *at != separator) {
            break;
        }
    }
    csv->at = at;
    if (count < plan->frame->width || *at == separator) {
        return refuse_width(plan, csv, (size_t)count, chunk);
    }
    sf_csv_end_record(csv);
    return STEADFIT_OK;
}

static steadfit_status parse_record(const layout *plan, sf_csv *csv, sf_chunk *chunk) {
    const sf_frame *frame = plan->frame;
    sf_buffer *values = &chunk->parsed.values;
    double *row =
        sf_buffer_extend(values, (size_t)(frame->feature_count + OTHER_CELLS) * sizeof *row);
    if (row == NULL) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    values->size -= OTHER_CELLS * sizeof *row;
    SF_TRY(parse_cells(plan, csv, chunk, row));
    const sf_frame_column *const others[OTHER_CELLS] = {frame->target, frame->weight, frame->group};
    for (int k = 0; k < OTHER_CELLS; k++) {
        if (others[k] != NULL && !sf_buffer_append(buffer_of(&chunk->parsed, others[k]->role),
                                                   &row[frame->feature_count + k], sizeof *row)) {
            return SF_OUT_OF_MEMORY(&chunk->fault);
        }
    }
    return sf_chunk_add_row(chunk);
}

/* Where a file holds nothing but a model's features, ",," and "" are how a row with every value
 * missing is saved. Skipping it would pair the later predictions with the wrong rows. */
static bool skip_empty(const layout *plan, sf_csv *csv) {
    const sf_csv start = *csv;
    if (!sf_csv_skip_empty(csv)) {
        return false;
    }
    int64_t cells = 1;
    for (const char *at = start.at; at < csv->at; at++) {
        cells += *at == plan->separator;
    }
    const bool is_row = plan->frame->model != NULL && plan->frame->feature_count == plan->width &&
                        cells == plan->width && (cells > 1 || *start.at == '"');
    if (is_row) {
        *csv = start;
    }
    return !is_row;
}

/* ---- Blocks of regular records --------------------------------------------------------- */

/* Lines that are a record each, of the full width, and all end alike. */
typedef struct block {
    const layout *plan;
    sf_chunk *chunk;
    char *text, *end;
    const int32_t *stops;
    int32_t *other_rows; /* room to list those of a column that need a closer look */
    int64_t stops_per_row;
    int64_t rows; /* after a fault, those before it */
    sf_split split;
} block;

static bool split_block(block *lines) {
    const layout *plan = lines->plan;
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
                     !sf_csv_skip_empty(&record);
    }
    return is_regular;
}

static sf_csv csv_at(const block *lines, sf_cell raw) {
    return (sf_csv){lines->plan->separator, lines->text + (raw.text - lines->text), lines->end, 0};
}

/* A guess, from where printf would put it. */
static bool has_exponent(sf_cell number) {
    return number.length > 4 && sf_lower(number.text[number.length - 4]) == 'e';
}

/* Reads the listed rows one by one. Returns how many the scanner could have read. */
static int64_t keep_others(block *lines, int32_t j, const sf_cell_run *cells, int64_t count,
                           double *kept, int64_t stride) {
    const layout *plan = lines->plan;
    sf_chunk *chunk = lines->chunk;
    column_notes *notes = &plan->notes[chunk->thread][j];
    int64_t numbers = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t row = lines->other_rows[k];
        const sf_cell raw = sf_cell_in_run(cells, row);
        const bool is_quoted = *raw.text == '"';
        const sf_cell cell =
            sf_cell_trim(is_quoted ? (sf_cell){raw.text + 1, raw.length - 2} : raw);
        double *place = &kept[row * stride];
        steadfit_status status = STEADFIT_OK;
        if (is_quoted && lines->split.has_doubled_quotes && memchr(cell.text, '"', cell.length)) {
            sf_csv csv = csv_at(lines, raw);
            sf_cell plain;
            status = sf_csv_cell(&csv, &plain, &chunk->fault);
            status =
                status == STEADFIT_OK ? keep_word(plan, j, plain, false, chunk, place) : status;
        } else if (!sf_read_short_number(cell, plan->mark, place)) {
            status = keep_cell(plan, j, cell, lines->split.is_ascii, chunk, place);
            if (notes->has_few_numbers && !notes->vocabulary.is_varied) {
                sf_vocabulary_remember(&notes->vocabulary, raw, *place);
            }
        }
        if (status != STEADFIT_OK) {
            lines->rows = row;
            break;
        }
        numbers += !isnan(*place) && cell.length == raw.length && !has_exponent(cell);
    }
    return numbers;
}

static void keep_cells(block *lines, int32_t j, const sf_cell_run *cells, double *kept,
                       int64_t stride) {
    const layout *plan = lines->plan;
    column_notes *notes = &plan->notes[lines->chunk->thread][j];
    int64_t others = 0;
    int64_t numbers = 0;
    if (notes->has_few_numbers || cells->count < SF_SHORTEST_RUN) {
        others = sf_vocabulary_recall(&notes->vocabulary, cells, kept, stride, lines->other_rows);
    } else if (plan->scanner->read_numbers(cells, plan->mark, kept, stride)) {
        return;
    } else {
        for (int32_t row = 0; row < cells->count; row++) {
            lines->other_rows[others] = row;
            others += isnan(kept[row * stride]) != 0;
        }
        numbers = cells->count - others;
    }
    numbers += keep_others(lines, j, cells, others, kept, stride);
    notes->has_few_numbers = 4 * numbers < cells->count;
}

static void read_column(block *lines, int32_t j) {
    const layout *plan = lines->plan;
    const sf_frame *frame = plan->frame;
    const sf_cell_run cells = {lines->text, lines->stops + j, lines->stops_per_row, lines->rows};
    const sf_role role = j < frame->width ? frame->columns[j].role : SF_ROLE_ID;
    for (int64_t row = 0; role == SF_ROLE_ID && row < lines->rows; row++) {
        sf_csv csv = csv_at(lines, sf_cell_in_run(&cells, row));
        if (parse_cell(plan, j, &csv, lines->chunk, NULL) != STEADFIT_OK) {
            lines->rows = row;
        }
    }
    if (plan->places[j] == NO_CELL) {
        return;
    }
    const int64_t stride = role == SF_ROLE_FEATURE ? frame->feature_count : 1;
    double *kept = (double *)buffer_of(&lines->chunk->parsed, role)->start +
                   lines->chunk->rows * stride + (role == SF_ROLE_FEATURE ? plan->places[j] : 0);
    keep_cells(lines, j, &cells, kept, stride);
}

/* A column at a time, so that each loop meets one kind of cell. A fault cuts the block short, which
 * leaves the first in the file's order. */
static steadfit_status read_block(block *lines) {
    const sf_frame *frame = lines->plan->frame;
    sf_chunk *chunk = lines->chunk;
    sf_storage *parsed = &chunk->parsed;
    const size_t bytes = (size_t)lines->rows * sizeof(double);
    int64_t *starts = sf_buffer_extend(&parsed->lines, (size_t)lines->rows * sizeof *starts);
    if (starts == NULL ||
        sf_buffer_extend(&parsed->values, bytes * (size_t)frame->feature_count) == NULL ||
        (frame->target != NULL && sf_buffer_extend(&parsed->targets, bytes) == NULL) ||
        (frame->weight != NULL && sf_buffer_extend(&parsed->weights, bytes) == NULL) ||
        (frame->group != NULL && sf_buffer_extend(&parsed->groups, bytes) == NULL)) {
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
static char *end_of_block(const layout *plan, const sf_csv *csv) {
    enum { LEAST_BYTES = 12 << 10, BYTES_PER_COLUMN = 128, MOST_BYTES = 1 << 18 };
    const int64_t wanted =
        sf_min_count(LEAST_BYTES + (int64_t)BYTES_PER_COLUMN * plan->width, MOST_BYTES);
    return csv->at + sf_whole_lines(csv->at, (size_t)sf_min_count(wanted, csv->end - csv->at));
}

/* ---- Chunks ---------------------------------------------------------------------------- */

static steadfit_status parse_records(const void *context, sf_chunk *chunk) {
    const layout *plan = context;
    sf_csv csv = {plan->separator, chunk->text, chunk->end, 0};
    while (csv.at < csv.end) {
        block lines = {plan, chunk, csv.at, .end = end_of_block(plan, &csv)};
        if (plan->scanner != NULL && split_block(&lines)) {
            SF_TRY(read_block(&lines));
            csv.at = lines.end;
            csv.line = chunk->line;
            continue;
        }
        do {
            if (!skip_empty(plan, &csv)) {
                SF_TRY(parse_record(plan, &csv, chunk));
            }
            chunk->line = csv.line;
        } while (csv.at < lines.end);
    }
    return STEADFIT_OK;
}

static size_t cut_at_record(const void *context, const char *text, size_t length) {
    return sf_csv_whole_records(((const layout *)context)->separator, text, length);
}

static bool merge_words(const void *context, sf_chunk *chunk) {
    const layout *plan = context;
    sf_frame *frame = plan->frame;
    for (int32_t j = 0; j < frame->width && chunk->rows > 0; j++) {
        sf_vocabulary *own = &plan->notes[chunk->thread][j].vocabulary;
        if (own->words.count == 0) {
            continue;
        }
        sf_frame_column *column = &frame->columns[j];
        const bool is_feature = column->role == SF_ROLE_FEATURE;
        double *cells = buffer_of(&chunk->parsed, column->role)->start;
        const size_t before = column->words.text.size + column->words.ends.size;
        if (!sf_vocabulary_merge(own, &column->words, cells + (is_feature ? column->place : 0),
                                 is_feature ? frame->feature_count : 1, chunk->rows)) {
            return false;
        }
        chunk->word_bytes += column->words.text.size + column->words.ends.size - before;
    }
    return true;
}

/* ---- The file -------------------------------------------------------------------------- */

static int32_t place_of(const sf_frame *frame, int32_t j) {
    const sf_role role = j < frame->width ? frame->columns[j].role : SF_ROLE_IGNORED;
    if (role == SF_ROLE_FEATURE) {
        return frame->columns[j].place;
    }
    return role <= SF_ROLE_GROUP ? frame->feature_count + (int32_t)role - SF_ROLE_TARGET : NO_CELL;
}

steadfit_status sf_records_parse(sf_reader *reader, sf_frame *frame, char separator,
                                 int32_t width) {
    SF_SCOPED_ARENA(memory);
    const int threads = reader->run->threads;
    const char mark = (char)(frame->mark != 0 ? frame->mark : frame->usual_mark);
    const layout plan = {.frame = frame,
                         .separator = separator,
                         .mark = mark,
                         .width = width,
                         .places = SF_NEW(&memory, int32_t, width),
                         .notes = SF_NEW(&memory, column_notes *, threads),
                         .scanner = sf_bulk_scanner_for(reader->run)};
    for (int thread = 0; !memory.failed && thread < threads; thread++) {
        plan.notes[thread] = SF_NEW(&memory, column_notes, frame->width);
    }
    if (memory.failed || !sf_buffer_reserve(&reader->data->storage.values, 0)) {
        return SF_OUT_OF_MEMORY(reader->run->error);
    }
    for (int32_t j = 0; j < width; j++) {
        plan.places[j] = place_of(frame, j);
    }
    const steadfit_status status =
        sf_reader_parse(reader, &(sf_parser){&plan, cut_at_record, parse_records, merge_words});
    for (int thread = 0; thread < threads; thread++) {
        for (int32_t j = 0; j < frame->width; j++) {
            sf_vocabulary_release(&plan.notes[thread][j].vocabulary);
        }
    }
    frame->rows = reader->rows;
    return status;
}
