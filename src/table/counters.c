#include "table/contents.h"

static bool is_lower(char byte) {
    return byte >= 'a' && byte <= 'z';
}

/* id, user_id and PassengerId, but not lipid; and what pandas and R call a saved index. */
bool sf_is_named_like_id(const sf_frame *frame, const sf_frame_column *column) {
    static const char *const NAMES[] = {
        "id",  "unnamed: 0", "...1", "rownames", "row.names", "row_names", "rowname", "rowid",
        "row", "index",      "idx",  "no",       "no.",       "nr",        "nr.",     "#"};
    const sf_cell name = sf_cell_of(column->name);
    for (size_t k = 0; k < sizeof NAMES / sizeof *NAMES; k++) {
        if (sf_cell_is_spelled(name, NAMES[k])) {
            return true;
        }
    }
    if (name.length < 3 || !sf_cell_is_spelled((sf_cell){name.text + name.length - 2, 2}, "id")) {
        return column->is_unnamed && frame->data->schema->headless_width == 0;
    }
    const char before = name.text[name.length - 3];
    return strchr(" _.-", before) != NULL ||
           (is_lower(before) && name.text[name.length - 2] == 'I');
}

/* A series measured once a day or at each age counts its rows too. */
static bool is_named_like_time(const sf_frame_column *column) {
    static const char *const PARTS[] = {"time",    "second", "minute", "hour", "day",
                                        "week",    "month",  "year",   "age",  "period",
                                        "quarter", "step",   "dose",   "epoch"};
    for (size_t k = 0; k < sizeof PARTS / sizeof *PARTS; k++) {
        if (strcasestr(column->name, PARTS[k]) != NULL) {
            return true;
        }
    }
    return sf_cell_is_spelled(sf_cell_of(column->name), "t");
}

static double value_at(const sf_frame_column *column, int64_t row) {
    return sf_value_of(column, sf_frame_cell(column, row));
}

/* How a stretch of a column's values runs. Its ends are NaN if it has none. */
typedef struct trend {
    double first, last;
    bool is_whole, rises, counts;
} trend;

static void extend(trend *so_far, trend next) {
    if (isnan(so_far->first)) {
        *so_far = next;
    } else if (!isnan(next.first)) {
        so_far->is_whole &= next.is_whole;
        so_far->rises &= next.rises && next.first > so_far->last;
        so_far->counts &= next.counts && next.first == so_far->last + 1;
        so_far->last = next.last;
    }
}

/* Only rows that are left out, such as a line of units or a footnote, lack a value here. With
 * `only_counting`, it stops where the values no longer count. */
static trend trend_of(const sf_frame *frame, const sf_frame_column *column, bool only_counting,
                      sf_arena *memory) {
    const trend none = {NAN, NAN, true, true, true};
    trend own = none;
    for (int64_t row = 0; row < frame->rows && (only_counting ? own.counts : own.is_whole); row++) {
        const double value = value_at(column, row);
        if (!isnan(value)) {
            extend(&own, (trend){value, value, value == trunc(value), true, true});
        }
    }
    sf_place shards;
    const trend *each =
        sf_gather_across(frame->data->cluster, &own, 1, sizeof own, memory, &shards);
    trend whole = none;
    for (int64_t k = 0; k < shards.total && each != NULL; k++) {
        extend(&whole, each[k]);
    }
    return whole;
}

static bool are_distinct(const sf_frame *frame, const sf_frame_column *column, sf_arena *memory) {
    double *values = SF_NEW(memory, double, frame->rows);
    if (memory->failed) {
        return false;
    }
    for (int64_t row = 0; row < frame->rows; row++) {
        values[row] = value_at(column, row);
    }
    sf_place rows;
    values =
        sf_gather_across(frame->data->cluster, values, frame->rows, sizeof *values, memory, &rows);
    SF_SCOPED_NAMES(seen);
    for (int64_t row = 0; row < rows.total && values != NULL; row++) {
        const int32_t known = seen.count;
        const int32_t number =
            isnan(values[row]) ? known
                               : sf_names_add(&seen, (const char *)&values[row], sizeof *values);
        if (number != known) {
            memory->failed |= number < 0;
            return false;
        }
    }
    return true;
}

/* Distinct whole numbers may be prices or years, so the name or the row's own number must agree. */
bool sf_is_counter(const sf_frame *frame, sf_frame_column *column) {
    enum { FEWEST_ROWS = 20 };
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_total_count(frame->data->cluster, frame->rows);
    const bool is_named = sf_is_named_like_id(frame, column);
    const trend found = trend_of(frame, column, !is_named, &memory);
    const bool counts =
        is_named
            ? rows > 2 && found.is_whole && (found.rises || are_distinct(frame, column, &memory))
            : rows >= FEWEST_ROWS && frame->feature_count > 1 && found.counts &&
                  (found.first == 0 || found.first == 1) && !is_named_like_time(column);
    column->memory.failed |= memory.failed;
    return counts;
}

sf_column sf_counter_encoding(const sf_frame *frame, const sf_frame_column *column) {
    return (sf_column){.kind = SF_COLUMN_COUNTER,
                       .may_be_measured = !sf_is_named_like_id(frame, column)};
}
