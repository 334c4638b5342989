#include "io/records.h"

#include "base/error.h"
#include "scan/cell_scan.h"
#include "scan/csv.h"

/* One thread's words of one column, small enough to stay in its cache. */
typedef struct vocabulary {
    sf_names words;
    sf_buffer shared; /* an int32_t for each word that is merged: its number in the column */
    int64_t uses;
    bool is_varied; /* words seldom repeat, so searching for them does not pay */
} vocabulary;

enum { MOST_OWN_WORDS = 1 << 14, NO_CELL = -1 };

/* A record's cells are gathered in one array: the features, then the target, weight and group. */
typedef struct layout {
    sf_frame *frame;
    char separator;
    char mark;
    int32_t width;
    int32_t *places;           /* of each column in that array, or NO_CELL */
    vocabulary **vocabularies; /* for each thread, and then each column */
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

static inline steadfit_status keep_word(const layout *plan, int32_t j, sf_cell cell,
                                        sf_chunk *chunk, double *kept) {
    vocabulary *own = &plan->vocabularies[chunk->thread][j];
    const int32_t known = own->words.count;
    const int32_t word = own->is_varied ? sf_names_append(&own->words, cell.text, cell.length)
                                        : sf_names_add(&own->words, cell.text, cell.length);
    if (word < 0) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    if (word == known && !sf_is_utf8(cell.text, cell.length)) {
        return refuse_bytes(chunk, plan->frame->columns[j].name, cell);
    }
    own->uses++;
    *kept = sf_word_cell(word);
    return STEADFIT_OK;
}

/* Only a matter of speed, as words are read for numbers too. It passes over dates. */
static bool may_be_long_number(sf_cell cell) {
    const char first = cell.text[0];
    return (sf_is_digit(first) || first == '-' || first == '+') &&
           !(cell.length >= strlen("2024-1-1") && cell.text[4] == '-');
}

/* For a cell that is no short number. */
static inline steadfit_status keep_cell(const layout *plan, int32_t j, sf_cell cell,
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
    return keep_word(plan, j, cell, chunk, kept);
}

/* Any cell, in any column. */
static steadfit_status parse_cell(const layout *plan, int32_t j, sf_csv *csv, sf_chunk *chunk,
                                  double *row) {
    sf_cell cell;
    SF_TRY(sf_csv_cell(csv, &cell, &chunk->fault));
    if (plan->places[j] != NO_CELL) {
        double *kept = &row[plan->places[j]];
        return sf_read_short_number(cell, plan->mark, kept) ? STEADFIT_OK
                                                            : keep_cell(plan, j, cell, chunk, kept);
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
            SF_TRY(keep_cell(plan, count, cell, chunk, &row[place]));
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

static steadfit_status parse_records(const void *context, sf_chunk *chunk) {
    const layout *plan = context;
    sf_csv csv = {plan->separator, chunk->text, chunk->end, 0};
    for (; csv.at < csv.end; chunk->line = csv.line) {
        if (!skip_empty(plan, &csv)) {
            SF_TRY(parse_record(plan, &csv, chunk));
        }
    }
    return STEADFIT_OK;
}

static size_t cut_at_record(const void *context, const char *text, size_t length) {
    return sf_csv_whole_records(((const layout *)context)->separator, text, length);
}

/* ---- Merging the threads' words -------------------------------------------------------- */

static bool share_words(vocabulary *own, sf_frame_column *column, double *cells, int64_t stride,
                        int64_t rows) {
    const int32_t merged = (int32_t)(own->shared.size / sizeof(int32_t));
    const int32_t first = column->words.count;
    if (sf_buffer_extend(&own->shared, (size_t)(own->words.count - merged) * sizeof(int32_t)) ==
            NULL ||
        !sf_names_append_all(&column->words, &own->words, merged)) {
        return false;
    }
    int32_t *shared = own->shared.start;
    for (int32_t word = merged; word < own->words.count; word++) {
        shared[word] = first + word - merged;
    }
    for (double *cell = cells; cell < cells + rows * stride; cell += stride) {
        if (isnan(*cell) && sf_cell_word(*cell) != SF_NO_WORD) {
            *cell = sf_word_cell(shared[sf_cell_word(*cell)]);
        }
    }
    if (own->words.count > MOST_OWN_WORDS) {
        own->is_varied = own->uses < own->words.count + own->words.count / 8;
        own->uses = 0;
        own->shared.size = 0;
        sf_names_clear(&own->words);
    }
    return true;
}

static bool merge_words(const void *context, sf_chunk *chunk) {
    const layout *plan = context;
    sf_frame *frame = plan->frame;
    for (int32_t j = 0; j < frame->width && chunk->rows > 0; j++) {
        vocabulary *own = &plan->vocabularies[chunk->thread][j];
        if (own->words.count == 0) {
            continue;
        }
        sf_frame_column *column = &frame->columns[j];
        const bool is_feature = column->role == SF_ROLE_FEATURE;
        double *cells = buffer_of(&chunk->parsed, column->role)->start;
        const size_t before = column->words.text.size + column->words.ends.size;
        if (!share_words(own, column, cells + (is_feature ? column->place : 0),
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
                         .vocabularies = SF_NEW(&memory, vocabulary *, threads)};
    for (int thread = 0; !memory.failed && thread < threads; thread++) {
        plan.vocabularies[thread] = SF_NEW(&memory, vocabulary, frame->width);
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
            vocabulary *own = &plan.vocabularies[thread][j];
            if (own->words.text.start != NULL || own->words.slots != NULL) {
                sf_names_release(&own->words);
                sf_buffer_release(&own->shared);
            }
        }
    }
    frame->rows = reader->rows;
    return status;
}
