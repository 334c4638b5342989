#include "io/records.h"

#include "base/error.h"
#include "table/marks.h"

/* A record's cells are gathered in one array, at their places. */
enum { OTHER_CELLS = SF_ROLE_GROUP };

/* ---- Records --------------------------------------------------------------------------- */

/* Compares the pieces of one line, from column j on, with the body. Returns the next column. */
static int32_t compare_pieces(const sf_layout *plan, sf_cell line, int32_t j, int32_t except,
                              sf_likeness *likeness) {
    const char *end = line.text + line.length;
    for (const char *at = line.text, *stop = at; stop != end; at = stop + (stop != end)) {
        stop = memchr(at, plan->separator, (size_t)(end - at));
        stop = stop == NULL ? end : stop;
        const sf_cell piece = sf_cell_trim((sf_cell){at, (size_t)(stop - at)});
        if (j != except) {
            sf_compare_cell(&plan->heading->body, j, piece, false, likeness);
        }
        j += !plan->is_aligned || piece.length > 0;
    }
    return j;
}

/* Two stray quotes make one cell of the rows between them. Most of its lines then have a row's
 * cells each, counting from column j on the first, and up to it on the last. */
static bool has_swallowed_rows(const sf_layout *plan, int32_t j, sf_cell cell) {
    enum { ENOUGH_LINES = 10 };
    const char *end = cell.text + cell.length;
    sf_likeness likeness = {0};
    int lines = 0;
    int regular = 0;
    for (const char *at = cell.text; at < end && lines < ENOUGH_LINES; at++) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        const sf_cell line = {at, (size_t)((stop == NULL ? end : stop) - at)};
        at += line.length;
        if (line.length == 0) {
            continue;
        }
        sf_likeness with_line = likeness;
        const int32_t except = lines == 0 || stop == NULL ? j : -1;
        const int32_t next = compare_pieces(plan, line, lines++ == 0 ? j : 0, except, &with_line);
        if (stop == NULL || next == plan->width) {
            likeness = with_line;
            regular++;
        }
    }
    const bool is_unknown = likeness.like + likeness.unlike == 0;
    return plan->width > 1 && regular > 1 && 3 * regular >= 2 * lines &&
           (is_unknown ? regular == ENOUGH_LINES : likeness.like > 2 * likeness.unlike);
}

/* Any cell, in any column. */
static steadfit_status parse_cell(const sf_layout *plan, int32_t j, sf_csv *csv, sf_chunk *chunk,
                                  double *row) {
    sf_cell cell;
    const int64_t line = csv->line;
    SF_TRY(sf_csv_cell(csv, &cell, &chunk->fault));
    if (csv->line > line && has_swallowed_rows(plan, j, cell)) {
        return SF_FAIL(
            &chunk->fault, STEADFIT_BAD_DATA,
            ": a quote in column %d closes %lld line%s later, and the text between looks "
            "like rows; remove a stray quote, or put its cell in quotes and write it as \"\"",
            j + 1, (long long)(csv->line - line), csv->line - line == 1 ? "" : "s");
    }
    if (plan->places[j] == SF_NO_CELL) {
        return sf_keep_unplaced(plan, j, cell, chunk);
    }
    double *kept = &row[plan->places[j]];
    return sf_read_plain_number(plan, j, cell, kept)
               ? STEADFIT_OK
               : sf_keep_cell(plan, j, cell, false, chunk, kept);
}

