#include "scan/csv.h"

#include <string.h>

#include "base/error.h"
#include "scan/cell_scan.h"
#include "scan/digits.h"
#include "scan/lines.h"

static bool is_padding(char byte, char separator) {
    return sf_is_blank(byte) && byte != separator;
}

static bool ends_cell(char byte, char separator) {
    return byte == separator || sf_is_line_end(byte);
}

sf_csv sf_csv_on_copy(char separator, const char *text, size_t length, sf_buffer *room) {
    if (!sf_buffer_reserve(room, length + 1 + SF_TEXT_PADDING)) {
        return (sf_csv){0};
    }
    char *copy = memcpy(room->start, text, length);
    memset(copy + length, '\n', 1 + SF_TEXT_PADDING);
    return (sf_csv){separator, copy, copy + length, 0};
}

/* The quote that closes the cell whose text starts at `at`, or NULL. */
static const char *closing_quote(const char *at, const char *end) {
    for (;; at += 2) {
        at = memchr(at, '"', (size_t)(end - at));
        if (at == NULL || at + 1 == end || at[1] != '"') {
            return at;
        }
    }
}

static bool opens_cell(const char *text, const char *quote, char separator) {
    while (quote > text && is_padding(quote[-1], separator)) {
        quote--;
    }
    return quote == text || ends_cell(quote[-1], separator);
}

/* A late place that is outside quotes, whatever precedes it; or else the text's start. A quote with
 * other text before it and no quote after it either closes a cell or means nothing. */
static const char *outside_quotes(char separator, const char *text, const char *end) {
    const char *quote = memrchr(text, '"', (size_t)(end - text));
    if (quote == NULL) {
        return end;
    }
    while (quote != NULL &&
           (opens_cell(text, quote, separator) || quote[-1] == '"' || quote[1] == '"')) {
        quote = memrchr(text, '"', (size_t)(quote - text));
    }
    return quote == NULL ? text : quote + 1;
}

/* Jumps from quote to quote, so text without quotes costs one memchr. Seeks line ends only in the
 * stretches that reach `near`. */
static size_t last_record_end(char separator, const char *text, const char *from, const char *end,
                              const char *near) {
    size_t whole = 0;
    for (const char *at = from; at < end;) {
        const char *quote = memchr(at, '"', (size_t)(end - at));
        const char *stop = quote == NULL ? end : quote + 1;
        const size_t lines = stop < near ? 0 : sf_whole_lines(at, (size_t)(stop - at));
        whole = lines > 0 ? (size_t)(at - text) + lines : whole;
        if (quote != NULL && opens_cell(text, quote, separator)) {
            quote = closing_quote(quote + 1, end);
        }
        at = quote == NULL ? end : quote + 1;
    }
    return whole;
}

size_t sf_csv_whole_records(char separator, const char *text, size_t length) {
    const char *end = text + length;
    const char *near = text + length / 16 * 15;
    const size_t whole =
        last_record_end(separator, text, outside_quotes(separator, text, near), end, near);
    return whole > 0 ? whole : last_record_end(separator, text, text, end, text);
}

/* Goes on from a doubled quote or a line end inside a quoted cell, to its closing quote. */
static steadfit_status unquote_rest(sf_csv *csv, char **kept, steadfit_error *fault) {
    const char *close = closing_quote(csv->at, csv->end);
    if (close == NULL) {
        return SF_FAIL(fault, STEADFIT_BAD_DATA, SF_OPEN_QUOTE);
    }
    for (; csv->at < close; csv->at += *csv->at == '"' ? 2 : 1) {
        char byte = *csv->at;
        if (sf_is_line_end(byte)) {
            /* Any line end becomes a line feed, so that a name is the same on every system. */
            csv->at += sf_line_end_length(csv->at) - 1;
            byte = '\n';
            csv->line++;
        }
        *(*kept)++ = byte;
    }
    **kept = '"'; /* so that a number ends here */
    return STEADFIT_OK;
}

/* R's write.table and some databases escape a quote so. */
static const char *advice_on_quotes(sf_cell cell) {
    return memmem(cell.text, cell.length, "\\\"", 2) != NULL
               ? "; a quote is escaped with a backslash here, so replace each \\\" by \"\", as in "
                 "sed 's/\\\\\"/\"\"/g'"
               : "; inside quotes, write a quote as \"\"";
}

static steadfit_status read_quoted(sf_csv *csv, sf_cell *cell, steadfit_error *fault) {
    char *text = csv->at + 1;
    char *kept = csv->at = sf_find_stop(text, '"');
    if (*kept != '"' || kept[1] == '"') {
        SF_TRY(unquote_rest(csv, &kept, fault));
    }
    *cell = sf_cell_trim((sf_cell){text, (size_t)(kept - text)});
    do {
        csv->at++;
    } while (is_padding(*csv->at, csv->separator));
    if (!ends_cell(*csv->at, csv->separator)) {
        return SF_FAIL(fault, STEADFIT_BAD_DATA, ": text follows a closing quote%s",
                       advice_on_quotes((sf_cell){text, (size_t)(kept + 1 - text)}));
    }
    return STEADFIT_OK;
}

