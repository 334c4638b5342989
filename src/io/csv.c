#include "io/csv.h"

#include <string.h>

#include "base/error.h"
#include "io/chunks.h"

static bool is_padding(char byte, char separator) {
    return sf_is_blank(byte) && byte != separator;
}

static bool ends_cell(char byte, char separator) {
    return byte == separator || sf_is_line_end(byte);
}

char sf_csv_find_separator(const char *text, size_t length) {
    size_t commas = 0;
    size_t semicolons = 0;
    size_t tabs = 0;
    bool is_quoted = false;
    for (size_t k = 0; k < length && (is_quoted || !sf_is_line_end(text[k])); k++) {
        is_quoted ^= text[k] == '"';
        commas += !is_quoted && text[k] == ',';
        semicolons += !is_quoted && text[k] == ';';
        tabs += !is_quoted && text[k] == '\t';
    }
    if (tabs > commas && tabs > semicolons) {
        return '\t';
    }
    /* Names such as "mass, kg" go unquoted among semicolons. */
    return semicolons > 0 && semicolons >= commas ? ';' : ',';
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

/* Jumps from quote to quote, so text without quotes costs one memchr. */
size_t sf_csv_whole_records(char separator, const char *text, size_t length) {
    const char *const end = text + length;
    size_t whole = 0;
    for (const char *at = text; at < end;) {
        const char *quote = memchr(at, '"', (size_t)(end - at));
        const size_t lines = sf_whole_lines(at, (size_t)((quote == NULL ? end : quote + 1) - at));
        whole = lines > 0 ? (size_t)(at - text) + lines : whole;
        if (quote != NULL && opens_cell(text, quote, separator)) {
            quote = closing_quote(quote + 1, end);
        }
        at = quote == NULL ? end : quote + 1;
    }
    return whole;
}

static steadfit_status read_quoted(sf_csv *csv, sf_cell *cell, steadfit_error *fault) {
    const char *close = closing_quote(csv->at + 1, csv->end);
    if (close == NULL) {
        return SF_FAIL(fault, STEADFIT_BAD_DATA, ": a quote is never closed");
    }
    char *kept = ++csv->at;
    cell->text = kept;
    for (; csv->at < close; csv->at += *csv->at == '"' ? 2 : 1) {
        if (sf_is_line_end(*csv->at)) {
            /* Any line end becomes a line feed, so that a name is the same on every system. */
            csv->at += sf_line_end_length(csv->at) - 1;
            *csv->at = '\n';
            csv->line++;
        }
        *kept++ = *csv->at;
    }
    cell->length = (size_t)(kept - cell->text);
    do {
        csv->at++;
    } while (is_padding(*csv->at, csv->separator));
    if (!ends_cell(*csv->at, csv->separator)) {
        return SF_FAIL(fault, STEADFIT_BAD_DATA,
                       ": text follows a closing quote; inside quotes, write a quote as \"\"");
    }
    return STEADFIT_OK;
}

steadfit_status sf_csv_next(sf_csv *csv, size_t limit, sf_buffer *cells, size_t *count,
                            steadfit_error *fault) {
    const char separator = csv->separator;
    char *at = csv->at;
    size_t found = 0;
    for (cells->size = 0;; at++) {
        while (is_padding(*at, separator)) {
            at++;
        }
        sf_cell cell = {at, 0};
        if (*at == '"') {
            csv->at = at;
            SF_TRY(read_quoted(csv, &cell, fault));
            at = csv->at;
        } else {
            while (!ends_cell(*at, separator)) {
                at++;
            }
            cell.length = (size_t)(at - cell.text);
        }
        if (found < limit) {
            const size_t size = cells->size + sizeof cell;
            if (size > cells->capacity && !sf_buffer_reserve(cells, size)) {
                return SF_OUT_OF_MEMORY(fault);
            }
            ((sf_cell *)cells->start)[found] = sf_cell_trim(cell);
            cells->size = size;
        }
        found++;
        if (*at != separator) {
            break;
        }
    }
    at += at < csv->end ? sf_line_end_length(at) : 0;
    csv->at = at < csv->end ? at : csv->end;
    csv->line++;
    *count = found;
    return STEADFIT_OK;
}

bool sf_csv_is_empty(const sf_buffer *cells) {
    const sf_cell *cell = cells->start;
    for (size_t k = 0; k < cells->size / sizeof *cell; k++) {
        if (cell[k].length > 0) {
            return false;
        }
    }
    return true;
}
