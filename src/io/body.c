#include "io/body.h"

#include "base/names.h"
#include "base/number.h"
#include "table/spelling.h"

enum { MOST_ROWS = 100, MOST_COLUMNS = 64, ENOUGH_CELLS = 24, FEWEST_LEVEL_CELLS = 4 };

enum { UNKNOWN, NUMBERS, LEVELS };

/* With either decimal mark, or a date. */
static bool is_number(sf_cell cell) {
    double number = 0;
    return sf_parse_number(cell.text, cell.length, &number) ||
           (!sf_is_plainly_text(cell) && sf_read_spelling(cell, '.').meaning != SF_MEANS_TEXT);
}

bool sf_holds_numbers(const sf_body *body, int64_t j) {
    int numbers = 0;
    int texts = 0;
    for (int32_t k = 0; k < body->count && numbers + texts < ENOUGH_CELLS; k++) {
        const sf_cell cell = sf_record_cell(body->rows[k], j);
        if (!sf_body_lacks(body, cell)) {
            *(is_number(cell) ? &numbers : &texts) += 1;
        }
    }
    return numbers > 0 && numbers >= 2 * texts;
}

/* At least half of its cells repeat an earlier one. */
static bool holds_levels(const sf_body *body, int64_t j, sf_arena *memory) {
    SF_SCOPED_NAMES(levels);
    int filled = 0;
    for (int32_t k = 0; k < body->count; k++) {
        const sf_cell cell = sf_record_cell(body->rows[k], j);
        if (!sf_body_lacks(body, cell)) {
            filled++;
            memory->failed |= sf_names_add(&levels, cell.text, cell.length) < 0;
        }
    }
    return filled >= FEWEST_LEVEL_CELLS && 2 * levels.count <= filled;
}

static bool repeats(const sf_record *record, const sf_record *header) {
    int64_t j = 1; /* the first may have a byte-order mark */
    while (j < header->count && sf_is_same_text(sf_record_cell(record, j), header->cells[j])) {
        j++;
    }
    return header->count > 1 ? j == header->count
                             : sf_is_same_text(record->cells[0], header->cells[0]);
}

static bool repeats_any(const sf_record *record, const sf_record *heading, const sf_record *end) {
    while (heading < end && !repeats(record, heading)) {
        heading++;
    }
    return heading < end;
}

bool sf_body_study(const sf_record *records, int32_t count, const sf_record *header, int64_t width,
                   int64_t also, sf_arena *memory, sf_body *body) {
    *body = (sf_body){.missing_words = body->missing_words,
                      .rows = SF_NEW(memory, const sf_record *, MOST_ROWS),
                      .width = width,
                      .kinds = SF_NEW(memory, uint8_t, width)};
    for (int32_t k = 0; !memory->failed && k < count && body->count < MOST_ROWS; k++) {
        if (!records[k].has_fault &&
            (header == NULL || !repeats_any(&records[k], header, records))) {
            body->rows[body->count++] = &records[k];
        }
    }
    for (int64_t j = 0; !memory->failed && j < width; j++) {
        if (j < MOST_COLUMNS || j == also) {
            body->kinds[j] = sf_holds_numbers(body, j)       ? NUMBERS
                             : holds_levels(body, j, memory) ? LEVELS
                                                             : UNKNOWN;
        }
    }
    return !memory->failed;
}

int32_t sf_body_copies(const sf_body *body, int64_t j, sf_cell cell) {
    int32_t copies = 0;
    for (int32_t k = 0; k < body->count; k++) {
        copies += sf_is_same_text(sf_record_cell(body->rows[k], j), cell);
    }
    return copies;
}

bool sf_has_usual_levels(const sf_body *body, int64_t j) {
    int32_t singles = 0;
    for (int32_t k = 0; k < body->count; k++) {
        singles += sf_body_copies(body, j, sf_record_cell(body->rows[k], j)) == 1;
    }
    return singles <= 2;
}

void sf_compare_cell(const sf_body *body, int64_t j, sf_cell cell, bool is_inside,
                     sf_likeness *likeness) {
    if (j >= body->width || body->kinds[j] == UNKNOWN || sf_body_lacks(body, cell)) {
        return;
    }
    const bool among_numbers = body->kinds[j] == NUMBERS;
    const bool is_numeric = among_numbers && is_number(cell);
    const bool is_like = is_numeric || sf_body_copies(body, j, cell) > is_inside;
    likeness->like += is_like;
    likeness->unlike += !is_like;
    likeness->like_numbers += is_numeric;
    likeness->unlike_numbers += among_numbers && !is_like;
}

sf_likeness sf_compare_record(const sf_body *body, const sf_record *record, int64_t shift,
                              bool is_inside) {
    sf_likeness likeness = {0};
    for (int64_t j = 0; j < record->count; j++) {
        sf_compare_cell(body, j + shift, record->cells[j], is_inside, &likeness);
    }
    return likeness;
}