steadfit_status sf_csv_cell(sf_csv *csv, sf_cell *cell, steadfit_error *fault) {
    while (is_padding(*csv->at, csv->separator)) {
        csv->at++;
    }
    char *text = csv->at;
    if (*text == '"') {
        return read_quoted(csv, cell, fault);
    }
    csv->at = sf_find_stop(text, csv->separator);
    *cell = sf_cell_trim((sf_cell){text, (size_t)(csv->at - text)});
    return STEADFIT_OK;
}

bool sf_csv_skip_empty(sf_csv *csv) {
    char *at = csv->at;
    for (;;) {
        if (*at == csv->separator || sf_is_blank(*at)) {
            at++;
        } else if (at[0] == '"' && at[1] == '"' && ends_cell(at[2], csv->separator)) {
            at += 2;
        } else {
            break;
        }
    }
    if (!sf_is_line_end(*at)) {
        return false;
    }
    csv->at = at;
    sf_csv_end_record(csv);
    return true;
}

static const char *skip_padding(const char *at, char separator) {
    while (is_padding(*at, separator)) {
        at++;
    }
    return at;
}

/* Where the cell ends if it is spelled so, or NULL. Counts the line ends in it. */
static const char *end_if_same(const sf_csv *csv, const char *at, sf_cell cell, int64_t *lines) {
    at = skip_padding(at, csv->separator);
    const bool is_quoted = *at == '"';
    at = is_quoted ? skip_padding(at + 1, 0) : at;
    for (const char *wanted = cell.text; wanted < cell.text + cell.length; wanted++) {
        const bool is_break = is_quoted && *wanted == '\n' && sf_is_line_end(*at);
        const bool is_doubled = is_quoted && *wanted == '"';
        if (at >= csv->end || (!is_break && (*at != *wanted || sf_is_line_end(*at))) ||
            (is_doubled && at[1] != '"')) {
            return NULL;
        }
        *lines += is_break;
        at += is_break ? sf_line_end_length(at) : 1U + is_doubled;
    }
    if (is_quoted) {
        at = skip_padding(at, 0);
        if (at >= csv->end || *at++ != '"') {
            return NULL;
        }
    }
    at = skip_padding(at, csv->separator);
    return ends_cell(*at, csv->separator) ? at : NULL;
}

bool sf_csv_skip_same(sf_csv *csv, const sf_cell *cells, int64_t count) {
    const char *at = csv->at + (memcmp(csv->at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    int64_t lines = 0;
    for (int64_t k = 0; k < count && at != NULL; k++) {
        at = end_if_same(csv, at + (k > 0 && *at == csv->separator), cells[k], &lines);
    }
    while (at != NULL && *at == csv->separator) {
        at++;
    }
    if (at == NULL || !sf_is_line_end(*at)) {
        return false;
    }
    csv->at += at - csv->at;
    csv->line += lines;
    sf_csv_end_record(csv);
    return true;
}

void sf_csv_squeeze(sf_csv *csv) {
    char *to = csv->at;
    for (const char *at = csv->at; at < csv->end;) {
        const char *start = skip_padding(at, 0);
        const bool follows_cell = to > csv->at && !sf_is_line_end(to[-1]);
        /* A line of blanks between a CR and an LF stays a line. */
        if (start > at &&
            (sf_is_line_end(*start) ? to > csv->at && to[-1] == '\r' : follows_cell)) {
            *to++ = ' ';
        }
        at = *start == '"' ? closing_quote(start + 1, csv->end) : start;
        at = at == NULL ? csv->end : at;
        while (!sf_is_blank(*at) && !sf_is_line_end(*at)) {
            at++;
        }
        at += at == start && at < csv->end;
        to = (char *)memmove(to, start, (size_t)(at - start)) + (at - start);
    }
    csv->end = to;
    *to = '\n';
}

steadfit_status sf_csv_next(sf_csv *csv, size_t limit, sf_buffer *cells, size_t *count,
                            steadfit_error *fault) {
    cells->size = 0;
    for (*count = 0;; csv->at++) {
        sf_cell cell;
        SF_TRY(sf_csv_cell(csv, &cell, fault));
        if ((*count)++ < limit && !sf_buffer_append(cells, &cell, sizeof cell)) {
            return SF_OUT_OF_MEMORY(fault);
        }
        if (*csv->at != csv->separator) {
            sf_csv_end_record(csv);
            return STEADFIT_OK;
        }
    }
}

steadfit_status sf_list_read(const char *option, const char *text, sf_arena *memory, sf_list *list,
                             steadfit_error *error) {
    *list = (sf_list){0};
    if (text == NULL) {
        return STEADFIT_OK;
    }
    const size_t length = strlen(text);
    char *copy = SF_NEW(memory, char, (int64_t)length + 1 + SF_TEXT_PADDING);
    list->items = SF_NEW(memory, sf_cell, (int64_t)length + 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    memset(mempcpy(copy, text, length), '\n', 1 + SF_TEXT_PADDING);
    sf_csv csv = {',', copy, copy + length, 0};
    for (bool more = true; more;) {
        steadfit_error fault;
        if (sf_csv_cell(&csv, &list->items[list->count++], &fault) != STEADFIT_OK) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s%s", option, fault.message);
        }
        if (*csv.at == ',') {
            csv.at++;
        } else {
            sf_csv_end_record(&csv);
            more = csv.at < csv.end;
        }
    }
    return STEADFIT_OK;
}
