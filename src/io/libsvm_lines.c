#include "io/libsvm.h"

#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/scalar.h"
#include "base/text.h"
#include "dataset/survey.h"
#include "scan/digits.h"

enum { LONGEST_BULK_LINE = 1 << 17, SHORTEST_ENTRY = sizeof "1:1 " - 1 };

_Static_assert(SF_MAX_FILE_COLUMNS > 99999999, "the scanner takes any index of eight digits");

/* A line that is being parsed, and the room for its entries. */
typedef struct line {
    const sf_libsvm_rules *rules;
    sf_chunk *chunk;
    const char *at;
    int32_t *indices;
    double *values;
    int64_t count;
} line;

static bool ends_row(char byte) {
    return sf_is_line_end(byte) || byte == '#';
}

static const char *skip_blanks(const char *at) {
    while (sf_is_blank(*at)) {
        at++;
    }
    return at;
}

static sf_cell token_at(const char *text) {
    const char *at = text;
    while (!sf_is_blank(*at) && !ends_row(*at)) {
        at++;
    }
    return (sf_cell){text, (size_t)(at - text)};
}

/* The loop over the entries only notices that something is wrong; this finds out what. */
static steadfit_status explain_entry(sf_chunk *chunk, const char *text) {
    steadfit_error *error = &chunk->fault;
    const sf_cell token = token_at(text);
    const sf_excerpt shown = sf_excerpt_of(token.text, token.length);
    const char *colon = memchr(token.text, ':', token.length);
    if (colon == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, ": expected index:value, and found '%s'",
                       shown.text);
    }
    const size_t digits = (size_t)(colon - text);
    if (digits == 0 || strspn(text, "0123456789") != digits) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       ": the index in '%s' is not a whole number from 0 up", shown.text);
    }
    double number = 0;
    if (sf_parse_number(text, digits, &number) && number >= SF_MAX_FILE_COLUMNS) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, ": the index in '%s' is past the limit of %d",
                       shown.text, SF_MAX_FILE_COLUMNS - 1);
    }
    const sf_cell value = {colon + 1, token.length - digits - 1};
    return SF_FAIL(error, STEADFIT_BAD_DATA, ": the value in '%s' %s", shown.text,
                   sf_cell_fault(sf_cell_read(value, &number)));
}

static steadfit_status parse_entries(line *row) {
    const char *const end = row->chunk->end;
    int32_t *const indices = row->indices;
    double *const values = row->values;
    int64_t count = 0;
    const char *at = row->at;
    while (!ends_row(*at)) {
        const char *const start = at;
        uint64_t leading = 0;
        at += sf_scan_digits(at, &leading);
        int64_t index = (int64_t)leading;
        for (; sf_is_digit(*at) && index < SF_MAX_FILE_COLUMNS; at++) {
            index = 10 * index + (*at - '0');
        }
        if (*at != ':' || at == start || index >= SF_MAX_FILE_COLUMNS) {
            return explain_entry(row->chunk, start);
        }
        at = sf_scan_padded_number(at + 1, end, '.', &values[count]);
        if (at == NULL || !sf_is_usable(values[count]) || !(sf_is_blank(*at) || ends_row(*at))) {
            return explain_entry(row->chunk, start);
        }
        indices[count++] = (int32_t)index;
        at = skip_blanks(at);
    }
    row->at = at;
    row->count = count;
    return STEADFIT_OK;
}

/* The values that the scanner declined: mostly those with an exponent. */
static bool read_other_values(const sf_cell_run *cells, double *values) {
    for (int64_t k = 0; k < cells->count; k++) {
        const sf_cell cell = sf_cell_in_run(cells, k);
        if (isnan(values[k]) &&
            !(sf_parse_number(cell.text, cell.length, &values[k]) && sf_is_usable(values[k]))) {
            return false;
        }
    }
    return true;
}

