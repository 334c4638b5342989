#include "table/finish.h"

#include "base/error.h"
#include "base/scalar.h"
#include "table/contents.h"

enum { LAST_ROWS = 10, FIRST_ROWS = 200, MOST_SUMMED_COLUMNS = 8 };

static steadfit_status refuse(const sf_frame *frame, int64_t row, const char *cause,
                              steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, line %lld: %s; remove it", frame->data->name,
                   (long long)sf_data_line_at(frame->data, row), cause);
}

/* ---- By name --------------------------------------------------------------------------- */

static bool says_total(const sf_frame *frame, const sf_frame_column *column, int64_t row) {
    static const char *const NAMES[] = {"total", "totals", "total:", "grand total", "sum"};
    sf_cell text = {"", 0};
    if (column->role == SF_ROLE_ID) {
        text = sf_cell_of(sf_data_id_at(frame->data, row));
    } else if (column->words.count > 0) {
        const double cell = sf_frame_cell(column, row);
        const bool is_word = isnan(cell) && sf_cell_word(cell) != SF_NO_WORD;
        text = is_word ? sf_names_cell(&column->words, sf_cell_word(cell)) : text;
    }
    for (size_t k = 0; text.length > 0 && k < sizeof NAMES / sizeof *NAMES; k++) {
        if (sf_cell_is_spelled(text, NAMES[k])) {
            return true;
        }
    }
    return false;
}

/* The first row from this one on that says so, or the number of rows. */
static int64_t next_total(const sf_frame *frame, const sf_frame_column *column, int64_t row) {
    while (row < frame->rows && !says_total(frame, column, row)) {
        row++;
    }
    return row;
}

/* The next column in which a row from `first` on says so, on any process; or the width. */
static int32_t next_column(const sf_frame *frame, int64_t first, int32_t j) {
    while (j < frame->width && next_total(frame, &frame->columns[j], first) == frame->rows) {
        j++;
    }
    return (int32_t)-sf_most(frame->data->cluster, -j);
}

steadfit_status sf_refuse_named_totals(const sf_frame *frame, steadfit_error *error) {
    steadfit_cluster *cluster = frame->data->cluster;
    const sf_place rows = sf_place_of(cluster, frame->rows);
    const int64_t tail = sf_max_count(rows.total - LAST_ROWS, (rows.total + 1) / 2) - rows.first;
    const int64_t first = sf_min_count(sf_max_count(tail, 0), frame->rows);
    for (int32_t j = 0; (j = next_column(frame, first, j)) < frame->width; j++) {
        const sf_frame_column *column = &frame->columns[j];
        const int64_t row = next_total(frame, column, 0);
        if (!sf_any(cluster, row < first)) {
            const char *cause = rows.first + row + 1 == rows.total
                                    ? "the last row is a row of totals"
                                    : "this is a row of totals";
            return sf_agree(
                cluster, row < frame->rows ? refuse(frame, row, cause, error) : STEADFIT_OK, error);
        }
    }
    return STEADFIT_OK;
}

/* ---- By their sums --------------------------------------------------------------------- */

typedef struct sums {
    double values, squares, nonzeros;
} sums;

typedef struct summed {
    const sf_frame *frame;
    const sf_frame_column *columns[MOST_SUMMED_COLUMNS];
    int count;
} summed;

static double value_at(const summed *table, int j, int64_t row) {
    const sf_frame_column *column = table->columns[j];
    const double cell = sf_frame_cell(column, row);
    return column == table->frame->target ? cell : sf_value_of(column, cell);
}

static void add_row(const summed *table, int64_t row, double sign, sums *each) {
    for (int j = 0; j < table->count; j++) {
        const double value = value_at(table, j, row);
        if (!isnan(value) && value != 0) {
            each[j].values += sign * value;
            each[j].squares += sign * value * value;
            each[j].nonzeros += sign;
        }
    }
}

/* Small whole numbers meet a sum by chance. A total towers over its parts, more than the last term
 * of a doubling series does, and is then allowed their rounding. */
