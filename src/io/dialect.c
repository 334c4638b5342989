/* The header is the widest record that names a column which the user or the model asks for, under
 * whichever separator makes it so. That passes over titles, and over commas inside names. */
#include "io/dialect.h"

#include "base/error.h"
#include "base/number.h"
#include "base/scalar.h"
#include "model/model.h"
#include "table/frame.h"
#include "table/spelling.h"

enum { MOST_TITLES = 100, HEAD_BYTES = 64 << 10, WIDE_HEAD_BYTES = 1 << 20 };

typedef struct scout {
    sf_cell head;
    bool is_whole;
    bool has_header;
    int32_t skipped;
    sf_cell wanted; /* the loose key of a name in the header */
    sf_buffer wanted_room, room;
    bool is_out_of_memory;
} scout;

typedef struct candidate {
    sf_dialect dialect;
    int64_t width; /* the header's filled cells, as far as the next record has as many; or -1 */
} candidate;

static int count_lines(sf_cell head, int most) {
    int lines = 0;
    for (size_t k = 1; k < head.length && lines < most; k++) {
        lines += sf_is_line_end(head.text[k]) && !sf_is_line_end(head.text[k - 1]);
    }
    return lines;
}

/* What lies further ahead is not looked at, so the choice does not depend on the chunks' size. */
static steadfit_status look_ahead(sf_reader *reader, scout *work) {
    enum { FEWEST_LINES = 8 };
    for (size_t bytes = HEAD_BYTES; bytes <= SF_MAX_LINE_BYTES; bytes *= 2) {
        SF_TRY(sf_reader_look_ahead(reader, bytes));
        work->is_whole = reader->ahead.size < bytes;
        work->head = (sf_cell){reader->ahead.start, work->is_whole ? reader->ahead.size : bytes};
        const int wanted = work->skipped + (bytes < WIDE_HEAD_BYTES ? MOST_TITLES : FEWEST_LINES);
        if (work->is_whole || count_lines(work->head, wanted) == wanted) {
            break;
        }
    }
    return STEADFIT_OK;
}

/* ---- The header ------------------------------------------------------------------------ */

static int64_t find_name(scout *work, const sf_record *record) {
    const sf_cell wanted = work->wanted;
    for (int64_t j = 0; j < record->count && wanted.length > 0; j++) {
        const sf_cell cell = record->cells[j];
        /* A key starts as its text does, where that is a digit or a minus. */
        if (cell.length == 0 || cell.length >= 8 * wanted.length + 64 ||
            ((sf_is_digit(cell.text[0]) || cell.text[0] == '-') &&
             cell.text[0] != wanted.text[0])) {
            continue;
        }
        const sf_cell key = sf_loose_key(cell, &work->room);
        work->is_out_of_memory |= key.text == NULL;
        if (key.text != NULL && sf_is_same_text(key, wanted)) {
            return j;
        }
    }
    return -1;
}

/* pandas and R leave the first name empty. */
static int64_t filled_cells(const sf_record *record) {
    int64_t filled = 1;
    for (int64_t j = 1; j < record->count; j++) {
        filled += record->cells[j].length > 0;
    }
    return filled;
}

static bool has_number(const sf_record *record) {
    double number = 0;
    for (int64_t j = 0; j < record->count; j++) {
        if (sf_parse_number(record->cells[j].text, record->cells[j].length, &number)) {
            return true;
        }
    }
    return false;
}

static bool is_named(const candidate *found) {
    return found->width >= 0 && found->dialect.named >= 0;
}

static bool beats(bool names, int64_t width, const candidate *other) {
    return names != is_named(other) ? names : width > other->width;
}

/* A value may spell a name, as y and n do under the target y. */
static bool is_row_under(const sf_record *record, int64_t width, const candidate *best) {
    return is_named(best) && 2 * best->width > width &&
           record->count == best->dialect.sample.records[best->dialect.header].count &&
           has_number(record);
}

static void find_header(scout *work, candidate *best) {
    sf_dialect *dialect = &best->dialect;
    const sf_text_sample *sample = &dialect->sample;
    for (int32_t k = 0; k < sample->count && k < MOST_TITLES; k++) {
        const sf_record *record = &sample->records[k];
        const bool is_last = k + 1 == sample->count;
        const int64_t width = sf_min_count(filled_cells(record), record[!is_last].count);
        const int64_t named = !is_named(best) || width > best->width ? find_name(work, record) : -1;
        if (named >= 0 && !is_named(best)) {
            dialect->first_naming = k;
            dialect->first_named = named;
        }
        /* The file's last record is its header only if it alone is named, or is alone. */
        if (beats(named >= 0, width, best) && !is_row_under(record, width, best) &&
            (!is_last || k == 0 || (named >= 0 && !is_named(best)))) {
            dialect->header = k;
            dialect->named = named;
            best->width = width;
        }
    }
}

static void find_first_row(const scout *work, candidate *best) {
    const sf_text_sample *sample = &best->dialect.sample;
    int32_t k = 0;
    while (k + 1 < sample->count && sample->records[k].position < work->skipped) {
        k++;
    }
    if (k < sample->count) {
        const sf_record *record = &sample->records[k];
        best->dialect.header = k;
        best->width = sf_min_count(filled_cells(record), record[k + 1 < sample->count].count);
    }
}

/* ---- The separator --------------------------------------------------------------------- */