/* False for a line that is short, irregular or faulty. */
static bool parse_entries_in_bulk(line *row) {
    const sf_bulk_scanner *scanner = row->rules->scanner;
    const int32_t bytes = (int32_t)sf_min_count(row->chunk->end + 1 - row->at, LONGEST_BULK_LINE);
    sf_buffer *room = &row->chunk->scratch;
    const bool was_short = row->count < SF_SHORTEST_RUN; /* the line before */
    if (scanner == NULL || was_short ||
        !sf_buffer_reserve(room, (size_t)(bytes + SF_SPARE_STOPS) * sizeof(int32_t))) {
        return false;
    }
    int32_t *stops = room->start;
    const int64_t pairs = scanner->split_pairs(row->at, bytes, stops);
    const sf_cell_run indices = {row->at, stops, 2, pairs};
    const sf_cell_run values = {row->at, stops + 1, 2, pairs};
    /* The scanner writes every pair, and those with an empty half could outnumber the room. */
    const bool fits = pairs * SHORTEST_ENTRY <= stops[2 * pairs] + 1;
    if (pairs < SF_SHORTEST_RUN || !fits || !scanner->read_indices(&indices, row->indices) ||
        !(scanner->read_numbers(&values, '.', row->values, 1) ||
          read_other_values(&values, row->values))) {
        return false;
    }
    row->at += stops[2 * pairs];
    row->count = pairs;
    return true;
}

static steadfit_status sort_entries(line *row) {
    sf_chunk *chunk = row->chunk;
    if (!sf_buffer_reserve(&chunk->scratch, (size_t)row->count * sizeof(sf_entry))) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    sf_entry *entries = chunk->scratch.start;
    for (int64_t k = 0; k < row->count; k++) {
        entries[k] = (sf_entry){row->indices[k], row->values[k]};
    }
    sf_entries_sort(entries, row->count);
    for (int64_t k = 0; k < row->count; k++) {
        if (k > 0 && entries[k].index == entries[k - 1].index) {
            return SF_FAIL(&chunk->fault, STEADFIT_BAD_DATA, ": the index %lld is repeated",
                           (long long)(entries[k].index + row->rules->first_index));
        }
        row->indices[k] = (int32_t)entries[k].index;
        row->values[k] = entries[k].value;
    }
    return STEADFIT_OK;
}

/* A written zero counts towards the file's width, but is not stored. */
static void drop_zeros(line *row) {
    int64_t kept = 0;
    for (int64_t k = 0; k < row->count; k++) {
        row->indices[kept] = row->indices[k];
        row->values[kept] = row->values[k];
        kept += row->values[k] != 0;
    }
    row->count = kept;
}

static steadfit_status widen_span(const line *row) {
    sf_span *span = &row->chunk->span;
    const int64_t lowest = row->indices[0];
    const int64_t highest = row->indices[row->count - 1];
    if (lowest < 0 && row->rules->first_index_is_known) {
        return SF_FAIL(
            &row->chunk->fault, STEADFIT_BAD_DATA,
            ": found the index 0, but the features are counted from 1, as in the model's training "
            "file or by --first-index; if this file counts from 0, give --first-index 0");
    }
    span->lowest = lowest < span->lowest ? lowest : span->lowest;
    span->highest = highest > span->highest ? highest : span->highest;
    return STEADFIT_OK;
}

/* The loops have no early exit, so that they vectorise. */
static steadfit_status tidy_entries(line *row) {
    const int64_t count = row->count;
    const int32_t first_index = row->rules->first_index;
    int32_t *const indices = row->indices;
    int32_t descents = 0;
    for (int64_t k = 1; k < count; k++) {
        descents |= indices[k] <= indices[k - 1];
    }
    for (int64_t k = 0; k < count; k++) {
        indices[k] -= first_index;
    }
    double zeros = 0;
    for (int64_t k = 0; k < count; k++) {
        zeros = row->values[k] == 0 ? 1 : zeros;
    }
    if (descents != 0) {
        SF_TRY(sort_entries(row));
    }
    if (count > 0) {
        SF_TRY(widen_span(row));
    }
    if (zeros != 0) {
        drop_zeros(row);
    }
    return STEADFIT_OK;
}

