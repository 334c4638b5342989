#include "table/marks.h"

#include "base/scalar.h"
#include "model/model.h"
#include "table/contents.h"

/* ---- Evidence -------------------------------------------------------------------------- */

/* Two small whole numbers in rising order, around a comma. */
static bool is_list(sf_cell cell) {
    int items[2] = {0, 0};
    int item = 0;
    for (size_t k = 0; k < cell.length; k++) {
        if (cell.text[k] == ',' && item == 0) {
            item++;
        } else if (sf_is_digit(cell.text[k]) && items[item] < 10 &&
                   (items[item] > 0 || cell.text[k] != '0')) {
            items[item] = 10 * items[item] + cell.text[k] - '0';
        } else {
            return false;
        }
    }
    return items[0] > 0 && items[0] < items[1];
}

bool sf_weigh_mark(sf_cell cell, char usual_mark, sf_mark_evidence *evidence) {
    if (usual_mark == '.' && is_list(cell)) {
        evidence->lists++;
        return true;
    }
    const double with_point = fabs(sf_amount_of(cell, '.'));
    const bool has_mark =
        memchr(cell.text, '.', cell.length) != NULL || memchr(cell.text, ',', cell.length) != NULL;
    const double with_comma = has_mark ? fabs(sf_amount_of(cell, ',')) : with_point;
    if (isnan(with_point) || isnan(with_comma)) {
        evidence->points += !isnan(with_point);
        evidence->commas += !isnan(with_comma);
    } else if (with_point == with_comma) {
        evidence->largest_whole = sf_max(evidence->largest_whole, with_point);
    } else {
        const double rest = fmod(sf_max(with_point, with_comma), 1000);
        evidence->has_thousands |= rest != 333 && rest != 667;
        evidence->doubtful = with_point > with_comma ? ',' : '.';
    }
    return !isnan(with_point) || !isnan(with_comma);
}

/* ---- The table ------------------------------------------------------------------------- */

/* Files with semicolons come from where commas start decimals. Tabs and spaces say nothing. */
static char mark_beside(char separator) {
    if (separator == ';') {
        return ',';
    }
    return separator == ',' || separator == 0 ? '.' : 0;
}

void sf_frame_choose_mark(sf_frame *frame, char shown, char separator) {
    const sf_schema *trained = frame->model == NULL ? NULL : frame->model->schema;
    const char given = (char)frame->options->reading.decimal;
    frame->mark = (char)(given != 0 ? given : shown);
    frame->usual_mark = mark_beside(separator);
    frame->trusts_mark = given != 0;
    if (trained == NULL || given != 0) {
        return;
    }
    if (trained->mark == 0) {
        /* Version 1 of the model did not record a point, or its separator. */
        frame->usual_mark =
            (char)(trained->separator == 0 && separator != ';' ? '.' : frame->usual_mark);
        return;
    }
    /* Rows that were saved in another way than the training file may have another mark too. */
    const bool is_alike = separator == trained->separator ||
                          (trained->is_mark_given && (separator == 0 || !frame->is_file));
    const bool is_torn = !is_alike && separator == ';' && trained->mark == '.';
    frame->usual_mark = (char)(is_torn ? 0 : trained->mark);
    frame->trusts_mark = is_alike && (shown == 0 || shown == trained->mark);
}

/* ---- A column -------------------------------------------------------------------------- */

/* Whether the other columns' cells may speak for one that does not show its own mark. Between
 * commas, "1,234" is too usual a way to write thousands. */
static bool follows_others(const sf_frame *frame) {
    return frame->mark != 0 && !(frame->mark == ',' && frame->usual_mark == '.');
}

/* Decimals that are rounded to three places are seldom whole. With thousands, 850 stands beside
 * 1.972. */
static bool looks_like_thousands(const sf_mark_evidence *evidence) {
    return evidence->has_thousands && evidence->largest_whole >= 10 &&
           evidence->largest_whole < 1000;
}