static steadfit_status refuse_width(const sf_layout *plan, sf_csv *csv, size_t count,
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

static steadfit_status parse_cells(const sf_layout *plan, sf_csv *csv, sf_chunk *chunk,
                                   double *row) {
    const char separator = plan->separator;
    const int32_t width = plan->width;
    const char mark = plan->mark;
    const int32_t *places = plan->places;
    const sf_spellings *kept = plan->kept;
    char *at = csv->at;
    int32_t count = 0;
    for (;; at++) {
        const int32_t place = places[count];
        char *start = at;
        at = sf_find_stop(at, separator);
        const sf_cell cell = {start, (size_t)(at - start)};
        if (place != SF_NO_CELL &&
            (kept[count] == SF_KEEP_NONE || !sf_keeps_spelling(plan, count, cell)) &&
            sf_read_short_number(cell, mark, &row[place])) {
            /* Most cells end here. */
        } else if (place != SF_NO_CELL && is_bare(cell)) {
            SF_TRY(sf_keep_cell(plan, count, cell, false, chunk, &row[place]));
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

static steadfit_status parse_record(const sf_layout *plan, sf_csv *csv, sf_chunk *chunk) {
    const sf_frame *frame = plan->frame;
    sf_buffer *values = &chunk->parsed.values;
    double *row =
        sf_buffer_extend(values, (size_t)(frame->feature_count + OTHER_CELLS) * sizeof *row);
    if (row == NULL) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    values->size -= OTHER_CELLS * sizeof *row;
    SF_TRY(parse_cells(plan, csv, chunk, row));
    for (sf_role role = SF_ROLE_TARGET; role <= SF_ROLE_GROUP; role++) {
        if (sf_column_of_role(frame, role) != NULL &&
            !sf_buffer_append(sf_cells_of_role(&chunk->parsed, role),
                              &row[frame->feature_count + role - SF_ROLE_TARGET], sizeof *row)) {
            return SF_OUT_OF_MEMORY(&chunk->fault);
        }
    }
    return sf_chunk_add_row(chunk);
}

/* Where a file holds nothing but a model's features, ",," and "" are how a row with every value
 * missing is saved. Skipping it would pair the later predictions with the wrong rows. */
static bool skip_empty(const sf_layout *plan, sf_csv *csv) {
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

/* ---- Chunks ---------------------------------------------------------------------------- */

/* There a spreadsheet saves a missing cell as a blank line, and an editor leaves such lines too. */
static bool doubts_blank_lines(const sf_layout *plan) {
    return plan->frame->model != NULL && plan->width == 1 && plan->frame->feature_count == 1;
}

static steadfit_status parse_records(const void *context, sf_chunk *chunk) {
    const sf_layout *plan = context;
    sf_csv csv = {plan->separator, chunk->text, chunk->end, 0};
    if (plan->is_aligned) {
        sf_csv_squeeze(&csv);
    }
    int64_t blank_line = -1;
    int64_t rows_before_blank = 0;
    while (csv.at < csv.end) {
        const char *start = csv.at;
        char *end = sf_end_of_block(plan, &csv);
        SF_TRY(sf_read_block(plan, &csv, end, chunk));
        while (csv.at == start || csv.at < end) {
            if (sf_skip_heading(plan, &csv)) {
                plan->repeated_headers[chunk->thread]++;
            } else if (!skip_empty(plan, &csv)) {
                SF_TRY(parse_record(plan, &csv, chunk));
            } else if (blank_line < 0) {
                blank_line = csv.line - 1;
                rows_before_blank = chunk->rows;
            }
            chunk->line = csv.line;
        }
    }
    if (doubts_blank_lines(plan) && blank_line >= 0 && chunk->rows > rows_before_blank) {
        chunk->line = blank_line;
        return SF_FAIL(&chunk->fault, STEADFIT_BAD_DATA,
                       " is blank, which in a file of one column may be a missing cell; write NA "
                       "there, or remove the line");
    }
    return STEADFIT_OK;
}

static size_t cut_at_record(const void *context, const char *text, size_t length) {
    const sf_layout *plan = context;
    const size_t whole = sf_csv_whole_records(plan->separator, text, length);
    if (!doubts_blank_lines(plan)) {
        return whole;
    }
    /* Blank lines stay with the rows that follow them. */
    size_t end = whole;
    while (end > 0 && (sf_is_blank(text[end - 1]) || sf_is_line_end(text[end - 1]))) {
        end--;
    }
    while (end > 0 && end < whole && !sf_is_line_end(text[end])) {
        end++;
    }
    return end == 0 || end == whole
               ? whole
               : end + 1 + (end + 1 < whole && text[end] == '\r' && text[end + 1] == '\n');
}

static bool merge_words(const void *context, sf_chunk *chunk) {
    const sf_layout *plan = context;
    sf_frame *frame = plan->frame;
    for (int32_t j = 0; j < frame->width && chunk->rows > 0; j++) {
        sf_vocabulary *own = &plan->notes[chunk->thread][j].vocabulary;
        if (own->words.count == 0) {
            continue;
        }
        sf_frame_column *column = &frame->columns[j];
        const bool is_feature = column->role == SF_ROLE_FEATURE;
        double *cells = sf_cells_of_role(&chunk->parsed, column->role)->start;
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
    return role <= SF_ROLE_GROUP ? frame->feature_count + (int32_t)role - SF_ROLE_TARGET
                                 : SF_NO_CELL;
}

steadfit_status sf_records_parse(sf_reader *reader, sf_frame *frame, sf_syntax syntax,
                                 const sf_heading *heading) {
    SF_SCOPED_ARENA(memory);
    const int threads = reader->run->threads;
    const int32_t width = heading->width;
    const sf_layout plan = {.frame = frame,
                            .heading = heading,
                            .separator = syntax.separator,
                            .is_aligned = syntax.is_aligned,
                            .mark = sf_frame_mark(frame),
                            .kept = SF_NEW(&memory, sf_spellings, width),
                            .repeated_headers = SF_NEW(&memory, int64_t, threads),
                            .width = width,
                            .places = SF_NEW(&memory, int32_t, width),
                            .notes = SF_NEW(&memory, sf_column_notes *, threads),
                            .scanner = sf_bulk_scanner_for(reader->run)};
    for (int thread = 0; !memory.failed && thread < threads; thread++) {
        plan.notes[thread] = SF_NEW(&memory, sf_column_notes, frame->width);
    }
    if (memory.failed || !sf_buffer_reserve(&reader->data->storage.values, 0)) {
        return SF_OUT_OF_MEMORY(reader->run->error);
    }
    for (int32_t j = 0; j < width; j++) {
        plan.places[j] = place_of(frame, j);
        plan.kept[j] = j < frame->width ? frame->columns[j].kept : SF_KEEP_NONE;
    }
    const steadfit_status status =
        sf_reader_parse(reader, &(sf_parser){&plan, cut_at_record, parse_records, merge_words});
    int64_t repeated = 0;
    for (int thread = 0; thread < threads; thread++) {
        repeated += plan.repeated_headers[thread];
        for (int32_t j = 0; j < frame->width; j++) {
            sf_vocabulary_release(&plan.notes[thread][j].vocabulary);
        }
    }
    SF_TRY(status);
    frame->rows = reader->rows;
    repeated = sf_total_count(reader->data->cluster, repeated);
    return repeated == 0 ? STEADFIT_OK
                         : sf_data_note(reader->data, reader->run->error,
                                        "lines that repeat the header are skipped: %lld",
                                        (long long)repeated);
}
