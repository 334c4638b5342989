#include "table/spelling.h"

#include "base/number.h"
#include <stdlib.h>
#include <utf8proc.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define MINUS_SIGN "\xe2\x88\x92"

enum { LONGEST_NUMBER = 400, LONGEST_UNIT = 12 };

/* Drops the prefix, if the cell has it. */
static bool take(sf_cell *cell, const char *prefix) {
    const size_t length = strlen(prefix);
    if (cell->length < length || memcmp(cell->text, prefix, length) != 0) {
        return false;
    }
    *cell = (sf_cell){cell->text + length, cell->length - length};
    return true;
}

static bool take_space(sf_cell *cell) {
    return take(cell, " ") || take(cell, NO_BREAK_SPACE) || take(cell, "\xe2\x80\xaf");
}

static void take_spaces(sf_cell *cell) {
    while (take_space(cell)) {
    }
}

static bool take_currency(sf_cell *cell, sf_cell *unit) {
    const char *start = cell->text;
    if (!take(cell, "$") && !take(cell, "€") && !take(cell, "£") && !take(cell, "¥")) {
        return false;
    }
    *unit = (sf_cell){start, (size_t)(cell->text - start)};
    take_spaces(cell);
    return true;
}

/* '+', '-', an opening bracket, or 0. */
static char take_sign(sf_cell *cell) {
    if (take(cell, "+") || take(cell, "-") || take(cell, "(")) {
        return cell->text[-1];
    }
    return take(cell, MINUS_SIGN) ? '-' : 0;
}

/* Moves the leading digits to the end of `plain`, and counts them. */
static size_t move_digits(sf_cell *cell, char **plain) {
    size_t count = 0;
    for (; count < cell->length && sf_is_digit(cell->text[count]); count++) {
        *(*plain)++ = cell->text[count];
    }
    *cell = (sf_cell){cell->text + count, cell->length - count};
    return count;
}

static void move_thousands(sf_cell *cell, char mark, char **plain) {
    for (;;) {
        sf_cell rest = *cell;
        char *end = *plain;
        const bool is_separated = take(&rest, mark == '.' ? "," : ".") || take_space(&rest) ||
                                  take(&rest, "'") || take(&rest, "’");
        if (!is_separated || move_digits(&rest, &end) != 3) {
            return;
        }
        *cell = rest;
        *plain = end;
    }
}

static void move_exponent(sf_cell *cell, char **plain) {
    sf_cell rest = *cell;
    char *end = *plain;
    if (take(&rest, "e") || take(&rest, "E")) {
        *end++ = 'e';
        const char sign = take_sign(&rest);
        *end++ = sign == '-' ? '-' : '+';
        if (sign != '(' && move_digits(&rest, &end) > 0) {
            *cell = rest;
            *plain = end;
        }
    }
}

static bool take_magnitude(sf_cell *cell, char mark, double *value) {
    char plain[LONGEST_NUMBER + 2];
    char *end = plain;
    const size_t leading = move_digits(cell, &end);
    if (leading > 0 && leading <= 3 && plain[0] != '0') {
        move_thousands(cell, mark, &end);
    }
    if (take(cell, (const char[]){mark, '\0'})) {
        *end++ = '.';
        if (move_digits(cell, &end) == 0 && cell->length > 0) {
            return false; /* "3. class" */
        }
    }
    move_exponent(cell, &end);
    return sf_parse_number(plain, (size_t)(end - plain), value);
}

static bool is_unit(sf_cell cell) {
    if (take(&cell, ". ") || take(&cell, ", ")) {
        return false; /* "3. class" again, where the other mark is the decimal one */
    }
    bool has_digit = false;
    for (size_t k = 0; k < cell.length; k++) {
        has_digit |= sf_is_digit(cell.text[k]);
    }
    return !has_digit && cell.length <= LONGEST_UNIT;
}

/* Drops the bracket or minus that ends an accountant's negative. Only a symbol may stand beside it:
 * "(1) low" is a label. */
static bool take_closing(sf_cell *rest, const char *closing) {
    sf_cell unit = *rest;
    if (!take(&unit, closing) && (unit.length == 0 || unit.text[--unit.length] != *closing)) {
        return false;
    }
    sf_cell other = unit;
    (void)take_space(&other);
    (void)(take(&other, "%") || take_currency(&other, &(sf_cell){0}));
    *rest = other.length == 0 ? unit : *rest;
    return other.length == 0;
}

/* A spreadsheet's accounting format writes 0 as "$ -" or "- €". */
static bool read_accounting_zero(sf_cell word, sf_spelling *spelling) {
    const bool leads = take_currency(&word, &spelling->unit);
    take_spaces(&word);
    const bool has_dash = take(&word, "-");
    take_spaces(&word);
    spelling->value = 0;
    spelling->is_accounting_negative = false;
    return has_dash && (leads || take_currency(&word, &spelling->unit)) && word.length == 0;
}

