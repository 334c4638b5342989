/* The header is the widest record that names a column which the user or the model asks for, under
 * whichever separator makes it so. That passes over titles, and over commas inside names. */
#include "io/dialect.h"

#include "base/error.h"
#include "base/number.h"
#include "base/scalar.h"
#include "model/model.h"
#include "scan/csv.h"
#include "table/fold.h"
#include "table/frame.h"

enum { MOST_TITLES = 100, HEAD_BYTES = 64 << 10, WIDE_HEAD_BYTES = 4 << 20 };

typedef struct scout {
    const sf_reader *reader;
    bool has_header;
    sf_cell wanted; /* the loose key of a name in the header */
    sf_buffer wanted_room, room, text, cells;
    bool is_out_of_memory;
} scout;

typedef struct candidate {
    sf_dialect dialect;
    bool is_named;
    bool has_number;
    int64_t cells;
    int64_t width; /* its filled cells, as far as the next record has as many */
} candidate;

static int count_lines(const sf_buffer *head, int most) {
    const char *text = head->start;
    int lines = 0;
    for (size_t k = 1; k < head->size && lines < most; k++) {
        lines += sf_is_line_end(text[k]) && !sf_is_line_end(text[k - 1]);
    }
    return lines;
}

static steadfit_status look_ahead(sf_reader *reader) {
    enum { FEWEST_LINES = 4 };
    for (size_t bytes = HEAD_BYTES; bytes <= SF_MAX_LINE_BYTES; bytes *= 2) {
        SF_TRY(sf_reader_look_ahead(reader, bytes));
        const int wanted = bytes < WIDE_HEAD_BYTES ? MOST_TITLES : FEWEST_LINES;
        if (reader->ended || count_lines(&reader->ahead, wanted) == wanted) {
            break;
        }
    }
    return STEADFIT_OK;
}

static sf_csv start_reading(scout *work, const sf_dialect *dialect) {
    const char *text = (const char *)work->reader->ahead.start + dialect->start;
    const sf_csv csv =
        sf_csv_on_copy(dialect->separator, text, dialect->end - dialect->start, &work->text);
    work->is_out_of_memory |= csv.at == NULL;
    return csv;
}

/* A record with a fault counts as one cell, to the end of its line. Whoever reads it in earnest
 * will report the fault. */
static int64_t read_record(scout *work, sf_csv *csv) {
    size_t count = 0;
    steadfit_error fault;
    if (sf_csv_next(csv, SF_MAX_TABLE_COLUMNS, &work->cells, &count, &fault) == STEADFIT_OK) {
        return (int64_t)count;
    }
    work->is_out_of_memory |= fault.status == STEADFIT_NO_MEMORY;
    work->cells.size = 0;
    while (!sf_is_line_end(*csv->at)) {
        csv->at++;
    }
    sf_csv_end_record(csv);
    return 1;
}

static void weigh_record(scout *work, candidate *record) {
    const sf_cell *cells = work->cells.start;
    for (size_t k = 0; k < work->cells.size / sizeof *cells; k++) {
        /* pandas and R leave the first name empty. */
        record->width += cells[k].length > 0 || k == 0;
        double number = 0;
        record->has_number |= sf_parse_number(cells[k].text, cells[k].length, &number);
        if (work->wanted.length > 0 && !record->is_named &&
            cells[k].length < 8 * work->wanted.length + 64) {
            const sf_cell key = sf_loose_key(cells[k], &work->room);
            work->is_out_of_memory |= key.text == NULL;
            record->is_named = key.text != NULL && key.length == work->wanted.length &&
                               memcmp(key.text, work->wanted.text, key.length) == 0;
        }
    }
}

static bool beats(const candidate *a, const candidate *b) {
    return a->is_named != b->is_named ? a->is_named : a->width > b->width;
}

/* A value may spell a name, as y and n do under the target y. */
static bool is_row_under(const candidate *record, const candidate *header) {
    return header->is_named && record->has_number && record->cells == header->cells &&
           2 * header->width > record->width;
}

