#include "base/cell.h"

#include <string.h>

#include "base/number.h"

/* Not strncasecmp, which heeds the locale. */
bool sf_cell_is_spelled(sf_cell cell, const char *lower) {
    if (cell.length != strlen(lower)) {
        return false;
    }
    for (size_t k = 0; k < cell.length; k++) {
        if (sf_lower(cell.text[k]) != lower[k]) {
            return false;
        }
    }
    return true;
}

const char *const sf_missing_texts[] = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", NULL};

bool sf_cell_is_missing(sf_cell cell) {
    for (size_t k = 0; cell.length <= 4 && sf_missing_texts[k] != NULL; k++) {
        if (sf_cell_is_spelled(cell, sf_missing_texts[k])) {
            return true;
        }
    }
    return false;
}

sf_cell_type sf_cell_read(sf_cell cell, double *number) {
    if (sf_parse_number(cell.text, cell.length, number)) {
        if (sf_is_usable(*number)) {
            return SF_CELL_NUMBER;
        }
        return isnan(*number) ? SF_CELL_MISSING : SF_CELL_TOO_LARGE;
    }
    return sf_cell_is_missing(cell) ? SF_CELL_MISSING : SF_CELL_WORD;
}

const char *sf_cell_fault(sf_cell_type type) {
    switch (type) {
    case SF_CELL_MISSING:
        return "is missing or NaN";
    case SF_CELL_TOO_LARGE:
        return "is infinite or too large (the limit is 1e150)";
    default:
        return "is not a number";
    }
}