static bool read_amount(sf_cell word, char mark, sf_spelling *spelling) {
    if (word.length > LONGEST_NUMBER) {
        return false;
    }
    if (!sf_is_digit(word.text[0]) && !sf_is_digit(word.text[word.length - 1]) &&
        read_accounting_zero(word, spelling)) {
        return true;
    }
    spelling->unit = (sf_cell){word.text, 0};
    char sign = take_sign(&word);
    const bool has_currency = take_currency(&word, &spelling->unit);
    if (has_currency && sign == 0) {
        sign = take_sign(&word);
    }
    if (!take_magnitude(&word, mark, &spelling->value) ||
        (sign == '(' && !take_closing(&word, ")"))) {
        return false;
    }
    spelling->is_accounting_negative = sign == '(' || (sign == 0 && take_closing(&word, "-"));
    const bool is_negative = sign == '-' || spelling->is_accounting_negative;
    (void)take_space(&word);
    if (!has_currency) {
        spelling->unit = word;
    }
    spelling->value /= (is_negative ? -1 : 1) * (sf_cell_is_spelled(word, "%") ? 100 : 1);
    return has_currency ? word.length == 0 : is_unit(word);
}

static bool is_infinity(sf_cell word) {
    return word.length <= strlen("infinity") &&
           (sf_cell_is_spelled(word, "inf") || sf_cell_is_spelled(word, "infinity"));
}

static bool may_be_amount(sf_cell word) {
    const char first = sf_lower(word.text[0]);
    return first < 'a' || first > 'z';
}

static sf_meaning read_number(sf_cell word, char mark, sf_spelling *spelling) {
    if (!may_be_amount(word)) {
        return is_infinity(word) ? SF_MEANS_TOO_LARGE : SF_MEANS_TEXT;
    }
    if (read_amount(word, mark, spelling)) {
        const sf_meaning meaning = spelling->unit.length > 0 ? SF_MEANS_AMOUNT : SF_MEANS_NUMBER;
        return sf_is_usable(spelling->value) ? meaning : SF_MEANS_TOO_LARGE;
    }
    if (read_amount(word, mark == '.' ? ',' : '.', spelling)) {
        return SF_MEANS_OTHER_MARK;
    }
    return take_sign(&word) == '-' && is_infinity(word) ? SF_MEANS_TOO_LARGE : SF_MEANS_TEXT;
}

bool sf_is_plainly_text(sf_cell word) {
    return word.length > strlen("infinity") && !may_be_amount(word) && !sf_may_be_date(word);
}

sf_spelling sf_read_spelling(sf_cell word, char mark) {
    sf_spelling spelling = {SF_MEANS_MISSING, NAN, .unit = {"", 0}};
    while (word.length > 0 && may_be_amount(word) && take_space(&word)) {
    }
    if (sf_cell_is_missing(word)) {
        return spelling;
    }
    const sf_date_reading date = sf_read_date(word, SF_ORDER_UNKNOWN, &spelling.value);
    if (date == SF_NO_DATE) {
        spelling.meaning = read_number(word, mark, &spelling);
    } else {
        spelling.meaning = date == SF_CLEAR_DATE ? SF_MEANS_DATE : SF_MEANS_UNCLEAR_DATE;
    }
    return spelling;
}

double sf_amount_of(sf_cell word, char mark) {
    sf_spelling spelling;
    return word.length > 0 && may_be_amount(word) && read_amount(word, mark, &spelling)
               ? spelling.value
               : NAN;
}

int sf_truth_of(sf_cell word) {
    if (word.length == strlen("true")) {
        return sf_cell_is_spelled(word, "true") ? 1 : -1;
    }
    return word.length == strlen("false") && sf_cell_is_spelled(word, "false") ? 0 : -1;
}

/* ---- Texts that look alike ------------------------------------------------------------- */

static bool is_ascii(sf_cell text) {
    unsigned char bits = 0;
    for (size_t k = 0; k < text.length; k++) {
        bits |= (unsigned char)text.text[k];
    }
    return bits < 0x80;
}

/* Always into `room`. */
static sf_cell normalise(sf_cell text, utf8proc_option_t options, sf_buffer *room) {
    utf8proc_uint8_t *mapped = NULL;
    if (!is_ascii(text)) {
        const utf8proc_ssize_t length =
            utf8proc_map((const utf8proc_uint8_t *)text.text, (utf8proc_ssize_t)text.length,
                         &mapped, options | UTF8PROC_STABLE | UTF8PROC_COMPOSE);
        if (length == UTF8PROC_ERROR_NOMEM) {
            return (sf_cell){NULL, 0};
        }
        text = length < 0 ? text : (sf_cell){(const char *)mapped, (size_t)length};
    }
    room->size = 0;
    const bool copied = sf_buffer_append(room, text.text, text.length);
    free(mapped);
    return (sf_cell){copied ? room->start : NULL, room->size};
}

sf_cell sf_compose(sf_cell text, sf_buffer *room) {
    return is_ascii(text) ? text : normalise(text, UTF8PROC_COMPOSE, room);
}

sf_cell sf_fold(sf_cell text, sf_buffer *room) {
    const sf_cell folded =
        normalise(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE, room);
    char *bytes = room->start;
    for (size_t k = 0; folded.text != NULL && k < folded.length; k++) {
        bytes[k] = sf_lower(bytes[k]);
    }
    return folded;
}

sf_cell sf_loose_key(sf_cell text, sf_buffer *room) {
    const sf_cell folded = sf_fold(text, room);
    char *key = room->start;
    size_t length = 0;
    for (size_t k = 0; k < folded.length; k++) {
        const char byte = key[k];
        key[length] = byte;
        length += !sf_is_blank(byte) && byte != '_' && !sf_is_line_end(byte);
    }
    return (sf_cell){folded.text, length - (length > 1 && key[length - 1] == '.')};
}