static bool is_sum(double value, const sums *parts) {
    const bool towers = value * value > 3.2 * parts->squares;
    const bool is_whole = value == trunc(value);
    return parts->nonzeros >= 4 && (is_whole ? towers && fabs(value) >= 20 : true) &&
           fabs(value - parts->values) <= (towers ? 1e-3 : 1e-9) * fabs(value) &&
           (towers || parts->nonzeros >= 10);
}

static bool is_total(const summed *table, int64_t row, const sums *parts) {
    const sf_frame *frame = table->frame;
    if (frame->row_weights != NULL && frame->row_weights[row] == 0) {
        return false;
    }
    int filled = 0;
    int matches = 0;
    bool is_beyond_chance = false;
    bool is_certain = false;
    for (int j = 0; j < table->count; j++) {
        const double value = value_at(table, j, row);
        filled += !isnan(value);
        if (is_sum(value, &parts[j])) {
            /* At most the number of its parts. */
            const double height = value * value / parts[j].squares;
            is_beyond_chance |= ++matches > 1 || (parts[j].nonzeros >= 10 && height > 5);
            is_certain |= height > 15;
        }
    }
    /* The other columns may hold means. */
    return is_certain || (is_beyond_chance && 3 * matches >= filled);
}

static int64_t find_subtotal(const summed *table) {
    sums above[MOST_SUMMED_COLUMNS] = {0};
    for (int64_t row = 0; row < sf_min_count(FIRST_ROWS, table->frame->rows); row++) {
        if (is_total(table, row, above)) {
            return row;
        }
        add_row(table, row, 1, above);
    }
    return -1;
}

/* The first row, then the last few, then the number of rows. */
static int64_t next_edge(const summed *table, int64_t row) {
    return sf_max_count(row + 1, table->frame->rows - LAST_ROWS);
}

/* Spares most tables a pass. */
static bool has_extreme_edge(const summed *table) {
    bool found = false;
    for (int64_t row = 0; row < table->frame->rows; row = next_edge(table, row)) {
        for (int j = 0; j < table->count; j++) {
            const sf_contents *contents = &table->columns[j]->contents;
            const double value = value_at(table, j, row);
            found |= (value >= contents->highest || value <= contents->lowest) &&
                     (fabs(value) >= 20 || value != trunc(value));
        }
    }
    return found;
}

static int64_t find_grand_total(const summed *table) {
    const sf_frame *frame = table->frame;
    if (!sf_any(frame->data->cluster, has_extreme_edge(table))) {
        return -1;
    }
    sums all[MOST_SUMMED_COLUMNS] = {0};
    for (int64_t row = 0; row < frame->rows; row++) {
        add_row(table, row, 1, all);
    }
    sf_sum_across(frame->data->cluster, MOST_SUMMED_COLUMNS * (sizeof *all / sizeof(double)),
                  &all->values);
    for (int64_t row = 0; row < frame->rows; row = next_edge(table, row)) {
        sums others[MOST_SUMMED_COLUMNS];
        memcpy(others, all, sizeof all);
        add_row(table, row, -1, others);
        if (is_total(table, row, others)) {
            return row;
        }
    }
    return -1;
}

steadfit_status sf_refuse_sums(const sf_frame *frame, steadfit_error *error) {
    summed table = {.frame = frame};
    if (frame->target != NULL && frame->data->class_names == NULL) {
        table.columns[table.count++] = frame->target;
    }
    for (int32_t j = 0; j < frame->feature_count && table.count < MOST_SUMMED_COLUMNS; j++) {
        if (frame->features[j]->encoding.kind == SF_COLUMN_NUMBER) {
            table.columns[table.count++] = frame->features[j];
        }
    }
    const int64_t grand = find_grand_total(&table);
    const int64_t first = sf_rank_in(frame->data->cluster) == 0 ? find_subtotal(&table) : -1;
    const int64_t row = first >= 0 ? first : grand;
    static const char CAUSE[] = "this is a row of totals, as its numbers are the sums of others";
    return sf_agree(frame->data->cluster, row < 0 ? STEADFIT_OK : refuse(frame, row, CAUSE, error),
                    error);
}