static candidate best_record(scout *work, char separator) {
    const sf_buffer *head = &work->reader->ahead;
    sf_dialect here = {.separator = separator,
                       .end = work->reader->ended
                                  ? head->size
                                  : sf_csv_whole_records(separator, head->start, head->size)};
    sf_csv csv = start_reading(work, &here);
    candidate best = {.width = -1};
    candidate last = best;
    const int records = work->has_header ? MOST_TITLES : 1;
    while (csv.at != csv.end && here.titles <= records) {
        if (sf_csv_skip_empty(&csv)) {
            continue;
        }
        here.start = (size_t)(csv.at - (char *)work->text.start);
        here.line = csv.line;
        const int64_t cells = read_record(work, &csv);
        last.width = sf_min_count(last.width, cells);
        best = beats(&last, &best) && !is_row_under(&last, &best) ? last : best;
        last = (candidate){.dialect = here, .cells = cells};
        weigh_record(work, &last);
        here.titles++;
    }
    /* The file's last record is its header only if it is named, or alone. */
    const bool may_be_last = here.titles <= records && (last.is_named || here.titles == 1);
    return may_be_last && (last.is_named > best.is_named || here.titles == 1) ? last : best;
}

/* Commas come last: in other files they stand in names and numbers. */
static candidate best_separator(scout *work) {
    const char given = (char)work->reader->options->separator;
    const char *separators = given != 0 ? (const char[]){given, '\0'} : "\t;|,";
    const sf_buffer *head = &work->reader->ahead;
    candidate best = {.width = -1};
    for (; *separators != '\0'; separators++) {
        if (separators[1] != '\0' && memchr(head->start, *separators, head->size) == NULL) {
            continue;
        }
        const candidate found = best_record(work, *separators);
        const bool is_settled = !work->has_header && best.width > 1;
        const bool is_plainer = best.width <= 1 && found.width >= 0 && !beats(&best, &found);
        best = !is_settled && (beats(&found, &best) || is_plainer) ? found : best;
    }
    return best;
}

static char find_mark(scout *work, const sf_dialect *dialect) {
    enum { ENOUGH_VOTES = 100 };
    sf_mark_votes votes = {0};
    sf_csv csv = start_reading(work, dialect);
    if (work->has_header && csv.at != csv.end) {
        (void)read_record(work, &csv);
    }
    while (csv.at != csv.end && votes.points + votes.commas < ENOUGH_VOTES) {
        (void)read_record(work, &csv);
        const sf_cell *cells = work->cells.start;
        for (size_t k = 0; k < work->cells.size / sizeof *cells; k++) {
            (void)sf_vote_on_mark(cells[k], &votes);
        }
    }
    return sf_elected_mark(votes);
}

static const char *wanted_name(const sf_reader *reader) {
    if (reader->model == NULL) {
        return reader->options->target;
    }
    const sf_schema *trained = reader->model->schema;
    for (int64_t j = 0; j < trained->column_count; j++) {
        if (sf_column_is_used(&trained->columns[j])) {
            return trained->columns[j].name;
        }
    }
    return trained->target;
}

steadfit_status sf_dialect_find(sf_reader *reader, bool has_header, sf_dialect *dialect) {
    SF_TRY(look_ahead(reader));
    scout work = {.reader = reader, .has_header = has_header};
    const char *name = wanted_name(reader);
    if (has_header && name != NULL) {
        work.wanted = sf_loose_key(sf_cell_of(name), &work.wanted_room);
    }
    const candidate best = best_separator(&work);
    *dialect = best.dialect;
    dialect->mark = (char)reader->options->decimal;
    if (best.width >= 0 && dialect->mark == 0) {
        dialect->mark = find_mark(&work, dialect);
    }
    sf_buffer_release(&work.wanted_room);
    sf_buffer_release(&work.room);
    sf_buffer_release(&work.text);
    sf_buffer_release(&work.cells);
    steadfit_error *error = reader->run->error;
    if (work.is_out_of_memory) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (best.width >= 0) {
        return STEADFIT_OK;
    }
    if (reader->ended) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has no rows", reader->data->name);
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s has no header in its first %zu kB: its lines are empty, leave a quote open, "
                   "or run past the limit of %d MiB",
                   reader->data->name, reader->ahead.size >> 10, SF_MAX_LINE_BYTES >> 20);
}