/* A line that starts with index:value has no label. */
static steadfit_status parse_label(line *row) {
    sf_chunk *chunk = row->chunk;
    sf_label *label = sf_buffer_extend(&chunk->labels, sizeof *label);
    if (label == NULL) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    *label = (sf_label){.cell = token_at(row->at), .line = chunk->line};
    label->type = sf_cell_read(label->cell, &label->number);
    if (label->type == SF_CELL_WORD && memchr(row->at, ':', label->cell.length) != NULL) {
        label->cell.length = 0;
        label->type = SF_CELL_MISSING;
    }
    row->at = skip_blanks(row->at + label->cell.length);
    return STEADFIT_OK;
}

/* As an integer, since a double would round 17 digits. */
static steadfit_status parse_qid(line *row) {
    const sf_cell token = token_at(row->at);
    if (token.length < strlen("qid:") || memcmp(token.text, "qid:", strlen("qid:")) != 0) {
        return STEADFIT_OK;
    }
    const char *at = token.text + strlen("qid:");
    const int sign = *at == '-' ? -1 : 1;
    at += sign < 0;
    bool valid = sf_is_digit(*at);
    int64_t qid = 0;
    for (; valid && at < token.text + token.length; at++) {
        valid = sf_is_digit(*at) && !__builtin_mul_overflow(qid, 10, &qid) &&
                !__builtin_add_overflow(qid, sign * (*at - '0'), &qid);
    }
    if (!valid) {
        return SF_FAIL(&row->chunk->fault, STEADFIT_BAD_DATA,
                       ": '%s' is not a whole number that fits 64 bits",
                       sf_excerpt_of(token.text, token.length).text);
    }
    row->at = at;
    return sf_buffer_append(&row->chunk->parsed.groups, &qid, sizeof qid)
               ? STEADFIT_OK
               : SF_OUT_OF_MEMORY(&row->chunk->fault);
}

static steadfit_status parse_row(line *row) {
    sf_storage *parsed = &row->chunk->parsed;
    SF_TRY(parse_label(row));
    if (*row->at == 'q') {
        SF_TRY(parse_qid(row));
    }
    const int64_t start = (int64_t)(parsed->values.size / sizeof(double));
    row->indices = (int32_t *)parsed->indices.start + start;
    row->values = (double *)parsed->values.start + start;
    row->at = skip_blanks(row->at);
    if (!parse_entries_in_bulk(row)) {
        SF_TRY(parse_entries(row));
    }
    SF_TRY(tidy_entries(row));
    const int64_t end = start + row->count;
    parsed->indices.size = (size_t)end * sizeof(int32_t);
    parsed->values.size = (size_t)end * sizeof(double);
    SF_TRY(sf_chunk_add_row(row->chunk));
    return sf_buffer_append(&parsed->offsets, &end, sizeof end)
               ? STEADFIT_OK
               : SF_OUT_OF_MEMORY(&row->chunk->fault);
}

steadfit_status sf_libsvm_parse(const void *context, sf_chunk *chunk) {
    const size_t most_entries = (size_t)(chunk->end - chunk->text) / SHORTEST_ENTRY + 2;
    if (!sf_buffer_reserve(&chunk->parsed.indices, most_entries * sizeof(int32_t)) ||
        !sf_buffer_reserve(&chunk->parsed.values, most_entries * sizeof(double))) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    line row = {.rules = context, .chunk = chunk, .at = chunk->text, .count = SF_SHORTEST_RUN};
    for (; row.at < chunk->end; chunk->line++) {
        row.at = skip_blanks(row.at);
        if (!ends_row(*row.at)) {
            SF_TRY(parse_row(&row));
        }
        while (!sf_is_line_end(*row.at)) {
            row.at++;
        }
        row.at += row.at < chunk->end ? sf_line_end_length(row.at) : 0;
    }
    return STEADFIT_OK;
}
