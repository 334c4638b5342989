#include "io/records.h"

#include "base/error.h"
#include "base/number.h"

static steadfit_status refuse_bytes(sf_chunk *chunk, const char *column, sf_cell cell) {
    return SF_FAIL(&chunk->fault, STEADFIT_BAD_DATA, ", column '%s': the value '%s' %s",
                   sf_excerpt_of_string(column).text, sf_excerpt_of(cell.text, cell.length).text,
                   memchr(cell.text, 0, cell.length) != NULL ? "holds a NUL byte" : SF_NOT_UTF8);
}

static steadfit_status keep_word(const sf_layout *plan, int32_t j, sf_cell cell, bool is_ascii,
                                 sf_chunk *chunk, double *kept) {
    bool is_new = false;
    if (!sf_vocabulary_enter(&plan->notes[chunk->thread][j].vocabulary, cell, kept, &is_new)) {
        return SF_OUT_OF_MEMORY(&chunk->fault);
    }
    return is_new && !is_ascii && !sf_is_utf8(cell.text, cell.length)
               ? refuse_bytes(chunk, plan->frame->columns[j].name, cell)
               : STEADFIT_OK;
}

/* Only a matter of speed, as words are read for numbers too. It passes over dates. */
static bool may_be_long_number(sf_cell cell) {
    const char first = cell.text[0];
    return (sf_is_digit(first) || first == '-' || first == '+') &&
           !(cell.length >= strlen("2024-1-1") && cell.text[4] == '-');
}

steadfit_status sf_keep_cell(const sf_layout *plan, int32_t j, sf_cell cell, bool is_ascii,
                             sf_chunk *chunk, double *kept) {
    const char *end = cell.text + cell.length;
    if (cell.length == 0) {
        *kept = sf_word_cell(SF_NO_WORD);
        return STEADFIT_OK;
    }
    if (may_be_long_number(cell) && !sf_keeps_spelling(plan, j, cell) &&
        sf_scan_number(cell.text, end, plan->mark, kept) == end && sf_is_short_number(*kept)) {
        return STEADFIT_OK;
    }
    return keep_word(plan, j, cell, is_ascii, chunk, kept);
}

steadfit_status sf_keep_unplaced(const sf_layout *plan, int32_t j, sf_cell cell, sf_chunk *chunk) {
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