static bool is_in_doubt(const sf_frame *frame, const sf_mark_evidence *evidence) {
    if (frame->trusts_mark || sf_elected_mark(evidence) != 0) {
        return false;
    }
    if (evidence->doubtful == 0) {
        return evidence->lists > 0 && frame->mark == 0;
    }
    if (evidence->doubtful != sf_frame_mark(frame)) {
        return frame->mark == 0;
    }
    return !(follows_others(frame) || evidence->doubtful == frame->usual_mark) ||
           looks_like_thousands(evidence);
}

/* It keeps the fewer of the two kinds of cell, since words are slow to read. */
sf_spellings sf_spellings_for_mark(const sf_frame *frame, const sf_mark_evidence *start) {
    if (frame->trusts_mark || sf_elected_mark(start) != 0) {
        return SF_KEEP_NONE;
    }
    if (start->doubtful == 0) {
        return frame->mark == '.' ? SF_KEEP_NONE : SF_KEEP_DOUBTFUL;
    }
    if (start->largest_whole >= 10 || is_in_doubt(frame, start)) {
        return SF_KEEP_DOUBTFUL;
    }
    return start->has_thousands && start->doubtful == sf_frame_mark(frame) ? SF_KEEP_WHOLE
                                                                           : SF_KEEP_NONE;
}

bool sf_decide_mark(const sf_frame *frame, sf_frame_column *column) {
    sf_contents *contents = &column->contents;
    sf_mark_evidence evidence = {0};
    /* Where the mark is known, one cell that shows it is enough. */
    for (int32_t word = 0; !frame->trusts_mark && word < column->words.count &&
                           (frame->mark == 0 || sf_elected_mark(&evidence) != frame->mark);
         word++) {
        (void)sf_weigh_mark(sf_names_cell(&column->words, word), frame->usual_mark, &evidence);
    }
    const char own = (char)(frame->mark == 0 ? sf_elected_mark(&evidence) : 0);
    contents->mark = (char)(own != 0 ? own : sf_frame_mark(frame));
    contents->shows_mark = own != 0 || evidence.doubtful != 0;
    const double largest = sf_max(-contents->lowest, contents->highest);
    if (column->kept == SF_KEEP_WHOLE) {
        evidence.has_thousands = largest < 1000;
        return looks_like_thousands(&evidence);
    }
    evidence.largest_whole = sf_max(evidence.largest_whole, largest);
    return is_in_doubt(frame, &evidence) && !sf_has_plain_fractions(frame, column);
}

static steadfit_status ask_at_first(const sf_frame *frame, const sf_frame_column *column,
                                    steadfit_error *error) {
    for (int64_t row = 0; row < frame->rows; row++) {
        const double cell = sf_frame_cell(column, row);
        sf_mark_evidence evidence = {0};
        if (isnan(cell) && sf_cell_word(cell) != SF_NO_WORD) {
            (void)sf_weigh_mark(sf_names_cell(&column->words, sf_cell_word(cell)),
                                frame->usual_mark, &evidence);
        }
        const bool is_beside = column->kept == SF_KEEP_WHOLE && evidence.largest_whole >= 10;
        if (evidence.doubtful != 0 || is_beside) {
            return sf_refuse_cell(frame, column, row, error,
                                  "%smay have decimals or thousands; say which mark starts the "
                                  "decimals, with --decimal point or --decimal comma",
                                  is_beside ? "follows numbers that " : "");
        }
        if (evidence.lists > 0) {
            return sf_refuse_cell(frame, column, row, error,
                                  "may be a list or a number; give the column to --categorical, or "
                                  "give --decimal comma");
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_ask_for_mark(const sf_frame *frame, const sf_frame_column *column,
                                steadfit_error *error) {
    return sf_agree(frame->data->cluster, ask_at_first(frame, column, error), error);
}

void sf_record_mark(const sf_frame *frame) {
    sf_schema *schema = frame->data->schema;
    schema->mark = frame->mark;
    schema->is_mark_given = frame->options->reading.decimal != 0;
    for (int32_t j = 0; j < frame->feature_count && schema->mark == 0; j++) {
        const sf_frame_column *column = frame->features[j];
        if (column->encoding.kind == SF_COLUMN_NUMBER && column->contents.shows_mark) {
            schema->mark = column->contents.mark;
        }
    }
}