static candidate try_syntax(scout *work, sf_syntax syntax) {
    candidate found = {.dialect.named = -1, .width = -1};
    if (!sf_sample_read(work->head, work->is_whole, syntax, work->skipped, &found.dialect.sample)) {
        work->is_out_of_memory = true;
    } else if (work->has_header) {
        find_header(work, &found);
    } else {
        find_first_row(work, &found);
    }
    return found;
}

/* Keeps one of the two in `best`, and releases the other. */
static void choose(candidate *best, candidate *other, bool takes_other) {
    sf_text_sample_release(takes_other ? &best->dialect.sample : &other->dialect.sample);
    if (takes_other) {
        *best = *other;
    }
}

/* The share of the rows that are as wide as the header, or one cell wider. */
static double regularity(const candidate *found) {
    const sf_text_sample *sample = &found->dialect.sample;
    if (found->width < 0) {
        return 0;
    }
    const int64_t width = sample->records[found->dialect.header].count;
    int32_t rows[2] = {0, 0};
    for (int32_t k = found->dialect.header + 1; k < sample->count; k++) {
        rows[0] += sample->records[k].count == width;
        rows[1] += sample->records[k].count == width + 1;
    }
    const int32_t all = sample->count - found->dialect.header - 1;
    return all == 0 ? 1 : (double)(rows[0] > rows[1] ? rows[0] : rows[1]) / all;
}

/* Two spaces may line columns up, or enclose an empty cell. */
static candidate try_spaces(scout *work, bool prefers_single) {
    candidate aligned = try_syntax(work, (sf_syntax){' ', true});
    candidate single = try_syntax(work, (sf_syntax){' ', false});
    const double lead = regularity(&single) - regularity(&aligned);
    const bool has_gaps =
        single.width >= 0 &&
        single.width < single.dialect.sample.records[single.dialect.header].count &&
        work->has_header;
    choose(&aligned, &single, !has_gaps && (lead > 0 || (lead == 0 && prefers_single)));
    return aligned;
}

/* The model's comes first. Commas come last: in other files they stand in names and numbers. */
static candidate try_signs(scout *work, char remembered) {
    const char all[] = {remembered, '\t', ';', '|', ',', '\0'};
    candidate best = {.width = -1};
    for (const char *sign = all + (remembered == 0); *sign != '\0'; sign++) {
        const bool is_absent = memchr(work->head.text, *sign, work->head.length) == NULL;
        if ((sign > all && *sign == remembered) || (is_absent && sign > all && sign[1] != '\0') ||
            (!work->has_header && best.width > 1)) {
            continue;
        }
        candidate found = try_syntax(work, (sf_syntax){*sign, false});
        const bool is_plainer = best.width <= 1 && found.width >= best.width &&
                                is_named(&found) == is_named(&best) && remembered == 0;
        choose(&best, &found, beats(is_named(&found), found.width, &best) || is_plainer);
    }
    return best;
}

/* Spaces also stand inside cells, so they part them only where nothing else gives a table. */
static candidate best_syntax(scout *work, char given, const sf_schema *trained) {
    const char remembered = (char)(trained == NULL ? 0 : trained->separator);
    if (given != 0) {
        return given == ' ' ? try_spaces(work, true) : try_syntax(work, (sf_syntax){given, false});
    }
    candidate best = try_signs(work, (char)(remembered == ' ' ? 0 : remembered));
    const bool may_have_spaces = work->has_header
                                     ? !is_named(&best)
                                     : remembered == ' ' || (best.width <= 1 && trained == NULL);
    if (may_have_spaces && best.width >= 0) {
        candidate found = try_spaces(work, remembered == ' ' && !trained->is_aligned);
        choose(&best, &found,
               found.width > 1 && regularity(&found) > 0.5 &&
                   (is_named(&found) || best.width <= 1 || found.width == best.width - 1));
    }
    return best;
}

/* A column without a name in the header has one that starts so. */
static bool is_stand_in(const char *name) {
    const size_t length = strlen("column ");
    return strncmp(name, "column ", length) == 0 && sf_is_digit(name[length]);
}

static const char *wanted_name(const sf_reader *reader) {
    if (reader->model == NULL) {
        return reader->options->target;
    }
    const sf_schema *trained = reader->model->schema;
    for (int64_t j = 0; j < trained->column_count; j++) {
        const sf_column *column = &trained->columns[j];
        if (sf_column_is_used(column) && !is_stand_in(column->name)) {
            return column->name;
        }
    }
    return trained->target;
}

steadfit_status sf_dialect_find(sf_reader *reader, bool has_header, int32_t skipped,
                                sf_dialect *dialect) {
    scout work = {.has_header = has_header, .skipped = skipped};
    SF_TRY(look_ahead(reader, &work));
    const char *name = wanted_name(reader);
    if (has_header && name != NULL) {
        work.wanted = sf_loose_key(sf_cell_of(name), &work.wanted_room);
    }
    const candidate best = best_syntax(&work, (char)reader->options->separator,
                                       reader->model == NULL ? NULL : reader->model->schema);
    *dialect = best.dialect;
    sf_buffer_release(&work.wanted_room);
    sf_buffer_release(&work.room);
    steadfit_error *error = reader->run->error;
    if (work.is_out_of_memory) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (best.width >= 0) {
        return STEADFIT_OK;
    }
    if (work.is_whole) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has no rows", reader->data->name);
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s has no header in its first %zu kB: its lines are empty, leave a quote open, "
                   "or run past the limit of %d MiB",
                   reader->data->name, work.head.length >> 10, SF_MAX_LINE_BYTES >> 20);
}
